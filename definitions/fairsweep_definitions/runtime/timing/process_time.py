"""A command's own time: without what it and its children waited for a processor. Linux only."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from fairsweep_definitions.runtime.timing.sampler import sampler
from fairsweep_definitions.runtime.timing.stopwatch import Stopwatch
from fairsweep_definitions.runtime.timing.thread_time import scheduled, state_of

_EVERY_S = 0.5
_PROC = Path("/proc")


@contextlib.contextmanager
def timing_process(pid: int, stopwatch: Stopwatch | None) -> Iterator[None]:
    """Keep this process's waits off the stopwatch, if there is one."""
    if stopwatch is None:
        yield
        return
    probe = _ProcessMeter(pid, stopwatch).sample
    sampler.add(probe)
    try:
        yield
    finally:
        sampler.remove(probe)


class _ProcessMeter:
    def __init__(self, pid: int, stopwatch: Stopwatch) -> None:
        self._pid, self._stopwatch = str(pid), stopwatch
        self._at, self._counted_until = time.monotonic(), stopwatch.seconds
        self._seen: dict[Path, tuple[float, float]] = {}

    def sample(self) -> None:
        now, stopwatch = time.monotonic(), self._stopwatch
        if now - self._at < _EVERY_S:
            return
        counted = stopwatch.seconds - self._counted_until
        before, self._seen = self._seen, {task: scheduled(task) for task in self._threads(now)}
        ran = waited = 0.0
        for task, (ran_now, waited_now) in self._seen.items():
            ran_then, waited_then = before.get(task, (0.0, 0.0))
            ran, waited = ran + ran_now - ran_then, max(waited, waited_now - waited_then)
        # Its processes may have kept each other waiting, so what they ran always counts.
        starved = max(0.0, min(waited, counted - ran))
        stopwatch.correction -= starved
        stopwatch.starved += starved
        stopwatch.computed += ran
        self._at, self._counted_until = now, stopwatch.seconds

    def _threads(self, now: float) -> list[Path]:
        family, children = [self._pid], _children(now // _EVERY_S)
        for pid in family:
            family += children.get(pid, ())
        threads: list[Path] = []
        for pid in family:
            with contextlib.suppress(OSError):
                threads += (_PROC / pid / "task").iterdir()
        return threads


@lru_cache(maxsize=1)
def _children(_period: float) -> dict[str, list[str]]:
    """Every process, by its parent. All the commands share one reading in each period."""
    children = defaultdict(list)
    for process in _PROC.glob("[0-9]*"):
        if state := state_of(process):
            children[state[1]].append(process.name)
    return children
