"""How far verdicts agree with the labels and with each other, as `calibrate --json` prints it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from fairsweep.calibration.labelled_rows import FAIL, PASS, WARN, Labelled
from fairsweep_definitions.checks.builtin.judge_quality import agreement_of
from fairsweep_definitions.checks.core.bands import reaches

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


@dataclass(frozen=True)
class Judgement:
    """What one judge made of one row. With no `verdict`, it is an error or is still `pending`."""

    row: Labelled
    verdict: str | None
    category: str | None = None
    score: float | None = None
    reason: str = ""
    cause: str | None = None
    rubric_hash: str | None = None
    pending: bool = False

    @property
    def unheard(self) -> bool:
        return self.pending or self.cause == "judge_provider"


@dataclass(frozen=True)
class JudgeVerdicts:
    """One judge's judgements of all the rows, in their order."""

    judge: str
    judgements: list[Judgement]
    provider: str | None = None
    model: str | None = None
    cost_usd: float | None = None
    stopped: str | None = None


def figures_of(judgements: Sequence[Judgement]) -> Figures:
    given = [(each.row.label, each.verdict) for each in judgements if each.verdict]
    accuracy, kappa = agreement_of(Counter(given))
    pending = sum(each.pending for each in judgements)
    two_sided = all(each.row.label in (PASS, FAIL) for each in judgements)
    accurate = accuracy is not None and reaches(accuracy, MIN_ACCURACY)
    beyond_chance = kappa is not None and reaches(kappa, MIN_KAPPA)
    return Figures(
        examples=len(judgements),
        accuracy=accuracy,
        kappa=kappa,
        false_approvals=given.count((FAIL, PASS)) if two_sided else None,
        false_rejections=given.count((PASS, FAIL)) if two_sided else None,
        warns=sum(verdict == WARN for _, verdict in given),
        errors=len(judgements) - len(given) - pending,
        pending=pending,
        passed=accurate and beyond_chance and len(given) == len(judgements),
    )


def judge_figures(verdicts: JudgeVerdicts) -> JudgeFigures:
    judgements = verdicts.judgements
    checks = [
        CheckFigures(check=name, rubric_hash=_rubric_hash(group), **dict(figures_of(group)))
        for name, group in _grouped(judgements, lambda each: each.row.check).items()
    ]
    categories = [
        CategoryFigures(category=name, **dict(figures_of(group)))
        for name, group in _grouped(judgements, lambda each: each.category).items()
    ]
    overall = figures_of(judgements)
    # A good average must not hide a rubric on which the judge is blind.
    overall.passed = overall.passed and all(check.passed for check in checks)
    wrong = [each for each in judgements if each.verdict != each.row.label and not each.pending]
    return JudgeFigures(
        judge=verdicts.judge,
        provider=verdicts.provider,
        model=verdicts.model,
        cost_usd=verdicts.cost_usd,
        checks=checks,
        categories=categories,
        disagreements=[_disagreement(each) for each in wrong],
        **dict(overall),
    )


def pair_figures(first: JudgeVerdicts, second: JudgeVerdicts) -> JudgePair:
    given = [
        (one.verdict, other.verdict)
        for one, other in zip(first.judgements, second.judgements, strict=True)
        if one.verdict and other.verdict
    ]
    agreement, kappa = agreement_of(Counter(given))
    judges = (first.judge, second.judge)
    return JudgePair(judges=judges, examples=len(given), agreement=agreement, kappa=kappa)


def _grouped(
    judgements: Sequence[Judgement], key: Callable[[Judgement], str | None]
) -> dict[str, list[Judgement]]:
    groups = defaultdict(list)
    for judgement in judgements:
        if name := key(judgement):
            groups[name].append(judgement)
    return dict(sorted(groups.items()))


def _rubric_hash(judgements: Sequence[Judgement]) -> str | None:
    """None unless one rubric was behind them all, as a composite's are not."""
    hashes = {each.rubric_hash for each in judgements if each.rubric_hash}
    return hashes.pop() if len(hashes) == 1 else None


def _disagreement(judgement: Judgement) -> Disagreement:
    row = judgement.row
    return Disagreement(
        id=row.id,
        check=row.check,
        label=row.label,
        verdict=judgement.verdict,
        score=judgement.score,
        reason=judgement.reason,
        close_call=row.says_yes("close_call"),
    )
