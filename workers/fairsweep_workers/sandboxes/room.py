"""Sharing this machine's cores and memory among all of this user's processes.

A share is a locked file, so that one whose process was killed is free at once.
"""

import asyncio
import contextlib
import fcntl
import os
import secrets
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import NamedTuple

from fairsweep_definitions.errors.limits import MEGABYTE

BUILDING, CROWDED = "building", "waiting for the machine"

_LOOK_AGAIN_S = 0.02


class Wait(NamedTuple):
    """A task that is held up before its agent starts."""

    seconds: float
    subject: str
    cause: str


class Waits:
    """What this process's tasks are waiting for. Any thread may ask."""

    def __init__(self) -> None:
        self._open: dict[object, tuple[float, str, str]] = {}

    @contextlib.contextmanager
    def on(self, cause: str, subject: str) -> Iterator[None]:
        key = object()
        self._open[key] = (time.monotonic(), cause, subject)
        try:
            yield
        finally:
            del self._open[key]

    def longest(self) -> Wait | None:
        if not (waits := self._open.copy()):
            return None
        # A task that has room to wait for has its image, so the build is the news.
        since, cause, subject = min(waits.values(), key=lambda wait: (wait[1] != BUILDING, wait))
        return Wait(time.monotonic() - since, subject, cause)


def capacity() -> tuple[float, int]:
    """The machine's cores, and its megabytes of memory. Containers are outside our own cgroup."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return cores, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MEGABYTE


class Room:
    """The machine, for one kind of work. Shares are given in order. Use it on one loop."""

    def __init__(self, kind: str) -> None:
        self._kind, self._queue = kind, asyncio.Lock()

    @contextlib.asynccontextmanager
    async def taken(self, cpus: float = 0, memory_mb: int = 0) -> AsyncIterator[None]:
        """Work that wants more than the whole machine gets it alone."""
        path = _folder() / f"{self._kind}_{cpus}_{memory_mb}_{secrets.token_hex(8)}"
        with contextlib.ExitStack() as stack:
            # The first in line keeps the door, or small shares would pass a large one for ever.
            async with self._queue, alone(f"{self._kind}-door"):
                while not self._fits(cpus, memory_mb):
                    await asyncio.sleep(_LOOK_AGAIN_S)
                stack.enter_context(_locked(path))
                stack.callback(path.unlink, missing_ok=True)
            yield

    def _fits(self, cpus: float, memory_mb: int) -> bool:
        shares = []
        for path in _folder().glob(f"{self._kind}_*"):
            with _locked(path) as is_left_over:
                if is_left_over:
                    path.unlink(missing_ok=True)
                else:
                    shares.append(path.name.split("_"))
        cores, memory = capacity()
        has_cores = not cpus or cpus + sum(float(share[1]) for share in shares) <= cores
        has_memory = memory_mb + sum(int(share[2]) for share in shares) <= memory
        return not shares or (has_cores and has_memory)


@contextlib.asynccontextmanager
async def alone(name: str) -> AsyncIterator[None]:
    """No other process of this user is inside under the same name."""
    while True:
        with _locked(_folder() / name) as is_mine:
            if is_mine:
                yield
                return
        await asyncio.sleep(_LOOK_AGAIN_S)


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[bool]:
    lock = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        is_mine = True
    except BlockingIOError:
        is_mine = False
    try:
        yield is_mine
    finally:
        os.close(lock)


def _folder() -> Path:
    folder = Path(tempfile.gettempdir(), f".fairsweep-room-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
