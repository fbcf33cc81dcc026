"""Waiting, first come first served, until the coordinator lets a send go."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from fairsweep_definitions.judging import Interrupted
from fairsweep_workers.coordinator.events import LOST, Assignment, Purpose, Receipt
from fairsweep_workers.coordinator.protocol import Coordinator, SendRequest

# Only the head of each queue asks the coordinator again, so a long queue costs it nothing.
_HEAD = 4
# However long the wait, a halt is noticed within this time.
_LONGEST_SLEEP_S = 0.25
# A task with nothing invested gives its place on a shared worker to other runs after this long.
_PATIENCE_S = 5.0


@dataclass(slots=True)
class Caller:
    """The task on whose behalf calls are made."""

    assignment: Assignment
    continuing: bool = False
    pledged: bool = False
    abandoned: bool = False
    wasted: list[str] = field(default_factory=list)
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    def new_reservation(self, purpose: Purpose, model: str, amount: int) -> Receipt:
        """A new send's receipt, as it must read if nothing more is ever heard of it."""
        offer = self.assignment["offer"]
        return Receipt(
            kind="receipt",
            task=self.assignment["task"],
            offer=offer,
            id=f"{offer}.{next(self._numbers)}",
            epoch=self.assignment["epoch"],
            purpose=purpose,
            model=model,
            status=LOST,
            cost=0,
            unconfirmed=amount,
            unpriced=False,
            body={},
        )


class _Queue:
    def __init__(self) -> None:
        self.head = asyncio.Semaphore(_HEAD)
        self.length = 0


class Admission:
    """The queues of sends that wait for the coordinator's leave."""

    def __init__(self, coordinator: Coordinator, is_contended: Callable[[], bool]) -> None:
        self._coordinator, self._is_contended = coordinator, is_contended
        self._queues: defaultdict[tuple[str, bool, bool], _Queue] = defaultdict(_Queue)

    async def wait(self, caller: Caller, ask: SendRequest) -> None:
        """Return when the money is reserved and the send may go, or raise Interrupted."""
        since = time.monotonic()
        # Others may be waiting for a pledge to settle, so its holder must not queue behind them.
        queue = self._queues[ask.limiter, ask.continuing, ask.pledged]
        if not queue.length and await self._try(caller, ask) is None:
            return
        queue.length += 1
        try:
            async with queue.head:
                while seconds := await self._try(caller, ask._replace(behind=queue.length - 1)):
                    impatient = time.monotonic() - since > _PATIENCE_S
                    if impatient and not ask.continuing and self._is_contended():
                        raise Interrupted("yielded")
                    await asyncio.sleep(min(seconds, _LONGEST_SLEEP_S))
        finally:
            queue.length -= 1

    async def _try(self, caller: Caller, ask: SendRequest) -> float | None:
        """Seconds to wait, or None to go."""
        if caller.abandoned:
            raise Interrupted("abandoned")
        decision = await self._coordinator.admit(ask)
        if decision.action == "refuse":
            raise Interrupted(decision.cause)
        return max(decision.seconds, 0.001) if decision.action == "wait" else None
