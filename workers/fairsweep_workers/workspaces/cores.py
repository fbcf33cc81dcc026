"""Taking turns at the machine's cores, so that a crowd of checks does not time each other out."""

import asyncio
import contextlib
import fcntl
import os
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

_LOOK_AGAIN_S = 0.02


class Cores:
    """A lock file for each core, shared by all of this user's processes. Use it on one loop."""

    def __init__(self) -> None:
        affinity = getattr(os, "sched_getaffinity", None)
        self._count = len(affinity(0)) if affinity else os.cpu_count() or 1
        self._queue = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def one(self) -> AsyncIterator[None]:
        async with self._queue:
            while (lock := self._take()) is None:
                await asyncio.sleep(_LOOK_AGAIN_S)
        try:
            yield
        finally:
            os.close(lock)

    def _take(self) -> int | None:
        for number in range(self._count):
            path = Path(tempfile.gettempdir(), f".fairsweep-core-{os.getuid()}-{number}")
            lock = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(lock)
            else:
                return lock
        return None
