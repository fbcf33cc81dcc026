"""A case's calls as JSON data, each with its request, its reply and the facts of its receipt."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from fairsweep.ledger.journal import ENTRY_COLUMNS, entry_from
from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.data.encoding import loads
from fairsweep_workers.coordinator.events import NANO, Entry
from fairsweep_workers.journal.packing import Unpacker
from fairsweep_workers.journal.replay import sent_at, stored_reply

_CALLS_OF_CASE = (
    f"SELECT arms.name, calls.rep, purpose, model, status, wasted, receipts.body, {ENTRY_COLUMNS}"
    " FROM cases CROSS JOIN calls ON calls.case_number = cases.number"
    " CROSS JOIN arms ON arms.number = calls.arm_number"
    " CROSS JOIN receipts ON receipts.id = calls.id"
    " WHERE cases.id = ? AND +position >= 0 AND planned >= 0"
    " ORDER BY calls.arm_number, calls.rep"
)


def calls_of(ledger: Ledger, case_id: str) -> Iterator[dict[str, Any]]:
    """Task by task, in the order of sending."""
    rows = ledger.connection.execute(_CALLS_OF_CASE, (case_id,))
    for (arm, rep), of_task in groupby(rows, key=lambda row: row[:2]):
        calls = [(entry_from(row[7:]), row[2:7]) for row in of_task]
        calls.sort(key=lambda call: sent_at(call[0]))
        requests = Unpacker(entry for entry, _ in calls)
        request = None
        for number, (entry, (purpose, model, status, wasted, body)) in enumerate(calls, start=1):
            receipt, facts = loads(body), entry["facts"]
            request = _sharing(request, _as_data(requests.request(entry["id"])))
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
                **_said(entry),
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
