"""The parts of the result document that come from labels."""

from pydantic import Field

from fairsweep.reducer.row import Row
from fairsweep.statistics.terms import Interval


class CorrectedRate(Row):
    """The pass rate that labels on every answer would give, estimated from a random sample."""

    pass_rate: float
    interval: Interval
    labels: int


class CorrectedDifference(Row):
    """The difference of two arms' pass rates, estimated likewise. `labels` counts both arms'."""

    delta: float
    interval: Interval
    labels: int


class LabelledArm(Row):
    """One arm's part of a check's sample."""

    arm: str
    labels: int
    skipped: int
    undrawn: int = Field(description="Answers that belong in the sample, but came after the draw.")
    agreement: float | None
    false_approvals: int
    false_rejections: int
    pass_rate_range: Interval | None = Field(
        description="The corrected rate if all its skipped items failed, and if all passed."
    )


class LabelDisagreement(Row):
    """A label that differs from the check's verdict. A warn matches neither label."""

    item: str
    case: str
    arm: str
    rep: int
    label: str
    labelled_by: str
    verdict: str
    score: float
    reason: str


class LabelledCheck(Row):
    """A check's sample: what became of its items, and how far the check agrees with the labels."""

    check: str
    labels: int = Field(description="Those that count.")
    skipped: int
    waiting: int = Field(description="Items that are neither labelled nor skipped.")
    lapsed: int = Field(description="Labels whose answers have changed or left the run.")
    unscored: int = Field(description="Labels on cases that the check has not measured at present.")
    contested: int = Field(description="Items on which labellers differ. The latest label counts.")
    agreement: float | None
    kappa: float | None
    labellers: dict[str, int]
    arms: list[LabelledArm]
    disagreements: list[LabelDisagreement]
    warnings: list[str]


class Labelling(Row):
    revision: int = Field(description="It rises with each item drawn and each label given.")
    checks: list[LabelledCheck]
