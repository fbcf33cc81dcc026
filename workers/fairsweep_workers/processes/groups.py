"""A command as a process group, whose stderr can be read while it still runs."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Self, cast

from fairsweep_definitions.errors.limits import MAX_REPLY_BYTES
from fairsweep_definitions.runtime.timing.process_time import timing_process
from fairsweep_definitions.runtime.timing.stopwatch import TimeLimit, current_stopwatch
from fairsweep_workers.processes import orphans
from fairsweep_workers.processes.lookout import note_exit

Reader = Callable[[], bytes]

# One for each running command of the answer that is being supervised.
stderr_readers: ContextVar[list[Reader] | None] = ContextVar("stderr_readers", default=None)

_STDOUT = 1


class ProcessGroup(asyncio.SubprocessProtocol):
    """A running command and its output. Its children end with it, or they would hold its pipes."""

    kept_stderr = 2**16
    # A child that has left the group can hold the pipes for ever. The output is in them by then.
    last_output_s = 0.1

    def __init__(self) -> None:
        self.stdout, self._stderr = bytearray(), bytearray()
        self.limit: str | None = None  # why it was killed
        self._exited, self._drained = asyncio.Event(), asyncio.Event()
        self._is_killed = False

    @classmethod
    async def start(
        cls, words: list[str], environment: dict[str, str], folder: Path, stdin: bytes
    ) -> Self:
        # Its own session keeps Ctrl-C from it, and lets a time-out end its children too.
        transport, process = await asyncio.get_running_loop().subprocess_exec(
            cls, *map(_encoded, words), cwd=folder, env=environment, start_new_session=True
        )
        pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        pipe.write(stdin)
        pipe.close()
        return process

    @property
    def exit_code(self) -> int:
        return self._transport.get_returncode() or 0

    def stderr(self) -> bytes:
        return bytes(self._stderr[-self.kept_stderr :])

    async def wait(self) -> None:
        if (readers := stderr_readers.get()) is None:
            readers = []
        readers.append(self.stderr)
        try:
            with timing_process(self.pid, current_stopwatch.get()):
                await self._exited.wait()
        finally:
            readers.remove(self.stderr)
        with contextlib.suppress(TimeoutError):
            async with TimeLimit(self.last_output_s):
                await self._drained.wait()
        note_exit(self.exit_code)

    def kill(self, limit: str | None = None) -> None:
        if self._is_killed:
            return
        self._is_killed, self.limit = True, limit
        orphans.end_now(self.pid)

    def close(self) -> None:
        self.kill()
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self.pid = self._transport.get_pid()
        orphans.end_with_me(self.pid)

    def pipe_data_received(self, descriptor: int, data: bytes) -> None:
        if descriptor != _STDOUT:
            if len(self._stderr) > 2 * self.kept_stderr:
                del self._stderr[: -self.kept_stderr]
            self._stderr += data
        elif len(self.stdout) <= MAX_REPLY_BYTES:
            self.stdout += data
        else:
            self.kill()

    def process_exited(self) -> None:
        self.kill()
        self._exited.set()

    def connection_lost(self, error: Exception | None) -> None:
        self._drained.set()


def _encoded(word: str) -> bytes:
    """Paths need the locale's encoding, and a word that it lacks is not the agent's failure."""
    try:
        return os.fsencode(word)
    except UnicodeEncodeError:
        return word.encode(errors="surrogateescape")
