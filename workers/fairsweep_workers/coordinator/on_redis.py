"""A worker's coordinator for one run, on Redis."""

import asyncio
import math
import time
import uuid
from collections import deque
from typing import Any, NamedTuple

import redis.asyncio

from fairsweep_definitions.encoding import dumps, loads
from fairsweep_workers.coordinator.events import Assignment, Event
from fairsweep_workers.coordinator.protocol import DRAIN_SECONDS, Decision, SendRequest
from fairsweep_workers.coordinator.steps import Steps


class _UncommittedBatch(NamedTuple):
    """A batch that is on the stream and perhaps not yet in the ledger."""

    era: bytes  # the server and the epoch, when it was written
    entry: tuple[int, ...]
    events: bytes


def _position(entry: bytes) -> tuple[int, ...]:
    return tuple(map(int, entry.split(b"-")))


class RedisCoordinator:
    def __init__(self, client: redis.asyncio.Redis, run_id: str) -> None:
        self._run = Steps(client, run_id).run
        self._events: list[Event] = []
        self._sent: asyncio.Future[None] | None = None
        self._sending: asyncio.Task[None] | None = None
        self._kept: deque[_UncommittedBatch] = deque()
        self._resending = False
        self._leaving_at = math.inf
        self.era = b""

    @property
    def has_uncommitted(self) -> bool:
        return bool(self._kept or self._events or self._sending or self._resending)

    def leave(self) -> None:
        """Refuse new work, and soon the further calls of answers that have begun."""
        self._leaving_at = time.monotonic()

    async def claim(self, task: str, offer: str, plan: str) -> Assignment | None:
        found = await self._run("claim", offer, f"{task}|{uuid.uuid4().hex}", plan)
        return loads(found) if found else None

    async def admit(self, ask: SendRequest) -> Decision:
        if time.monotonic() > self._leaving_at + (DRAIN_SECONDS if ask.continuing else 0):
            return Decision("refuse", "worker_leaving")
        receipt = ask.reservation
        action, cause, seconds = await self._run(
            "admit",
            *(receipt["offer"], receipt["id"], receipt["unconfirmed"], dumps(receipt)),
            *(receipt["model"], ask.limiter, ask.request_s, ask.token_s, ask.behind),
            *(int(ask.continuing), int(ask.pledged)),
        )
        return Decision(action.decode(), cause.decode(), float(seconds))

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
        stale = [kept for kept in self._kept if kept.era != era]
        self._kept = deque(kept for kept in self._kept if kept.era == era and kept.entry > reached)
        self._resending = True
        try:
            for kept in stale:
                await self._append(kept.events, [])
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
        era, entry = await self._run("record", events, dumps(effects))
        self._kept.append(_UncommittedBatch(era, _position(entry), events))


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
        return ["pace", event["limiter"], event["block_s"], event["slow"], event["refund_s"]]
    return None
