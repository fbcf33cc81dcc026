"""The checks on a judge. Each task contributes one item, and `pools` makes a figure of them all.

With `of`, the items come from that check's judge, live; without it, from recorded metadata.
"""

from typing import Annotated, Any

from pydantic import Field

from fairsweep_definitions.checks.builtin.supplied import recorded_score
from fairsweep_definitions.checks.core.check import Check, Names, Setup
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.together import together
from fairsweep_definitions.results import Result, not_applicable, not_measured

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


class JudgeAgreement(JudgeCheck):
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


class CalibrationAccuracy(JudgeCheck):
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


class JudgeDrift(JudgeCheck):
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
