"""Finding the async agent or check that blocks the event loop, and taking the loop back from it."""

import asyncio
import atexit
import contextlib
import signal
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

from fairsweep_definitions.checks.core.judging import Interrupted
from fairsweep_definitions.runtime.threads import new_event_loop
from fairsweep_definitions.runtime.timing.sampler import SAMPLE_S, sampler
from fairsweep_definitions.runtime.timing.stopwatch import Stopwatch, current_stopwatch
from fairsweep_definitions.runtime.timing.thread_time import Lap, Stopped, ThreadMeter, stop_thread
from fairsweep_workers.arms.blame import users_line
from fairsweep_workers.coordinator.events import Blocked, ReleaseCause
from fairsweep_workers.gateway.channel import AgentChannel

# An arm is moved once it has held the loop for this long, beyond this share of the time.
_MOVE_AFTER_S, _TOLERATED_SHARE = 0.5, 0.05
# An answer that holds it for this long on end is not waited for. It starts again elsewhere.
_STOP_AFTER_S = 2.0
# Beside busy threads, brief sleeps look like waits for the interpreter. But the loop gets it as
# often as the sampler does, and only a step that blocks needs it this many times.
_ENOUGH_TURNS = 40
# Code that keeps the interpreter, as a regular expression does, shuts the sampler out. This signal
# comes after so many seconds of computing, and handling it lets the sampler in.
_SIGNAL, _SHUT_OUT_S = signal.SIGVTALRM, 0.5
_CALLBACK = asyncio.Handle._run.__code__

_idle_loops: list[asyncio.AbstractEventLoop] = []


def on_own_loop(start: Callable[[], Awaitable[Any]]) -> Any:
    """Call an async agent from a thread. Loops are used again: its clients may be tied to one."""
    try:
        loop = _idle_loops.pop()
    except IndexError:
        loop = new_event_loop()
    returned = loop.run_until_complete(start())
    _idle_loops.append(loop)
    return returned


