"""The scheduler's loop: hear events, offer tasks, commit, and stop cleanly when it must."""

import asyncio
import dataclasses
import shutil
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import structlog

from fairsweep.ledger.batches import open_batches
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import RunState
from fairsweep.ledger.unconfirmed import track_senders
from fairsweep.ledger.writer import Epoch, LedgerWriter
from fairsweep.reducer.reduce import reduce_controls
from fairsweep.scheduler.batches.leaving import describe_left
from fairsweep.scheduler.dispatching.dispatcher import (
    LOCAL_SERVER,
    Dispatcher,
    Gauges,
    Stall,
    Update,
)
from fairsweep.scheduler.interrupts import Interrupts
from fairsweep.scheduler.money.budget import BudgetController
from fairsweep.scheduler.monitor import Monitor
from fairsweep.scheduler.tasks.backlog import Phase
from fairsweep.scheduler.tasks.hearing import Hearing
from fairsweep.scheduler.tasks.offers import Offers
from fairsweep.stopping.start import start_stopper
from fairsweep.watching.control import CANCEL_NOW, stop_request
from fairsweep_definitions.errors.limits import MEGABYTE
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_workers.coordinator.broker import NO_KEY, redis_error, unless_away
from fairsweep_workers.coordinator.protocol import DRAIN_SECONDS
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.providers import uses_batches

if TYPE_CHECKING:
    from fairsweep.scheduler.batches.batcher import Batcher

log = structlog.get_logger()

# The run stops while the ledger still has room for the answers that are in flight.
LEAST_FREE_DISK = 64 * MEGABYTE
_REPORT_S = 0.5
_CHECK_S = 0.1
_WAIT_FOR_BROKER_S = 15
# For these causes, how long answers that have begun may go on. For others, tasks run to their end.
_DRAIN_S = {
    StopCause.PAUSED: DRAIN_SECONDS,
    StopCause.INTERRUPTED: DRAIN_SECONDS,
    StopCause.CANCELLED: 0,
    StopCause.DISK: 0,
}


