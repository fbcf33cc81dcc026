"""Running tasks on Celery workers: offers go out through Redis, and events return on a stream."""

import asyncio
import contextlib
import dataclasses
import socket
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import redis
import structlog

from fairsweep.ledger.writer import Epoch
from fairsweep.scheduler.dispatching.dispatcher import Gauges, TakeOver, Update, outages_in
from fairsweep.scheduler.dispatching.publisher import OfferAudit, Publisher
from fairsweep.scheduler.dispatching.workers import (
    capacity_of,
    has_ended,
    oldest_send_of,
    read_workers,
    window_for,
)
from fairsweep_definitions.data.encoding import digest, dumps, loads
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.broker import RUNS_KEY, Broker, run_key, unless_away
from fairsweep_workers.coordinator.events import Assignment
from fairsweep_workers.coordinator.scripts import KEEP_S, SCHEDULER_LEASE_S, lease_s, script
from fairsweep_workers.coordinator.stop_causes import StopCause

log = structlog.get_logger()

T = TypeVar("T")

_SILENT_S = 3
_LISTEN_MS = 40
_SHORTEST_ROUND_S = 0.02
_ENTRIES = 2000
_READ_WORKERS_S = 0.25
_LEAST_CATCH_UP_S = 120
# Each worker finds a restarted Redis in its own time: a name lookup or a connection that it began
# during the outage must fail first, and that alone can outlast a lease.
_LEASES_TO_RECONNECT = 6
_SETTLED_KEEP_S = 24 * 3600
_WORKING_KEYS = (
    "plan", "offers", "leases", "expiry", "holds", "stand_ins", "cost_holds", "orphans", "queue",
    "models", "senders",
)  # fmt: skip


