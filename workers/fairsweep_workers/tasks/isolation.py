"""Running a task alone in a child process, because workers have died while running it.

The child runs the usual task function, and reaches the parent's coordinator over a socket.
"""

import asyncio
import inspect
import itertools
import os
import socket
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from fairsweep_definitions.encoding import dumps, loads
from fairsweep_definitions.plan import Plan
from fairsweep_workers.coordinator.events import Assignment, Event, Receipt, released
from fairsweep_workers.coordinator.protocol import Coordinator, Decision, SendRequest
from fairsweep_workers.processes.watchdog import Watchdog
from fairsweep_workers.tasks.runner import LoadedPlan, TaskRunner, changed_files

_LONGEST_LINE = 2**30
# All the tasks of a dead worker may be suspects, and each child is a whole interpreter.
_CHILDREN_AT_ONCE = 8
_places: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}


class IsolatingRunner(TaskRunner):
    """A task runner that hands each task marked `alone` to a child process."""

    async def run(self, assignment: Assignment) -> None:
        if assignment.get("alone"):
            await run_alone(self.loaded, assignment, self.coordinator)
        else:
            await super().run(assignment)


async def run_alone(loaded: LoadedPlan, assignment: Assignment, coordinator: Coordinator) -> None:
    places = _places.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_CHILDREN_AT_ONCE))
    async with places:
        ours, theirs = socket.socketpair()
        with theirs:
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", __name__, str(theirs.fileno())),
                pass_fds=[theirs.fileno()],
                stdin=asyncio.subprocess.DEVNULL,
                stdout=sys.__stderr__,
                start_new_session=True,
            )
        reader, writer = await asyncio.open_connection(sock=ours, limit=_LONGEST_LINE)
        plan = loaded.plan.model_dump(mode="json", exclude_defaults=True)
        _send(writer, plan, str(loaded.folder), assignment)
        try:
            await _CoordinatorServer(coordinator, writer).serve(reader, assignment)
        finally:
            writer.close()
            await child.wait()


def _send(writer: asyncio.StreamWriter, *message: object) -> None:
    writer.write(dumps(message) + b"\n")


async def _receive(reader: asyncio.StreamReader) -> Any:
    try:
        return loads(await reader.readuntil())
    except (asyncio.IncompleteReadError, ConnectionError):
        return None


class _CoordinatorServer:
    def __init__(self, coordinator: Coordinator, writer: asyncio.StreamWriter) -> None:
        self._coordinator, self._writer = coordinator, writer
        self._unsettled: dict[str, Receipt] = {}

    async def serve(self, reader: asyncio.StreamReader, assignment: Assignment) -> None:
        while message := await _receive(reader):
            verb, number, body = message
            if verb == "admit":
                ask = SendRequest(*body)
                decision = await self._coordinator.admit(ask)
                if decision.action == "go":
                    self._unsettled[ask.reservation["id"]] = ask.reservation
                _send(self._writer, number, list(decision))
            elif verb == "flush":
                await self._coordinator.flush()
                _send(self._writer, number, None)
            else:
                self._unsettled.pop(body.get("id"), None)
                self._coordinator.record(body)
                if body["kind"] in ("finished", "released"):
                    return
        for reservation in self._unsettled.values():
            self._coordinator.record(reservation)
        self._coordinator.record(released(assignment, "died"))


class _PipedCoordinator:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._numbers = itertools.count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}

    async def admit(self, ask: SendRequest) -> Decision:
        return Decision(*await self._request("admit", list(ask)))

    def record(self, event: Event) -> None:
        _send(self._writer, "record", None, event)

    async def flush(self) -> None:
        await self._request("flush", None)

    async def listen(self, reader: asyncio.StreamReader) -> None:
        while message := await _receive(reader):
            self._waiting.pop(message[0]).set_result(message[1])

    def _request(self, verb: str, body: object) -> asyncio.Future[Any]:
        number = next(self._numbers)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        _send(self._writer, verb, number, body)
        return self._waiting[number]


def _on_own_loop(function: Callable[..., Any], request: object) -> Any:
    return asyncio.run(function(request))


def _load_plan(plan: Plan, folder: Path) -> LoadedPlan:
    # The parent imported the code long ago, and other code's answer must not join the run.
    if changed := changed_files(plan, folder):
        sys.exit(f"A task cannot run alone, as {', '.join(changed)} changed during the run.")
    return LoadedPlan(plan, folder)


async def _child(descriptor: int) -> None:
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    reader, writer = await asyncio.open_connection(sock=connection, limit=_LONGEST_LINE)
    plan, folder, assignment = await _receive(reader)
    coordinator = _PipedCoordinator(writer)
    loaded = _load_plan(Plan.model_validate(plan), Path(folder))
    # An async agent that blocks the loop gets a thread here, so that its time-out can fire.
    for spec, function in loaded.functions.items():
        if inspect.iscoroutinefunction(function):
            loaded.functions[spec] = partial(_on_own_loop, function)
    runner = TaskRunner(loaded, coordinator)
    watchdog, timeout_s = Watchdog(), loaded.plan.definition.limits.timeout_s
    task = asyncio.create_task(runner.run(assignment))
    task.add_done_callback(lambda _: writer.close())
    # The parent hangs up after the last event, or by dying. A stuck agent must not outlive that.
    listening = asyncio.create_task(coordinator.listen(reader))
    while not listening.done():
        watchdog.feed(timeout_s)
        await asyncio.wait([listening], timeout=1)
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(_child(int(sys.argv[1])))
