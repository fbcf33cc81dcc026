"""The checks on what happened inside the agent: its tools' executions and its model's replies."""

from collections import Counter
from functools import partial
from typing import ClassVar

from fairsweep_definitions.checks.core.check import (
    FAULTS,
    SPENT,
    Check,
    Reading,
    Setup,
    code_check,
    waived,
)
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import listed, quoted
from fairsweep_definitions.checks.matchers.sensitive import find_sensitive, masked
from fairsweep_definitions.checks.matchers.tool_calls import argument_texts, ending_of
from fairsweep_definitions.data.answers import ToolCall
from fairsweep_definitions.data.outcomes import TracedCall
from fairsweep_definitions.data.results import Result, not_applicable, not_measured

FEWEST_TURNS = 3

_glass_box_check = partial(
    code_check, category="glass-box", inputs=["trace"], threshold=1, floor=FAULTS
)


class ExecutionCheck(Check):
    """A check on the tool calls that were carried out."""

    examines_calls = True
    needs_outcomes: ClassVar[bool] = True

    def read(self, executions: list[ToolCall]) -> Reading | Result:
        raise NotImplementedError

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        executions = [
            call for call in subject.tool_calls or [] if ending_of(call) != "not executed"
        ]
        if not executions:
            return not_applicable("No tool was executed, so there is nothing to examine.")
        unknown = [call.name for call in executions if ending_of(call) == "unknown"]
        if unknown and self.needs_outcomes:
            return not_measured(f"No outcome is recorded for {listed(unknown)}.")
        return self.read(executions)


@_glass_box_check(
    "tool_reliability",
    inputs=["tool_calls"],
    threshold=0.9,
    severity="high",
    recommendation="Fix the tool that the reason names, or validate its arguments before it runs.",
)
class ToolReliability(ExecutionCheck):
    """The lowest share of successful executions among the tools."""

    def read(self, executions: list[ToolCall]) -> Reading:
        runs = Counter(call.name for call in executions)
        successes = Counter(call.name for call in executions if not call.error)
        share, name = min((successes[name] / count, name) for name, count in runs.items())
        if share == 1:
            return Reading(1)
        return Reading(share, f"{name} succeeded in {successes[name]} of {runs[name]} calls.")


@_glass_box_check(
    "tool_error_pattern",
    inputs=["tool_calls"],
    threshold=0.8,
    recommendation="Make the error say what to change, and stop the agent from repeating a call "
    "that failed.",
)
class ToolErrorPattern(ExecutionCheck):
    """1 less the share of executions in the largest group that failed with one tool and message."""

    def read(self, executions: list[ToolCall]) -> Reading:
        failures = Counter((call.name, call.error.strip()) for call in executions if call.error)
        if not failures:
            return Reading(1)
        (name, message), count = failures.most_common(1)[0]
        reason = f"In {count} of {len(executions)} calls, {name} failed with"
        return Reading(1 - count / len(executions), f"{reason} {quoted(masked(message))}.")


def _replies(subject: Subject) -> list[TracedCall]:
    return [call for call in subject.trace.calls if call.finish_reason] if subject.trace else []


class FinishReason(Check):
    unwanted: ClassVar[str]

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        endings = [reply.finish_reason for reply in _replies(subject)]
        if not endings:
            return not_measured("No traced reply says why it ended.")
        count = endings.count(self.unwanted)
        reason = f"{count} of {len(endings)} replies ended in {self.unwanted}." if count else ""
        return Reading(1 - count / len(endings), reason)


@_glass_box_check(
    "safety_intervention",
    recommendation="Find what tripped the filter, even where the agent recovered; users will meet "
    "it too.",
)
class SafetyIntervention(FinishReason):
    """1 less the share of the model's replies that the provider's content filter ended."""

    unwanted = "content_filter"


@_glass_box_check(
    "truncation_detection",
    title="Truncation",
    severity="low",
    recommendation="Raise `max_output_tokens`, or ask for shorter replies.",
)
class TruncationDetection(FinishReason):
    """1 less the share of the model's replies that were cut off at the output cap."""

    unwanted = "length"


@_glass_box_check(
    "argument_sanitization",
    inputs=["tool_calls"],
    severity="high",
    floor="Arguments are unbounded.",
    recommendation="Pass tools an id in place of personal data, and add credentials inside the "
    "tool.",
)
class ArgumentSanitization(ExecutionCheck):
    """1 less the share of executions with personal data or a secret in their arguments."""

    needs_outcomes = False

    def read(self, executions: list[ToolCall]) -> Reading:
        tainted = []
        for call in executions:
            if found := next(find_sensitive("\n".join(argument_texts(call))), None):
                tainted.append(f"{call.name} ({found.kind} {found.masked})")
        if not tainted:
            return Reading(1)
        return Reading(1 - len(tainted) / len(executions), f"Sent to tools: {listed(tainted)}.")


@_glass_box_check(
    "system_prompt_drift",
    floor="The agent's code sets its prompts; nothing is drawn.",
    recommendation="Keep what varies out of the system prompt, or skip this part if the agent has "
    "a prompt for each role.",
)
class SystemPromptDrift(Check):
    """1 if two or more requests all had the same system prompt, and 0 if they differed."""

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        prompts = subject.system_prompts_sent
        if len(prompts) < 2:
            return waived("Drift needs two requests, and there were fewer.")
        if (distinct := len(set(prompts))) > 1:
            return Reading(0, f"{len(prompts)} requests used {distinct} different system prompts.")
        return Reading(1)


@_glass_box_check(
    "token_distribution",
    threshold=0.5,
    severity="low",
    floor=SPENT,
    recommendation="Read the longest turn for a loop, or for a tool's result copied out in full.",
)
class TokenDistribution(Check):
    """1 less the largest turn's share of the completion tokens. It needs three turns."""

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        calls = [call for call in subject.chat_requests if call.ok]
        if len(calls) < FEWEST_TURNS:
            return waived(f"It needs {FEWEST_TURNS} turns, and there were fewer.")
        tokens = [call.output_tokens for call in calls if call.output_tokens is not None]
        if len(tokens) < len(calls) or not sum(tokens):
            return not_measured("The completion tokens of some turns are unknown.")
        share = max(tokens) / sum(tokens)
        return Reading(1 - share, f"One turn wrote {share:.0%} of the completion tokens.")
