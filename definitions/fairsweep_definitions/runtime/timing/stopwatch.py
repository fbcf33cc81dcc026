"""A stopwatch that stands still while the event loop does, and a time limit on one."""

import asyncio
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

_TICK_S = 0.02
# A tick that is later than this shows a stall.
_SLACK_S = 0.03
# Every process is a little late now and then. Up to this much is ignored, and from twice it none.
_JITTER_S = 0.2
# A timer is dear, and quick work ends without one: distant limits get theirs this often.
_ARM_EVERY_S = 1.0


class LoopClock:
    """The time that an event loop has lost: blocked, frozen, or short of a processor.

    It ticks for as long as someone holds it, and any thread may read it.
    """

    def __init__(self) -> None:
        self._reading = (0.0, time.monotonic() + _SLACK_S)  # lost so far, and when more is
        self.unarmed: set[TimeLimit] = set()
        self._armed_at = time.monotonic()
        self._tick(weakref.ref(self))

    @classmethod
    def running(cls) -> "LoopClock":
        loop = asyncio.get_running_loop()
        if (clock := _clocks.get(loop)) is None:
            clock = _clocks[loop] = cls()
        return clock

    @property
    def lost(self) -> float:
        lost, late_at = self._reading
        now = time.monotonic()
        return lost + (now - late_at) if now > late_at else lost

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() > self._reading[1]

    @staticmethod
    def _tick(reference: "weakref.ref[LoopClock]") -> None:
        if clock := reference():
            clock._reading = (clock.lost, time.monotonic() + _TICK_S + _SLACK_S)
            asyncio.get_running_loop().call_later(_TICK_S, LoopClock._tick, reference)
            if time.monotonic() - clock._armed_at > _ARM_EVERY_S:
                clock._armed_at = time.monotonic()
                while clock.unarmed:
                    clock.unarmed.pop().arm()


_clocks: weakref.WeakValueDictionary[object, LoopClock] = weakref.WeakValueDictionary()


class Stopwatch:
    """The seconds that some work has had. Start it on the event loop.

    It follows the loop. Whoever knows better, of work on a thread or in a process, corrects it.
    """

    def __init__(self) -> None:
        self.loop_clock = LoopClock.running()
        self._started, self._lost_before = time.monotonic(), self.loop_clock.lost
        self.correction = 0.0
        self.computed = 0.0  # seconds that it is known to have spent on a processor
        self.starved = 0.0  # seconds that it is known to have waited for one
        self.abandoned = False  # nobody waits for the work any more
        self._pauses, self._paused_at = 0, 0.0

    @property
    def lost(self) -> float:
        lost = self.loop_clock.lost - self._lost_before - self.correction
        return min(lost, 2 * (lost - _JITTER_S)) if lost > _JITTER_S else 0.0

    @property
    def seconds(self) -> float:
        now = self._paused_at if self._pauses else time.monotonic()
        return max(0.0, now - self._started - self.lost)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out a wait that is not the work's own. Pauses may overlap."""
        if not self._pauses:
            self._paused_at = time.monotonic()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._started += time.monotonic() - self._paused_at


# The stopwatch of the user's code that is running. The threads that it starts are timed on it.
current_stopwatch: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


class TimeLimit:
    """Like `asyncio.timeout`, on a stopwatch: a reply that came during a freeze is still read."""

    def __init__(self, seconds: float) -> None:
        self.stopwatch, self._seconds = Stopwatch(), seconds
        self._timeout = asyncio.timeout(None)
        self._timer: asyncio.TimerHandle | None = None

    @property
    def expired(self) -> bool:
        return self._timeout.expired()

    async def __aenter__(self) -> Self:
        await self._timeout.__aenter__()
        if self._seconds > 2 * _ARM_EVERY_S:
            self.stopwatch.loop_clock.unarmed.add(self)
        else:
            self._timer = asyncio.get_running_loop().call_later(self._seconds, self.arm)
        return self

    async def __aexit__(self, *failure: object) -> None:
        self.stopwatch.loop_clock.unarmed.discard(self)
        if self._timer:
            self._timer.cancel()
        await self._timeout.__aexit__(*failure)  # type: ignore[arg-type]

    def arm(self) -> None:
        """Set a timer for the time that is left, or end the work if none is."""
        loop, left = asyncio.get_running_loop(), self._seconds - self.stopwatch.seconds
        if left > 0:
            self._timer = loop.call_later(max(left, _TICK_S), self.arm)
        else:
            self._timeout.reschedule(loop.time())