class ArmConduct:
    """How one arm has treated this process's loop."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name, self._folder = name, folder
        self.blocks = self.was_stopped = False
        self._held, self._held_at = 0.0, time.monotonic()

    def note_hold(self, channel: AgentChannel, seconds: float, frame: FrameType) -> None:
        now = time.monotonic()
        forgiven = (now - self._held_at) * _TOLERATED_SHARE
        self._held, self._held_at = max(0.0, self._held - forgiven) + seconds, now
        if self._held >= _MOVE_AFTER_S and not self.blocks:
            self.blocks = True
            place = users_line(traceback.walk_stack(frame), self._folder)
            place = place or f"{frame.f_code.co_filename}:{frame.f_lineno}"
            event = Blocked(kind="blocked", arm=self._name, place=place)
            channel.loop.call_soon_threadsafe(channel.gateway.coordinator.record, event)


@dataclass(eq=False)
class _Answer:
    channel: AgentChannel
    conduct: ArmConduct
    must_stop: bool = False


@dataclass(eq=False)
class _Scoring:
    """One task's checks. `overdue` is the stopwatch of a user's function that must stop."""

    stopwatch: Stopwatch
    timeout_s: float
    overdue: Stopwatch | None = None


_answer: ContextVar[_Answer | None] = ContextVar("answer", default=None)
_scoring: ContextVar[_Scoring | None] = ContextVar("scoring", default=None)


def leave_the_loop(channel: AgentChannel) -> None:
    """Before waiting for the gateway: if that would block its loop, move the answer and its arm."""
    try:
        is_on_it = asyncio.get_running_loop() is channel.loop
    except RuntimeError:
        return
    if is_on_it:
        if answer := _answer.get():
            answer.conduct.note_hold(channel, _MOVE_AFTER_S, sys._getframe())
        channel.refuse(ReleaseCause.BLOCKING)


class LoopGuard:
    """The watcher of one event loop, while async agents or checks run on it."""

    def __init__(self) -> None:
        stopwatch = Stopwatch()
        self._loop_clock, self._meter = stopwatch.loop_clock, ThreadMeter(stopwatch)
        self._answers, self._is_awake = 0, False
        self._callback: asyncio.Handle | None = None
        self._held, self._samples = 0.0, 0
        self._has_signal = _claim_signal()

    @classmethod
    def running(cls) -> "LoopGuard":
        loop = asyncio.get_running_loop()
        if (guard := _guards.get(loop)) is None:
            guard = _guards[loop] = cls()
        return guard

    @contextlib.contextmanager
    def watching(self, channel: AgentChannel, conduct: ArmConduct) -> Iterator[None]:
        """Blame this answer for whatever the current task, and those that it starts, hold up."""
        _answer.set(_Answer(channel, conduct))
        with self._awake():
            yield

    @contextlib.contextmanager
    def watching_checks(self, timeout_s: float) -> Iterator[None]:
        """Stop a user's check, of the current task, that holds the loop for this long on end."""
        _scoring.set(_Scoring(Stopwatch(), timeout_s))
        with self._awake():
            yield

    @contextlib.contextmanager
    def _awake(self) -> Iterator[None]:
        self._answers += 1
        if not self._is_awake:
            self._wake()
        try:
            yield
        finally:
            self._answers -= 1

    def _wake(self) -> None:
        self._is_awake = True
        sampler.add(self._sample)
        self._wind(_SHUT_OUT_S)

    def _rest(self) -> None:
        sampler.remove(self._sample)
        self._wind(0)
        self._is_awake, self._callback = False, None
        if self._answers:  # one began meanwhile
            self._wake()

    def _wind(self, seconds: float) -> None:
        if self._has_signal:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds, seconds)

    def _sample(self) -> None:
        if not self._answers:
            self._rest()
            return
        self._wind(_SHUT_OUT_S)
        stack = _stack(self._meter.ident) if self._loop_clock.is_stalled else []
        callback: Any = stack[-1].f_locals.get("self") if stack else None
        answer = callback._context.get(_answer) if callback else None
        scoring = callback._context.get(_scoring) if callback else None
        function = callback._context.get(current_stopwatch) if callback else None
        stopwatch = answer.channel.clock.stopwatch if answer else scoring and scoring.stopwatch
        if not stopwatch or stopwatch.loop_clock is not self._loop_clock or _is_ours(stack):
            self._callback = None
        elif callback is not self._callback:
            self._callback, self._held, self._samples = callback, 0.0, 0
            self._meter.lap()
        elif answer:
            self._charge(answer, stack)
        elif scoring and function:
            self._held += self._lap_held(self._meter.lap())
            if self._held >= scoring.timeout_s:
                scoring.overdue = function
                self._interrupt()

    def _lap_held(self, lap: Lap) -> float:
        self._samples += 1
        return max(lap.own, SAMPLE_S) if self._samples > _ENOUGH_TURNS else lap.own

    def _charge(self, answer: _Answer, stack: list[FrameType]) -> None:
        channel, conduct, lap = answer.channel, answer.conduct, self._meter.lap()
        channel.clock.stopwatch.correction += lap.own - lap.counted
        held = self._lap_held(lap)
        self._held += held
        # An import blocks only once, and one that is cut short may not work again.
        is_import = any(frame.f_code.co_filename.startswith("<frozen importlib") for frame in stack)
        if is_import and channel.seconds_left > 0:
            self._held = 0.0
            return
        conduct.note_hold(channel, held, stack[0])
        if conduct.blocks and (conduct.was_stopped or self._held >= _STOP_AFTER_S):
            self._stop(answer)

    def _stop(self, answer: _Answer) -> None:
        answer.must_stop = answer.conduct.was_stopped = True
        if not answer.channel.closed.done():
            # At once, since the agent may make an answer or an error of being stopped.
            answer.channel.refusal = Interrupted(ReleaseCause.BLOCKING)
            answer.channel.loop.call_soon_threadsafe(answer.channel.refuse, ReleaseCause.BLOCKING)
        self._interrupt()

    def _interrupt(self) -> None:
        if self._has_signal:
            signal.pthread_kill(self._meter.ident, _SIGNAL)
        elif (stack := _stack(self._meter.ident)) and stack[-1].f_locals["self"] is self._callback:
            stop_thread(self._meter.ident)


_guards: weakref.WeakValueDictionary[object, LoopGuard] = weakref.WeakValueDictionary()


def _stack(thread: int) -> list[FrameType]:
    """The thread's frames, from the innermost out to the loop's callback. Empty between two."""
    stack, frame = [], sys._current_frames().get(thread)
    while frame:
        stack.append(frame)
        if frame.f_code is _CALLBACK:
            return stack
        if frame.f_code is _on_signal.__code__:
            stack = []
        frame = frame.f_back
    return []


def _is_ours(stack: list[FrameType]) -> bool:
    """Whether the standard library was last called by fairsweep, and not by the agent's code."""
    for frame in stack:
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in sys.stdlib_module_names:
            return package in ("fairsweep_workers", "fairsweep_definitions")
    return False


def _claim_signal() -> bool:
    """Only a signal ends a sleep, and only the main thread can take one."""
    if threading.current_thread() is not threading.main_thread():
        return False
    if signal.getsignal(_SIGNAL) == signal.SIG_DFL:
        signal.signal(_SIGNAL, _on_signal)
        # Python's exit restores the default, which is to die of it.
        atexit.register(signal.signal, _SIGNAL, signal.SIG_IGN)
    return signal.getsignal(_SIGNAL) is _on_signal


def _on_signal(*_: object) -> None:
    answer, scoring, function = _answer.get(), _scoring.get(), current_stopwatch.get()
    is_overdue = scoring and function and scoring.overdue is function
    must_stop = answer.must_stop if answer else is_overdue
    if must_stop and not _is_ours(_stack(threading.get_ident())):
        raise Stopped
