"""Storing what a batch brought: a receipt for each row, and a reply in the journal or a retry."""

import dataclasses
import time
from collections.abc import Callable

from fairsweep.ledger.batches import (
    BATCH_EPOCH,
    Batch,
    BatchRows,
    QueuedRow,
    add_batch_receipt,
    add_batch_saving,
    custom_id,
)
from fairsweep.ledger.journal import add_call, entries_to_serve
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.batches.pacing import Pace
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.coordinator.events import (
    ACCEPTED,
    Called,
    CallFacts,
    Entry,
    PackedRequest,
    QueuedCall,
    Receipt,
)
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.billing import bill
from fairsweep_workers.gateway.calls import Call, ModelQuirks, Payload, learn_from_refusal
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.gateway.sending import receipt_for
from fairsweep_workers.journal.packing import Compressor, Packer, Unpacker, unpack
from fairsweep_workers.journal.replay import sent_at

# When more rows than this fail and none succeeds, it is the model that failed, and not the rows.
_FEW_ROWS = 10

# Told of each reply's model, cost and reservation.
OnBill = Callable[[str, int, int], None]


def call_of(queued: QueuedCall, model: PlannedModel) -> Call:
    return Call(queued["model"], model, queued["purpose"], loads(unpack(queued["request"])))


class Collector:
    """The writer of one batch's rows. Give it those that succeeded first: they explain the rest."""

    def __init__(
        self, ledger: LedgerWriter, queue: BatchRows, batch: Batch, pace: Pace, on_bill: OnBill
    ) -> None:
        self._ledger, self._queue, self._batch = ledger, queue, batch
        self._pace, self._on_bill = pace, on_bill
        self.model = PlannedModel.model_validate(batch.settings)
        self._quirks = dataclasses.replace(ModelQuirks.of(self.model), **batch.quirks)
        self._compressor = Compressor()
        self.successes = 0
        self.has_progressed = False
        self.account_fault: Reply | None = None
        self.last_error = "its rows expired"

    def payload(self, row: QueuedRow) -> Payload:
        return call_of(row.call, self.model).payload(self._quirks)

    def succeed(self, row: QueuedRow, reply: Reply) -> None:
        self.successes += 1
        self._store(row, reply, self._book(row, reply))

    def fail(self, row: QueuedRow, reply: Reply) -> None:
        """Send the row again, or let its task have the error."""
        receipt, self.last_error = self._book(row, reply), reply.message
        is_final = counts = False
        if reply.fault == "account":
            self.account_fault = reply
        elif reply.status == "rejected" and self._can_be_reworded(row, reply):
            self.has_progressed = True
        elif reply.fault in ("agent", "case"):
            is_final = True
        elif self._fails_alone(row):
            self.has_progressed = counts = True
            is_last = row.failures + 1 >= self._ledger.plan.definition.limits.attempts
            is_final = is_last or reply.fault == "unknown"
        elif reply.fault == "unknown":
            detail = f"{self._batch.model} rejected every row that a batch held for one arm or"
            detail += f" judge, so none of those tasks is scored. The latest: {reply.message}"
            self._pace.trouble = (StopCause.REJECTED, detail)
        if is_final:
            self._store(row, reply, receipt)
        else:
            self._queue.put_back(row, receipt["id"], has_failed=counts)

    def leave_unanswered(self, status: str, maybe_billed: int) -> None:
        """Send again the rows that have no result. The dearest `maybe_billed` may have run."""
        rows = sorted(self._queue.rows_of(self._batch.label), key=lambda row: -row.reserved)
        for index, row in enumerate(rows):
            receipt = self._reservation(row)
            receipt["status"] = status
            receipt["unconfirmed"] *= index < maybe_billed
            if receipt["unconfirmed"] or status != "cancelled":
                self._add(receipt)
                self._queue.put_back(row, receipt["id"], has_failed=False)
        self._queue.put_all_back(self._batch.label)

    def _can_be_reworded(self, row: QueuedRow, reply: Reply) -> bool:
        payload = self.payload(row)
        # Once both names for the cap have been refused, the error is the row's.
        tried = set(payload.protocol.cap_names) if len(row.sends) > 2 else set()
        return learn_from_refusal(self._pace.quirks, payload, reply.message, tried)

    def _fails_alone(self, row: QueuedRow) -> bool:
        """Whether the model has taken like requests, and is not failing them all now."""
        if not (self.successes or row.failures or self._batch.rows <= _FEW_ROWS):
            return False
        purpose = row.call["purpose"]
        return any(
            (spent.model, spent.purpose) == (self._batch.model, purpose)
            and spent.status in ACCEPTED
            for spent in self._ledger.spend(row.task.arm if purpose == "agent" else None)
        )

    def _reservation(self, row: QueuedRow) -> Receipt:
        return Receipt(
            kind="receipt",
            task=str(row.task),
            offer=row.offer,
            id=custom_id(self._batch.label, row),
            epoch=BATCH_EPOCH,
            purpose=row.call["purpose"],
            model=self._batch.model,
            status="",
            cost=0,
            unconfirmed=row.reserved,
            unpriced=False,
            body={},
        )

    def _book(self, row: QueuedRow, reply: Reply) -> Receipt:
        billed = bill(self.model, reply, self._ledger.plan.models, is_batched=True)
        unpriced = bool(call_of(row.call, self.model).unpriced)
        receipt = receipt_for(
            self._reservation(row), self.model, reply, billed, self._batch.sent_at, unpriced
        )
        del receipt["body"]["latency_ms"]
        self._add(receipt)
        if reply.status == "ok":
            self._on_bill(self._batch.model, receipt["cost"], row.reserved)
            if (discount := self.model.batch_discount) < 1:
                add_batch_saving(self._ledger, round(receipt["cost"] * discount / (1 - discount)))
        elif receipt["cost"]:
            self._ledger.mark_wasted([receipt["id"]])
        return receipt

    def _add(self, receipt: Receipt) -> None:
        receipt["body"]["batch"] = self._batch.id or self._batch.label
        add_batch_receipt(self._ledger, receipt)

    def _store(self, row: QueuedRow, reply: Reply, receipt: Receipt) -> None:
        """A final error is stored as reusable too, or its task would ask for ever."""
        call, self.has_progressed = row.call, True
        facts = CallFacts(
            key=call["key"],
            asking=call["asking"],
            check=call["check"],
            protocol=self.model.protocol,
            http_status=reply.http_status,
            content_type=reply.content_type,
            earlier_sends=row.sends,
            cost=None if receipt["unpriced"] else receipt["cost"],
            latency_s=0,
            ended_at=time.time(),
            batch=self._batch.label,
        )
        entry = Entry(
            id=receipt["id"],
            reusable=True,
            ruling=call["ruling"],
            facts=facts,
            request=self._packed_request(row, receipt["id"]),
            reply=self._compressor.pack(reply.body),
        )
        event = Called(kind="called", task=receipt["task"], offer=row.offer, entry=entry)
        add_call(self._ledger, event, late=False)
        self._queue.remove(row)

    def _packed_request(self, row: QueuedRow, call_id: str) -> PackedRequest:
        """A turn builds on the last two calls: the arm's, and perhaps a simulated user's."""
        packer = Packer(self._compressor)
        if not row.call["ruling"]:
            entries = entries_to_serve(self._ledger, row.task, has_answer=False)
            requests = Unpacker(entries)
            for entry in sorted(entries, key=sent_at)[-2:]:
                packer.remember(entry["id"], requests.request(entry["id"]) or b"")
        return packer.request(call_id, self.payload(row).body)
