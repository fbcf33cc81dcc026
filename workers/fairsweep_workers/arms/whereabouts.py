"""Saying where an agent was when its time ran out."""

import asyncio
import sys
import traceback
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from types import FrameType
from typing import Any

from fairsweep_definitions.runtime.timing.stopwatch import Stopwatch
from fairsweep_definitions.runtime.timing.thread_time import threads_on
from fairsweep_workers.processes.groups import Reader

_HEADING = "When its time ran out, it was here (most recent call last):\n"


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
