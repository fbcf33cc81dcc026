"""What one answer's calls may still use of `limits.task_usd` and `limits.task_tokens`."""

import asyncio
import math
from typing import NamedTuple

from fairsweep_definitions.data.outcomes import FailureKind
from fairsweep_definitions.schema.definition import Limits
from fairsweep_workers.coordinator.events import NANO
from fairsweep_workers.gateway.replies import Reply


class Use(NamedTuple):
    """Nano-dollars, and tokens of input and output together."""

    money: float = 0
    tokens: float = 0

    def plus(self, other: "Use", times: int = 1) -> "Use":
        return Use(self.money + times * other.money, self.tokens + times * other.tokens)

    def is_within(self, room: "Use") -> bool:
        return self.money <= room.money and self.tokens <= room.tokens


class LimitReached(Exception):
    """The answer ends here, as a failure of this kind."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.cut: Reply | None = None  # the reply that the limit cut off, which the task paid for


class Allowance:
    """The account of one answer. Like the budget, it holds each send's worst case."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        money = math.inf if limits.task_usd is None else round(limits.task_usd * NANO)
        self._whole = self.left = Use(money, limits.task_tokens or math.inf)
        self._lost = Use()
        self._holds = 0
        self._settled = asyncio.Event()

    async def wait_for(self, wanted: Use) -> None:
        """Return when this much is left, or no send in flight can give any back."""
        while self._holds and not wanted.is_within(self.left):
            self._settled.clear()
            await self._settled.wait()

    def hold(self, worst: Use) -> None:
        self._holds += 1
        self.left = self.left.plus(worst, -1)

    def release(self, worst: Use) -> None:
        self._holds -= 1
        self.left = self.left.plus(worst)
        self._settled.set()

    def spend(self, used: Use, *, is_lost: bool = False) -> None:
        """What `is_lost` went on a send that the provider failed."""
        self.left = self.left.plus(used, -1)
        if is_lost:
            self._lost = self._lost.plus(used)

    def reached(self, wanted: Use) -> LimitReached:
        """Why the answer cannot have what it wants. That is not always the agent's doing."""
        if wanted.money > self.left.money:
            limit = f"${self._limits.task_usd:g} (limits.task_usd)"
            worst = f"${wanted.money / NANO:.3g}"
        else:
            limit = f"{self._limits.task_tokens:,} tokens (limits.task_tokens)"
            worst = f"{wanted.tokens:,.0f}"
        if any(self._lost):
            return LimitReached("provider", f"sends that failed used part of the task's {limit}")
        if self.left == self._whole:
            message = f"the first call can use {worst}, so it cannot be sent within {limit}"
            return LimitReached("crashed", f"{message}. Raise that limit.")
        return LimitReached("limit", f"the agent was stopped so as not to pass {limit}")
