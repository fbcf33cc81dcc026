"""A thread's own time: what it computes and what it sleeps, and not its wait for a turn."""

import contextlib
import ctypes
import operator
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from fairsweep_definitions.runtime.timing.sampler import SAMPLE_S, sampler
from fairsweep_definitions.runtime.timing.stopwatch import Stopwatch

T = TypeVar("T")

CAN_TIME_THREADS = hasattr(time, "pthread_getcpuclockid")
# Of a longer gap between samples, the rest is taken for a freeze.
_LONGEST_GAP_S = 0.5
# A thread that ran for less between two samples only woke up.
_WORKING_S = 0.002
# How long a thread may go on computing when nobody waits for it any more.
_ABANDONED_S = 0.2


class Stopped(BaseException):
    """Raised inside users' code that must end and will not."""


def stop_thread(ident: int, error: type[Stopped] | None = Stopped) -> None:
    """Raise in a thread at its next line of Python. With None, call that off."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(ident), ctypes.py_object(error) if error else None
    )


def scheduled(task: Path) -> tuple[float, float]:
    """The seconds for which Linux has run this entry of /proc, and has kept it waiting."""
    try:
        ran, waited, _ = (task / "schedstat").read_bytes().split()
    except (OSError, ValueError):
        return 0.0, 0.0
    return int(ran) / 1e9, int(waited) / 1e9


def state_of(task: Path) -> list[str]:
    """An entry of /proc's state and its parent, or nothing if it has gone."""
    try:
        return (task / "stat").read_bytes().rpartition(b")")[2].decode().split()[:2]
    except OSError:
        return []


class Lap(NamedTuple):
    """What a thread made of the seconds since it was last sampled."""

    own: float
    computed: float
    starved: float
    counted: float  # what a stopwatch that follows the loop made of them


class ThreadMeter:
    """A meter of the thread that makes it, which any thread may read."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        self.ident, self._native_id = threading.get_ident(), threading.get_native_id()
        self._is_asleep = False
        self._loop_clock = stopwatch.loop_clock
        self._cpu_clock = time.pthread_getcpuclockid(self.ident) if CAN_TIME_THREADS else None
        self._waited = 0.0
        self._last = self._read()

    def _read(self) -> tuple[float, float, float, float]:
        cpu = 0.0 if self._cpu_clock is None else time.clock_gettime(self._cpu_clock)
        return time.monotonic(), cpu, time.process_time(), self._loop_clock.lost

    def lap(self) -> Lap:
        before, self._last = self._last, self._read()
        passed, cpu, all_cpu, lost = map(operator.sub, self._last, before)
        idle = max(0.0, min(passed, _LONGEST_GAP_S) - cpu)
        starved = 0.0
        # One that sleeps uses no processor at all. One that queues for the interpreter uses some.
        if cpu and sampler.is_contended:
            starved = idle
        elif cpu > _WORKING_S:
            waited = scheduled(self._entry)[1]
            starved, self._waited = min(idle, waited - self._waited + all_cpu - cpu), waited
        elif not (cpu or self._is_asleep) and state_of(self._entry)[:1] == ["R"]:
            starved = idle
        self._is_asleep = not (cpu or starved)
        return Lap(cpu + idle - starved, cpu, starved, passed - lost)

    @property
    def _entry(self) -> Path:
        return Path(f"/proc/self/task/{self._native_id}")


class TimedJob:
    """A user's function on a thread. Once abandoned, it is stopped if it goes on computing."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        self.stopwatch = stopwatch
        self._in_vain = 0.0

    def run(self, function: Callable[[], T]) -> T:
        self.meter, began = ThreadMeter(self.stopwatch), time.monotonic()
        _jobs.add(self)
        sampler.add(_sample_jobs)
        try:
            return function()
        finally:
            _jobs.discard(self)
            if self.stopwatch.abandoned:
                stop_thread(self.meter.ident, None)
            elif time.monotonic() - began > SAMPLE_S:
                _correct(self.stopwatch, [self.meter.lap()])

    def sample(self) -> Lap:
        lap = self.meter.lap()
        if self.stopwatch.abandoned:
            self._in_vain += lap.computed
            if self._in_vain > _ABANDONED_S and self in _jobs:
                self._in_vain = 0.0
                stop_thread(self.meter.ident)
        return lap


_jobs: set[TimedJob] = set()


def threads_on(stopwatch: Stopwatch) -> list[int]:
    """The threads that are being timed on it."""
    return [job.meter.ident for job in _jobs.copy() if job.stopwatch is stopwatch]


def _correct(stopwatch: Stopwatch, laps: list[Lap]) -> None:
    """Threads that work side by side count as the one that had the most."""
    lap = max(laps)
    stopwatch.correction += lap.own - lap.counted
    stopwatch.computed += lap.computed
    stopwatch.starved += lap.starved


def _sample_jobs() -> None:
    laps: defaultdict[Stopwatch, list[Lap]] = defaultdict(list)
    for job in _jobs.copy():
        with contextlib.suppress(OSError):  # its thread has just ended
            lap = job.sample()
            if not job.stopwatch.abandoned:
                laps[job.stopwatch].append(lap)
    for stopwatch, of_threads in laps.items():
        _correct(stopwatch, of_threads)
    if not _jobs:
        sampler.remove(_sample_jobs)
        if _jobs:
            sampler.add(_sample_jobs)
