"""Putting labelled examples to a real judge, through the same checks that a run uses."""

import asyncio
import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from fairsweep.calibration.agreement import Judgement, JudgeVerdicts
from fairsweep.calibration.examples import Example, located
from fairsweep.calibration.unfinished import KeptRulings
from fairsweep.judging import standalone_judge
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.definition import Definition
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.judging import Interrupted, Judge, Question, Ruling
from fairsweep_definitions.mistakes import quoted
from fairsweep_definitions.results import Result

EXAMPLES_IN_FLIGHT = 16


async def rehearse(examples: Sequence[Example]) -> None:
    """Refuse, before anything is spent, an example that no judge could give a verdict on."""
    judged: set[str | None] = set()
    for example in examples:
        if await _reaches_the_judge(example):
            judged.add(example.row.check)
    for example in examples:
        if example.row.check not in judged:
            problem = f"{quoted(example.row.check)} decides all its rows without a judge"
            raise example.row.error(problem, "Calibrate a check that has a rubric.")


async def _reaches_the_judge(example: Example) -> bool:
    questions = []

    async def approve(question: Question) -> Ruling:
        questions.append(question)
        return Ruling(1.0, "")

    try:
        result = await example.score(approve)
    except InputError as error:
        raise (error if error.file else located(error, example.row)) from None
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
        # Opening a session checks the judge, so a wrong one is refused before the first is paid.
        async with standalone_judge(name, base_url, definition, budget_usd=share):
            pass
    sittings: list[JudgeVerdicts] = []
    kept, heard = {name: KeptRulings(name) for name in names}, itertools.count(1)
    for name in names:
        opening = standalone_judge(name, base_url, definition, budget_usd=share, kept=kept[name])
        async with opening as session:
            item_judge = _ItemJudge(session.judge, Catalogue(definition))
            asked = [asyncio.create_task(item_judge.judgement(example)) for example in examples]
            for task in asked:
                task.add_done_callback(lambda _: show(next(heard), len(names) * len(examples)))
            judgements = await asyncio.gather(*asked)
            if item_judge.stopped and not sittings and all(each.pending for each in judgements):
                # There is nothing to report, and the session can say what is wrong.
                raise Interrupted(item_judge.stopped)
        sitting = JudgeVerdicts(
            judge=name or session.model,
            judgements=judgements,
            provider=session.provider,
            model=session.model,
            cost_usd=session.cost_usd,
            stopped=item_judge.stopped,
        )
        sittings.append(sitting)
    if not any(each.unheard for sitting in sittings for each in sitting.judgements):
        for rulings in kept.values():
            rulings.discard_used()
    return sittings


def _reason(result: Result) -> str:
    """A provider's or a socket's own words can name the endpoint, which the report must not."""
    if result.details.get("cause") != "judge_provider":
        return result.reason
    status = re.search(r"HTTP \d{3}", result.reason)
    return f"The judge's call failed: {status[0] if status else 'no usable reply'}."


class _ItemJudge:
    """Once the gateway refuses a call, the examples that have not started stay pending."""

    def __init__(self, judge: Judge, catalogue: Catalogue) -> None:
        self._judge, self._catalogue = judge, catalogue
        self._slots = asyncio.Semaphore(EXAMPLES_IN_FLIGHT)
        self.stopped: str | None = None

    async def judgement(self, example: Example) -> Judgement:
        category = example.row.text("category") or self._catalogue.card(example.key).category
        pending = Judgement(example.row, None, category, pending=True)
        async with self._slots:
            if self.stopped:
                return pending
            try:
                result = await example.score(self._ask)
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
        return await self._judge(replace(question, judge=None))
