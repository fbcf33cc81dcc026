"""How steadily an arm scores over the reps of one case."""

from collections import Counter
from collections.abc import Sequence
from statistics import pvariance

from pydantic import Field

from fairsweep_definitions.checks.builtin.telemetry import clamp
from fairsweep_definitions.checks.core.check import Check, Reading, Setup
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.results import Result, not_applicable, not_measured

WORST_VARIANCE = 0.10


class StochasticStability(Check):
    reads_a_check = True
    scope = "reps"

    of: str = Field(default="", description="The check whose reps it reads; by default the first.")

    async def measure(self, subject: Subject, setup: Setup) -> Result:
        if subject.results[self.of].state == "not_applicable":
            return not_applicable(f"{self.of} does not apply to this case.")
        return not_measured(f"It needs two measured reps of {self.of}.")


def stability(reps: Sequence[Result]) -> Reading:
    """Over two or more measured results of one check on one case."""
    failures = Counter(rep.status for rep in reps if not rep.passed)
    passes = len(reps) - failures.total()
    variance = pvariance([rep.score or 0.0 for rep in reps])
    alike = max(failures.values()) / failures.total() if failures else 1
    score = 0.5 * passes / len(reps) + 0.3 * clamp(1 - variance / WORST_VARIANCE) + 0.2 * alike
    return Reading(score, f"{passes} of {len(reps)} reps passed, with variance {variance:.3f}.")
