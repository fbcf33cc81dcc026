"""Counting a ledger's tasks and answers afresh, after a change of plan or to look for damage."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fairsweep.ledger.identity import FREE
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import DECISIONS_KEY, LOOKED_AT_KEY
from fairsweep.ledger.writer import USABLE, LedgerWriter
from fairsweep_definitions.data.encoding import dumps

PAID_ANSWERS = (
    "SELECT count(*) FROM answers JOIN arms ON number = arm_number"
    f" WHERE identity != '{FREE}' AND {USABLE}"
)


class AnswerCounts(NamedTuple):
    """A run's paid answers: those in its plan, those outside it, and those that each arm lacks."""

    reused: int
    set_aside: int
    to_buy: dict[str, int]


def count_answers(ledger: Ledger) -> AnswerCounts:
    progress = ledger.progress()
    paid = [name for name, arm in ledger.plan.arms.items() if arm.paid]
    stored = {name: _count_rows(ledger, name, "answers", USABLE) for name in paid}
    reused = sum(counts[True] for counts in stored.values())
    (bought,) = ledger.connection.execute(PAID_ANSWERS).fetchone()
    # A task that was given up has no answer, and is not pending either.
    to_buy = {
        name: min(progress[name].planned - stored[name].total(), progress[name].pending)
        for name in paid
    }
    return AnswerCounts(
        reused, bought - reused, {name: count for name, count in to_buy.items() if count}
    )


def recount(ledger: LedgerWriter) -> None:
    """Set each arm's planned, done and errored tasks from its rows.

    Stops are forgotten, since the results that they were decided on may have changed.
    """
    if looked_at := ledger.decisions().cases:
        ledger.set_meta(LOOKED_AT_KEY, looked_at)
    ledger.connection.execute("DELETE FROM meta WHERE key = ?", (DECISIONS_KEY,))
    errors: Counter[object] = Counter()
    case_counts = ledger.case_counts()
    for name, arm in ledger.plan.arms.items():
        cases = case_counts[arm.benchmark] if arm.sample is None else len(arm.sample)
        by_error = _count_rows(ledger, name, "scenarios", "error")
        done = by_error.pop(None, 0)
        errors += by_error
        ledger.connection.execute(
            "UPDATE arms SET planned = ?, done = ?, errored = ? WHERE number = ?",
            (cases * arm.reps, done, by_error.total(), ledger.arm_numbers[name]),
        )
    ledger.set_meta("errors", dict(errors))


def damage(ledger: Ledger) -> list[str]:
    """What is wrong with the file or, failing that, where its totals differ from its rows."""
    with ledger.snapshot():
        faults = [row[0] for row in ledger.connection.execute("PRAGMA integrity_check(3)")]
        return list(_disagreements(ledger)) if faults == ["ok"] else faults


def _disagreements(ledger: Ledger) -> Iterator[str]:
    (billed,) = ledger.connection.execute("SELECT coalesce(sum(cost), 0) FROM receipts").fetchone()
    if billed != sum(row.cost for row in ledger.spend()):
        yield "the bill is not the sum of the receipts"
    for arm, counts in ledger.progress().items():
        if counts.done + counts.errored != _count_rows(ledger, arm, "scenarios").total():
            yield f"the count of {arm}'s finished tasks is wrong"
    (orphans,) = ledger.connection.execute(
        "SELECT count(*) FROM scenarios LEFT JOIN answers USING (case_number, arm_number, rep)"
        " WHERE offer IS NULL AND error IS NULL"
    ).fetchone()
    if orphans:
        yield f"{orphans:,} scored tasks have no stored answer"


def _count_rows(ledger: Ledger, name: str, table: str, column: str = "NULL") -> Counter[object]:
    """How many of an arm's planned tasks have a row in `table`, by a column's value."""
    arm = ledger.plan.arms[name]
    sample = dumps(sorted(arm.sample)).decode() if arm.sample is not None else None
    rows = ledger.connection.execute(
        f"SELECT {column}, count(*) FROM cases CROSS JOIN {table} ON case_number = number"
        " WHERE +position >= 0 AND arm_number = :arm AND rep <= :reps"
        " AND (:sample IS NULL OR +id IN (SELECT value FROM json_each(:sample))) GROUP BY 1",
        {"arm": ledger.arm_numbers[name], "reps": arm.reps, "sample": sample},
    )
    return Counter(dict(rows))
