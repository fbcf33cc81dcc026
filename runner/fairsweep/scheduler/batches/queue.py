"""The calls that wait for their batches, and the tasks that have had all their replies."""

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
    """`replied` are the tasks whose rows have all had their replies, until they are taken."""

    def __init__(self, ledger: LedgerWriter) -> None:
        super().__init__(ledger)
        self.replied: list[TaskKey] = []

    def remove(self, row: QueuedRow) -> None:
        if self.delete(row):
            self.replied.append(row.task)

    def take_replied(self) -> list[TaskKey]:
        replied, self.replied = self.replied, []
        return replied