class Scheduler:
    def __init__(
        self,
        ledger: LedgerWriter,
        state: RunState,
        dispatcher: Dispatcher,
        interrupts: Interrupts,
        show: Callable[[dict[str, Any]], None],
    ) -> None:
        self._ledger, self._state, self._dispatcher = ledger, state, dispatcher
        self._interrupts, self._show = interrupts, show
        self._monitor, self._stopper = Monitor(ledger), start_stopper(ledger)
        self._gauges = Gauges()
        self._batcher: Batcher | None = None
        self._committing, self._confirmed = asyncio.Lock(), (0, False)
        self._stopping: tuple[StopCause, str] | None = None
        self._patient_since = time.monotonic()
        self._caught_up = self._only_collects = self._leaves_now = False
        self._reported_at = self._checked_at = 0.0

    async def run(self, phases: list[Phase]) -> None:
        """Work through the phases, and leave the run's state finished or stopped.

        With no phases it collects what an earlier scheduler left under way, and starts nothing.
        """
        settled, self._only_collects = False, not phases
        beside: asyncio.Task[None] | None = None
        try:
            await self._take_over()
            beside = asyncio.create_task(self._report_silence())
            await self._step()
            await self._until(lambda: self._caught_up)
            for phase in phases:
                if not self._stopping:
                    await self._work(phase)
            if self._batcher:
                await self._leave_batches(self._batcher)
            await self._until(lambda: not self._offers.open and self._caught_up)
            settled = not self._offers.open and self._caught_up
            await self._conclude(settled)
        except BaseException as error:
            settled = False
            self._dispatcher.halt(StopCause.SCHEDULER_GONE, drain_s=0)
            if isinstance(error, redis_error()):
                self._store_stop(StopCause.BROKER_ERROR, f"Redis said: {error}")
                self._ledger.commit()
            raise
        finally:
            if beside:
                beside.cancel()
            if self._batcher:
                await self._batcher.close()
            await self._dispatcher.close(settled=settled)

    async def _take_over(self) -> None:
        epoch = self._ledger.open_epoch()
        found = await self._dispatcher.take_over(epoch)
        if epoch is None or found.running is None:
            epoch = await self._commit_new_epoch(found.server)
            await self._dispatcher.begin(epoch)
        budget = BudgetController(self._ledger, epoch)
        # An earlier plan may have sent batches, though this one sends none.
        has_batches = uses_batches(self._ledger.plan) or open_batches(self._ledger)
        if has_batches and not self._only_collects:
            from fairsweep.scheduler.batches.batcher import Batcher

            self._batcher = Batcher(self._ledger, self._committing, budget)
        self._offers = Offers(self._ledger, budget, self._stopper, self._batcher)
        self._hearing = Hearing(self._ledger, self._offers)
        self._offers.adopt(found.running or [])

    async def _commit_new_epoch(self, server: str) -> Epoch:
        epoch = self._ledger.begin_epoch(server)
        track_senders(self._ledger, None if server == LOCAL_SERVER else epoch.number)
        async with self._committing:
            await in_thread(self._ledger.commit)
        return epoch

    async def _work(self, phase: Phase) -> None:
        offers = self._offers
        offers.start(phase)
        await self._until(lambda: not offers.open and (offers.all_offered or bool(self._stopping)))
        if not phase.gating or self._stopping or self._state.keep_going:
            return
        await self._commit()
        judging = asyncio.ensure_future(in_thread(self._faults_of, phase.gating))
        await self._until(judging.done)
        for benchmark, faults in (await judging).items():
            # Broken cases leave a control nothing to test, and are then the cause.
            if faults and (detail := offers.vetting.why_void(benchmark)):
                offers.abandon(benchmark, StopCause.BROKEN_CASES, detail)
            elif faults:
                offers.abandon(benchmark, StopCause.VOID, " ".join(faults))
        if offers.stop:
            self._stop(*offers.stop)

    async def _leave_batches(self, batcher: "Batcher") -> None:
        """When the work is done, a batch that is still open is one that no task needs."""
        if not self._stopping:
            batcher.cancel()
        await self._until(lambda: batcher.can_leave)
        await batcher.close()

    def _faults_of(self, controls: list[str]) -> dict[str, list[str]]:
        """By benchmark, what is said of each of these controls that voids it."""
        plan, faults = self._ledger.plan, {}
        with Ledger.open(self._ledger.folder) as reader:
            for name, part in reader.parts():
                own = [plan.own_name(arm) for arm in controls if plan.arms[arm].benchmark == name]
                rows = reduce_controls(part, own) if own else []
                faults[name] = [row.summary for row in rows if row.voids]
        return faults

    async def _until(self, condition: Callable[[], bool]) -> None:
        await self._offer()
        while not condition() and not self._must_leave():
            await self._step()
        self._heed_interrupts()

    def _must_leave(self) -> bool:
        """A run that is stopping does not wait long for a broker that is away."""
        if self._caught_up or not self._stopping:
            self._patient_since = time.monotonic()
        waited = time.monotonic() - self._patient_since
        # A batch that was left before its provider heard of the cancel would go on being billed.
        leaves_now = self._leaves_now and (self._batcher is None or self._batcher.can_leave)
        return self._interrupts.count > 1 or leaves_now or waited > _WAIT_FOR_BROKER_S

    async def _step(self) -> None:
        update = await self._dispatcher.listen()
        self._gauges, self._caught_up = update.gauges, update.caught_up
        self._hearing.apply(update.events)
        self._monitor.hear(update.events)
        for event in update.events:
            if event["kind"] == "blocked" and event["arm"] not in self._offers.moved:
                self._move(event["arm"], event["place"])
        if update.epoch_lost:
            await self._restart_epoch()
            return
        new_grant = self._offers.budget.top_up(update.gauges)
        self._follow_money_and_models(update.gauges)
        self._check_stop_conditions(update)
        await self._offer()
        if self._batcher:
            self._tend_batches(self._batcher)
        if time.monotonic() - self._reported_at > _REPORT_S:
            await self._report()
        elif new_grant or update.urgent:
            await self._commit()

    def _tend_batches(self, batcher: "Batcher") -> None:
        """Nothing is awaited here, so no direct call can take the money that a batch is given."""
        batcher.reap()
        if self._caught_up and not self._stopping:
            batcher.send(self._gauges, is_idle=self._offers.is_idle)
        budget = self._offers.budget
        budget.top_up(self._gauges)
        if (budget.allowance, budget.final) != self._confirmed:
            self._ledger.commit()
            self._confirm()
        if batcher.stop:
            self._stop(*batcher.stop)

    def _follow_money_and_models(self, gauges: Gauges) -> None:
        offers = self._offers
        gauges.outages = gauges.outages | offers.services.outages
        offers.waiting.gauges = gauges
        offers.defer()
        self._dispatcher.defer(offers.deferred)
        while offers.budget.notes:
            self._state.notes.append(offers.budget.notes.pop())
            self._ledger.set_state(self._state)

    async def _offer(self) -> None:
        offers = self._offers
        if of_stopped_arms := offers.stop_arms():
            offers.take_back(await self._dispatcher.withdraw(of_stopped_arms))
        # The window shrinks when another run joins, and a queue from before would crowd that out.
        queue_is_too_long = self._gauges.queued > self._gauges.window and self._caught_up
        if offers.open and (self._stopping or queue_is_too_long):
            offers.take_back(await self._dispatcher.withdraw(list(offers.open)))
        if self._caught_up and not (self._stopping or self._only_collects):
            await self._dispatcher.offer(offers.draw(self._gauges.window))
        if offers.stop:
            self._stop(*offers.stop)

    def _move(self, arm: str, place: str) -> None:
        log.warning("arm_blocks_the_loop", arm=arm, at=place)
        self._offers.moved.add(arm)
        note = (
            f"The async agent of {arm} blocked the event loop at {place}, so its tasks were run"
            " apart from the others. Await there, or make it a plain def."
        )
        if note not in self._state.notes:
            self._state.notes.append(note)
            self._ledger.set_state(self._state)

    async def _restart_epoch(self) -> None:
        """Redis has restarted, or lost keys: its leases and allowance are void."""
        log.warning("broker_restarted")
        self._offers.take_back(list(self._offers.open))
        with unless_away():
            found = await self._dispatcher.take_over(None)
            epoch = await self._commit_new_epoch(found.server)
            # First, since `begin` can take effect and still fail to say so.
            self._offers.budget.begin(epoch)
            await self._dispatcher.begin(epoch)
            return
        await asyncio.sleep(_CHECK_S)

    def _heed_interrupts(self) -> None:
        if self._interrupts.count:
            self._stop(StopCause.INTERRUPTED)

    def _heed(self, request: str) -> None:
        self._leaves_now |= request == CANCEL_NOW
        cause = (
            StopCause.CANCELLED
            if request in (StopCause.CANCELLED, CANCEL_NOW)
            else StopCause.PAUSED
        )
        if cause == StopCause.CANCELLED and self._stopping == (StopCause.PAUSED, ""):
            self._stopping = None
        self._stop(cause)

    def _check_stop_conditions(self, update: Update) -> None:
        self._heed_interrupts()
        if update.gauges.halt and not self._stopping and self._hearing.halt_detail:
            self._stop(update.gauges.halt, self._hearing.halt_detail)
        if time.monotonic() - self._checked_at < _CHECK_S:
            return
        self._checked_at = time.monotonic()
        for request in filter(None, (stop_request(self._ledger.folder), update.gauges.request)):
            self._heed(request)
        if shutil.disk_usage(self._ledger.folder).free < LEAST_FREE_DISK:
            self._stop(StopCause.DISK, f"The disk of {self._ledger.folder} is nearly full.")
        refusals = [row["refusal"] or "" for row in update.gauges.workers or () if row["alive"]]
        # After a restart, the first worker to report is not yet every worker.
        if (
            update.caught_up
            and refusals
            and all(refusal.startswith(NO_KEY) for refusal in refusals)
        ):
            self._stop(StopCause.NO_KEY, f"Every worker refuses the run: {refusals[0]}.")

    def _stop(self, cause: StopCause, detail: str = "") -> None:
        if cause == StopCause.CANCELLED and self._batcher:
            self._batcher.cancel()
        if cause in _DRAIN_S:
            self._dispatcher.halt(cause, _DRAIN_S[cause])
        if self._stopping is None:
            log.info("run_stopping", run=self._state.id, cause=cause)
            self._stopping = (cause, detail)

    async def _commit(self) -> None:
        async with self._committing:
            await in_thread(self._ledger.commit)
        self._confirm()

    def _confirm(self) -> None:
        self._confirmed = (self._offers.budget.allowance, self._offers.budget.final)
        self._dispatcher.confirm(*self._confirmed)

    async def _report(self) -> None:
        self._reported_at = time.monotonic()
        status = self._store_report()
        await self._commit()
        await self._dispatcher.publish(status)
        self._show(status)

    async def _report_silence(self) -> None:
        """The loop stands still while a call to the broker hangs, and would be taken for hung."""
        while True:
            await asyncio.sleep(_REPORT_S)
            if self._dispatcher.silence:
                async with self._committing:
                    status = self._store_report()
                    self._ledger.commit()
                self._show(status)

    def _store_report(self) -> dict[str, Any]:
        under_way = {name: offer.arm for name, offer in self._offers.open.items()}
        stall = self._offers.waiting.stall(self._gauges, is_busy=bool(under_way))
        if graver := self._stopping or self._dispatcher.silence or self._gauges.stall:
            stall = Stall(*graver)
        # Only for show: a batch API that is down holds no task back from joining the next batch.
        outages = self._gauges.outages | (self._batcher.outages if self._batcher else {})
        gauges = dataclasses.replace(self._gauges, outages=outages)
        return self._monitor.report(gauges, stall, under_way, is_stopping=bool(self._stopping))

    def _store_stop(self, cause: StopCause, detail: str) -> None:
        state = self._state
        state.status, state.stop_cause, state.stop_detail = "stopped", cause, detail
        self._ledger.set_state(state)

    async def _conclude(self, settled: bool) -> None:
        budget, state = self._offers.budget, self._state
        if settled:
            self._ledger.update_epoch(budget.epoch, budget.granted, "settled")
        elif self._gauges.workers is None:
            # In process, the sends that are cut off are known, and so is the most they can cost.
            self._dispatcher.halt(StopCause.INTERRUPTED, drain_s=0)
            await self._step()
            self._ledger.update_epoch(budget.epoch, self._gauges.used, "lost")
        if self._stopper:
            self._stopper.catch_up()
        if (left := open_batches(self._ledger)) or self._ledger.tasks()["pending"]:
            cause, detail = self._stopping or self._offers.abandoned or (StopCause.INTERRUPTED, "")
            if cause == StopCause.BUDGET:
                # The tasks that were under way have spent more since it began to stop.
                detail, state.needed_usd = budget.exhausted[1], budget.needed_usd
            self._store_stop(cause, f"{detail} {describe_left(left, cause)}".strip())
        else:
            state.status = "finished"
            self._ledger.set_state(state)
        self._gauges, self._stopping = Gauges(workers=self._gauges.workers), None
        await self._report()
