"""The rows of the result document that rank a run's arms."""

from pydantic import Field

from fairsweep.reducer.row import Row
from fairsweep.statistics.terms import Interval

OVERALL = "overall"


class OverallRow(Row):
    """A live arm's weighted mean over the benchmarks. Outside a suite, that of the first check."""

    arm: str
    score: float | None
    interval: Interval | None = Field(description="95%. A case that it lacks can go either way.")
    could_be_best: bool = Field(description="No other arm is shown to beat it.")
    cost_per_answer_usd: float | None = Field(description="Weighted as `score` is.")
    lacking: int = Field(description="The finished cases that it was not measured on.")
