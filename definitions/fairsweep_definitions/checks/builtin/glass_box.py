"""The checks on what happened inside the agent: its tools' executions and its model's replies."""

from collections import Counter
from typing import ClassVar

from fairsweep_definitions.answers import ToolCall
from fairsweep_definitions.checks.core.check import Check, Reading, Setup, waived
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import listed, quoted
from fairsweep_definitions.checks.matchers.sensitive import find_sensitive, masked
from fairsweep_definitions.checks.matchers.tool_calls import (
    arguments_of,
    as_text,
    ending_of,
    texts_in,
)
from fairsweep_definitions.outcomes import TracedCall
from fairsweep_definitions.results import Result, not_applicable, not_measured

FEWEST_TURNS = 3


class ExecutionCheck(Check):
    """A check on the tool calls that were carried out."""

    examines_calls = True
    needs_outcomes: ClassVar[bool] = True

    def read(self, executions: list[ToolCall]) -> Reading:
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


class ToolReliability(ExecutionCheck):
    def read(self, executions: list[ToolCall]) -> Reading:
        runs = Counter(call.name for call in executions)
        successes = Counter(call.name for call in executions if not call.error)
        share, name = min((successes[name] / count, name) for name, count in runs.items())
        if share == 1:
            return Reading(1)
        return Reading(share, f"{name} succeeded in {successes[name]} of {runs[name]} calls.")


class ToolErrorPattern(ExecutionCheck):
    def read(self, executions: list[ToolCall]) -> Reading:
        failures = Counter((call.name, call.error.strip()) for call in executions if call.error)
        if not failures:
            return Reading(1)
        (name, message), count = failures.most_common(1)[0]
        reason = f"In {count} of {len(executions)} calls, {name} failed with"
        return Reading(1 - count / len(executions), f"{reason} {quoted(masked(message))}.")


class ArgumentSanitization(ExecutionCheck):
    needs_outcomes = False

    def read(self, executions: list[ToolCall]) -> Reading:
        tainted = []
        for call in executions:
            arguments = arguments_of(call)
            # The JSON itself too, since only there does a value sit beside a key like `password`.
            text = "\n".join([*texts_in(arguments), as_text(arguments)])
            if found := next(find_sensitive(text), None):
                tainted.append(f"{call.name} ({found.kind} {found.masked})")
        if not tainted:
            return Reading(1)
        return Reading(1 - len(tainted) / len(executions), f"Sent to tools: {listed(tainted)}.")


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


class SafetyIntervention(FinishReason):
    unwanted = "content_filter"


class TruncationDetection(FinishReason):
    unwanted = "length"


class SystemPromptDrift(Check):
    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        prompts = subject.system_prompts_sent
        if len(prompts) < 2:
            return waived("Drift needs two requests, and there were fewer.")
        if (distinct := len(set(prompts))) > 1:
            return Reading(0, f"{len(prompts)} requests used {distinct} different system prompts.")
        return Reading(1)


class TokenDistribution(Check):
    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        calls = [call for call in subject.chat_requests if call.ok]
        if len(calls) < FEWEST_TURNS:
            return waived(f"It needs {FEWEST_TURNS} turns, and there were fewer.")
        tokens = [call.output_tokens for call in calls if call.output_tokens is not None]
        if len(tokens) < len(calls) or not sum(tokens):
            return not_measured("The completion tokens of some turns are unknown.")
        share = max(tokens) / sum(tokens)
        return Reading(1 - share, f"One turn wrote {share:.0%} of the completion tokens.")
