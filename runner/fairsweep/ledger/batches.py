"""The batches that a run has sent, the money that they hold, and the calls that wait for one."""

from base64 import b64encode
from binascii import a2b_base64
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import TASK, LedgerWriter, TaskKey, task_columns
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.coordinator.events import NANO, QueuedCall, Receipt

# Batches spend no coordinator's allowance, so their receipts have an epoch of their own.
BATCH_EPOCH = 0
_ENDED_SHOWN = 5
_SAVED_KEY = "saved_by_batches"
_COLUMNS = "number, case_number, arm_number, rep, reserved, failures, sends, facts, request"
_READY = "batch IS NULL AND awaited"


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


def add_batch_saving(ledger: LedgerWriter, amount: int) -> None:
    ledger.set_meta(_SAVED_KEY, (ledger.meta(_SAVED_KEY) or 0) + amount)


def saved_by_batches(ledger: Ledger) -> int:
    """The nano-dollars more that direct calls would have cost. It is kept for whole runs only."""
    return (ledger.meta(_SAVED_KEY) or 0) if ledger.folder == ledger.run_folder else 0


def mean_case_bytes(ledger: Ledger) -> int:
    query = "SELECT avg(length(body)) FROM cases WHERE position >= 0"
    return round(ledger.connection.execute(query).fetchone()[0] or 0)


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


class QueuedRow(NamedTuple):
    """A call in the queue. `sends` are the receipts of the batches that failed it."""

    number: int
    task: TaskKey
    reserved: int
    failures: int
    sends: list[str]
    offer: str
    call: QueuedCall


class BatchRows:
    """The table of rows. Only one that is `awaited` is sent, and only its task is woken.

    A new scheduler awaits nothing until it comes to a task, so a changed plan needs no rule here.
    """

    def __init__(self, ledger: LedgerWriter) -> None:
        self._ledger, self._execute = ledger, ledger.connection.execute
        self.replied: list[TaskKey] = []  # the tasks with all their replies, until they are taken
        self._execute("DELETE FROM batch_rows WHERE batch IS NULL")
        self._execute("UPDATE batch_rows SET awaited = 0")

    def add(self, task: str, offer: str, call: QueuedCall, size: int, reserved: int) -> None:
        row = task_columns(task) | {
            "key": call["key"],
            "asking": call["asking"],
            "model": call["model"],
            "size": size,
            "reserved": reserved,
            "facts": dumps({**call, "offer": offer, "request": ""}),
            "request": a2b_base64(call["request"]),
        }
        self._ledger.insert("batch_rows", row, "DO NOTHING")

    def await_rows(self, task: TaskKey) -> bool:
        """Let the task's rows be sent. Returns False if it has none."""
        return self._execute(f"UPDATE batch_rows SET awaited = 1 WHERE {TASK}", task).rowcount > 0

    def stop_awaiting(self, arm: str) -> None:
        number = self._ledger.arm_numbers[arm]
        self._execute("UPDATE batch_rows SET awaited = 0 WHERE arm_number = ?", (number,))

    def cost_of(self, task: TaskKey) -> int:
        """A task's cost over all its rounds, which no one try sees."""
        query = f"SELECT total(cost) FROM receipts WHERE {TASK}"
        return int(self._execute(query, task).fetchone()[0])

    def reserved(self) -> int:
        """The worst case of every row, sent or not."""
        return int(self._execute("SELECT total(reserved) FROM batch_rows").fetchone()[0])

    def has_ready(self) -> bool:
        return self._execute(f"SELECT 1 FROM batch_rows WHERE {_READY}").fetchone() is not None

    def ready(self, models: Collection[str]) -> Iterator[tuple[int, str, int, int]]:
        """The number, model, size and reservation of each row to send, earlier cases first."""
        return self._execute(
            f"SELECT number, model, size, reserved FROM batch_rows WHERE {_READY}"
            " AND model IN (SELECT value FROM json_each(?)) ORDER BY case_number",
            (dumps(list(models)).decode(),),
        )

    def assign(self, numbers: Iterable[int], label: str) -> None:
        self._ledger.connection.executemany(
            "UPDATE batch_rows SET batch = ? WHERE number = ?", [(label, each) for each in numbers]
        )

    def rows_of(self, label: str) -> list[QueuedRow]:
        rows = self._execute(f"SELECT {_COLUMNS} FROM batch_rows WHERE batch = ?", (label,))
        return [_row(*row) for row in rows]

    def find(self, label: str, custom_id: str) -> QueuedRow | None:
        """None if the row is no longer in the batch, or never was."""
        found = self._execute(
            f"SELECT {_COLUMNS} FROM batch_rows WHERE number = ? AND batch = ?",
            (custom_id.removeprefix(f"{label}-").encode(errors="replace").decode(), label),
        ).fetchone()
        return _row(*found) if found else None

    def put_back(self, row: QueuedRow, receipt: str, *, has_failed: bool) -> None:
        self._execute(
            "UPDATE batch_rows SET batch = NULL, failures = ?, sends = ? WHERE number = ?",
            (row.failures + has_failed, dumps([*row.sends, receipt]), row.number),
        )

    def put_all_back(self, label: str) -> None:
        self._execute("UPDATE batch_rows SET batch = NULL WHERE batch = ?", (label,))

    def remove(self, row: QueuedRow) -> None:
        """The row has its reply. With the last that a task waited for, the task is `replied`."""
        query = "DELETE FROM batch_rows WHERE number = ? AND awaited"
        if not self._execute(query, (row.number,)).rowcount:
            self._execute("DELETE FROM batch_rows WHERE number = ?", (row.number,))
        elif not self.await_rows(row.task):
            self.replied.append(row.task)

    def take_replied(self) -> list[TaskKey]:
        replied, self.replied = self.replied, []
        return replied


def custom_id(label: str, row: QueuedRow) -> str:
    """The row's name at the provider, which is also its receipt's."""
    return f"{label}-{row.number}"


def _row(number: int, case: int, arm: int, rep: int, *rest: Any) -> QueuedRow:
    reserved, failures, sends, facts, request = rest
    call = loads(facts) | {"request": b64encode(request).decode()}
    task = TaskKey(case, arm, rep)
    return QueuedRow(number, task, reserved, failures, loads(sends), call.pop("offer"), call)
