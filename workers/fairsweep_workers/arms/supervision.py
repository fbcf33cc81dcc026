"""Holding an agent to the time that it had, and saying where it was when that ran out."""

import asyncio
import sys
import traceback
from collections.abc import Coroutine, Iterable, Iterator
from contextvars import copy_context
from itertools import dropwhile
from types import FrameType
from typing import Any

from fairsweep_definitions.runtime.timing.stopwatch import Stopwatch, current_stopwatch
from fairsweep_definitions.runtime.timing.thread_time import threads_on
from fairsweep_workers.arms.conversation import Conversation
from fairsweep_workers.coordinator.events import ReleaseCause
from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.processes.groups import Reader, stderr_readers

DETAILS_LENGTH = 16_000

_LOOK_AGAIN_S = 0.05
# An agent is not waited for once it has queued for a processor this many time-outs, and seconds.
_STARVED_TIME_OUTS, _STARVED_S = 10, 60
# After a stall that is this long, and longer than the answer, its latency would be a guess.
_TELLING_STALL_S = 2
_HEADING = "When its time ran out, it was here (most recent call last):\n"


async def supervised(
    guarded: Coroutine[Any, Any, Conversation | None], channel: AgentChannel
) -> Conversation | None:
    """Wait for the agent until its time is up or its channel closes, and not for it to notice."""
    stopwatch, context = channel.clock.stopwatch, copy_context()
    context.run(current_stopwatch.set, stopwatch)
    readers: list[Reader] = []
    context.run(stderr_readers.set, readers)
    task = asyncio.create_task(guarded, context=context)
    endings: list[asyncio.Future[Any]] = [task, channel.closed]
    try:
        while not (task.done() or channel.closed.done()):
            patience = max(channel.seconds_left, _LOOK_AGAIN_S)
            await asyncio.wait(endings, timeout=patience, return_when="FIRST_COMPLETED")
            # A send in flight decides the matter: if it fails, its time is not the agent's.
            if channel.seconds_left <= 0 and not channel.clock.calls_inside:
                channel.time_out()
            elif not task.done():
                _give_up_if_starved(channel)
        if channel.failure and channel.failure.kind == "timeout":
            found = channel.gateway.secrets.hide_in_data(whereabouts(task, stopwatch, readers))
            details = found[-DETAILS_LENGTH:]
            channel.failure = channel.failure.model_copy(update={"details": details})
    finally:
        finished = task.done()
        stopwatch.abandoned = not finished
        task.cancel()
    if finished and task.cancelled():
        channel.fail("agent_error", "the agent raised CancelledError")
    return task.result() if finished and not task.cancelled() else None


def _give_up_if_starved(channel: AgentChannel) -> None:
    starved = channel.clock.stopwatch.starved
    if starved < max(_STARVED_TIME_OUTS * channel.gateway.limits.timeout_s, _STARVED_S):
        return
    if channel.caller.assignment.get("moved"):
        message = f"the machine was too busy to time the agent, which queued for {starved:,.0f} s"
        channel.fail("crashed", message)
    else:
        channel.refuse(ReleaseCause.STARVED)


def latency_ms(channel: AgentChannel) -> float | None:
    """The agent's own time so far, or None if a stall or a batch has hidden most of it."""
    if any(call.latency_ms is None for call in channel.trace.calls):
        return None
    seconds, stopwatch = channel.clock.seconds, channel.clock.stopwatch
    is_known = stopwatch.lost < max(_TELLING_STALL_S, seconds) or stopwatch.computed > seconds / 4
    return round(seconds * 1000, 1) if is_known else None


def whereabouts(task: asyncio.Task[Any], stopwatch: Stopwatch, readers: list[Reader]) -> str:
    """The stacks of its own code, awaiting or on threads, and its running commands' stderr."""
    tops = sys._current_frames()
    stacks: list[Iterable[FrameType]] = [_awaiting(task.get_coro())]
    for thread in threads_on(stopwatch):
        if thread in tops:
            stacks.append(reversed([frame for frame, _ in traceback.walk_stack(tops[thread])]))
    parts = [*map(_formatted, stacks), *(read().decode(errors="replace") for read in readers)]
    return "\n\n".join(dict.fromkeys(filter(None, map(str.strip, parts))))


def _awaiting(coroutine: Any) -> Iterator[FrameType]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await


def _formatted(frames: Iterable[FrameType]) -> str:
    own = [(frame, frame.f_lineno or 0) for frame in dropwhile(_leads_to_the_agent, frames)]
    return _HEADING + "".join(traceback.StackSummary.extract(iter(own)).format()) if own else ""


def _leads_to_the_agent(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__", "")).partition(".")[0]
    return package.startswith("fairsweep_") or package in sys.stdlib_module_names
