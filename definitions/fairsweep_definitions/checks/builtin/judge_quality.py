"""The checks on a judge. Each task contributes one item, and a pool makes a figure of them all.

With `of`, the items come from that check's judge, live; without it, from recorded metadata.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import Annotated, Any, ClassVar, Protocol

from pydantic import Field

from fairsweep_definitions.checks.builtin.supplied import recorded_score
from fairsweep_definitions.checks.core.bands import measured, reaches
from fairsweep_definitions.checks.core.check import Check, Names, Reading, Setup, code_check
from fairsweep_definitions.checks.core.judging import together
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.data.results import Result, not_applicable, not_measured

_judge_quality_check = partial(code_check, category="judge", severity="low")


class Pool(Protocol):
    def add(self, item: Any) -> None: ...

    def result(self, setup: Setup) -> Result: ...


def agreement_of(pairs: Counter[tuple[str, str]]) -> tuple[float | None, float | None]:
    """The share of the pairs that are equal, and Cohen's kappa."""
    if not pairs:
        return None, None
    agreed = sum(count for (first, second), count in pairs.items() if first == second)
    return agreed / pairs.total(), cohens_kappa(pairs)


def cohens_kappa(pairs: Mapping[tuple[str, str], int]) -> float | None:
    """From the count of each pair of verdicts. None when both raters always say the same thing."""
    firsts: Counter[str] = Counter()
    seconds: Counter[str] = Counter()
    for (first, second), count in pairs.items():
        firsts[first] += count
        seconds[second] += count
    total = firsts.total()
    agreed = sum(count for (first, second), count in pairs.items() if first == second)
    by_chance = sum(firsts[verdict] * seconds[verdict] for verdict in firsts)
    if by_chance == total**2:
        return None
    return (agreed * total - by_chance) / (total**2 - by_chance)


class Agreement:
    def __init__(self) -> None:
        self._tables: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
        self._items = 0

    def add(self, item: dict[str, str]) -> None:
        self._items += 1
        for first, second in combinations(sorted(item), 2):
            self._tables[first, second][item[first], item[second]] += 1

    def result(self, setup: Setup) -> Result:
        kappas = [cohens_kappa(table) for table in self._tables.values()]
        defined = [kappa for kappa in kappas if kappa is not None]
        if not defined:
            return not_measured("Kappa is undefined: the judges gave one verdict to everything.")
        kappa = fmean(defined)
        reason = f"Kappa is {kappa:.4f} over {self._items:,} answers."
        return setup.result(Reading(max(kappa, 0), reason))


class Accuracy:
    def __init__(self) -> None:
        self._right = self._verdicts = 0

    def add(self, item: list[bool]) -> None:
        self._right += sum(item)
        self._verdicts += len(item)

    def result(self, setup: Setup) -> Result:
        reason = f"{self._right:,} of {self._verdicts:,} verdicts equal the label."
        return setup.result(Reading(self._right / self._verdicts, reason))


class Drift:
    def __init__(self) -> None:
        self._largest = 0.0

    def add(self, item: float) -> None:
        self._largest = max(self._largest, item)

    def result(self, setup: Setup) -> Result:
        score = 1 - self._largest
        reason = f"The largest change between two scorings is {self._largest:.2f}."
        # Unlike every other check, this one must be above its threshold.
        if self._largest and reaches(setup.threshold, score):
            return measured("FAIL", score, reason, severity=setup.card.severity)
        return measured("PASS", score, reason)


SYNONYMS = {"true": "pass", "yes": "pass", "1": "pass", "false": "fail", "no": "fail", "0": "fail"}

Fields = Annotated[
    Names, Field(description="Without `of`: the metadata keys that hold them, singly or as lists.")
]


def _verdict(value: object) -> str:
    text = str(value).strip().lower()
    return SYNONYMS.get(text, text)


def _recorded(subject: Subject, keys: list[str]) -> dict[str, Any]:
    """The values under these keys, with lists and mappings opened up, each under its own name."""
    metadata = subject.answer.metadata | subject.case.metadata
    found: dict[str, Any] = {}
    for key in keys:
        value = metadata.get(key)
        if isinstance(value, dict):
            found |= value
        elif isinstance(value, list):
            found |= {f"{key} {number}": each for number, each in enumerate(value, start=1)}
        else:
            found[key] = value
    return {name: value for name, value in found.items() if value not in (None, "")}


