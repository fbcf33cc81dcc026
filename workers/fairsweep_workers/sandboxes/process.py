"""The process that a sandbox runs as: its output, its time limit and its end."""

import asyncio
import contextlib
import re

from fairsweep_definitions.errors.limits import MEGABYTE
from fairsweep_definitions.runtime.timing.process_time import timing_process
from fairsweep_definitions.runtime.timing.stopwatch import TimeLimit
from fairsweep_workers.processes.groups import ProcessGroup

# One of these is written to stderr before the command runs. Without it, the sandbox is at fault.
STARTED, NOT_FOUND = "fairsweep-started", "fairsweep-not-found"
# And this after it, with its exit code.
ENDED = "fairsweep-ended-"

_GREETING = re.compile(f"({STARTED}|{NOT_FOUND})\n".encode())
_FAREWELL = re.compile(f"{ENDED}([0-9]{{1,3}})[.]\n".encode())
_SIGNALLED = 128
_LONGEST_START_S = 120


class Process(ProcessGroup):
    """A sandbox's process group. `greeting` says whether its command ran."""

    kept_stderr = MEGABYTE
    last_output_s = 0.5

    def __init__(self) -> None:
        super().__init__()
        self.greeting: str | None = None
        self._greeted = asyncio.Event()

    @property
    def exit_code(self) -> int:
        """As a shell gives it: 128 more than the signal, if one ended it."""
        code = super().exit_code
        reported = [int(each) for each in _FAREWELL.findall(self._stderr)]
        return _SIGNALLED - code if code < 0 else code or max(reported, default=0)

    @property
    def has_said_farewell(self) -> bool:
        return bool(_FAREWELL.search(self._stderr))

    @property
    def has_ended_properly(self) -> bool:
        """The command exited, or a signal ended it. Otherwise its engine gave up."""
        return self.exit_code > _SIGNALLED or self.has_said_farewell

    def stderr(self) -> bytes:
        return _FAREWELL.sub(b"", self._stderr)[-self.kept_stderr :]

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
            self.close()

    def pipe_data_received(self, descriptor: int, data: bytes) -> None:
        super().pipe_data_received(descriptor, data)
        if self.greeting is None and (found := _GREETING.search(self._stderr)):
            self.greeting = found[1].decode()
            self._stderr = self._stderr[found.end() :]
            self._greeted.set()
