"""How far verdicts agree with the labels, and with each other."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fairsweep.calibration.document import (
    MIN_ACCURACY,
    MIN_KAPPA,
    CategoryFigures,
    CheckFigures,
    Disagreement,
    Figures,
    JudgeFigures,
    JudgePair,
)
from fairsweep.calibration.labels import FAIL, PASS, WARN, Labelled
from fairsweep_definitions.checks.builtin.judge_quality import cohens_kappa
from fairsweep_definitions.checks.core.bands import reaches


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
    accuracy, kappa = _agreement(given)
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
    agreement, kappa = _agreement(given)
    judges = (first.judge, second.judge)
    return JudgePair(judges=judges, examples=len(given), agreement=agreement, kappa=kappa)


def _agreement(pairs: Sequence[tuple[str, str]]) -> tuple[float | None, float | None]:
    """The share of the pairs that are equal, and Cohen's kappa."""
    if not pairs:
        return None, None
    return sum(one == other for one, other in pairs) / len(pairs), cohens_kappa(Counter(pairs))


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
