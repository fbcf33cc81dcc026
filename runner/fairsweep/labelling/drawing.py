"""Drawing the sample: which checks can be labelled, and which answers come next."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from fairsweep.ledger.drawn import Drawn, answer_digest
from fairsweep.ledger.labels import Item, read_items
from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.schema.plan import Plan

MOST_ITEMS = 10_000
_ID_LENGTH = 12


def labellable(plan: Plan) -> list[str]:
    """The checks and parts that pass or fail one answer of a live arm, the judged ones first."""
    scored = {check for arm in plan.live_arms for check in plan.arms[arm].checks}
    names = [
        name
        for name, check in plan.checks.items()
        if check.root in scored and not check.skipped and _reads_one_answer(plan, name)
    ]
    return sorted(names, key=lambda name: not _is_judged(plan, name))


def chosen_check(plan: Plan, name: str | None) -> str:
    """With no name, the run's only judged check, or its only check."""
    names = labellable(plan)
    roots = [each for each in names if plan.checks[each].parent is None]
    likely = [each for each in roots if _is_judged(plan, each)] or roots
    if name is None and len(likely) == 1:
        return likely[0]
    if name is not None and name in names:
        return name
    if name is not None and name not in plan.checks:
        raise unknown("check", name, plan.checks, "--check")
    if not names:
        problem = "no check of this run passes or fails single answers, so none can be labelled"
        raise InputError(problem, fix="Add one, such as a `rubric`.")
    problem = f"{quoted(name)} does not pass or fail single answers" if name else "name a check"
    raise InputError(problem, place="--check", fix=f"Choose from {', '.join(roots or names)}.")


def _within(plan: Plan, name: str) -> list[str]:
    return [other for other in plan.checks if f"{other}/".startswith(f"{name}/")]


def _is_judged(plan: Plan, name: str) -> bool:
    return any(plan.checks[part].judges for part in _within(plan, name))


def _reads_one_answer(plan: Plan, name: str) -> bool:
    parts = (plan.checks[part] for part in _within(plan, name))
    return all(part.scope == "answer" and not part.against for part in parts)


def draw(
    ledger: Ledger, check: str, count: int, arms: Sequence[str] = (), *, only_new: bool = False
) -> list[Drawn]:
    """The first `count` answers in turn with no label, or never drawn. It stores nothing."""
    if not 1 <= count <= MOST_ITEMS:
        problem = f"a draw is of 1 to {MOST_ITEMS:,} answers"
        raise InputError(problem, place="--draw", fix="A few hundred are usually enough.")
    if ledger.state().mock:
        raise InputError(
            "a dry run has no real answers", file=ledger.folder, fix="Run it for real."
        )
    plan = ledger.plan
    scored = [arm for arm in plan.live_arms if plan.checks[check].root in plan.arms[arm].checks]
    for arm in arms:
        if arm not in scored:
            raise unknown("arm", arm, scored, "--arm")
    done = {item.id for item in read_items(ledger.folder) if item.label or only_new}
    with ledger.snapshot():
        answers = _in_turn(ledger, check, [arm for arm in scored if not arms or arm in arms])
        drawn = list(islice((each for each in answers if each.item.id not in done), count))
    if not drawn:
        raise InputError(
            f"no answer that {quoted(check)} has scored is left to label",
            file=ledger.folder,
            fix="Empty answers and crashes are not drawn. If the run is going, wait for results.",
        )
    return drawn


def _in_turn(ledger: Ledger, check: str, arms: Sequence[str]) -> Iterator[Drawn]:
    # Imported here, so that the dashboard's queue need not wait for numpy.
    import numpy as np

    from fairsweep.reducer.counting.pool import Pool
    from fairsweep.reducer.counting.tally import Tally

    tally = Tally(ledger, arms)

    def turns(pool: Pool) -> Iterator[tuple[int, str, str, int]]:
        for index in np.argsort(pool.turns, axis=None):
            row, rep = divmod(int(index), pool.reps)
            if pool.open[row, rep]:
                yield int(pool.turns[row, rep]), tally.ids[pool.positions[row]], pool.arm, rep + 1

    merged = heapq.merge(*(turns(Pool(tally, arm, check)) for arm in arms))
    for (_, case_id), places in groupby(merged, key=lambda place: place[:2]):
        record, outcomes = ledger.record(case_id), ledger.outcomes(case_id)
        assert record is not None
        answers = []
        for *_, arm, rep in places:
            outcome = outcomes[arm, rep]
            facts = (check, arm, case_id, rep, answer_digest(record.case, outcome))
            # With a word in front, no spreadsheet takes the id for a number or a date.
            item = Item(f"item-{digest(*facts)[:_ID_LENGTH]}", *facts)
            answers.append(
                Drawn(item, record, outcome, record.finished_tasks[arm][rep].results[check])
            )
        # The ids are hashes, so an answer's place among those of its case does not tell its arm.
        yield from sorted(answers, key=lambda drawn: drawn.item.id)
