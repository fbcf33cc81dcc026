"""A worker's coordinator for one run, on Redis."""

import asyncio
import itertools
import math
import time
import uuid
from collections import deque
from typing import Any, NamedTuple

import redis.asyncio

from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_workers.coordinator.events import Accounted, Assignment, Event, Receipt, ReleaseCause
from fairsweep_workers.coordinator.protocol import DRAIN_SECONDS, Decision, SendRequest
from fairsweep_workers.coordinator.scripts import ScriptPipeline
from fairsweep_workers.coordinator.stop_causes import StopCause


class _UncommittedBatch(NamedTuple):
    """A batch that is on the stream and perhaps not yet in the ledger."""

    era: bytes  # the server and the epoch, when it was written
    entry: tuple[int, ...]
    events: bytes


def _position(entry: bytes) -> tuple[int, ...]:
    return tuple(map(int, entry.split(b"-")))


class RedisCoordinator:
    """A worker's coordinator for one run. It keeps each event until the ledger has it."""

    def __init__(self, client: redis.asyncio.Redis, run_id: str) -> None:
        self.scripts = ScriptPipeline(client, run_id)
        prefix = uuid.uuid4().hex
        self._claimants = (f"{prefix}-{number}" for number in itertools.count())
        self._events: list[Event] = []
        self._sent: asyncio.Future[None] | None = None
        self._sending: asyncio.Task[None] | None = None
        self._uncommitted: deque[_UncommittedBatch] = deque()
        self._resending = False
        self._leaving_at = math.inf
        self.era = b""
        self._leases: dict[str, int] = {}  # the epoch of each offer under way
        self._reserved: dict[str, Receipt] = {}
        # This worker's name in each epoch whose sends it has yet to account for.
        self.senders: dict[int, str] = {}

    @property
    def has_uncommitted(self) -> bool:
        return bool(
            self._uncommitted or self._events or self._sending or self._resending or self.senders
        )

    def leave(self) -> None:
        """Refuse new work, and soon the further calls of answers that have begun."""
        self._leaving_at = min(self._leaving_at, time.monotonic())

    async def claim(self, task: str, offer: str, plan: str) -> Assignment | None:
        terms = (f"{task}|{next(self._claimants)}", plan)
        found = await self.scripts.run(b"claim", offer.encode(), dumps(terms))
        if not found:
            return None
        assignment: Assignment = loads(found)
        self._leases[offer] = assignment["epoch"]
        return assignment

    async def admit(self, ask: SendRequest) -> Decision:
        if time.monotonic() > self._leaving_at + (DRAIN_SECONDS if ask.continuing else 0):
            return Decision("refuse", ReleaseCause.WORKER_LEAVING)
        receipt = ask.reservation
        if receipt["offer"] not in self._leases:
            return Decision("refuse", ReleaseCause.NO_LEASE)
        if receipt["epoch"] not in self.senders:
            self.senders[receipt["epoch"]] = uuid.uuid4().hex
        terms = (
            *(receipt["offer"], receipt["id"], receipt["unconfirmed"], receipt["model"]),
            *(ask.limiter, self.senders[receipt["epoch"]]),
            *(ask.request_s, ask.token_s, ask.behind, ask.margin),
            *(bool(ask.probe), ask.peek, ask.continuing, ask.has_cost_hold, ask.is_deferrable),
        )
        reply = await self.scripts.run(b"admit", dumps(receipt), dumps(terms))
        if reply is None:
            return Decision("refuse", StopCause.BROKER_ERROR)
        action, cause, seconds, now, health, *room = reply
        if action == b"go" and not ask.peek:
            self._reserved[receipt["id"]] = receipt
        times = float(seconds), float(now)
        return Decision(action.decode(), cause.decode(), *times, loads(health), *room)

    def record(self, event: Event) -> None:
        if event["kind"] == "receipt":
            self._reserved.pop(event["id"], None)
        elif event["kind"] == "finished" or event["kind"] == "released":
            self._leases.pop(event["offer"], None)
        self._events.append(event)
        self._start_sending()

    async def flush(self) -> None:
        if self._sent is None:
            self._sent = asyncio.get_running_loop().create_future()
        self._start_sending()
        await asyncio.shield(self._sent)

    async def reconcile(self, era: bytes, committed: bytes, scheduler: bytes = b"alive") -> None:
        """Forget what the ledger has, and send again what Redis may have forgotten."""
        if self._resending:
            return
        reached = _position(committed)
        stale = [batch for batch in self._uncommitted if batch.era != era]
        self._uncommitted = deque(
            batch for batch in self._uncommitted if batch.era == era and batch.entry > reached
        )
        self._resending = True
        try:
            for batch in stale:
                await self._append(batch.events, [])
            if scheduler == b"settled":
                self.senders.clear()
            await self.account(but=era.partition(b":")[2] if scheduler == b"alive" else b"")
        finally:
            self._resending = False
        self.era = era

    async def account(self, but: bytes = b"") -> None:
        """Tell the ledger that it has all this worker's sends, of each epoch with no task left."""
        for epoch in [epoch for epoch in self.senders if b"%d" % epoch != but]:
            await self.flush()
            if epoch in self._leases.values() or epoch not in self.senders:
                continue
            # The receipts go again in the same batch, so that Redis cannot lose them alone.
            events = [event for batch in self._uncommitted for event in loads(batch.events)]
            for event in (*events, *self._reserved.values()):
                if event["kind"] == "receipt" and event["epoch"] == epoch:
                    self._events.append(event)
            self.record(Accounted(kind="accounted", epoch=epoch, sender=self.senders[epoch]))
            del self.senders[epoch]
            await self.flush()

    def _start_sending(self) -> None:
        if self._sending is None:
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        while self._events or self._sent:
            events, self._events = self._events, []
            sent, self._sent = self._sent, None
            if events:
                for_ledger = [event for event in events if event["kind"] != "paced"]
                await self._append(dumps(for_ledger), list(filter(None, map(_effect, events))))
            if sent:
                sent.set_result(None)
        self._sending = None

    async def _append(self, events: bytes, effects: list[list[Any]]) -> None:
        # A batch that Redis refused is of no era, so `reconcile` sends it again.
        era, entry = await self.scripts.run(b"record", events, dumps(effects)) or (b"", b"0-0")
        self._uncommitted.append(_UncommittedBatch(era, _position(entry), events))


def _effect(event: Event) -> list[Any] | None:
    """What `record.lua` must do on Redis for this event."""
    if event["kind"] == "receipt":
        charge = event["cost"] + event["unconfirmed"]
        settled = (event["id"], charge, event["epoch"], event.get("unreserved", False))
        return ["settle", *settled, event["model"], event.get("report", False)]
    if event["kind"] == "accounted":
        return ["account", event["sender"]]
    if event["kind"] == "finished" or event["kind"] == "released":
        return ["finish", event["offer"]]
    if event["kind"] == "halted":
        return ["halt", event["cause"], event["epoch"]]
    if event["kind"] == "paced":
        return ["pace", event]
    return None
