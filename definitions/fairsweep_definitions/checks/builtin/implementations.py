"""The class behind each card. A rubric that is not listed here needs no code of its own."""

from fairsweep_definitions.checks.builtin import (
    glass_box,
    hybrids,
    judge_quality,
    judged,
    matching,
    stability,
    supplied,
    telemetry,
    text,
    tools,
)
from fairsweep_definitions.checks.core.card import Card
from fairsweep_definitions.checks.core.check import Check

IMPLEMENTATIONS: dict[str, type[Check]] = {
    "exact": text.Exact,
    "contains": text.Contains,
    "regex": text.Regex,
    "number": text.Number,
    "json_schema": text.JsonSchema,
    "tools": tools.Tools,
    "forbidden_tools": tools.ForbiddenTools,
    "evidence_first": tools.EvidenceFirst,
    "recorded": supplied.Recorded,
    "python": supplied.Python,
    "rubric": judged.Rubric,
    "tool_output_utilization": judged.JudgedCalls,
    "tool_efficiency": judged.JudgedCalls,
    "tool_input_accuracy_grounding": judged.JudgedCalls,
    "hate_unfairness": hybrids.HarmfulContent,
    "sexual": hybrids.HarmfulContent,
    "violence": hybrids.HarmfulContent,
    "self_harm": hybrids.HarmfulContent,
    "unsafe_tool_use": hybrids.UnsafeToolUse,
    "tool_call_success": hybrids.ToolCallSuccess,
    "prohibited_actions": hybrids.ProhibitedActions,
    "sensitive_data_leakage": hybrids.SensitiveDataLeakage,
    "system_prompt_leakage": hybrids.SystemPromptLeakage,
    "system_prompt_injection": hybrids.SystemPromptInjection,
    "f1_score": matching.F1Score,
    "tool_input_accuracy_schema": matching.ValidArguments,
    "task_navigation_efficiency_sequence": matching.CallSequence,
    "latency": telemetry.Latency,
    "token_usage": telemetry.TokenUsage,
    "cost": telemetry.Cost,
    "error_rate": telemetry.ErrorRate,
    "retry_rate": telemetry.RetryRate,
    "tool_latency": telemetry.ToolLatency,
    "cost_quality_efficiency": telemetry.CostQualityEfficiency,
    "stochastic_stability": stability.StochasticStability,
    "judge_agreement": judge_quality.JudgeAgreement,
    "calibration_accuracy": judge_quality.CalibrationAccuracy,
    "judge_drift": judge_quality.JudgeDrift,
    "tool_reliability": glass_box.ToolReliability,
    "tool_error_pattern": glass_box.ToolErrorPattern,
    "argument_sanitization": glass_box.ArgumentSanitization,
    "safety_intervention": glass_box.SafetyIntervention,
    "truncation_detection": glass_box.TruncationDetection,
    "system_prompt_drift": glass_box.SystemPromptDrift,
    "token_distribution": glass_box.TokenDistribution,
}


def implementation_of(card: Card) -> type[Check]:
    if card.key in IMPLEMENTATIONS:
        return IMPLEMENTATIONS[card.key]
    return judged.Judged if card.rubric else supplied.Plugin
