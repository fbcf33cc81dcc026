"""Putting the queued calls into batches, within the budget, and keeping a tracker on each."""

import asyncio
import math
import secrets
import time
from collections import Counter, defaultdict
from functools import cached_property

from fairsweep.formats import count, duration
from fairsweep.ledger.batches import Batch, BatchRows, open_batches, store_batch
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.batches.collector import call_of
from fairsweep.scheduler.batches.pacing import Pace
from fairsweep.scheduler.batches.tracker import Services, Stuck, Tracker
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Outage, Stall
from fairsweep.scheduler.money.budget import BudgetController
from fairsweep.scheduler.money.forecast import OneRound
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.coordinator.events import Queued
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.billing import in_batch
from fairsweep_workers.gateway.prices import most_cost_of
from fairsweep_workers.gateway.transport import new_session

# While other tasks are still at work, rows gather for this long before they go.
_GATHER_S = 60.0
# What a row takes on top of its request.
_ROW_BYTES = 150


class Batcher:
    """The scheduler's side of batches. Close it. `stop` is set when the run must stop.

    Trackers write to the ledger between the scheduler's steps, under `lock`.
    """

    def __init__(
        self, ledger: LedgerWriter, lock: asyncio.Lock, budget: BudgetController | None = None
    ) -> None:
        self._ledger, self._plan, self._budget = ledger, ledger.plan, budget
        self.queue = BatchRows(ledger)
        self.stop: tuple[StopCause, str] | None = None
        on_bill = budget.note_batch_row if budget else lambda *_: None
        self._services = Services(ledger, self.queue, new_session(), lock, on_bill)
        self._paces: dict[str, Pace] = {}
        self._trackers: dict[asyncio.Task[None], Tracker] = {}
        self._own_labels: set[str] = set()
        self._gathering_since: float | None = None
        self._has_held_money = self.is_short = self._has_unpaid_rows = False
        for batch in open_batches(ledger):
            self._track(batch, is_new=False)

    @property
    def is_done(self) -> bool:
        return not self._trackers

    @property
    def can_leave(self) -> bool:
        """Whether a scheduler that stops would cut short no submission, collection or cancel."""
        return not any(
            tracker.is_collecting
            or tracker.batch.is_cancelled
            or (tracker.batch.state != "running" and not tracker.is_asleep)
            for tracker in self._trackers.values()
        )

    def add(self, event: Queued) -> None:
        if not self._own_labels.isdisjoint(event["unasked"]):
            self.stop = self.stop or (
                StopCause.BAD_SETUP,
                "A task made another request when its batch came back, so it would never end. Keep"
                " `session` and random values out of the prompts of models with `batch`.",
            )
            return
        for queued in event["calls"]:
            if (model := self._plan.models.get(queued["model"])) is None:
                continue
            call = call_of(queued, model)
            if (part := call.unpriced) and self._plan.definition.limits.budget_usd is not None:
                detail = f"{part} has no known price, so the budget could not hold."
                self.stop = self.stop or (StopCause.UNPRICED, detail)
            payload = call.payload(self._pace(call.alias, model).quirks)
            most = most_cost_of(
                model.rates, payload.most_input, payload.most_output, payload.markup
            )
            size = len(payload.body) + _ROW_BYTES
            self.queue.add(event["task"], event["offer"], queued, size, in_batch(model, most))

    def wait_for_money(self) -> bool:
        """A direct call was refused. Returns whether it may pass once the batches have settled."""
        self.is_short = self._has_held_money
        return self.is_short

    def review_shortage(self) -> None:
        """No task is under way. Once no batch is either, none holds money."""
        if self.is_short and not self._trackers:
            self._has_held_money = self.is_short = False

    def reap(self) -> None:
        """Hear of the trackers that have ended. Raises what one of them crashed with."""
        for task in [task for task in self._trackers if task.done()]:
            del self._trackers[task]
            try:
                task.result()
            except Stuck as stuck:
                self.stop = self.stop or (stuck.cause, str(stuck))

    def send(self, gauges: Gauges, *, is_idle: bool) -> None:
        """Make batches of the rows that are due. `is_idle` says that no task can add more."""
        if self.stop or self._budget is None or not self.queue.has_ready():
            self._gathering_since, self._has_unpaid_rows = None, False
            return
        self._gathering_since = self._gathering_since or time.monotonic()
        trackers = self._trackers.values()
        is_idle = is_idle and not (self.queue.replied and not self.is_short)
        is_idle = is_idle and not any(tracker.is_collecting for tracker in trackers)
        if not is_idle and time.monotonic() - self._gathering_since < _GATHER_S:
            return
        busy = {tracker.batch.model for tracker in trackers if tracker.is_sending}
        due = [
            alias
            for alias, model in self._plan.models.items()
            if alias not in busy and self._pace(alias, model).is_due
        ]
        money = self._budget.free_for_batches(gauges, is_idle=is_idle)
        is_short = self._fill(due, money, self._budget.margins)
        self._has_unpaid_rows = is_short or (self._has_unpaid_rows and bool(busy))
        if is_idle and not (self._trackers or self.is_short):
            troubles = (pace.trouble for pace in self._paces.values() if pace.trouble)
            self.stop = self._budget.exhausted if is_short else next(troubles, None)

    def cancel(self) -> None:
        for tracker in self._trackers.values():
            tracker.cancel()
            store_batch(self._ledger, tracker.batch)

    @property
    def outages(self) -> dict[str, Outage]:
        paces = self._paces.items()
        return {f"{alias}'s batch API": pace.outage for alias, pace in paces if pace.outage}

    def stall(self, *, is_busy: bool) -> Stall | None:
        """What the run is waiting for, if it is for batches or for their provider."""
        if outage := Stall.of_outages("model_down", self.outages):
            return outage
        if is_busy or not (detail := self._describe_wait()):
            return None
        if not (
            self._has_unpaid_rows or self.is_short or (self._budget and self._budget.holds_tasks)
        ):
            return Stall("batch", detail)
        usd = self._one_round.budget_usd(at_least=self.queue.reserved())
        detail += (
            " The budget holds the other calls back, since a batch reserves its worst case until"
            f" it ends. A budget of ${usd:,.2f} would send them all."
        )
        return Stall("batch", detail, needed_usd=usd)

    @cached_property
    def _one_round(self) -> OneRound:
        return OneRound(self._ledger)

    def _describe_wait(self) -> str:
        batches = [each.batch for each in self._trackers.values() if not each.batch.ended_at]
        complaints = [pace.complaint for pace in self._paces.values() if pace.complaint]
        if not batches:
            return " ".join(complaints)
        rows = count(sum(batch.rows for batch in batches), "call")
        age = duration(max(round(time.time() - min(batch.created_at for batch in batches)), 1))
        where = "a batch, sent" if len(batches) == 1 else f"{len(batches)} batches, the first sent"
        said = f"{rows} in {where} {age} ago. It is safe to stop: `fairsweep resume` collects."
        return " ".join([said, *complaints])

    async def close(self) -> None:
        for task in self._trackers:
            task.cancel()
        await asyncio.gather(*self._trackers, return_exceptions=True)
        self._trackers.clear()
        await self._services.session.close()

    def _fill(self, models: list[str], money: float, margins: dict[str, int]) -> bool:
        """Make a batch for each of the models that has rows. Returns whether money ran out."""
        numbers: defaultdict[str, list[int]] = defaultdict(list)
        sizes: Counter[str] = Counter()
        reserved: Counter[str] = Counter()
        full: set[str] = set()
        is_short = False
        for number, alias, size, most in self.queue.ready(models):
            pace, chosen = self._paces[alias], len(numbers.get(alias, ()))
            if chosen >= pace.most_rows or (chosen and sizes[alias] + size > pace.most_bytes):
                full.add(alias)
                # What is left is for this model's next batch, before any later case.
                if money < math.inf or len(full) == len(models):
                    break
                continue
            amount = most + margins.get(alias, 0)
            if is_short := amount > max(money, 0):
                if self._budget:
                    self._budget.note_refusal(amount)
                break
            money -= amount
            numbers[alias].append(number)
            sizes[alias] += size
            reserved[alias] += amount
        for alias, chosen_numbers in numbers.items():
            self._begin(alias, chosen_numbers, reserved[alias])
        return is_short

    def _begin(self, alias: str, numbers: list[int], reserved: int) -> None:
        pace, label = self._paces[alias], f"fairsweep-{secrets.token_hex(8)}"
        settings = self._plan.models[alias].model_dump(mode="json", exclude_defaults=True)
        quirks = {
            "chat_cap_name": pace.quirks.chat_cap_name,
            "takes_temperature": pace.quirks.takes_temperature,
        }
        batch = Batch(label, alias, settings, quirks, len(numbers), reserved, time.time())
        self.queue.assign(numbers, label)
        store_batch(self._ledger, batch)
        self._own_labels.add(label)
        pace.note_sending()
        self._track(batch, is_new=True)

    def _track(self, batch: Batch, *, is_new: bool) -> None:
        model = self._plan.models.get(batch.model) or PlannedModel.model_validate(batch.settings)
        tracker = Tracker(self._services, batch, self._pace(batch.model, model))
        tracker.is_sending, self._has_held_money = is_new, True
        self._trackers[asyncio.create_task(tracker.run(is_new=is_new))] = tracker

    def _pace(self, alias: str, model: PlannedModel) -> Pace:
        if alias not in self._paces:
            self._paces[alias] = Pace(alias, model, self._plan.definition.limits)
        return self._paces[alias]
