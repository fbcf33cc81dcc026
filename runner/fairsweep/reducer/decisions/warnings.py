"""The document's warnings: things that leave the verdict as it is, but may mislead."""

from collections.abc import Iterator, Sequence

from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import ScoreRow
from fairsweep.reducer.measures.provenance import judges_of, self_judged_arms
from fairsweep.reducer.measures.slices import MOST_SLICES
from fairsweep.reducer.wording import counted

_SATURATED = 0.95
_FEWEST_CASES_FOR_SAME_ANSWER = 3


def cautions(tally: Tally, scores: Sequence[ScoreRow]) -> list[str]:
    return [
        *_about_answers(tally),
        *_about_saturation(tally, scores),
        *_about_judges(tally),
        *_about_slices(tally),
    ]


def _about_answers(tally: Tally) -> Iterator[str]:
    for arm in tally.live_arms():
        tasks = tally.tasks[arm]
        if tasks.answered_cases >= _FEWEST_CASES_FOR_SAME_ANSWER and not tasks.answers_differ:
            yield (
                f"{arm} gave the same answer to all {counted(tasks.answered_cases, 'case')}"
                " that it answered. Check that it is not an error message."
            )
        if tasks.cut_off:
            yield (
                f"{arm} had {counted(tasks.cut_off, 'answer')} cut off at the output cap."
                " Raise max_output_tokens if they should have been longer."
            )


def _about_saturation(tally: Tally, scores: Sequence[ScoreRow]) -> Iterator[str]:
    for name, check in tally.plan.checks.items():
        rates = [
            (row.pass_at_k or {}).get("5", 0) for row in scores if row.live and row.check == name
        ]
        if check.parent is None and rates and min(rates) > _SATURATED:
            yield (
                f"The suite is saturated on {name}: pass@5 is above {_SATURATED} on every live"
                " arm, so harder cases are needed to tell them apart."
            )


def _about_judges(tally: Tally) -> Iterator[str]:
    for arm, model in self_judged_arms(tally.plan).items():
        yield f"{model} is both the judge and the model of {arm}, and may favour its own answers."
    for name, check in tally.plan.checks.items():
        answered = tally.judged_by(name) - {None}
        if len(answered) > len(judges_of(tally.plan, check)) > 0 and not check.composite:
            models = ", ".join(sorted(map(str, answered)))
            yield f"More than one model answered as the judge of {name}: {models}."


def _about_slices(tally: Tally) -> Iterator[str]:
    for kind, groups in (("categories", tally.categories), ("tags", tally.tags)):
        if len(groups) > MOST_SLICES:
            yield f"Only the {MOST_SLICES} largest of {len(groups):,} {kind} have a slice."
