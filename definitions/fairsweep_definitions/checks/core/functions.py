"""Calling users' functions from a check, and the `judge` that they can be given to ask a model."""

import asyncio
import inspect
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fairsweep_definitions.checks.core.judging import Interrupted, Judge, Question, Ruling
from fairsweep_definitions.runtime.files_read import noting_reads
from fairsweep_definitions.runtime.threads import in_thread, on_loop
from fairsweep_definitions.runtime.timing.stopwatch import TimeLimit, current_stopwatch
from fairsweep_definitions.runtime.timing.thread_time import Stopped
from fairsweep_definitions.runtime.user_code import load_function


class Functions:
    """Calls functions, given as such or as `module:name`: off the event loop, and not for ever."""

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
                with noting_reads():
                    is_async = inspect.iscoroutinefunction(call)
                    returned = call() if is_async else await in_thread(call)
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


class NoReply(Exception):
    """The model gave no reply. Whatever the function then returns is not a score."""


class Asker:
    """One answer's way to a check's model. Each reply is metered, stored, and bought once.

    `fault` is the first call that failed, which the function cannot hide by catching its error.
    """

    def __init__(self, judge: Judge, model: str | None, check: str, most_calls: int) -> None:
        self._judge, self._most_calls = judge, most_calls
        self._blank = Question("", "", model, check=check, reply="text")
        self._loop = asyncio.get_running_loop()
        self._askings: Counter[Question] = Counter()
        self._buying: list[asyncio.Future[str | None]] = []
        self._refusal: Interrupted | None = None
        self._is_closed = False
        self.fault: Ruling | None = None

    def ask(self, prompt: str, *, system: str = "") -> Any:
        """The text of the model's reply. In async code, await it."""
        if not isinstance(prompt, str) or not isinstance(system, str):
            raise TypeError("judge.ask takes its prompt, and its system prompt, as text")
        question = replace(self._blank, system=system, user=prompt)
        return on_loop(self._reply(question), self._loop)

    async def close(self) -> None:
        """Wait for the replies that are being bought. Raises the gateway's refusal, if any."""
        self._is_closed = True
        await asyncio.gather(*self._buying, return_exceptions=True)
        if self._refusal:
            raise self._refusal

    async def _reply(self, question: Question) -> str:
        if self._is_closed or self._refusal or self.fault:
            raise NoReply("no more calls are made for this answer")
        if len(self._buying) >= self._most_calls:
            raise NoReply(f"it made more than {self._most_calls} calls (limits.max_calls)")
        # Asking again is sampling again, so the nth asking has a reply of its own.
        asking = replace(question, vote=self._askings[question])
        self._askings[question] += 1
        self._buying.append(asyncio.ensure_future(self._buy(asking)))
        stopwatch = current_stopwatch.get()
        with stopwatch.paused() if stopwatch else nullcontext():
            text = await asyncio.shield(self._buying[-1])
        if text is None:
            raise NoReply(self.fault.explanation if self.fault else "the call was put off")
        return text

    async def _buy(self, question: Question) -> str | None:
        try:
            ruling = await self._judge(question)
        except Interrupted as refusal:
            self._refusal = self._refusal or refusal
            return None
        if ruling.fault:
            self.fault = self.fault or ruling
            return None
        return ruling.explanation