def _item(subject: Subject, item: object) -> Result:
    details = {"case": subject.case.id, "item": item}
    return Result("not_measured", "SKIPPED", None, "It is computed over the whole run.", details)


class JudgeCheck(Check):
    scope = "run"
    pool: ClassVar[type[Pool]]

    of: str | None = Field(default=None, description="The judged check whose judge is tested.")

    async def rulings(
        self, subject: Subject, of: str, repeats: list[tuple[str | None, int]]
    ) -> list[Result] | Result:
        """The check's result, then one for each (judge, scoring); or why there are none."""
        first = subject.results[of]
        if first.state != "not_measured" and "rubric" not in first.details:
            return not_applicable("No judge was asked about this answer.")
        results = [first]
        if first.state == "measured":
            results += await together([subject.rescore(subject, of, *each) for each in repeats])
        return next((result for result in results if result.state != "measured"), results)


@_judge_quality_check(
    "judge_agreement",
    threshold=0.6,
    floor="Kappa already takes out the agreement that chance gives.",
    recommendation="Read the answers on which the judges split, and say in the rubric how to score"
    " such answers.",
)
class JudgeAgreement(JudgeCheck):
    """Cohen's kappa between judges across all answers, averaged over pairs of judges."""

    pool = Agreement

    judges: Names = Field(default=[], description="With `of`: further models to ask the same.")
    verdicts: Fields = Field(default=["verdicts"])

    async def measure(self, subject: Subject, setup: Setup) -> Result:
        if self.of is None:
            found = {name: _verdict(v) for name, v in _recorded(subject, self.verdicts).items()}
            if len(found) < 2:
                return not_measured("It needs two recorded `verdicts`, or `of` and `judges`.")
            return _item(subject, found)
        if not self.judges:
            return not_measured("It needs a second judge: name one under `judges`.")
        results = await self.rulings(subject, self.of, [(judge, 0) for judge in self.judges])
        if isinstance(results, Result):
            return results
        names = [f"the judge of {self.of}", *self.judges]
        verdicts = [_verdict(result.status) for result in results]
        return _item(subject, dict(zip(names, verdicts, strict=True)))


@_judge_quality_check(
    "calibration_accuracy",
    threshold=0.85,
    floor="It depends on the balance of the labels; `fairsweep calibrate` also gives kappa.",
    recommendation="Run `fairsweep calibrate` to part false approvals from false rejections, then "
    "move the threshold or change the judge.",
)
class CalibrationAccuracy(JudgeCheck):
    """The share of the judge's verdicts that equal the label."""

    pool = Accuracy

    label: str = Field(default="label", description="The metadata key of the right verdict.")
    verdicts: Fields = Field(default=["verdicts"])

    async def measure(self, subject: Subject, setup: Setup) -> Result:
        label = _recorded(subject, [self.label]).get(self.label)
        if label is None:
            return not_applicable(f"The metadata has no {self.label!r}.")
        if self.of is None:
            verdicts = list(_recorded(subject, self.verdicts).values())
        elif _verdict(label) not in ("pass", "fail"):
            return not_measured(f"The {self.label!r} in the metadata is neither pass nor fail.")
        elif isinstance(results := await self.rulings(subject, self.of, []), Result):
            return results
        else:
            verdicts = [result.status for result in results]
        if not verdicts:
            return not_measured("It needs recorded `verdicts`, or `of`.")
        return _item(subject, [_verdict(verdict) == _verdict(label) for verdict in verdicts])


@_judge_quality_check(
    "judge_drift",
    threshold=0.95,
    floor="A judge that always gives one score never drifts, so read this beside its accuracy.",
    recommendation="Pin the judge to a dated model, and use `votes` for answers near the "
    "threshold.",
)
class JudgeDrift(JudgeCheck):
    """1 less the largest change between two scorings of the same answer. It must be above the
    threshold."""

    pool = Drift

    scores: Fields = Field(default=["scores"])

    async def measure(self, subject: Subject, setup: Setup) -> Result:
        if self.of is None:
            recorded = _recorded(subject, self.scores)
            scores = [recorded_score(value, name) for name, value in recorded.items()]
        elif isinstance(results := await self.rulings(subject, self.of, [(None, 1)]), Result):
            return results
        else:
            scores = [result.score or 0.0 for result in results]
        if len(scores) < 2:
            return not_measured("It needs two recorded `scores`, or `of`.")
        return _item(subject, max(scores) - min(scores))
