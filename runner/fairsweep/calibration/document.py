"""The calibration document: what `fairsweep calibrate --json` prints."""

from typing import Literal

from pydantic import BaseModel, Field

MIN_ACCURACY = 0.85
MIN_KAPPA = 0.7


class Thresholds(BaseModel):
    """What a judge must reach, with no errors, overall and on every check."""

    min_accuracy: float = MIN_ACCURACY
    min_kappa: float = MIN_KAPPA


class Figures(BaseModel):
    """Agreement with the labels, over the verdicts given. A warn matches neither label."""

    examples: int
    accuracy: float | None
    kappa: float | None
    false_approvals: int | None = Field(description="None unless the labels are pass and fail.")
    false_rejections: int | None
    warns: int
    errors: int
    pending: int = Field(description="Not put to the judge, because the calibration stopped.")
    passed: bool


class CheckFigures(Figures):
    check: str
    rubric_hash: str | None


class CategoryFigures(Figures):
    category: str


class Disagreement(BaseModel):
    """A verdict that differs from its label. It is None when the judge gave none."""

    id: str
    check: str | None
    label: str
    verdict: str | None
    score: float | None
    reason: str
    close_call: bool


class JudgeFigures(Figures):
    """One judge's figures. Recorded verdicts have no provider, model or cost."""

    judge: str
    provider: str | None
    model: str | None
    cost_usd: float | None
    checks: list[CheckFigures]
    categories: list[CategoryFigures]
    disagreements: list[Disagreement]


class JudgePair(BaseModel):
    """How far two judges agree with each other, on the examples to which both gave a verdict."""

    judges: tuple[str, str]
    examples: int
    agreement: float | None
    kappa: float | None


class Calibration(BaseModel):
    schema_version: Literal[1] = 1
    passed: bool
    stopped: str | None = Field(description="Why some examples are pending.")
    file: str | None = Field(description="None for the shipped set.")
    labelled_by: Literal["model", "user"]
    labels: dict[str, int] = Field(description="The number of examples in each class.")
    gate: Thresholds = Thresholds()
    cost_usd: float | None = Field(description="None when a judge has no price.")
    judges: list[JudgeFigures]
    pairs: list[JudgePair]
    warnings: list[str]

    @property
    def exit_code(self) -> int:
        if self.stopped:
            return 8
        return 0 if self.passed else 9
