"""The tasks that wait for their calls' batches."""

from collections import Counter
from collections.abc import Iterable

from fairsweep.ledger.batch_rows import BatchRows, QueuedRow
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.coordinator.events import QueuedCall
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.journal.packing import unpack


def call_of(queued: QueuedCall, model: PlannedModel) -> Call:
    return Call(queued["model"], model, queued["purpose"], loads(unpack(queued["request"])))


class RowQueue(BatchRows):
    """`waiting` counts the tasks that wait, by arm, and `woken` are those that can go on."""

    def __init__(self, ledger: LedgerWriter) -> None:
        super().__init__(ledger)
        self._arms = {number: name for name, number in ledger.arm_numbers.items()}
        self.waiting: Counter[str] = Counter()
        self.woken: list[TaskKey] = []

    def park(self, task: TaskKey) -> bool:
        """Make the task wait for its rows. Returns False if it has none."""
        was_waiting, has_rows = self.is_awaited(task), self.await_rows(task)
        if has_rows and not was_waiting:
            self.waiting[self._arms[task.arm]] += 1
        return has_rows

    @property
    def has_tasks(self) -> bool:
        return bool(self.waiting or self.woken)

    def forget(self, arms: Iterable[str]) -> None:
        """These arms have stopped, so no more of their rows are sent."""
        for arm in arms:
            self.stop_awaiting(arm)
            del self.waiting[arm]

    def remove(self, row: QueuedRow) -> None:
        if self.delete(row):
            self.waiting -= Counter([self._arms[row.task.arm]])
            self.woken.append(row.task)
