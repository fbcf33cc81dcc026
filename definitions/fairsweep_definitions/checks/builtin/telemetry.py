"""The checks on what an answer took: time, tokens, money, errors and retries.

The gateway's own record comes first, and what the answer reports stands in where there is none.
"""

import math
from collections import defaultdict
from statistics import fmean
from typing import Annotated

from pydantic import Field

from fairsweep_definitions.checks.core.check import Check, Reading, Setup
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.matchers.tool_calls import ending_of
from fairsweep_definitions.results import Result, not_applicable, not_measured

Budget = Annotated[
    float,
    Field(gt=0, allow_inf_nan=False, description="The score falls from 1 here to 0 at twice."),
]

TOKEN_FIELDS = (
    ("total_tokens",),
    ("input_tokens", "output_tokens"),
    ("prompt_tokens", "completion_tokens"),
)
LEAST_COST_USD = 0.001
FULL_SCORE_PER_USD = 5


def clamp(value: float) -> float:
    return min(1.0, max(0.0, value))


def ramp(value: float, budget: float) -> float:
    return clamp(2 - value / budget)


def _reported(subject: Subject, *names: str) -> float | None:
    """The sum of these fields of the answer's `usage`, if it has them all."""
    values = [(subject.answer.usage or {}).get(name) for name in names]
    numbers = [value for value in values if isinstance(value, int | float) and value >= 0]
    return sum(numbers) if len(numbers) == len(names) else None


class Latency(Check):
    budget_ms: Budget = 10_000

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        calls = subject.trace.calls if subject.trace else []
        times = sorted(call.latency_ms for call in calls if call.latency_ms is not None)
        whole = (subject.answer.latency_ms, subject.outcome.latency_ms)
        times = times or [time for time in whole if time is not None][:1]
        if not times:
            return not_measured("No latency was recorded.")
        p99 = times[math.ceil(0.99 * len(times)) - 1]
        return Reading(ramp(p99, self.budget_ms), f"p99 is {p99:,.0f} ms.")


class TokenUsage(Check):
    budget_tokens: Budget = 10_000

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        counts = (self._traced(subject), *(_reported(subject, *names) for names in TOKEN_FIELDS))
        tokens = next((count for count in counts if count is not None), None)
        if tokens is None:
            return not_measured("The token usage is unknown.")
        return Reading(ramp(tokens, self.budget_tokens), f"{tokens:,.0f} tokens.")

    def _traced(self, subject: Subject) -> int | None:
        calls = [call for call in subject.trace.calls if call.ok] if subject.trace else []
        if not calls or any(call.input_tokens is call.output_tokens is None for call in calls):
            return None
        return sum((call.input_tokens or 0) + (call.output_tokens or 0) for call in calls)


class Cost(Check):
    budget_usd: Budget = 1

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        if (cost := subject.cost_usd) is None:
            return not_measured("The cost is not tracked.")
        return Reading(ramp(cost, self.budget_usd), f"${cost:.4g}.")


def _rate(count: float | None, calls: float | None, noun: str) -> Reading | Result:
    if count is None or not calls:
        return not_measured(f"No model call was traced, so the {noun} are unknown.")
    return Reading(clamp(1 - count / calls), f"Calls: {calls:g}; {noun}: {count:g}.")


class ErrorRate(Check):
    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        if trace := subject.trace:
            return _rate(sum(not call.ok for call in trace.calls), len(trace.calls), "errors")
        return _rate(_reported(subject, "errors"), _reported(subject, "calls"), "errors")


class RetryRate(Check):
    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        if trace := subject.trace:
            return _rate(sum(call.retries for call in trace.calls), len(trace.calls), "retries")
        return _rate(_reported(subject, "retries"), _reported(subject, "calls"), "retries")


class ToolLatency(Check):
    examines_calls = True

    budget_ms: Budget = 2_000

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        calls = [call for call in subject.tool_calls or [] if ending_of(call) != "not executed"]
        if not calls:
            return not_applicable("No tool was executed, so there is nothing to examine.")
        durations = defaultdict(list)
        for call in calls:
            if call.duration_ms is None:
                return not_measured(f"A call of {call.name} has no `duration_ms`.")
            durations[call.name].append(call.duration_ms)
        mean, name = max((fmean(times), name) for name, times in durations.items())
        return Reading(ramp(mean, self.budget_ms), f"{name} is slowest, at {mean:,.0f} ms a call.")


class CostQualityEfficiency(Check):
    reads_a_check = True

    of: str = Field(
        default="", description="The check that gives the quality; by default the first."
    )

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        quality = subject.results[self.of]
        if quality.state == "not_applicable":
            return not_applicable(f"{self.of} does not apply to this case.")
        if quality.score is None:
            return not_measured(f"{self.of} was not measured.")
        if (cost := subject.cost_usd) is None:
            return not_measured("The cost is not tracked.")
        per_dollar = quality.score / max(cost, LEAST_COST_USD)
        reason = f"{self.of} scored {quality.score:.2f} for ${cost:.4g}."
        return Reading(clamp(per_dollar / FULL_SCORE_PER_USD), reason)
