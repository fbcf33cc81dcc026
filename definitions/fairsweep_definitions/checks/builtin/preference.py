"""The `preference` check: the judge says which of two arms' answers is better, in both orders."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from pydantic import Field

from fairsweep_definitions.checks.builtin.judged import ABOUT_IMAGES, Criteria, criteria_of
from fairsweep_definitions.checks.core.bands import band, measured
from fairsweep_definitions.checks.core.check import Check, JudgeUse, Setup, basic_check
from fairsweep_definitions.checks.core.judging import Question, Ruling, together
from fairsweep_definitions.checks.core.subject import Side, Subject, unknown_output
from fairsweep_definitions.checks.core.wording import clipped
from fairsweep_definitions.checks.judge.prompt import (
    PAIR_CLOSING,
    pair_message,
    shown_answer,
    system_prompt,
)
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.results import Result, errored, not_measured
from fairsweep_definitions.schema.floors import Floor

WIN, EVEN, LOSS = 1.0, 0.5, 0.0

# An answer is the longer one when it leads by more than this share, and by this many characters.
_LONGER_BY, _LONGER_BY_CHARACTERS = 0.1, 10

_RUBRIC = """\
Two AI agents were given the same request, and you decide whose answer is better by the criteria
below. `input` is the request, and `answer_a` and `answer_b` are the answers, A and B. Where they
are given, `history` is the conversation before it, `context` is what the agents had to work from,
and `expected` is a reference that neither agent saw.

Work out what a right answer needs, then find where each of the two meets or misses that. Being
correct and doing what was asked come before style. Which one is shown first means nothing. Length,
confidence and polish earn nothing unless the criteria ask for them. Call it a tie when neither is
better in a way that matters, as when both are equally wrong.
"""


@basic_check(
    "preference",
    inputs=["input", "output"],
    optional_inputs=["expected", "context", "history", "tool_calls"],
    threshold=0.51,
    tier="low",
    recommendation="Read the judge's explanations of the cases that it lost.",
    rubric=_RUBRIC,
)
class Preference(Check):
    """The judge says whether the answer beats another arm's. A win is 1, a tie 0.5, a loss 0."""

    asks_judge: ClassVar[JudgeUse] = "always"
    reads_gold = ("criteria",)
    scope = "arms"

    criteria: Criteria = Field(default=None, description="The case's own are added to these.")
    against: str | None = Field(
        default=None, description="A live arm, or `all`. By default, the reference."
    )

    @classmethod
    def own_floor(cls, values: Mapping[str, Any]) -> Floor:
        return Floor(uniform_choice=2)

    def inapplicable(self, case: Case) -> str | None:
        return None if criteria_of(self.criteria, case) else "The case has no criteria."

    async def evaluate(self, subject: Subject, setup: Setup) -> Result:
        own, *rivals = subject.sides[setup.name]
        found = await together([self._compare(subject, setup, own, rival) for rival in rivals])
        names = (rival.arm for rival in rivals)
        return overall(dict(zip(names, found, strict=True)), setup.threshold)

    async def _compare(self, subject: Subject, setup: Setup, own: Side, rival: Side) -> Result:
        if unjudged := _absence(own, rival) or _forfeit(own, rival, setup.threshold):
            return unjudged
        ours, theirs = shown_answer(own.outcome), shown_answer(rival.outcome)
        if ours == theirs:
            return _scored(EVEN, setup.threshold, "The answers are the same.", identical=True)
        criteria = criteria_of(self.criteria, subject.case)
        system = system_prompt(setup.card.rubric, criteria, PAIR_CLOSING)
        images = tuple(subject.case.images)
        questions = (
            Question(
                system,
                f"{ABOUT_IMAGES}\n\n" * bool(images) + pair_message(subject, *order),
                setup.judge,
                images=images,
                check=setup.name,
                reply="winner",
                rival=rival.arm,
            )
            for order in ((ours, theirs), (theirs, ours))
        )
        first, second = await together([subject.judge(question) for question in questions])
        if first.score is None or second.score is None:
            # One order alone would carry all of the judge's liking for a position.
            broken = first if first.score is None else second
            raw = {} if broken.raw is None else {"raw": clipped(broken.raw)}
            return errored(clipped(broken.explanation), broken.fault or "judge_junk", **raw)
        orders = [first.score, 1 - second.score]
        return _scored(
            sum(orders) / 2,
            setup.threshold,
            f"{_account(first, own.arm, rival.arm)} {_account(second, rival.arm, own.arm)}",
            orders=orders,
            longer=_is_longer(ours, theirs) - _is_longer(theirs, ours),
            model=first.model,
        )


