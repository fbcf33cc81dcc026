"""One batch's life: submit it once, find it again, wait, collect it, and delete its files.

No provider notices a batch that is sent twice. So its label is committed before it is sent, and
after a crash or a lost answer the batch is looked for in the list before it is sent again.
"""

import asyncio
import itertools
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar, cast

import aiohttp
import structlog
import tenacity

from fairsweep.formats import count, moment
from fairsweep.ledger.batches import Batch, BatchRows, batch_ids, custom_id, store_batch
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.batches.collector import Collector, OnBill
from fairsweep.scheduler.batches.pacing import FIRST_POLL_S, Pace, poll_interval, retry_interval
from fairsweep_workers.coordinator.events import ACCEPTED, LOST
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.batches.base import (
    LONGEST_REQUEST_S,
    BatchError,
    Row,
    RowResult,
    Snapshot,
)
from fairsweep_workers.gateway.batches.registry import BATCH_APIS
from fairsweep_workers.gateway.providers import unset_keys
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.gateway.secrets import Secrets

log = structlog.get_logger()

T = TypeVar("T")

# How long a batch may take to show in its provider's list. A model's `timeout_s` can only add.
_TIME_TO_SHOW_S = 120.0
_ROWS_IN_A_COMMIT = 500
_PASSING = ("outage", "throttle")


