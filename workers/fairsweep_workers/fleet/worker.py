"""One worker process: an event loop that serves every run on the broker."""

import asyncio
import contextlib
import os
import socket
import threading
import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import Any

import redis
import structlog

from fairsweep_definitions import __version__
from fairsweep_definitions.data.encoding import dumps
from fairsweep_workers.coordinator.broker import (
    RUNS_KEY,
    WORKERS_KEY,
    Broker,
    is_temporary,
    run_key,
)
from fairsweep_workers.coordinator.scripts import script
from fairsweep_workers.fleet.celery_app import Consumer
from fairsweep_workers.fleet.served import ServedRun
from fairsweep_workers.fleet.supervisor import WorkerSettings
from fairsweep_workers.processes.freeze_timer import FreezeTimer

log = structlog.get_logger()

_LOOK_S = 0.1
_HEARTBEAT_S = 0.5
_FAREWELL_S = 2.0


class Worker:
    def __init__(self, settings: WorkerSettings) -> None:
        broker, concurrency = Broker(settings.broker), settings.concurrency
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._broker, self._concurrency = broker, concurrency
        self._settings, self._app_dir = settings, Path(settings.app_dir)
        self._loop = asyncio.get_running_loop()
        self._client = broker.async_client()
        self._runs: dict[str, ServedRun] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._delivered: deque[tuple[str, str, str]] = deque()
        self._consumer = Consumer(broker, self.name, concurrency, self._deliver)
        self._leaving = False
        self._heard_at = time.monotonic()
        self._gone = threading.Event()

    def leave(self) -> None:
        """Take no more tasks, and end `serve` when those under way have been recorded."""
        self._leaving = True
        for run in self._runs.values():
            run.coordinator.leave()

    async def serve(self) -> None:
        self._consumer.thread.start()
        heart = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
        heart.start()
        looking = asyncio.create_task(self._look_for_runs())
        log.info("worker_ready", worker=self.name, broker=str(self._broker))
        freeze_timer = FreezeTimer(self._settings.frozen_grace_s)
        while self._tasks or not self._leaving:
            freeze_timer.feed(max((run.timeout_s for run in self._runs.values()), default=0))
            if looking.done() or not (self._consumer.thread.is_alive() and heart.is_alive()):
                self.leave()
            await asyncio.sleep(_LOOK_S)
        looking.cancel()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FAREWELL_S):
                await asyncio.gather(*(run.coordinator.account() for run in self._runs.values()))
        self._gone.set()
        await asyncio.to_thread(heart.join, 2)

    def _deliver(self, run: str, task: str, offer: str) -> None:
        """Waking the loop is dear, so a message that finds others waiting just joins them."""
        self._delivered.append((run, task, offer))
        if len(self._delivered) == 1:
            self._loop.call_soon_threadsafe(self._start_delivered)

    def _start_delivered(self) -> None:
        while self._delivered:
            self._start(*self._delivered.popleft())

    def _start(self, run_id: str, task: str, offer: str) -> None:
        """A message that is dropped here is sent again by the scheduler."""
        self._heard_at = time.monotonic()
        if self._leaving:
            return
        if run_id not in self._runs:
            self._consumer.release()
            return
        working = asyncio.create_task(self._runs[run_id].work(task, offer))
        self._tasks.add(working)
        working.add_done_callback(self._finish)

    def _finish(self, working: asyncio.Task[None]) -> None:
        self._tasks.discard(working)
        if not self._leaving:
            self._consumer.release()

    def _is_contended(self, run_id: str) -> bool:
        return any(run.is_ready for run in self._runs.values() if run.id != run_id)

    async def _look_for_runs(self) -> None:
        while not self._leaving:
            try:
                await self._look()
            except (redis.RedisError, OSError):
                self._heard_at = time.monotonic()
            await asyncio.sleep(_LOOK_S)
        self._consumer.listen_to(frozenset())

    async def _look(self) -> None:
        members: Any = await self._client.smembers(RUNS_KEY)
        ids = list({member.decode() for member in members} | set(self._runs))
        pipeline = self._client.pipeline(transaction=False)
        for run_id in ids:
            pipeline.exists(run_key(run_id, "scheduler"))
            pipeline.hget(run_key(run_id, "state"), "plan")
            pipeline.llen(run_key(run_id, "queue"))
        # One run's damaged keys must not hide the others. Its own scheduler reports them.
        results = await pipeline.execute(raise_on_error=False)
        found = [None if isinstance(result, Exception) else result for result in results]
        work_waits = False
        for run_id, alive, launch, queued in zip(
            ids, *(found[n::3] for n in range(3)), strict=True
        ):
            if alive and run_id not in self._runs:
                self._runs[run_id] = ServedRun(
                    self._client, run_id, self._app_dir, partial(self._is_contended, run_id)
                )
            if run := self._runs.get(run_id):
                run.follow(launch.decode() if alive and launch else None)
                work_waits |= bool(run.is_ready and queued)
                if run.is_over and not alive:
                    await self._runs.pop(run_id).close()
        self._consumer.listen_to(frozenset(id for id, run in self._runs.items() if run.is_ready))
        if not work_waits or self._tasks:
            self._heard_at = time.monotonic()
        elif time.monotonic() - self._heard_at > self._settings.deaf_s:
            log.warning("worker_deaf", worker=self.name)
            self.leave()

    def _beat(self) -> None:
        """Renew leases from a thread, so that an agent that hogs the loop does not lose them."""
        client = self._broker.client()
        renew = client.register_script(script("renew"))
        while True:
            runs = list(self._runs.values())
            with contextlib.suppress(redis.RedisError, OSError):
                for run in runs:
                    try:
                        held = [*run.running, *run.coordinator.senders.values()]
                        step = run.coordinator.reconcile(*renew([run_key(run.id)], held))
                    except redis.RedisError as error:
                        if is_temporary(error):
                            raise
                        step = run.coordinator.scripts.report(error)
                    asyncio.run_coroutine_threadsafe(step, self._loop)
                clock: Any = client.time()
                record = self._describe(runs) | {"heartbeat_at": clock[0] + clock[1] / 1e6}
                client.hset(WORKERS_KEY, self.name, dumps(record))
            if self._gone.wait(_HEARTBEAT_S):
                with contextlib.suppress(redis.RedisError, OSError):
                    client.hdel(WORKERS_KEY, self.name)
                return

    def _describe(self, runs: list[ServedRun]) -> dict[str, Any]:
        return {
            "version": __version__,
            "concurrency": 0 if self._leaving else self._concurrency,
            "running": len(self._tasks),
            "refusals": {run.id: run.refusal for run in runs if run.refusal},
            "caught_up": {run.id: run.caught_up_with for run in runs},
            "oldest_sends": {run.id: list(run.oldest_send() or ()) for run in runs},
        }
