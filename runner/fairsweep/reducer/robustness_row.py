"""The part of the result document that says what a perturbation did."""

from pydantic import Field

from fairsweep.reducer.row import CaseList, Row
from fairsweep.statistics.terms import Interval, PairOutcome


class RobustnessRow(Row):
    """A perturbed arm against its unperturbed one, on the cases that both measured."""

    arm: str
    unperturbed: str
    perturb: str
    check: str
    cases: int
    excluded: int
    unperturbed_mean: float | None
    mean: float | None
    drop: float | None = Field(description="Their pair's `delta`, with the sign reversed.")
    interval: Interval | None
    outcome: PairOutcome
    now_fail: CaseList = Field(description="Cases that pass unperturbed, and fail perturbed.")
    now_pass: CaseList
    unchanged: CaseList = Field(description="Cases in which the perturbation changed nothing.")
