"""Calling users' functions from a check: off the event loop, and not for ever."""

import asyncio
import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.runtime.timing.stopwatch import TimeLimit, current_stopwatch
from fairsweep_definitions.runtime.timing.thread_time import Stopped
from fairsweep_definitions.runtime.user_code import load_function


class Functions:
    """A caller of users' functions, sync or async, given as such or as `module:name`."""

    def __init__(self, folder: Path, timeout_s: float) -> None:
        self._folder = folder
        self._timeout_s = timeout_s
        self._loaded: dict[str, Callable[..., Any]] = {}

    async def __call__(
        self, function: str | Callable[..., Any], /, *arguments: Any, **options: Any
    ) -> Any:
        if isinstance(function, str):
            if function not in self._loaded:
                self._loaded[function] = load_function(function, self._folder)
            function = self._loaded[function]
        call = partial(function, *arguments, **options)
        deadline = TimeLimit(self._timeout_s)
        token = current_stopwatch.set(deadline.stopwatch)
        try:
            async with deadline:
                returned = call() if inspect.iscoroutinefunction(call) else await in_thread(call)
                return await returned if inspect.isawaitable(returned) else returned
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            # The function awaited something cancelled. Let through, this would end the whole task.
            raise RuntimeError("it raised CancelledError") from None
        except Stopped:
            raise TimeoutError(
                f"it blocked the event loop for limits.timeout_s, {self._timeout_s:g} s"
            ) from None
        except TimeoutError:
            if not deadline.expired:
                raise
            deadline.stopwatch.abandoned = True
            raise TimeoutError(f"it passed limits.timeout_s, {self._timeout_s:g} s") from None
        finally:
            current_stopwatch.reset(token)