class Stuck(Exception):
    """The run must stop for this batch."""

    def __init__(self, cause: StopCause, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


@dataclass
class Services:
    """What all trackers share. Whoever commits the ledger on a thread holds `lock` meanwhile."""

    ledger: LedgerWriter
    queue: BatchRows
    session: aiohttp.ClientSession
    lock: asyncio.Lock
    on_bill: OnBill


class Tracker:
    """The follower of one batch, from whatever state the ledger has it in."""

    def __init__(self, services: Services, batch: Batch, pace: Pace) -> None:
        self.batch, self._pace, self._lock = batch, pace, services.lock
        self._ledger, self._queue = services.ledger, services.queue
        self._limits = self._ledger.plan.definition.limits
        self._collector = Collector(self._ledger, self._queue, batch, pace, services.on_bill)
        self._model = model = self._collector.model
        secrets = Secrets([model, *self._ledger.plan.models.values()])
        self._api = BATCH_APIS[model.protocol](services.session, model, secrets)
        # Not its own age, or a resumed run would leave an old batch for minutes between looks.
        self._woken, self._polling_since = asyncio.Event(), time.time()
        self._has_asked_to_cancel = False
        self.is_sending = self.is_collecting = self.is_asleep = False

    async def run(self, *, is_new: bool) -> None:
        """Raises Stuck, and leaves the batch as it stands for a later scheduler."""
        batch = self.batch
        if missing := unset_keys({batch.model: self._model}):
            detail = f"Batches are sent from this machine, where {missing[0]} is not set."
            raise Stuck(StopCause.NO_KEY, detail)
        try:
            if is_new:
                await self._submit()
            elif batch.state == "preparing":
                async with self._writing():
                    self._settle()
            if batch.state == "submitting":
                await self._find()
            if batch.state == "running":
                await self._follow(FIRST_POLL_S if is_new else 0)
        except Stuck as stuck:
            if not (batch.is_cancelled and stuck.cause == StopCause.BATCH_LOST):
                raise
            await self._give_up()
        finally:
            if batch.state == "collected":
                await self._clean_up()

    def cancel(self) -> None:
        if not self.batch.is_cancelled:
            self.batch.is_cancelled, self._polling_since = True, time.time()
            self._woken.set()

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[None]:
        """Nothing may be awaited within, so that it all goes in one commit."""
        async with self._lock:
            yield
            store_batch(self._ledger, self.batch)
            self._ledger.commit()

    async def _submit(self) -> None:
        batch = self.batch
        try:
            async with self._writing():
                queued = self._queue.rows_of(batch.label)
                payload = self._collector.payload
                rows = [Row(custom_id(batch.label, row), payload(row).body) for row in queued]
            batch.files = await self._api.upload(batch.label, rows)
            async with self._writing():
                if batch.is_cancelled:
                    self._settle()
                    return
                batch.state, batch.sent_at = "submitting", time.time()
            await self._adopt(await self._api.create(batch.label, rows, batch.files))
        except BatchError as error:
            if batch.state == "preparing" or not error.reply.maybe_billed:
                await self._take_refusal(error.reply)
            else:
                self._pace.note_turned_away(error.reply, batch.rows)
        finally:
            self.is_sending = False

    async def _adopt(self, batch_id: str) -> None:
        async with self._writing():
            self.batch.state, self.batch.id, self.batch.note = "running", batch_id, ""
        log.info("batch_submitted", model=self.batch.model, id=batch_id, rows=self.batch.rows)

    async def _take_refusal(self, reply: Reply) -> None:
        """No row has run. A refusal of their content is narrowed down to one row, by halves."""
        batch, is_about_rows = self.batch, reply.status in ("rejected", "over_limit", "filtered")
        async with self._writing():
            batch.note = reply.message if batch.id else ""
            if reply.fault in _PASSING:
                self._pace.note_turned_away(reply, batch.rows)
            elif is_about_rows and batch.rows > 1:
                self._pace.split(batch.rows)
            elif is_about_rows:
                self._pace.stop_splitting()
                for row in self._queue.rows_of(batch.label):
                    self._collector.fail(row, reply)
            self._settle()
        if reply.fault == "account":
            raise self._account_error(reply)
        if not (is_about_rows or reply.fault in _PASSING):
            detail = f"{batch.model} takes no batches at {self._model.base_url}: {reply.message}."
            raise Stuck(StopCause.BAD_SETUP, f"{detail} Remove its `batch`, and run it again.")

    async def _find(self) -> None:
        """The request to create it got no answer, so it may exist. It is never sent again blind."""
        batch, since = self.batch, time.monotonic()
        patience_s = max(self._model.timeout_s or 0, _TIME_TO_SHOW_S)
        if time.time() - batch.sent_at > LONGEST_REQUEST_S + patience_s:
            patience_s = 0  # It has had its time to show, while no scheduler ran.
        while True:
            waited_s = time.monotonic() - since
            async with self._lock:
                others = batch_ids(self._ledger)
            search = await self._insist(
                partial(self._api.find, batch.label, batch.rows, batch.sent_at, others)
            )
            if search.id:
                await self._adopt(search.id)
                return
            async with self._writing():
                if not search.suspects and waited_s >= patience_s:
                    batch.note = ""
                    self._settle()
                    return
                batch.note = "Its submission got no answer, so it is being looked for."
                if search.suspects:
                    batch.note = (
                        f"Its submission got no answer. It may be {' or '.join(search.suspects)},"
                        " which only the results will show."
                    )
            if batch.is_cancelled and search.suspects:
                detail = f"{self._name} was not cancelled, in case it is another's. {batch.note}"
                raise Stuck(StopCause.CANCELLED, detail)
            await self._sleep(poll_interval(waited_s))

    async def _follow(self, first_wait_s: float) -> None:
        self._pace.running += 1
        try:
            await self._sleep(first_wait_s)
            while (ended := await self._insist(self._look)) is None:
                await self._sleep(poll_interval(time.time() - self._polling_since))
        finally:
            self._pace.running -= 1
        if ended.refusal:
            await self._take_refusal(ended.refusal)
        elif self._collector.account_fault:
            raise self._account_error(self._collector.account_fault)

    async def _look(self) -> Snapshot | None:
        """Poll once. If the batch has ended, collect it and return it."""
        batch = self.batch
        found = await self._api.poll(str(batch.id))
        async with self._writing():
            batch.provider_state, batch.note = found.state, ""
            batch.finished = found.succeeded + found.failed
            batch.files = list(dict.fromkeys([*batch.files, *found.files]))
        if not found.has_ended:
            if batch.is_cancelled and not self._has_asked_to_cancel:
                await self._ask_to_cancel()
            return None
        if not found.refusal:
            self.is_collecting = True
            try:
                await self._collect(found)
            finally:
                self.is_collecting = False
        return found

    async def _ask_to_cancel(self) -> None:
        try:
            await self._api.cancel(str(self.batch.id))
            self._has_asked_to_cancel = True
        except BatchError as error:
            # A batch that has just ended refuses, and the next poll shows that.
            if error.reply.fault == "account":
                raise
            self.batch.note = f"It could not be cancelled: {error.reply.message}"

    async def _collect(self, found: Snapshot) -> None:
        batch, collector = self.batch, self._collector
        with tempfile.TemporaryFile(dir=self._ledger.folder) as file:
            await self._api.download(found, file)
            answered = await self._land(self._api.results(file), good=True)
            missing = found.succeeded - answered
            if missing > 0 and found.keeps_results:
                message = f"its results lack {missing:,} of the rows that it says succeeded"
                raise BatchError(Reply("wrong_address", message))
            if collector.successes:
                self._pace.note_success()
            if collector.successes < batch.rows:
                await self._land(self._api.results(file), good=False)
        async with self._writing():
            collector.leave_unanswered("cancelled" if batch.is_cancelled else "expired", missing)
            if not (collector.has_progressed or batch.is_cancelled):
                self._pace.note_fruitless(collector.last_error)
            self._settle()

    async def _land(self, results: Iterator[RowResult], *, good: bool) -> int:
        """Store the good rows, or the others. Returns how many of all had a 200."""
        answered = 0
        while some := list(itertools.islice(results, _ROWS_IN_A_COMMIT)):
            async with self._writing():
                for name, http_status, body in some:
                    answered += http_status == 200
                    if http_status and (row := self._queue.find(self.batch.label, name)):
                        reply = self._api.reply_of(http_status, body)
                        if reply.status in ACCEPTED:
                            self._collector.succeed(row, reply)
                        elif not good:
                            self._collector.fail(row, reply)
            await asyncio.sleep(0)
        return answered

    async def _give_up(self) -> None:
        async with self._writing():
            self._collector.leave_unanswered(LOST, self.batch.rows)
            self.batch.provider_state = ""
            self.batch.note = "It could not be collected, so its worst case is unconfirmed."
            self._settle()

    def _settle(self) -> None:
        """Release its money, and the rows that are still in it."""
        self._queue.put_all_back(self.batch.label)
        self.batch.state, self.batch.reserved, self.batch.ended_at = "collected", 0, time.time()

    async def _clean_up(self) -> None:
        batch, note = self.batch, self.batch.note
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_is_passing),
            stop=tenacity.stop_after_attempt(self._limits.attempts),
            wait=lambda state: retry_interval(state.attempt_number - 1, Reply("network")),
            reraise=True,
        )
        try:
            await retrying(self._api.delete_files, batch.label, batch.files)
        except BatchError as error:
            if batch.files:
                note = f"Its files ({', '.join(batch.files)}) could not be deleted: {error}"
                log.warning("batch_files_left", detail=note)
        async with self._writing():
            batch.state, batch.note = "closed", note

    async def _insist(self, ask: Callable[[], Awaitable[T]]) -> T:
        """Repeat a request that buys nothing."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(BatchError),
            after=self._note_failure,
            wait=lambda state: retry_interval(state.attempt_number, _failure_of(state)),
            sleep=self._sleep,
        )
        return await retrying(ask)

    async def _note_failure(self, state: tenacity.RetryCallState) -> None:
        """Raises Stuck to give up. It counts the pauses, and so no time that the machine slept."""
        reply, is_last = _failure_of(state), state.attempt_number >= self._limits.attempts
        if reply.fault == "account":
            raise self._account_error(reply)
        async with self._writing():
            self.batch.note = f"The provider says: {reply.message}"
        if is_last and reply.fault not in _PASSING:
            raise self._lost(reply)
        if is_last and state.idle_for >= self._limits.outage_s:
            detail = f"{self._name} could not be reached for {state.idle_for:,.0f} s"
            raise Stuck(StopCause.OUTAGE, f"{detail} (limits.outage_s): {reply.message}")

    async def _sleep(self, seconds: float) -> None:
        self.is_asleep = True
        with suppress(TimeoutError):
            await asyncio.wait_for(self._woken.wait(), seconds)
        self._woken.clear()
        self.is_asleep = False

    @property
    def _name(self) -> str:
        return f"The batch {self.batch.id or self.batch.label} of {self.batch.model}"

    def _account_error(self, reply: Reply) -> Stuck:
        return Stuck(StopCause(reply.status), f"{self.batch.model}: {reply.message}")

    def _lost(self, reply: Reply) -> Stuck:
        batch = self.batch
        problem = "cannot be collected" if batch.id else "may have been created, and is not found"
        return Stuck(
            StopCause.BATCH_LOST,
            f"{self._name} {problem}: {reply.message}. It is not sent again. In the provider's"
            f" console, look for {count(batch.rows, 'request')} sent at {moment(batch.sent_at)},"
            f" whose ids begin with {batch.label}. If they are there, resume with a key that can"
            " read them. If not, `fairsweep cancel` gives them up, and `resume` then buys them.",
        )


def _is_passing(error: BaseException) -> bool:
    return isinstance(error, BatchError) and error.reply.fault in _PASSING


def _failure_of(state: tenacity.RetryCallState) -> Reply:
    return cast(BatchError, state.outcome and state.outcome.exception()).reply
