"""Running paid steps at once, so that none is abandoned when another is refused."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import TypeVar

from fairsweep_definitions.judging import Interrupted

T = TypeVar("T")


async def _caught(step: Awaitable[T]) -> T | Interrupted:
    try:
        return await step
    except Interrupted as interruption:
        return interruption


async def together(steps: Sequence[Awaitable[T]]) -> list[T]:
    """Await them all. If one is interrupted, the others finish, and so are stored, first."""
    if len(steps) <= 1:
        return [await step for step in steps]
    values = []
    for value in await asyncio.gather(*map(_caught, steps), return_exceptions=True):
        if isinstance(value, BaseException):
            raise value
        values.append(value)
    return values
