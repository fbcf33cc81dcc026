"""The process that a sandbox runs as: its output, its time limit and its end."""

import asyncio
import contextlib
import re
from pathlib import Path
from typing import Self, cast

from fairsweep_definitions.errors.limits import MAX_REPLY_BYTES, MEGABYTE
from fairsweep_definitions.runtime.timing.process_time import timing_process
from fairsweep_definitions.runtime.timing.stopwatch import TimeLimit, current_stopwatch
from fairsweep_workers.processes import orphans
from fairsweep_workers.processes.stderr_readers import showing_stderr

# One of these is written to stderr before the command runs. Without it, the sandbox is at fault.
STARTED, NOT_FOUND = "fairsweep-started", "fairsweep-not-found"
# And this after it, with its exit code.
ENDED = "fairsweep-ended-"

_GREETING = re.compile(f"({STARTED}|{NOT_FOUND})\n".encode())
_FAREWELL = re.compile(f"{ENDED}([0-9]{{1,3}})[.]\n".encode())
_SIGNALLED = 128
_STDOUT = 1
_KEPT_STDERR = MEGABYTE
_LONGEST_START_S = 120
# With no sandbox, a process that has left its group can hold the pipes open for ever.
_LAST_OUTPUT_S = 0.5


class Process(asyncio.SubprocessProtocol):
    """A process group. `limit` says why it was killed, and `greeting` whether its command ran."""

    def __init__(self) -> None:
        self.stdout, self._stderr = bytearray(), bytearray()
        self.greeting: str | None = None
        self.limit: str | None = None
        self._greeted, self._exited, self._drained = (asyncio.Event() for _ in range(3))
        self._is_killed = False

    @classmethod
    async def start(
        cls, words: list[str], environment: dict[str, str], folder: Path, stdin: bytes
    ) -> Self:
        transport, process = await asyncio.get_running_loop().subprocess_exec(
            cls, *words, cwd=folder, env=environment, start_new_session=True
        )
        pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
        pipe.write(stdin)
        pipe.close()
        return process

    @property
    def exit_code(self) -> int:
        """As a shell gives it: 128 more than the signal, if one ended it."""
        code = self._transport.get_returncode() or 0
        reported = [int(each) for each in _FAREWELL.findall(self._stderr)]
        return _SIGNALLED - code if code < 0 else code or max(reported, default=0)

    @property
    def has_ended_properly(self) -> bool:
        """The command exited, or a signal ended it. Otherwise its engine gave up."""
        return self.exit_code > _SIGNALLED or bool(_FAREWELL.search(self._stderr))

    def output(self) -> tuple[bytes, bytes]:
        return bytes(self.stdout[:MAX_REPLY_BYTES]), _FAREWELL.sub(b"", self._stderr)[
            -_KEPT_STDERR:
        ]

    async def wait(self) -> None:
        with (
            timing_process(self.pid, current_stopwatch.get()),
            showing_stderr(lambda: self.output()[1]),
        ):
            await self._exited.wait()
        with contextlib.suppress(TimeoutError):
            async with TimeLimit(_LAST_OUTPUT_S):
                await self._drained.wait()

    async def hold_to(self, timeout_s: float | None) -> None:
        """The time that the sandbox takes to start is not the command's."""
        try:
            async with TimeLimit(_LONGEST_START_S):
                await self._greeted.wait()
        except TimeoutError:
            self.kill(f"it was silent for {_LONGEST_START_S} s")
        if timeout_s is not None:
            with contextlib.suppress(TimeoutError):
                async with TimeLimit(timeout_s) as limit:
                    with timing_process(self.pid, limit.stopwatch):
                        await self._exited.wait()
                    return
            self.kill(f"took more than {timeout_s:g} s")

    async def end(self) -> None:
        self.kill()
        try:
            await self.wait()
        finally:
            self._transport.close()

    def kill(self, limit: str | None = None) -> None:
        if self._is_killed:
            return
        self._is_killed, self.limit = True, limit
        orphans.end_now(self.pid)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self.pid = self._transport.get_pid()
        orphans.end_with_me(self.pid)

    def pipe_data_received(self, descriptor: int, data: bytes) -> None:
        if descriptor == _STDOUT:
            if len(self.stdout) <= MAX_REPLY_BYTES:
                self.stdout += data
            else:
                self.kill()
            return
        self._stderr += data
        if self.greeting is None and (found := _GREETING.search(self._stderr)):
            self.greeting = found[1].decode()
            self._stderr = self._stderr[found.end() :]
            self._greeted.set()
        if len(self._stderr) > 2 * _KEPT_STDERR:
            del self._stderr[:-_KEPT_STDERR]

    def process_exited(self) -> None:
        self.kill()
        self._exited.set()

    def connection_lost(self, error: Exception | None) -> None:
        self._drained.set()
