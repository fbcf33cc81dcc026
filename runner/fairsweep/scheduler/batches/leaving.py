"""What a run that stops says of its open batches."""

from fairsweep.formats import count
from fairsweep.ledger.batches import Batch
from fairsweep_workers.coordinator.stop_causes import StopCause


def describe_left(batches: list[Batch], cause: StopCause) -> str:
    rows = sum(batch.rows for batch in batches if not batch.ended_at)
    if not rows or cause == StopCause.BATCH_LOST:
        return ""
    goes = (
        "goes"
        if any(batch.id for batch in batches)
        else "took no batch that we know of, but may go"
    )
    return (
        f"The provider {goes} on with {count(rows, 'call')} in batches:"
        " `fairsweep resume` collects them, and `fairsweep cancel` cancels them."
    )
