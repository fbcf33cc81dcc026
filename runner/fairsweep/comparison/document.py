"""The comparison document: what drifted between two runs and, if they are comparable, the pairs."""

from typing import Literal

from pydantic import Field

from fairsweep.reducer.document import PairFigures, Row, Verdict


class RunSummary(Row):
    run: str
    name: str
    finished: bool
    verdict: Verdict


class Change(Row):
    check: str
    change: str


class Drift(Row):
    """What differs in the measuring. A redrawn case has the same id and new content."""

    added: list[str]
    removed: list[str]
    redrawn: list[str]
    mended: list[str] = Field(description="A few redrawn cases that arms see as they did before.")
    unsampled: int = Field(description="The cases that `--limit` left out of one run.")
    checks: list[Change]
    judges: list[Change]
    policies: list[str]


class RunPair(PairFigures):
    """`arm` of the second run against `reference` of the first, on one check."""

    adjusted: bool = Field(description="False for leaves: p_adjusted is p.")
    could_be_worse: bool = Field(description="The cases in `lacks` could hide a regression.")
    could_rule_out_drop: bool = Field(description="At their best, they would rule out `max_drop`.")
    anytime: bool = Field(default=False, description="A side is unfinished or stopped early.")
    mean_before: float | None
    mean_after: float | None
    regressed: list[str]
    recovered: list[str]
    degraded: bool = Field(description="The judge changed, and this check does not use it.")
    asserted: bool = Field(description="Only the operator asserts that the runs are comparable.")


class Comparison(Row):
    """Two runs side by side. `reasons` say why they are not comparable."""

    schema_version: Literal[1] = 1
    before: RunSummary
    after: RunSummary
    comparable: bool
    degraded: bool
    asserted: bool
    reasons: list[str]
    drift: Drift
    blind_spots: list[str]
    notes: list[str]
    pairs: list[RunPair]
    max_drop: float | None = Field(default=None, description="The drop that must be ruled out.")

    def drops_not_ruled_out(self) -> list[RunPair]:
        """The top-level pairs whose interval reaches `max_drop`, as in the gate of that name."""
        if self.max_drop is None:
            return []
        return [
            pair
            for pair in self.pairs
            if pair.adjusted and pair.interval and pair.interval[0] <= -self.max_drop
        ]
