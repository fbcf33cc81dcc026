"""The `judge` that a check written in Python is given, to ask a model of its own accord."""

import asyncio
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from fairsweep_definitions.checks.core.judging import Interrupted, Judge, Question, Ruling
from fairsweep_definitions.runtime.threads import on_loop
from fairsweep_definitions.runtime.timing.stopwatch import current_stopwatch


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
