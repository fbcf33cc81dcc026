"""The journal's rows: storing calls, finding those that a task can be served, and their totals."""

from base64 import b64encode
from binascii import a2b_base64
from collections.abc import Iterable
from typing import Any, NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import TASK, LedgerWriter, TaskKey, task_columns
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.coordinator.events import Called, Diverged, Entry

ENTRY_COLUMNS = "calls.id, reusable, ruling, facts, base, shared, request, reply"

# The answers that are under way or put off, and have replies to be served or in a batch.
BEGUN_ANSWERS = (
    "SELECT count(DISTINCT case_number || ':' || arm_number || ':' || rep)"
    " FROM (SELECT case_number, arm_number, rep FROM calls WHERE reusable AND ruling = ''"
    " UNION ALL SELECT case_number, arm_number, rep FROM batch_rows WHERE batch IS NOT NULL)"
    " JOIN arms ON number = arm_number"
    " LEFT JOIN answers USING (case_number, arm_number, rep) WHERE answers.offer IS NULL"
)

_ADD_CALL = (
    "INSERT INTO calls (case_number, arm_number, rep,"
    " id, reusable, ruling, facts, base, shared, request, reply)"
    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
)


class Divergence(NamedTuple):
    """An arm's stored calls that were never asked for again, and the first such case."""

    arm: str
    answers: int
    calls: int
    cost: int
    case: str
    difference: str


def add_call(ledger: LedgerWriter, event: Called, *, late: bool) -> None:
    """A `late` one's receipt came just before it, and was taken for waste."""
    entry, task = event["entry"], TaskKey.parse(event["task"])
    request = entry["request"]
    head = (entry["id"], entry["reusable"], entry["ruling"], dumps(entry["facts"]))
    content = (a2b_base64(request["rest"]), a2b_base64(entry["reply"]))
    row = (*task, *head, request["base"], request["shared"], *content)
    is_new = ledger.connection.execute(_ADD_CALL, row).rowcount
    if late and is_new and entry["reusable"]:
        ledger.mark_used([entry["id"]])


def add_divergence(ledger: LedgerWriter, event: Diverged) -> None:
    """A task's latest count covers its earlier ones. Its first difference stays."""
    if not event["calls"]:
        ledger.connection.execute(
            f"DELETE FROM divergences WHERE {TASK}", TaskKey.parse(event["task"])
        )
        return
    row = {"calls": event["calls"], "cost": event["cost"], "difference": dumps(event["difference"])}
    ledger.insert(
        "divergences",
        task_columns(event["task"]) | row,
        "DO UPDATE SET calls = excluded.calls, cost = excluded.cost",
    )


def entries_to_serve(ledger: Ledger, task: TaskKey, *, has_answer: bool) -> list[Entry]:
    """The calls of the task's unfinished answer, and those of its unfinished rulings."""
    rows = ledger.connection.execute(
        f"SELECT {ENTRY_COLUMNS} FROM calls WHERE {TASK} AND iif(ruling = '', ?,"
        " reusable AND NOT EXISTS (SELECT 1 FROM rephrasings WHERE key = ruling)"
        f" AND ruling NOT IN (SELECT key FROM rulings WHERE {TASK}))",
        (*task, not has_answer, *task),
    )
    return [entry_from(row) for row in rows]


def begun_answers(ledger: Ledger) -> int:
    return int(ledger.connection.execute(f"{BEGUN_ANSWERS} AND planned >= 0").fetchone()[0])


def entry_from(row: Iterable[Any]) -> Entry:
    call_id, reusable, ruling, facts, base, shared, request, reply = row
    return Entry(
        id=call_id,
        reusable=bool(reusable),
        ruling=ruling,
        facts=loads(facts),
        request={"base": base, "shared": shared, "rest": b64encode(request).decode()},
        reply=b64encode(reply).decode(),
    )


def divergences(ledger: Ledger) -> list[Divergence]:
    # SQLite takes the bare columns from the row that holds the minimum.
    rows = ledger.connection.execute(
        "SELECT name, count(*), sum(calls), sum(cost), cases.id, difference, min(position)"
        " FROM divergences CROSS JOIN cases ON cases.number = case_number"
        " CROSS JOIN arms ON arms.number = arm_number"
        " WHERE position >= 0 AND planned >= 0 GROUP BY arm_number"
    )
    return [
        Divergence(arm, answers, calls, cost, case, loads(difference))
        for arm, answers, calls, cost, case, difference, _ in rows
    ]
