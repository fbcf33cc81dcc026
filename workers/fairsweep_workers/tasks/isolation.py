"""Running tasks apart from the others: those that kill a worker, block its loop or starve on it."""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.data.results import Result
from fairsweep_definitions.runtime.timing.stopwatch import TimeLimit
from fairsweep_workers.arms.blocking import LoopGuard
from fairsweep_workers.coordinator.events import (
    Answered,
    Assignment,
    Receipt,
    ReleaseCause,
    released,
)
from fairsweep_workers.coordinator.protocol import Coordinator, OldestSend, SendRequest
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.channel import timed_out
from fairsweep_workers.processes import orphans
from fairsweep_workers.tasks import child
from fairsweep_workers.tasks.machine import cause_of
from fairsweep_workers.tasks.runner import LoadedPlan, TaskRunner

# All the tasks of a dead worker may be suspects, and each child is a whole interpreter.
_CHILDREN_AT_ONCE = 8
_IDLE_S = 10
# A child that is silent for its time-out and this much more has been seized by the user's code.
_SILENCE_S = 5


class IsolatingRunner(TaskRunner):
    """A task runner that hands each task that is `alone` or `moved` to a child process.

    With `in_script`, moved tasks get a thread: a child would lack what the script has set up.
    """

    def __init__(
        self,
        loaded: LoadedPlan,
        coordinator: Coordinator,
        is_contended: Callable[[], bool] = lambda: False,
        *,
        in_script: bool = False,
    ) -> None:
        super().__init__(loaded, coordinator, is_contended)
        self._moves_to_child = not in_script
        self._runs_users_code = self.plan.runs_users_code
        self._places = asyncio.Semaphore(_CHILDREN_AT_ONCE)
        self._busy: set[_Child] = set()
        self._idle: dict[_Child, asyncio.TimerHandle] = {}

    def oldest_send(self) -> OldestSend | None:
        sends = [super().oldest_send(), *(busy.oldest_send for busy in self._busy.copy())]
        return max(filter(None, sends), default=None)

    async def close(self) -> None:
        for process in (*self._busy, *self._idle):
            self._dismiss(process)
        await super().close()

    async def run(self, assignment: Assignment) -> None:
        if "stored" not in assignment and self._agents.blocks(assignment["arm"]):
            assignment["moved"] = True
        if assignment.get("alone") or (assignment.get("moved") and self._moves_to_child):
            async with self._places:
                if await self._run_in_child(assignment):
                    return
        await super().run(assignment)

    async def _score(self, case: Case, outcome: Outcome, caller: Caller) -> dict[str, Result]:
        if not self._runs_users_code:
            return await super()._score(case, outcome, caller)
        with LoopGuard.running().watching_checks(self.plan.definition.limits.timeout_s):
            return await super()._score(case, outcome, caller)

    async def _run_in_child(self, assignment: Assignment) -> bool:
        """Returns False if the task, or its scoring, is left to this process."""
        process = self._take_idle() or await _Child.start(self.loaded)
        self._busy.add(process)
        task, trouble = _TaskInChild(process, assignment, self.coordinator), None
        try:
            with self._machine.lookout.watching() as watch:
                await task.serve(self.plan.definition.limits.timeout_s + _SILENCE_S)
                if not (task.is_over or assignment.get("last_try")):
                    trouble = await self._machine.lookout.trouble_in(watch, is_exposed=True)
        finally:
            self._busy.discard(process)
            if task.left_it_clean:
                loop = asyncio.get_running_loop()
                self._idle[process] = loop.call_later(_IDLE_S, self._dismiss, process)
            else:
                process.end()
        if task.is_over:
            return True
        if trouble:
            self.coordinator.record(released(assignment, cause_of(trouble)))
            return True
        if not (process.has_started or assignment.get("alone")):
            self._moves_to_child = False
            return False
        if task.is_silent and not task.has_answer:
            self._record_time_out(assignment)
            return False
        self.coordinator.record(released(assignment, ReleaseCause.DIED))
        return True

    def _record_time_out(self, assignment: Assignment) -> None:
        failure = timed_out(self.plan.definition.limits.timeout_s)
        assignment["stored"] = {"failure": failure.model_dump()}
        self.coordinator.record(
            Answered(
                kind="answered",
                task=assignment["task"],
                offer=assignment["offer"],
                failure=failure.kind,
                outcome=assignment["stored"],
                wasted=[],
            )
        )

    def _take_idle(self) -> "_Child | None":
        while self._idle:
            process, dismissal = self._idle.popitem()
            dismissal.cancel()
            if process.is_alive:
                return process
            process.end()
        return None

    def _dismiss(self, process: "_Child") -> None:
        if dismissal := self._idle.pop(process, None):
            dismissal.cancel()
        process.end()


class _Child:
    """A child process, which takes one task at a time."""

    def __init__(self, process: "subprocess.Popen[bytes]", line: child.Line) -> None:
        self._process, self.line = process, line
        self.has_started = self._has_ended = False
        self.oldest_send: OldestSend | None = None

    @classmethod
    async def start(cls, loaded: LoadedPlan) -> "_Child":
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", child.__name__],
                stdin=theirs.fileno(),
                stdout=sys.__stderr__,
                start_new_session=True,
            )
        orphans.end_with_me(process.pid)
        line = await child.Line.on(ours)
        line.send(loaded.plan.model_dump(mode="json", exclude_defaults=True), str(loaded.folder))
        return cls(process, line)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def end(self) -> None:
        if self._has_ended:
            return
        self._has_ended = True
        self.line.close()
        if self.is_alive:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        orphans.forget(self._process.pid)
        threading.Thread(target=self._process.wait, daemon=True).start()


class _TaskInChild:
    """The coordinator's end of one task in a child."""

    def __init__(self, process: _Child, assignment: Assignment, coordinator: Coordinator) -> None:
        self._child, self._assignment, self._coordinator = process, assignment, coordinator
        self._unsettled: dict[str, Receipt] = {}
        self.has_answer = "stored" in assignment
        self.is_over = self.is_silent = self.left_it_clean = False

    async def serve(self, patience_s: float) -> None:
        line = self._child.line
        line.send("run", self._assignment)
        try:
            while not self.is_over:
                async with TimeLimit(patience_s if self._child.has_started else child.START_S):
                    message = await line.receive()
                if message is None:
                    break
                self._child.has_started = True
                await self._handle(*message)
        except TimeoutError:
            self.is_silent = self._child.has_started
        for reservation in self._unsettled.values():
            self._coordinator.record(reservation)

    async def _handle(self, verb: str, number: int | None, body: Any) -> None:
        if verb == "alive":
            self._child.oldest_send = body and OldestSend(*body)
        elif verb == "admit":
            ask = SendRequest(*body)
            decision = await self._coordinator.admit(ask)
            if decision.action == "go" and not ask.peek:
                self._unsettled[ask.reservation["id"]] = ask.reservation
            self._child.line.send(number, list(decision))
        elif verb == "flush":
            await self._coordinator.flush()
            self._child.line.send(number, None)
        else:
            self._unsettled.pop(body.get("id"), None)
            self._coordinator.record(body)
            self.has_answer |= body["kind"] == "answered"
            self.is_over = body["kind"] in ("finished", "released")
            # After a time-out or an error, the user's code may still be running.
            is_finished = body["kind"] == "finished"
            self.left_it_clean = is_finished and not (body["error"] or body["failure"] == "timeout")
