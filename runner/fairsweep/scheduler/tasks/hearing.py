"""What each event from a task means for its offer and for the ledger."""

import structlog

from fairsweep.ledger.journal import add_call, add_divergence
from fairsweep.ledger.perturbations import add_rephrasing
from fairsweep.ledger.unconfirmed import note_sender
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.scheduler.tasks.error_rate import ErrorRate
from fairsweep.scheduler.tasks.offers import Offers
from fairsweep_definitions.data.outcomes import INSTRUMENT_FAILURES
from fairsweep_workers.coordinator.events import (
    Answered,
    Called,
    Event,
    Finished,
    Receipt,
    ReleaseCause,
    Released,
    Unserved,
)
from fairsweep_workers.coordinator.stop_causes import StopCause

log = structlog.get_logger()


class Hearing:
    def __init__(self, ledger: LedgerWriter, offers: Offers) -> None:
        self._ledger, self._plan, self._offers = ledger, ledger.plan, offers
        self._is_mock: bool = ledger.meta("state")["mock"]
        self._answer_costs: dict[TaskKey, int] = {}  # of the tasks that wait for a rival's
        self._error_rate = ErrorRate()
        self.halt_detail = ""

    def apply(self, events: list[Event]) -> None:
        """Whatever was paid for is stored. Only a task's current offer can finish it."""
        offers = self._offers
        finished_tasks = []
        for event in events:
            if event["kind"] == "queued":
                if offers.batcher and event["offer"] in offers.open:
                    offers.batcher.add(event)
            elif event["kind"] != "finished":
                self._on_event(event)
            elif event["offer"] in offers.open:
                if self._was_answered_late(event):
                    offers.take_back([event["offer"]])
                else:
                    self._on_finish(event)
                    finished_tasks.append(event)
        self._ledger.add_finished_tasks(finished_tasks)

    def _on_event(self, event: Event) -> None:
        if event["kind"] == "receipt":
            self._on_receipt(event)
        elif event["kind"] == "called":
            self._on_call(event)
        elif event["kind"] == "answered":
            self._on_answer(event)
        elif event["kind"] == "unserved":
            self._on_unserved(event)
        elif event["kind"] == "halted":
            self.halt_detail = event["detail"]
        elif event["kind"] == "released":
            self._on_release(event)
        elif event["kind"] == "vetted":
            self._offers.vetting.note(event)
        else:
            self._store(event)

    def _store(self, event: Event) -> None:
        """These change nothing but the ledger."""
        if event["kind"] == "ruled":
            self._ledger.add_ruling(event)
        elif event["kind"] == "diverged":
            add_divergence(self._ledger, event)
        elif event["kind"] == "rephrased":
            add_rephrasing(self._ledger, event)
        elif event["kind"] == "wasted":
            self._ledger.mark_wasted(event["receipts"])
        elif event["kind"] == "joined" or event["kind"] == "accounted":
            note_sender(self._ledger, event)

    def _was_answered_late(self, event: Finished) -> bool:
        """Whether this try got no answer, while one from a lost lease has come in to be scored."""
        offer = self._offers.open[event["offer"]]
        has_failed = event["failure"] in INSTRUMENT_FAILURES and self._plan.arms[offer.arm].paid
        return has_failed and self._ledger.has_usable_answer(offer.task)

    def _on_receipt(self, receipt: Receipt) -> None:
        offers = self._offers
        offer = offers.open.get(receipt["offer"])
        self._ledger.add_receipt(receipt, late=offer is None)
        offers.budget.note_receipt(offer.arm if offer else None, receipt)
        if offer is None:
            self._review_waste(receipt["task"])
            return
        offers.charge(offer, receipt["cost"] + receipt["unconfirmed"])
        offer.has_sent = True
        if receipt["purpose"] == "agent":
            offers.no_start.started.add(offer.arm)
        if report := receipt.get("report"):
            offers.forecast.note_reservation(offer.arm, report.get("least", report["reserved"]))
        if use := offers.rejections.note_receipt(offer.arm, receipt):
            offer.accepted.add(use)

    def _on_call(self, event: Called) -> None:
        is_late = event["offer"] not in self._offers.open
        add_call(self._ledger, event, late=is_late)
        if is_late:
            self._review_waste(event["task"])

    def _on_answer(self, event: Answered) -> None:
        offers = self._offers
        offer = offers.open.get(event["offer"])
        self._ledger.add_answer(event, current=offer is not None)
        if offer is None:
            self._ledger.redeem(event)
        else:
            offer.is_answering = False
            if event["failure"] is None:
                offers.no_start.started.add(offer.arm)
            offers.services.note_answer(offer.task, offer.arm, event["failure"])
            offers.waiting.wake(offers.rivals, [offer.task])
        if event.get("served") and event["failure"] not in INSTRUMENT_FAILURES:
            self._ledger.mark_used(event["served"])
        if offer is None or self._plan.arms[offer.arm].paid:
            self._review_waste(event["task"])

    def _on_unserved(self, event: Unserved) -> None:
        offers = self._offers
        if offer := offers.open.get(event["offer"]):
            offers.services.note_failure(offer.task, offer.arm, event)
            offers.stop = offers.stop or offers.services.stop

    def _review_waste(self, task: str) -> None:
        self._ledger.review_waste(task, under_way=self._offers.current_offer(task))

    def _on_release(self, event: Released) -> None:
        offers = self._offers
        if event["offer"] not in offers.open:
            return
        offer, cause = offers.close(event["offer"]), event["cause"]
        self._review_waste(offer.name)
        if not offers.has_stopped(offer.task):
            offers.waiting.take_released(offer.task, cause, event.get("subject", ""))
        if cause in (ReleaseCause.LOST, ReleaseCause.DIED):
            log.info("task_lost", arm=offer.arm, task=offer.name, cause=cause)
            self._ledger.add_lost_try(offer.task, died=cause == ReleaseCause.DIED)
            offers.suspects = offers.backlog.suspects()
        elif cause in (ReleaseCause.BLOCKING, ReleaseCause.STARVED):
            offers.moved.add(offer.name)
        elif cause == ReleaseCause.MACHINE_SHORT:
            offers.crowding.note_shortage(event["offer"], offer.task)
        elif cause == ReleaseCause.SIGNALLED:
            offers.crowding.note_signal(offer.task)
        elif cause == ReleaseCause.REPHRASED:
            offers.rejections.got_through |= offer.accepted
        elif cause == ReleaseCause.LACKS_RIVAL_ANSWER and offer.buys_answer:
            self._answer_costs[offer.task] = offer.cost
        elif cause == StopCause.BUDGET:
            offers.budget.note_refusal(int(event.get("subject") or 0))
            offers.out_of_budget()

    def _on_finish(self, event: Finished) -> None:
        offers = self._offers
        offer = offers.close(event["offer"])
        offers.crowding.note_finish(offer.task)
        offers.rejections.got_through |= offer.accepted
        offers.waiting.wake(offers.rivals, [offer.task])
        before_waiting = self._answer_costs.pop(offer.task, None)
        if offers.batcher:
            offers.forecast.note_task(offer.arm, offers.batcher.queue.cost_of(offer.task))
        elif offer.buys_answer or before_waiting is not None:
            offers.forecast.note_task(offer.arm, offer.cost + (before_waiting or 0))
        # A gating control has its own guard: too many errors make it invalid, and the run VOID.
        if offer.arm in offers.gating or not (self._plan.models or self._plan.arms[offer.arm].paid):
            return
        if not self._is_mock:
            offers.stop = offers.stop or self._error_rate.note(offer.arm, event)
