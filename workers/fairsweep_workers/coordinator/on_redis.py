"""A worker's coordinator for one run, on Redis."""

import asyncio
import math
import time
import uuid
from collections import deque
from typing import Any, NamedTuple

import redis.asyncio

from fairsweep_definitions.encoding import dumps, loads
from fairsweep_definitions.stop_causes import StopCause
from fairsweep_workers.coordinator.events import Assignment, Event
from fairsweep_workers.coordinator.protocol import DRAIN_SECONDS, Decision, SendRequest
from fairsweep_workers.coordinator.scripts import ScriptPipeline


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
        self._events: list[Event] = []
        self._sent: asyncio.Future[None] | None = None
        self._sending: asyncio.Task[None] | None = None
        self._uncommitted: deque[_UncommittedBatch] = deque()
        self._resending = False
        self._leaving_at = math.inf
        self.era = b""

    @property
    def has_uncommitted(self) -> bool:
        return bool(self._uncommitted or self._events or self._sending or self._resending)

    def leave(self) -> None:
        """Refuse new work, and soon the further calls of answers that have begun."""
        self._leaving_at = time.monotonic()

    async def claim(self, task: str, offer: str, plan: str) -> Assignment | None:
        found = await self.scripts.run("claim", offer, f"{task}|{uuid.uuid4().hex}", plan)
        return loads(found) if found else None

    async def admit(self, ask: SendRequest) -> Decision:
        if time.monotonic() > self._leaving_at + (DRAIN_SECONDS if ask.continuing else 0):
            return Decision("refuse", "worker_leaving")
        receipt = ask.reservation
        reply = await self.scripts.run(
            "admit",
            *(receipt["offer"], receipt["id"], receipt["unconfirmed"], dumps(receipt)),
            *(receipt["model"], ask.limiter, ask.request_s, ask.token_s, ask.behind),
            *(int(ask.continuing), int(ask.pledged)),
        )
        if reply is None:
            return Decision("refuse", StopCause.BROKER_ERROR)
        return Decision(reply[0].decode(), reply[1].decode(), float(reply[2]))

    def record(self, event: Event) -> None:
        self._events.append(event)
        self._start_sending()

    async def flush(self) -> None:
        if self._sent is None:
            self._sent = asyncio.get_running_loop().create_future()
        self._start_sending()
        await asyncio.shield(self._sent)

    async def reconcile(self, era: bytes, committed: bytes) -> None:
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
        finally:
            self._resending = False
        self.era = era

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
        era, entry = await self.scripts.run("record", events, dumps(effects)) or (b"", b"0-0")
        self._uncommitted.append(_UncommittedBatch(era, _position(entry), events))


def _effect(event: Event) -> list[Any] | None:
    """What `record.lua` must do on Redis for this event."""
    if event["kind"] == "receipt":
        charge = event["cost"] + event["unconfirmed"]
        return ["settle", event["id"], charge, event["epoch"], event.get("unreserved", False)]
    if event["kind"] == "finished" or event["kind"] == "released":
        return ["finish", event["offer"]]
    if event["kind"] == "halted":
        return ["halt", event["cause"], event["epoch"]]
    if event["kind"] == "paced":
        return ["pace", event]
    return None