class BrokerDispatcher:
    """The dispatcher to Celery workers. Its Redis calls block, so each runs on a thread."""

    def __init__(
        self,
        broker: Broker,
        run_id: str,
        plan: Plan,
        folder: Path,
        known_workers: list[str],
        *,
        is_private: bool = False,
    ) -> None:
        """The workers of a broker that `is_private` are all processes of this machine."""
        self._is_private = is_private
        self._broker, self._run_id, self._folder = broker, run_id, folder
        self._concurrency = plan.definition.limits.concurrency
        # Such an arm's next task must wait until the scheduler has heard what its last one cost.
        self._has_soft_cap = plan.definition.limits.budget_usd is not None and any(
            arm.kind.is_agent and arm.settings.max_cost_usd is None for arm in plan.arms.values()
        )
        self._client = broker.client()
        self._publisher = Publisher(broker, run_id)
        self._audit = OfferAudit(self._client, run_id)
        self._scripts = {
            name: self._client.register_script(script(name))
            for name in ("take_over", "begin_epoch", "tend", "withdraw")
        }
        self._place = digest(socket.gethostname(), str(folder.resolve()))
        launch = uuid.uuid4().hex
        self._holder = self._place + launch
        body = dumps(plan.model_dump(mode="json", exclude_defaults=True))
        self._announcement = (run_id, launch, body)
        # After Redis restarts, workers get this long to hand in the answers that were on their way.
        sends = [model.timeout_s or 0 for model in plan.models.values()]
        timeouts = (part.definition.limits.timeout_s for part in plan.parts.values())
        self._catch_up_s = max(_LEAST_CATCH_UP_S, lease_s(), *timeouts, *sends)
        self._epoch, self._granted, self._final = "", 0, False
        self._halt: tuple[str, float] = ("", 0)
        self._deferred = ""
        self._heard = self._committed = "0-0"
        self._unstored: list[Assignment] = []
        self._gauges = Gauges(workers=[])
        self._known_workers = set(known_workers)
        self._catching_up_since: float | None = None
        self._is_restart = False
        self._round_at = self._workers_read_at = 0.0
        self._unanswered_since: float | None = None
        self._no_answer = ("broker", f"The broker at {broker} does not answer.")
        self._presence: Any = self._client.pubsub()

    @property
    def silence(self) -> tuple[str, str] | None:
        since = self._unanswered_since
        return self._no_answer if since and time.monotonic() - since > _SILENT_S else None

    async def _ask(self, call: Callable[..., T], *arguments: Any) -> T:
        self._unanswered_since = self._unanswered_since or time.monotonic()
        answer = await in_thread(call, *arguments)
        self._unanswered_since = None
        return answer

    def _stay_present(self) -> None:
        """A suspended process keeps its connections and a dead one does not, which watchers see."""
        # A user of Redis may be allowed no channels, and the run must not depend on one.
        with contextlib.suppress(redis.ResponseError):
            if not self._presence.subscribed:
                self._presence.subscribe(self._key("present"))
            self._presence.get_message()

    def _key(self, name: str) -> str:
        return run_key(self._run_id, name)

    def _run(self, name: str, *arguments: Any) -> Any:
        return self._scripts[name]([self._key("")], arguments)

    async def take_over(self, epoch: Epoch | None) -> TakeOver:
        number = str(epoch.number) if epoch else "none"
        deadline = time.monotonic() + SCHEDULER_LEASE_S + 1
        while (found := await self._ask(self._try_to_take_over, number)) is None:
            if time.monotonic() > deadline:
                raise self._taken()
            await asyncio.sleep(0.25)
        if epoch and found.running is not None:
            self._epoch, self._granted = number, epoch.granted
            self._audit.expect(found.running)
        return found

    def _try_to_take_over(self, number: str) -> TakeOver | None:
        verdict, *found = self._run("take_over", self._place, number, *self._announcement)
        if verdict == b"taken":
            return None
        running = [loads(body) for body in found[1:]] if verdict == b"adopted" else None
        return TakeOver(found[0].decode(), running)

    def _taken(self) -> InputError:
        problem = f"another scheduler is running this run on {self._broker}"
        return InputError(problem, file=self._folder, fix="Stop it with `fairsweep pause` first.")

    async def begin(self, epoch: Epoch) -> None:
        self._is_restart = bool(self._epoch)
        self._epoch, self._granted, self._final = str(epoch.number), 0, False
        self._heard = self._committed = "0-0"
        self._unstored, self._catching_up_since = [], time.monotonic()
        self._audit.reset()
        self._gauges.used = self._gauges.held = self._gauges.wanted = 0
        await self._ask(self._run, "begin_epoch", self._holder, self._epoch, *self._announcement)

    async def listen(self) -> Update:
        await asyncio.sleep(self._round_at + _SHORTEST_ROUND_S - time.monotonic())
        self._round_at = time.monotonic()
        with unless_away():
            return await self._ask(self._listen)
        if self._gauges.stall is None or self._gauges.stall[0] != "broker":
            log.warning("broker_unreachable", broker=str(self._broker))
        self._gauges.stall = self._no_answer
        self._presence.reset()
        await asyncio.sleep(0.2)
        return Update(gauges=self._gauges, caught_up=False)

    def _listen(self) -> Update:
        verdict, *readings = self._run(
            "tend",
            self._holder,
            self._epoch,
            self._granted,
            int(self._final),
            self._committed,
            self._deferred,
            self._concurrency or "",
            *self._halt,
        )
        if verdict == b"taken":
            raise self._taken()
        if verdict == b"new_epoch":
            return Update(gauges=self._gauges, caught_up=False, epoch_lost=True)
        self._read_gauges(readings)
        try:
            self._store_offers()
        except redis.OutOfMemoryError:
            self._gauges.stall = ("broker", f"The broker at {self._broker} is out of memory.")
        if not self._gauges.halt:
            self._publisher.sweep(self._client)
        workers_are_in = self._have_workers_caught_up()
        block = None if self._gauges.wanted and not self._final else _LISTEN_MS
        present = self._audit.read_if_due()
        entries = self._read_stream(block)
        events = [event for _, fields in entries for event in loads(fields[b"events"])]
        self._heard = entries[-1][0].decode() if entries else self._heard
        caught_up = workers_are_in and len(entries) < _ENTRIES
        urgent = any(event["kind"] == "joined" for event in events)
        is_lost = self._audit.finds_loss(events, present if len(entries) < _ENTRIES else None)
        gauges = dataclasses.replace(self._gauges)
        return Update(events, gauges, urgent, caught_up and not is_lost, epoch_lost=is_lost)

    def _read_stream(self, block: int | None) -> list[Any]:
        found: Any = self._client.xread({self._key("events"): self._heard}, _ENTRIES, block)
        return list(found[0][1]) if found else []

    def _read_gauges(self, readings: list[Any]) -> None:
        gauges = self._gauges
        now, gauges.queued, gauges.in_flight, models, used, held, wanted, *texts = readings
        healths = zip(map(bytes.decode, models[::2]), map(loads, models[1::2]), strict=True)
        gauges.outages = outages_in(dict(healths), float(now))
        gauges.used, gauges.held, gauges.wanted = int(used), int(held), int(wanted)
        halt, gauges.request, until, model = (text and text.decode() for text in texts)
        gauges.halt = halt and StopCause(halt)
        gauges.throttled = (time.time() + float(until or 0) - float(now), model or "")
        gauges.stall = None
        if time.monotonic() - self._workers_read_at > _READ_WORKERS_S:
            self._stay_present()
            gauges.workers = read_workers(self._client, self._run_id)
            gauges.oldest_send = oldest_send_of(gauges.workers)
            gauges.window = self._window(capacity_of(gauges.workers))
            self._workers_read_at = time.monotonic()

    def _window(self, capacity: int) -> int:
        """Where the workers' own places keep the run to its limit, tasks may queue behind them."""
        window = window_for(self._client, self._run_id, capacity)
        if self._concurrency is None:
            return window
        may_queue = capacity <= self._concurrency and not self._has_soft_cap
        return min(window, self._concurrency * (2 if may_queue else 1))

    def _have_workers_caught_up(self) -> bool:
        """Whether those who knew an earlier epoch have sent again what they did in it."""
        workers = {row["name"]: row for row in self._gauges.workers or ()}
        if self._catching_up_since is None:
            since = time.time() - lease_s()
            self._known_workers = {
                name for name, row in workers.items() if row["alive"] or row["heartbeat_at"] > since
            }
            return True
        waited = time.monotonic() - self._catching_up_since
        patience = lease_s() * (_LEASES_TO_RECONNECT if self._is_restart else 1)
        for name in self._known_workers:
            row = workers.get(name)
            silence = min(waited, time.time() - row["heartbeat_at"]) if row else waited
            is_dead = self._is_private and has_ended(name)
            is_awaited = silence < patience and waited < self._catch_up_s and not is_dead
            if is_awaited and not (row and row["caught_up"] in (True, self._epoch)):
                self._gauges.stall = ("broker", "It restarted; workers are handing in their work.")
                return False
        if self._is_restart:
            log.warning("workers_awaited", seconds=round(waited, 1))
        self._catching_up_since = None
        return True

    def confirm(self, granted: int, final: bool) -> None:
        self._granted, self._final, self._committed = granted, final, self._heard

    def defer(self, offers: list[str]) -> None:
        self._deferred = " ".join(["", *offers, ""])

    async def offer(self, assignments: list[Assignment]) -> None:
        self._unstored += assignments
        if assignments:
            with unless_away():
                await self._ask(self._store_offers)

    def _store_offers(self) -> None:
        """A message goes only after its offer is stored, so storing one twice is harmless."""
        if not self._unstored:
            return
        bodies: Any = {assignment["offer"]: dumps(assignment) for assignment in self._unstored}
        self._client.hset(self._key("offers"), mapping=bodies)
        stored, self._unstored = self._unstored, []
        self._audit.expect(stored)
        self._publisher.send({assignment["offer"]: assignment["task"] for assignment in stored})

    def halt(self, cause: StopCause, drain_s: float) -> None:
        self._halt = (cause, drain_s)

    async def withdraw(self, offers: list[str]) -> list[str]:
        taken_back = {assignment["offer"] for assignment in self._unstored}
        self._unstored = []
        with unless_away():
            taken_back.update(map(bytes.decode, await self._ask(self._run, "withdraw", *offers)))
        self._audit.forget(taken_back)
        return list(taken_back)

    async def publish(self, status: dict[str, Any]) -> None:
        keep_s = KEEP_S if status["status"] == "running" else _SETTLED_KEEP_S
        pipeline = self._client.pipeline(transaction=False)
        status = status | {"launch": status["launch"] | {"host": socket.gethostname()}}
        pipeline.set(self._key("status"), dumps(status), keep_s)
        pipeline.sadd(RUNS_KEY, self._run_id)  # workers find it there, and the key can be lost
        # A scheduler that is killed, and never resumed, must not leave its keys for ever.
        for name in ("state", "events", *_WORKING_KEYS):
            pipeline.expire(self._key(name), KEEP_S)
        with unless_away():
            await self._ask(pipeline.execute)

    async def close(self, *, settled: bool) -> None:
        with contextlib.suppress(redis.RedisError, OSError):
            await self._ask(self._leave, settled)
        self._publisher.close()
        self._presence.close()
        self._client.close()

    def _leave(self, settled: bool) -> None:
        if self._client.hget(self._key("state"), "holder") != self._holder.encode():
            return
        pipeline = self._client.pipeline()
        pipeline.delete(self._key("scheduler"))
        if settled:
            pipeline.delete(*map(self._key, _WORKING_KEYS))
            pipeline.hset(self._key("state"), mapping={"committed": self._committed, "settled": 1})
            pipeline.xdel(self._key("events"), self._committed)
            pipeline.xtrim(self._key("events"), minid=self._committed, approximate=False)
        elif self._halt[0]:
            pipeline.hset(self._key("state"), mapping={"halt": self._halt[0], "drain_until": 0})
        for name in ("state", "events"):
            pipeline.expire(self._key(name), _SETTLED_KEEP_S if settled else KEEP_S)
        pipeline.execute()
