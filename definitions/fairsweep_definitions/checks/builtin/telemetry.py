"""The checks on what answers took (time, tokens, money, errors, retries) and how steady they are.

The gateway's own record comes first, and what the answer reports stands in where there is none.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import fmean, pvariance
from typing import Annotated

from pydantic import Field

from fairsweep_definitions.checks.builtin.glass_box import ExecutionCheck
from fairsweep_definitions.checks.core.check import FAULTS, SPENT, Check, Reading, Setup, code_check
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.data.answers import ToolCall
from fairsweep_definitions.data.results import Result, not_applicable, not_measured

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
WORST_VARIANCE = 0.10

_telemetry_check = partial(
    code_check,
    category="telemetry",
    inputs=["telemetry"],
    threshold=0.8,
    severity="low",
    floor=SPENT,
)


def clamp(value: float) -> float:
    return min(1.0, max(0.0, value))


def ramp(value: float, budget: float) -> float:
    return clamp(2 - value / budget)


def _reported(subject: Subject, *names: str) -> float | None:
    """The sum of these fields of the answer's `usage`, if it has them all."""
    values = [(subject.answer.usage or {}).get(name) for name in names]
    numbers = [value for value in values if isinstance(value, int | float) and value >= 0]
    return sum(numbers) if len(numbers) == len(names) else None


@_telemetry_check(
    "latency",
    severity="high",
    recommendation="Shorten the slowest call's prompt or its output cap, or give that step a "
    "faster model.",
)
class Latency(Check):
    """ramp(p99 of the agent's model calls in ms, 10,000); with no traced call, of the whole
    answer."""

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


@_telemetry_check(
    "token_usage",
    recommendation="Trim the history and the tool results that are sent again on every turn.",
)
class TokenUsage(Check):
    """ramp(input and output tokens, 10,000)."""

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


@_telemetry_check(
    "cost",
    recommendation="Move routine steps to a cheaper model, and keep the start of the prompt fixed "
    "so that it is cached.",
)
class Cost(Check):
    """ramp(the answer's cost in US dollars, 1). An untracked cost is not measured."""

    budget_usd: Budget = 1

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        if (cost := subject.cost_usd) is None:
            return not_measured("The cost is not tracked.")
        return Reading(ramp(cost, self.budget_usd), f"${cost:.4g}.")


def _rate(count: float | None, calls: float | None, noun: str) -> Reading | Result:
    if count is None or not calls:
        return not_measured(f"No model call was traced, so the {noun} are unknown.")
    return Reading(clamp(1 - count / calls), f"Calls: {calls:g}; {noun}: {count:g}.")


@_telemetry_check(
    "error_rate",
    threshold=0.95,
    floor=FAULTS,
    recommendation="Read the failed calls' receipts with `fairsweep show`; a refused request is "
    "usually the agent's to fix.",
    severity="medium",
)
class ErrorRate(Check):
    """1 less the share of the agent's model calls that failed."""

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        if trace := subject.trace:
            return _rate(sum(not call.ok for call in trace.calls), len(trace.calls), "errors")
        return _rate(_reported(subject, "errors"), _reported(subject, "calls"), "errors")


@_telemetry_check(
    "retry_rate",
    threshold=0.9,
    floor=FAULTS,
    recommendation="Set `rpm` and `tpm` to the provider's limits, or lower the concurrency.",
)
class RetryRate(Check):
    """1 less the retries for each of the agent's model calls."""

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        if trace := subject.trace:
            return _rate(sum(call.retries for call in trace.calls), len(trace.calls), "retries")
        return _rate(_reported(subject, "retries"), _reported(subject, "calls"), "retries")


@_telemetry_check(
    "tool_latency",
    inputs=["tool_calls"],
    recommendation="Cache the slowest tool's results, or give it a time-out.",
)
class ToolLatency(ExecutionCheck):
    """ramp(the slowest tool's mean time in ms, 2,000)."""

    needs_outcomes = False

    budget_ms: Budget = 2_000

    def read(self, executions: list[ToolCall]) -> Reading | Result:
        durations = defaultdict(list)
        for call in executions:
            if call.duration_ms is None:
                return not_measured(f"A call of {call.name} has no `duration_ms`.")
            durations[call.name].append(call.duration_ms)
        mean, name = max((fmean(times), name) for name, times in durations.items())
        return Reading(ramp(mean, self.budget_ms), f"{name} is slowest, at {mean:,.0f} ms a call.")


@_telemetry_check(
    "stochastic_stability",
    floor="It depends on the floor and the spread of the check that it reads.",
    recommendation="Compare a passing and a failing rep of a flaky case; lower the temperature, or"
    " settle what the prompt leaves open.",
    inputs=[],
    severity="medium",
)
class StochasticStability(Check):
    """Over a case's reps of another check, 0.5 for passing, 0.3 for low variance and 0.2 for
    failing alike."""

    reads_a_check = True
    scope = "reps"

    of: str = Field(default="", description="The check whose reps it reads; by default the first.")

    async def measure(self, subject: Subject, setup: Setup) -> Result:
        if subject.results[self.of].state == "not_applicable":
            return not_applicable(f"{self.of} does not apply to this case.")
        return not_measured(f"It needs two measured reps of {self.of}.")


@_telemetry_check(
    "cost_quality_efficiency",
    title="Cost against quality",
    threshold=0.5,
    recommendation="Add an arm with a cheaper model, and see whether the pair shows any loss.",
)
class CostQualityEfficiency(Check):
    """Another check's score for each dollar, over 5, and at most 1."""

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


def stability(reps: Sequence[Result]) -> Reading:
    """Over two or more measured results of one check on one case."""
    failures = Counter(rep.status for rep in reps if not rep.passed)
    passes = len(reps) - failures.total()
    variance = pvariance([rep.score or 0.0 for rep in reps])
    alike = max(failures.values()) / failures.total() if failures else 1
    score = 0.5 * passes / len(reps) + 0.3 * clamp(1 - variance / WORST_VARIANCE) + 0.2 * alike
    return Reading(score, f"{passes} of {len(reps)} reps passed, with variance {variance:.3f}.")
