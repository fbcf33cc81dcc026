"""The calls that wait for a batch or are in one."""

from base64 import b64encode
from binascii import a2b_base64
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from fairsweep.ledger.writer import TASK, LedgerWriter, TaskKey, task_columns
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.coordinator.events import QueuedCall

_COLUMNS = "number, case_number, arm_number, rep, reserved, failures, sends, facts, request"
_READY = "batch IS NULL AND awaited"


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
