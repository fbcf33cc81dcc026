"""The seam between a check and the judge: a question goes in and a ruling comes back."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

RulingFault = Literal["judge_junk", "judge_cut_off", "judge_filtered", "judge_provider"]
# A `winner` is read as the score of answer A, and a `text` is kept whole as the explanation.
ReplyKind = Literal["score", "winner", "text"]


@dataclass(frozen=True, slots=True)
class Question:
    """A prompt for the judge. Equal ones in a task are bought once; `vote` tells them apart."""

    system: str
    user: str
    judge: str | None = None
    vote: int = 0
    images: tuple[str, ...] = field(default=(), kw_only=True)
    check: str = field(default="", compare=False, kw_only=True)
    reply: ReplyKind = field(default="score", kw_only=True)
    rival: str = field(default="", compare=False, kw_only=True)  # the other answer's arm


@dataclass(frozen=True, slots=True)
class Ruling:
    """A score from 0 to 1, or None with the `fault`, its `explanation` and the `raw` reply."""

    score: float | None
    explanation: str
    model: str | None = None
    fault: RulingFault | None = None
    raw: str | None = None


Judge = Callable[[Question], Awaitable[Ruling]]


class Interrupted(BaseException):
    """A call that the gateway refused. The task stays pending, and no check makes it a result."""

    def __init__(self, cause: str, subject: str = "") -> None:
        super().__init__(cause, subject)
        self.cause, self.subject = cause, subject


T = TypeVar("T")


async def together(steps: Sequence[Awaitable[T]]) -> list[T]:
    """Await paid steps at once. If one is interrupted, the others finish, and are stored, first."""
    if len(steps) <= 1:
        return [await step for step in steps]
    values = []
    for value in await asyncio.gather(*steps, return_exceptions=True):
        if isinstance(value, BaseException):
            raise value
        values.append(value)
    return values
