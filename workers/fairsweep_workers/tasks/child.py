"""A child process that runs tasks one at a time, and reaches its parent's coordinator on stdin."""

import asyncio
import itertools
import os
import signal
import socket
import sys
from pathlib import Path
from typing import Any, Self

from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.runtime.threads import new_event_loop
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.events import Assignment, Event
from fairsweep_workers.coordinator.protocol import Decision, SendRequest
from fairsweep_workers.tasks.runner import LoadedPlan, TaskRunner, changed_files

# How long it may take to import the user's code.
START_S = 900
_LONGEST_LINE = 2**30
_HEARTBEAT_S = 0.5


class Line:
    """One end of the socket between a parent and its child. A message is a JSON list."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def on(cls, connection: socket.socket) -> Self:
        return cls(*await asyncio.open_connection(sock=connection, limit=_LONGEST_LINE))

    def send(self, *message: object) -> None:
        self._writer.write(dumps(message) + b"\n")

    async def receive(self) -> Any:
        """The next message, or None once the other end has gone."""
        try:
            return loads(await self._reader.readuntil())
        except (asyncio.IncompleteReadError, ConnectionError):
            return None

    def close(self) -> None:
        self._writer.close()


class _PipedCoordinator:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._numbers = itertools.count()
        self.waiting: dict[int, asyncio.Future[Any]] = {}

    async def admit(self, ask: SendRequest) -> Decision:
        return Decision(*await self._request("admit", list(ask)))

    def record(self, event: Event) -> None:
        self._line.send("record", None, event)

    async def flush(self) -> None:
        await self._request("flush", None)

    def _request(self, verb: str, body: object) -> asyncio.Future[Any]:
        number = next(self._numbers)
        self.waiting[number] = asyncio.get_running_loop().create_future()
        self._line.send(verb, number, body)
        return self.waiting[number]


def _load_plan(plan: Plan, folder: Path) -> LoadedPlan:
    # The parent imported the code long ago, and other code's answer must not join the run.
    if changed := changed_files(plan, folder):
        sys.exit(f"A task cannot run alone, as {', '.join(changed)} changed during the run.")
    return LoadedPlan(plan, folder)


async def _work(runner: TaskRunner, line: Line, assignment: Assignment) -> None:
    # An async agent gets a thread here, so that its time-out can fire even if it blocks.
    assignment["moved"] = True
    running = asyncio.create_task(runner.run(assignment))
    while not running.done():
        oldest = runner.oldest_send()
        line.send("alive", None, oldest and list(oldest))
        await asyncio.wait([running], timeout=_HEARTBEAT_S)
    if running.cancelled() or running.exception():
        line.close()


async def _serve(connection: socket.socket) -> None:
    line = await Line.on(connection)
    plan, folder = await line.receive()
    coordinator = _PipedCoordinator(line)
    runner = TaskRunner(_load_plan(Plan.model_validate(plan), Path(folder)), coordinator)
    async with asyncio.TaskGroup() as tasks:
        while message := await line.receive():
            subject, body = message
            if subject == "run":
                tasks.create_task(_work(runner, line, body))
            elif not (reply := coordinator.waiting.pop(subject)).done():
                reply.set_result(body)
        # The parent has hung up or died. A stuck agent must not outlive that.
        os._exit(0)


def _leave_stopping_to_the_parent() -> None:
    """A whole service is stopped at once, and a call in flight must still be stored.

    Ignoring the signal instead would pass on to the processes that an agent starts.
    """
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


if __name__ == "__main__":
    _leave_stopping_to_the_parent()
    parent = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # An agent must not fail for printing a character that the terminal lacks.
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    new_event_loop().run_until_complete(_serve(parent))