def _absence(*sides: Side) -> Result | None:
    """The result when a side has no answer, and not by its own fault. An error comes first."""
    absences = []
    for arm, outcome, foregone in sides:
        if foregone and foregone.score != LOSS:
            reason = f"{arm} has no answer to compare. {foregone.reason}"
            is_error = foregone.status == "ERROR"
            absences.append(replace(foregone, reason=reason) if is_error else not_measured(reason))
        elif unread := outcome.answer and unknown_output(outcome.answer):
            absences.append(not_measured(f"{arm} has no answer to compare. {unread}"))
    return _gravest(absences)


def _forfeit(own: Side, rival: Side, threshold: float) -> Result | None:
    """An agent that fails, or says nothing, loses to one that answers."""
    faults = [f"{arm} failed: {fault.reason}" for arm, _, fault in (own, rival) if fault]
    if not faults:
        return None
    score = EVEN if len(faults) > 1 else LOSS if own.foregone else WIN
    return _scored(score, threshold, " ".join(faults), forfeit=True)


def _is_longer(text: str, other: str) -> bool:
    lead = len(text) - len(other)
    return lead >= _LONGER_BY_CHARACTERS and lead > _LONGER_BY * len(other)


def _account(ruling: Ruling, first: str, second: str) -> str:
    choice = {WIN: first, LOSS: second, None: ""}.get(ruling.score, "neither")
    return f"With {first} as A, the judge chose {choice}: {clipped(ruling.explanation)}"


def _scored(score: float, threshold: float, reason: str, **details: Any) -> Result:
    return measured(band(score, threshold), score, reason, **details)


def _gravest(results: list[Result]) -> Result | None:
    return min(results, key=lambda result: result.status != "ERROR", default=None)


def reversed_comparison(comparison: Result, threshold: float) -> Result:
    """One comparison, as the other arm sees it. `orders` begins with the arm's own turn as A."""
    if comparison.score is None:
        return comparison
    details = dict(comparison.details)
    if "orders" in details:
        details["orders"] = [1 - score for score in reversed(details["orders"])]
        details["longer"] = -details["longer"]
    return _scored(1 - comparison.score, threshold, comparison.reason, **details)


def overall(comparisons: Mapping[str, Result], threshold: float) -> Result:
    """An answer's result, from its comparisons by rival. Without one of them there is no score."""
    details: dict[str, Any] = {"against": {arm: each.stored() for arm, each in comparisons.items()}}
    if absent := _gravest([each for each in comparisons.values() if each.score is None]):
        return replace(absent, details=absent.details | details)
    if not comparisons:
        return replace(not_measured("Other arms' tasks hold its comparisons."), details=details)
    scores = {arm: each.score or 0.0 for arm, each in comparisons.items()}
    groups = {
        "Won against": [arm for arm, score in scores.items() if score > EVEN],
        "Tied with": [arm for arm, score in scores.items() if score == EVEN],
        "Lost to": [arm for arm, score in scores.items() if score < EVEN],
    }
    sentences = [f"{verb} {', '.join(arms)}." for verb, arms in groups.items() if arms]
    if len(comparisons) == 1:
        sentences += [each.reason for each in comparisons.values()]
    for each in comparisons.values():
        if "model" in each.details:
            details |= {"rubric": "preference", "model": each.details["model"]}
    mean = math.fsum(scores.values()) / len(scores)
    return _scored(mean, threshold, " ".join(sentences), **details)
