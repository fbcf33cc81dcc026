"""Running tasks on the scheduler's own event loop, with no server."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fairsweep.ledger.writer import Epoch, TaskKey
from fairsweep.scheduler.dispatching.dispatcher import (
    LOCAL_SERVER,
    Gauges,
    TakeOver,
    Update,
    outages_in,
)
from fairsweep_workers.coordinator.events import Assignment, ReleaseCause, released
from fairsweep_workers.coordinator.local import LocalCoordinator
from fairsweep_workers.coordinator.protocol import Coordinator
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.tasks.run_runner import RunRunner

DEFAULT_CONCURRENCY = 32
_LISTEN_S = 0.1
_LAP_S = 0.25
# Tasks that start in one crowd stay in it, and at every stage each waits for all the others.
_STARTS_IN_A_ROUND = 16
# A round ends when the loop has had this many turns with nothing new, or after this long.
_QUIET_TURNS, _GATHER_S = 3, 0.005
_IN_FLIGHT_FILE = "in-flight"


def take_suspects(folder: Path) -> list[TaskKey]:
    """The tasks that were running users' code in a scheduler that died."""
    file = folder / _IN_FLIGHT_FILE
    try:
        return [TaskKey.parse(task) for task in file.read_text("utf-8").partition("\n")[0].split()]
    except (OSError, ValueError, TypeError):
        return []
    finally:
        file.unlink(missing_ok=True)


class _Peak:
    """The most money that sends held at once in the last moment.

    With that much on record, few sends wait for a commit. A crash leaves it all unconfirmed.
    """

    def __init__(self) -> None:
        self._last_lap = self._this_lap = 0
        self._lap_at = time.monotonic()

    def after(self, held: int) -> int:
        if time.monotonic() - self._lap_at > _LAP_S:
            self._last_lap, self._this_lap, self._lap_at = self._this_lap, 0, time.monotonic()
        self._this_lap = max(self._this_lap, held)
        return max(self._last_lap, self._this_lap)


class LocalDispatcher:
    def __init__(self, make_runner: Callable[[Coordinator], RunRunner], folder: Path) -> None:
        self.coordinator, self._peak = LocalCoordinator(), _Peak()
        self.coordinator.recorded = self._to_record = 0
        self._runner = make_runner(self.coordinator)
        plan = self._runner.plan
        self._window = plan.definition.limits.concurrency or DEFAULT_CONCURRENCY
        self._tasks: dict[asyncio.Task[None], Assignment] = {}
        self._file = folder / _IN_FLIGHT_FILE
        self._descriptor, self._has_more_to_start = None, False
        # The file names the tasks to run alone, in a child that must be able to import them.
        if plan.runs_users_code and not plan.functions_of_script():
            self._descriptor = os.open(self._file, os.O_WRONLY | os.O_CREAT, 0o644)

    @property
    def silence(self) -> None:
        return None

    async def take_over(self, epoch: Epoch | None) -> TakeOver:
        return TakeOver(LOCAL_SERVER)

    async def begin(self, epoch: Epoch) -> None:
        """A local coordinator lives for one epoch, and starts empty."""

    async def listen(self) -> Update:
        coordinator = self.coordinator
        await asyncio.sleep(0)
        if not (coordinator.changed.is_set() or self._has_more_to_start):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LISTEN_S):
                    await coordinator.changed.wait()
        await self._gather()
        self._has_more_to_start = False
        used, held = coordinator.used, coordinator.held
        self._to_record = used - held + self._peak.after(held)
        coordinator.recorded = min(coordinator.recorded, self._to_record)
        gauges = Gauges(
            used=used,
            held=held,
            wanted=self._to_record - used,
            window=min(self._window, len(self._tasks) + _STARTS_IN_A_ROUND),
            in_flight=len(self._tasks),
            halt=coordinator.halt_cause,
            throttled=coordinator.throttled,
            outages=outages_in(coordinator.health, time.monotonic()),
            oldest_send=None if coordinator.changed.is_set() else self._runner.oldest_send(),
        )
        urgent = coordinator.is_awaited
        events = coordinator.take_events()
        return Update(events, gauges, urgent or any(event["kind"] == "receipt" for event in events))

    async def _gather(self) -> None:
        """Let the tasks that can go on do so, that one commit may serve them all."""
        until, quiet_turns = time.monotonic() + _GATHER_S, 0
        while quiet_turns < _QUIET_TURNS and time.monotonic() < until:
            before = self.coordinator.unheard
            await asyncio.sleep(0)
            quiet_turns = quiet_turns + 1 if self.coordinator.unheard == before else 0

    def confirm(self, granted: int, final: bool) -> None:
        self.coordinator.granted, self.coordinator.final = granted, final
        self.coordinator.recorded = self._to_record
        self.coordinator.mark_committed()

    def defer(self, offers: list[str]) -> None:
        self.coordinator.deferred = set(offers)

    async def offer(self, assignments: list[Assignment]) -> None:
        for assignment in assignments:
            task = asyncio.create_task(self._runner.run(assignment))
            self._tasks[task] = assignment
            task.add_done_callback(self._forget)
        self._has_more_to_start |= bool(assignments) and len(self._tasks) < self._window
        if assignments and self._descriptor is not None:
            # The page cache outlives the process, which is the only death that matters here.
            running = " ".join(assignment["task"] for assignment in self._tasks.values())
            os.pwrite(self._descriptor, f"{running}\n".encode(), 0)

    def _forget(self, task: asyncio.Task[None]) -> None:
        assignment = self._tasks.pop(task)
        if task.cancelled() or task.exception():
            self.coordinator.record(released(assignment, ReleaseCause.DIED))

    def halt(self, cause: StopCause, drain_s: float) -> None:
        self.coordinator.halt(self.coordinator.halt_cause or cause, drain_s)

    async def withdraw(self, offers: list[str]) -> list[str]:
        return []

    async def publish(self, status: dict[str, Any]) -> None:
        """The ledger is the only place to look."""

    async def close(self, *, settled: bool) -> None:
        self.coordinator.halt(StopCause.INTERRUPTED, drain_s=0)
        for task in self._tasks:
            task.cancel()
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._file.unlink(missing_ok=True)
        await self._runner.close()
