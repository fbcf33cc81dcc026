"""The journal's rows: storing calls, serving them to a task again, and reading them as JSON."""

from base64 import b64encode
from binascii import a2b_base64
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import TASK, LedgerWriter, TaskKey, task_columns
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.coordinator.events import NANO, Called, Diverged, Entry
from fairsweep_workers.journal.packing import Unpacker
from fairsweep_workers.journal.replay import sent_at, stored_reply

_ENTRY_COLUMNS = "calls.id, reusable, ruling, facts, base, shared, request, reply"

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
_CALLS_OF_CASE = (
    f"SELECT arms.name, calls.rep, purpose, model, status, wasted, despite_noise, receipts.body,"
    f" {_ENTRY_COLUMNS}"
    " FROM cases CROSS JOIN calls ON calls.case_number = cases.number"
    " CROSS JOIN arms ON arms.number = calls.arm_number"
    " CROSS JOIN receipts ON receipts.id = calls.id"
    " WHERE cases.id = ? AND +position >= 0 AND planned >= 0"
    " ORDER BY calls.arm_number, calls.rep"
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
    ledger.connection.executemany(
        f"UPDATE calls SET despite_noise = 1 WHERE {TASK} AND id = ?",
        [(*TaskKey.parse(event["task"]), call_id) for call_id in event["despite_noise"]],
    )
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
        f"SELECT {_ENTRY_COLUMNS} FROM calls WHERE {TASK} AND iif(ruling = '', ?,"
        " reusable AND NOT EXISTS (SELECT 1 FROM rephrasings WHERE key = ruling)"
        f" AND ruling NOT IN (SELECT key FROM rulings WHERE {TASK}))",
        (*task, not has_answer, *task),
    )
    return [_entry_from(row) for row in rows]


def begun_answers(ledger: Ledger) -> int:
    return int(ledger.connection.execute(f"{BEGUN_ANSWERS} AND planned >= 0").fetchone()[0])


def _entry_from(row: Iterable[Any]) -> Entry:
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


def served_despite_noise(ledger: Ledger) -> dict[str, int]:
    """How many of each arm's calls were served for a request that was not quite their own."""
    rows = ledger.connection.execute(
        "SELECT name, count(*) FROM calls CROSS JOIN arms ON arms.number = arm_number"
        " WHERE despite_noise AND planned >= 0 GROUP BY arm_number"
    )
    return dict(rows.fetchall())


def calls_of(ledger: Ledger, case_id: str) -> Iterator[dict[str, Any]]:
    """Each with its request, reply and receipt's facts. Task by task, in the order of sending."""
    rows = ledger.connection.execute(_CALLS_OF_CASE, (case_id,))
    for (arm, rep), of_task in groupby(rows, key=lambda row: row[:2]):
        calls = [(_entry_from(row[8:]), row[2:8]) for row in of_task]
        calls.sort(key=lambda call: sent_at(call[0]))
        requests = Unpacker(entry for entry, _ in calls)
        earlier: dict[str | None, tuple[int, Any]] = {}
        for number, (entry, columns) in enumerate(calls, start=1):
            purpose, model, status, wasted, despite_noise, body = columns
            receipt, facts = loads(body), entry["facts"]
            base, its_request = earlier.get(entry["request"]["base"], (None, None))
            request = _sharing(its_request, _as_data(requests.request(entry["id"])))
            earlier[entry["id"]] = number, request
            yield {
                "arm": arm,
                "rep": rep,
                "case": case_id,
                "number": number,
                "id": entry["id"],
                "purpose": purpose,
                "check": facts["check"] or None,
                "model": model,
                "answered_by": receipt.get("answered_by"),
                "protocol": facts["protocol"],
                "status": status,
                "error": receipt.get("error"),
                "sends": len(facts["earlier_sends"]) + 1,
                "sent_at": receipt.get("sent_at"),
                "latency_ms": receipt.get("latency_ms"),
                "cost_usd": None if facts["cost"] is None else facts["cost"] / NANO,
                "wasted": bool(wasted),
                "despite_noise": bool(despite_noise),
                **_said(entry),
                "base": base,
                "request": request,
            }


def _sharing(earlier: Any, request: Any) -> Any:
    """The request, made of the earlier one's parts where it can be, so memory holds each once."""
    if isinstance(earlier, dict) and isinstance(request, dict):
        for name in request.keys() & earlier.keys():
            if isinstance(earlier[name], list) and isinstance(parts := request[name], list):
                for index, (old, new) in enumerate(zip(earlier[name], parts, strict=False)):
                    parts[index] = old if old == new else new
    return request


def _said(entry: Entry) -> dict[str, Any]:
    reply = stored_reply(entry)
    usage = reply and reply.usage
    return {
        "input_tokens": usage.input if usage else None,
        "output_tokens": usage.output if usage else None,
        "finish_reason": reply and reply.finish_reason,
        "text": reply.text if reply else "",
        "tool_calls": [use._asdict() for use in reply.tool_calls] if reply else [],
        "reply": _as_data(reply.body if reply else None),
    }


def _as_data(content: bytes | None) -> Any:
    """A stream, or an error page, stays text."""
    if content is None:
        return None
    try:
        return loads(content)
    except (ValueError, RecursionError):
        return content.decode(errors="replace")
