"""Noticing what befalls this machine while users' code runs, so that no agent is blamed for it.

What a command says of its own end proves nothing: it can kill itself, or hide a failed write. So
the evidence is the machine's: its disks, its memory, and an idle process that no agent knows of.
"""

import asyncio
import contextlib
import errno
import math
import os
import resource
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextvars import Context, ContextVar
from pathlib import Path
from typing import NamedTuple

from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_workers.processes.shortages import kills_for_memory, lacks_disk, lacks_memory

_LOOK_EVERY_S = 0.1
# Processes are signalled one by one, so a command can end this long before the witness does.
_SIGNALLING_S = 1.0
_LONGEST_WAIT_FOR_ROOM_S = 5.0
_STOP_CODES = {
    code
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    for code in (-number, 128 + number)
}
_NO_SPACE = os.strerror(errno.ENOSPC).lower()


class Trouble(NamedTuple):
    is_signal: bool
    message: str


_SIGNALLED = Trouble(True, "a signal from outside ended the processes of this machine's tasks")
_NO_MEMORY = Trouble(False, "the machine ran out of memory")


class _Witness:
    """An idle child. If it is `apart` from our group, only a signal to every child reaches it."""

    def __init__(self, *, apart: bool) -> None:
        self._lock, self.is_dead = threading.Lock(), False
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", "while read -r _; do echo; done"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            start_new_session=apart,
        )

    def has_died(self) -> bool:
        """It is asked, since a process that was signalled can take a while to be seen dead."""
        assert self._process.stdin
        assert self._process.stdout
        with self._lock:
            try:
                self._process.stdin.write(b"\n")
                self.is_dead = not self._process.stdout.read(1)
            except (OSError, ValueError):
                self.is_dead = True
        return self.is_dead

    def end(self) -> None:
        with self._process:
            self._process.kill()


class Watch:
    """What was seen during one answer, or during its checks."""

    def __init__(self, apart: _Witness, in_group: _Witness) -> None:
        self.apart, self.in_group, self.children = apart, in_group, _ended_children()
        self.shortage: Trouble | None = None
        self.stopped_at = -math.inf  # when one of its commands ended as if told to stop
        self.was_refused_space = self.passed_own_limit = False

    def hear(self, complaint: str) -> None:
        self.was_refused_space |= _NO_SPACE in complaint.lower()


current_watch: ContextVar[Watch | None] = ContextVar("current_watch", default=None)
_lookouts: set["Lookout"] = set()


class Lookout:
    """One run's watch on the machine, in one process. It costs nothing until it is used."""

    def __init__(self, folder: Path, disk_allowed: int) -> None:
        """`disk_allowed` is how many bytes a task may hold."""
        self._folder, self._disk_allowed = folder, disk_allowed
        self._kills = 0
        self._watches: set[Watch] = set()
        self._witnesses: list[_Witness] = []
        self._looking: asyncio.Task[None] | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[Watch]:
        if self._looking is None:
            self._looking = asyncio.create_task(self._keep_looking(), context=Context())
            self._kills = kills_for_memory()
            _lookouts.add(self)
        if not self._witnesses or any(witness.is_dead for witness in self._witnesses[-2:]):
            self._witnesses += [_Witness(apart=True), _Witness(apart=False)]
        watch = Watch(*self._witnesses[-2:])
        self._watches.add(watch)
        token = current_watch.set(watch)
        try:
            yield watch
        finally:
            current_watch.reset(token)
            self._watches.discard(watch)

    async def trouble_in(
        self, watch: Watch, *, is_exposed: bool, failed_here: bool = False
    ) -> Trouble | None:
        """What may have spoilt the work, even if it seemed to go well.

        Work `is_exposed` if it failed or had a workspace. Any other is safe if no process ended.
        If Python `failed_here`, a signal to our group, such as Ctrl-C, may have ended its children.
        """
        if not is_exposed and watch.children == _ended_children():
            return None
        self.look()
        if not watch.apart.is_dead:
            await asyncio.sleep(max(watch.stopped_at + _SIGNALLING_S - time.monotonic(), 0))
        if await in_thread(
            lambda: watch.apart.has_died() or (failed_here and watch.in_group.has_died())
        ):
            return _SIGNALLED
        # A file that was too large may be gone again before any look finds the disk full.
        return watch.shortage or (
            self._shortage(self._disk_allowed) if watch.was_refused_space else None
        )

    async def wait_for_room(self) -> None:
        """On a full disk a try fails at once, and would use up its successors in an instant."""
        for _ in range(round(_LONGEST_WAIT_FOR_ROOM_S / _LOOK_EVERY_S)):
            if not self._shortage():
                return
            await asyncio.sleep(_LOOK_EVERY_S)

    def look(self) -> None:
        before, self._kills = self._kills, kills_for_memory()
        if self._watches and (shortage := _NO_MEMORY if self._kills > before else self._shortage()):
            for watch in self._watches.copy():
                watch.shortage = shortage

    def close(self) -> None:
        _lookouts.discard(self)
        if self._looking:
            self._looking.cancel()
        for witness in self._witnesses:
            witness.end()

    def _shortage(self, wanted: int = 0) -> Trouble | None:
        for folder in (Path(tempfile.gettempdir()), self._folder):
            if lacks_disk(folder, wanted):
                return Trouble(False, f"the machine ran out of disk at {folder}")
        return _NO_MEMORY if lacks_memory() else None

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            self.look()
            # A witness that has died must not speak against the tasks that start later.
            for witness in self._witnesses[-2:]:
                await in_thread(witness.has_died)


def look_now() -> None:
    """Call this before room is freed, which would hide that it had run out."""
    for lookout in _lookouts.copy():
        lookout.look()


def note_exit(code: int) -> None:
    look_now()
    if code in _STOP_CODES and (watch := current_watch.get()):
        watch.stopped_at = time.monotonic()


def _ended_children() -> int:
    """A figure that grows whenever a child of this process has ended and been waited for."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
