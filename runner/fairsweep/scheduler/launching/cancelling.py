"""Cancelling the batches of a run that has no scheduler."""

import asyncio
from pathlib import Path

from fairsweep.formats import count
from fairsweep.ledger.batches import open_batches
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.batches.batcher import Batcher
from fairsweep.scheduler.launching.session import Observer, store_result, writing
from fairsweep_definitions.errors import SetupError
from fairsweep_workers.coordinator.stop_causes import StopCause

_CHECK_S = 0.1


async def cancel_batches(run: str | Path, observer: Observer) -> None:
    """Cancel them, and wait to store the rows that had finished."""
    with Ledger.open(run) as reader:
        folder = reader.folder
    with writing(folder) as ledger:
        calls = count(sum(batch.rows for batch in open_batches(ledger)), "call")
        observer.tell(f"Cancelling {calls} in batches, which can take some minutes.")
        trouble = await _cancel(ledger)
        state = ledger.state()
        state.status, state.stop_cause, state.stop_detail = "stopped", StopCause.CANCELLED, trouble
        ledger.set_state(state)
        ledger.commit()
        await store_result(folder)
        if open_batches(ledger):
            raise SetupError(f"not every batch was cancelled. {trouble}".rstrip("."))
    observer.tell("Cancelled. What had finished is kept, and `fairsweep resume` buys the rest.")


async def _cancel(ledger: LedgerWriter) -> str:
    batcher = Batcher(ledger, asyncio.Lock())
    try:
        batcher.cancel()
        while not batcher.is_done:
            await asyncio.sleep(_CHECK_S)
            batcher.reap()
    finally:
        await batcher.close()
    return batcher.stop[1] if batcher.stop else ""
