"""Keeping the repositories and set-up states that were used last, so that each is made once."""

import asyncio
import contextlib
import weakref
from collections.abc import AsyncIterator
from typing import Generic, TypeVar

from fairsweep_definitions.errors.limits import MEGABYTE
from fairsweep_workers.workspaces.trees import Layer, Repository

_MOST = 256
_MOST_BYTES = 2048 * MEGABYTE

Kept = TypeVar("Kept", Layer, Repository)


class Shelf(Generic[Kept]):
    """What it drops lasts for as long as a task uses it. Use it on one loop."""

    def __init__(self) -> None:
        self._kept: dict[str, Kept] = {}
        self._locks = weakref.WeakValueDictionary[str, asyncio.Lock]()

    @contextlib.asynccontextmanager
    async def finding(self, key: str) -> AsyncIterator[Kept | None]:
        """Others who want the same wait until this is left, so `put` it if there was none."""
        lock = self._locks.setdefault(key, asyncio.Lock())
        async with lock:
            found = self._kept.get(key)
            # A cleaner of old temporary files may have taken it, under a worker that was long idle.
            if found and found.files.exists():
                self.put(key, found)
                yield found
            else:
                yield None

    def put(self, key: str, thing: Kept) -> None:
        kept = self._kept
        kept.pop(key, None)
        while kept and (len(kept) >= _MOST or sum(it.size for it in kept.values()) > _MOST_BYTES):
            del kept[next(iter(kept))]
        kept[key] = thing
