"""Putting labelled examples to a real judge, through the same checks that a run uses."""

import asyncio
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from fairsweep.calibration.agreement import Judgement, JudgeVerdicts
from fairsweep.calibration.examples import Example, folder_of
from fairsweep.calibration.unfinished import SavedRulings
from fairsweep.judging import Scorer, standalone_judge
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.checks.core.judging import Interrupted, Judge, Question, Ruling
from fairsweep_definitions.data.results import Result
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.planning.single_check import plan_one
from fairsweep_definitions.schema.definition import Definition
from fairsweep_workers.tasks.runner import LoadedPlan

EXAMPLES_IN_FLIGHT = 16


async def rehearse(examples: Sequence[Example]) -> None:
    """Refuse, before anything is spent, an example that no judge could give a verdict on."""
    judged: set[str | None] = set()
    async with Scorer({}) as scorer:
        for example in examples:
            if await _reaches_the_judge(scorer, example):
                judged.add(example.row.check)
    for example in examples:
        if example.row.check not in judged:
            problem = f"{quoted(example.row.check)} decides all its rows without a judge"
            raise example.row.error(problem, "Calibrate a check that has a rubric.")


async def _score(scorer: Scorer, example: Example, judge: Judge) -> Result:
    folder = folder_of(example.definition)
    plan = plan_one(
        example.key, example.options, [example.case], example.system, example.definition, folder
    )
    plan.judge = "judge"
    results = await scorer.score(LoadedPlan(plan, folder), example.case, example.outcome, judge)
    return Result(**results[example.key])


async def _reaches_the_judge(scorer: Scorer, example: Example) -> bool:
    questions = []

    async def approve(question: Question) -> Ruling:
        questions.append(question)
        return Ruling(1.0, "")

    try:
        result = await _score(scorer, example, approve)
    except InputError as error:
        raise (error if error.file else error.in_row(example.row.file, example.row.place)) from None
    if result.state != "measured":
        problem = f"{quoted(example.row.check)} cannot score this row. {result.reason}"
        raise example.row.error(problem, "Add what the check needs, or remove the row.")
    return bool(questions)


async def ask(
    examples: Sequence[Example],
    names: Sequence[str | None],
    definition: Definition | None,
    base_url: str | None,
    budget_usd: float | None,
    show: Callable[[int, int], None],
) -> list[JudgeVerdicts]:
    """Each judge in turn. Equal shares keep one from using up the others' budget.

    `show` is told how many examples have been heard, and of how many.
    """
    share = None if budget_usd is None else budget_usd / len(names)
    for name in names[1:]:
        # Opening a scorer checks the judge, so a wrong one is refused before the first is paid.
        async with standalone_judge(name, base_url, definition, budget_usd=share):
            pass
    verdict_sets: list[JudgeVerdicts] = []
    kept, heard = {name: SavedRulings(name) for name in names}, itertools.count(1)
    for name in names:
        async with standalone_judge(name, base_url, definition, budget_usd=share) as scorer:
            scorer.reuse(kept[name])
            scorer.coordinator.on_ruling = kept[name].keep
            item_judge = _ItemJudge(scorer, Catalogue(definition))
            asked = [asyncio.create_task(item_judge.judgement(example)) for example in examples]
            for task in asked:
                task.add_done_callback(lambda _: show(next(heard), len(names) * len(examples)))
            judgements = await asyncio.gather(*asked)
            if item_judge.stopped and not verdict_sets and all(each.pending for each in judgements):
                # There is nothing to report, and the scorer can say what is wrong.
                raise Interrupted(item_judge.stopped)
        verdicts = JudgeVerdicts(
            judge=name or scorer.model.model,
            judgements=judgements,
            provider=scorer.model.provider,
            model=scorer.model.model,
            cost_usd=scorer.cost_usd,
            stopped=item_judge.stopped,
        )
        verdict_sets.append(verdicts)
    if not any(each.unheard for verdicts in verdict_sets for each in verdicts.judgements):
        for rulings in kept.values():
            rulings.discard_used()
    return verdict_sets


def _reason(result: Result) -> str:
    """A provider's or a socket's own words can name the endpoint, which the report must not."""
    if result.details.get("cause") != "judge_provider":
        return result.reason
    status = re.search(r"HTTP \d{3}", result.reason)
    return f"The judge's call failed: {status[0] if status else 'no usable reply'}."


class _ItemJudge:
    """One judge under test. Once a call is refused, the examples not yet begun stay pending."""

    def __init__(self, scorer: Scorer, catalogue: Catalogue) -> None:
        self._scorer, self._catalogue = scorer, catalogue
        self._slots = asyncio.Semaphore(EXAMPLES_IN_FLIGHT)
        self.stopped: str | None = None

    async def judgement(self, example: Example) -> Judgement:
        category = example.row.text("category") or self._catalogue.card(example.key).category
        pending = Judgement(example.row, None, category, pending=True)
        async with self._slots:
            if self.stopped:
                return pending
            try:
                result = await _score(self._scorer, example, self._ask)
            except Interrupted as interruption:
                self.stopped = interruption.cause
                return pending
        return Judgement(
            example.row,
            result.status.lower() if result.state == "measured" else None,
            category,
            score=result.score,
            reason=_reason(result),
            cause=result.details.get("cause"),
            rubric_hash=result.details.get("rubric_hash"),
        )

    async def _ask(self, question: Question) -> Ruling:
        # A part of a composite can name its own judge, but this one is under test.
        return await self._scorer.ask(replace(question, judge=None))
