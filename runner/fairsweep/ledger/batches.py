"""The batches that a run has sent to providers, and the money that they hold."""

from dataclasses import dataclass, field
from typing import Any, Literal

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import LedgerWriter
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.coordinator.events import NANO, Receipt

# Batches spend no coordinator's allowance, so their receipts have an epoch of their own.
BATCH_EPOCH = 0
_ENDED_SHOWN = 5


@dataclass
class Batch:
    """One batch. Each state is committed before the request that it stands for is made.

    `preparing` has bought nothing, `submitting` may have, and `collected` has only files left to
    delete. `settings` and `quirks` are its model's at the time, so that it outlives a new plan.
    """

    label: str
    model: str
    settings: dict[str, Any]
    quirks: dict[str, Any]
    rows: int
    reserved: int
    created_at: float
    state: Literal["preparing", "submitting", "running", "collected", "closed"] = "preparing"
    sent_at: float = 0.0
    id: str | None = None
    files: list[str] = field(default_factory=list)
    provider_state: str = ""
    finished: int = 0
    is_cancelled: bool = False
    note: str = ""
    ended_at: float | None = None


def store_batch(ledger: LedgerWriter, batch: Batch) -> None:
    if batch.state == "closed" and not (batch.id or batch.note):
        ledger.connection.execute("DELETE FROM batches WHERE label = ?", (batch.label,))
        return
    row = {"label": batch.label, "is_open": batch.state != "closed", "reserved": batch.reserved}
    ledger.insert(
        "batches",
        row | {"created_at": batch.created_at, "body": dumps(vars(batch))},
        "DO UPDATE SET is_open = excluded.is_open, reserved = excluded.reserved,"
        " body = excluded.body",
    )


def add_batch_receipt(ledger: LedgerWriter, receipt: Receipt) -> None:
    epoch = {"number": BATCH_EPOCH, "server": "batches", "state": "settled"}
    ledger.insert("epochs", epoch, "DO NOTHING")
    ledger.add_receipt(receipt, late=False)


def open_batches(ledger: Ledger) -> list[Batch]:
    return _batches(ledger, "is_open = 1 ORDER BY created_at")


def batch_ids(ledger: Ledger) -> set[str]:
    return {batch.id for batch in _batches(ledger, "1") if batch.id}


def held_by_batches(ledger: Ledger) -> int:
    """The nano-dollars that the unsettled batches can cost at worst."""
    query = "SELECT total(reserved) FROM batches WHERE is_open = 1"
    return int(ledger.connection.execute(query).fetchone()[0])


def batch_statuses(ledger: Ledger) -> list[dict[str, Any]]:
    """The open batches, and the latest that have ended, for the status document."""
    ended = _batches(ledger, f"is_open = 0 ORDER BY created_at DESC LIMIT {_ENDED_SHOWN}")
    return [
        {
            "label": batch.label,
            "id": batch.id,
            "model": batch.model,
            "state": batch.provider_state or ("given up" if batch.ended_at else batch.state),
            "rows": batch.rows,
            "finished": batch.finished,
            "held_usd": batch.reserved / NANO,
            "submitted_at": batch.created_at,
            "ended_at": batch.ended_at,
            "note": batch.note,
        }
        for batch in (*open_batches(ledger), *ended)
    ]


def _batches(ledger: Ledger, condition: str) -> list[Batch]:
    rows = ledger.connection.execute(f"SELECT body FROM batches WHERE {condition}")
    return [Batch(**loads(body)) for (body,) in rows]
