"""Waiting, first come first served, until the coordinator lets a send go."""

import asyncio
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from fairsweep_definitions.checks.core.judging import Interrupted
from fairsweep_definitions.schema.definition import Limits
from fairsweep_workers.coordinator.events import (
    LOST,
    Assignment,
    Halted,
    Purpose,
    Receipt,
    ReleaseCause,
    Wasted,
)
from fairsweep_workers.coordinator.health import UNREACHABLE_S, Health
from fairsweep_workers.coordinator.protocol import Coordinator, Decision, SendRequest
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.calls import Call

# Only the head of each queue asks the coordinator again, so a long queue costs it nothing.
_HEAD, _WIDEST_HEAD = 4, 64
# However long the wait, a halt is noticed within this time.
_LONGEST_SLEEP_S = 0.25
# A task with nothing invested gives its place on a shared worker to other runs after this long.
_PATIENCE_S = 5.0
# No `rpm` or `tpm` asks for a longer wait. A provider's Retry-After can.
_LONGEST_PACING_S = 60.0
# A model that has never answered, and that fails like this, is at the wrong address.
_UNREACHABLE = ("network", "malformed")

# From the last of the budget to a reservation that fits it. It raises Interrupted if none does.
Shrink = Callable[[int], int]


@dataclass(slots=True)
class Caller:
    """The task on whose behalf calls are made."""

    assignment: Assignment
    continuing: bool = False
    has_cost_hold: bool = False
    abandoned: bool = False
    patient: bool = False  # it waits out an outage, though no scheduler can park it
    wasted: list[str] = field(default_factory=list)
    # For each use of a model, the latest call that got an error which nobody recognises, and when.
    rejected: dict[str, tuple[Call, float]] = field(default_factory=dict)
    service_fault: str = ""  # "network", "status" or "timeout", if its service may be down
    in_flight: int = 0
    deferred_at: float = 0.0
    _numbers: "itertools.count[int]" = field(default_factory=itertools.count)

    @property
    def in_run(self) -> bool:
        """Whether a scheduler can keep the task pending."""
        return "accepted" in self.assignment

    @property
    def waits_out_outages(self) -> bool:
        return self.patient or self.in_run

    @property
    def has_invested(self) -> bool:
        return self.continuing or self.has_cost_hold or self.in_flight > 0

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
    """A queue of sends. Its head widens while they pass at once, so that a backlog soon clears."""

    def __init__(self) -> None:
        self.head = asyncio.Semaphore(_HEAD)
        self.length = 0
        self._width = _HEAD

    def leave_head(self, *, passed_at_once: bool) -> None:
        before = self._width
        if self.length == 1:
            self.head, self._width = asyncio.Semaphore(_HEAD), _HEAD
            return
        self._width = min(before + 1, _WIDEST_HEAD) if passed_at_once else max(before - 1, _HEAD)
        for _ in range(1 + self._width - before):
            self.head.release()


class Admission:
    """The queues of sends that wait for the coordinator's leave."""

    def __init__(
        self,
        coordinator: Coordinator,
        limits: Limits,
        is_contended: Callable[[], bool],
        *,
        has_other_models: bool = False,
    ) -> None:
        self.coordinator, self.limits = coordinator, limits
        self.down_at: dict[str, float] = {}  # when each model was last heard to be down
        self._is_contended, self._has_other_models = is_contended, has_other_models
        self._queues: defaultdict[tuple[str, bool, bool, bool], _Queue] = defaultdict(_Queue)

    async def wait(
        self, caller: Caller, ask: SendRequest, shrink: Shrink | None = None
    ) -> Decision:
        """Return when the decision is no longer to wait. A refusal raises Interrupted."""
        # An answer that must let others finish first waits outside the queue, out of their way.
        while (decision := await self._wait_in_queue(caller, ask, shrink)).cause == "deferred":
            caller.deferred_at = time.monotonic()
            if not caller.has_invested:
                raise Interrupted(ReleaseCause.YIELDED)
            await asyncio.sleep(decision.seconds)
        return decision

    async def peek(self, caller: Caller, model: str) -> Decision:
        """The fleet's time and a model's health. After a halt this raises Interrupted."""
        nothing = caller.new_reservation("agent", model, 0)
        ask = SendRequest(nothing, continuing=caller.continuing, peek=True)
        return await self._try(caller, ask)

    def halt(self, caller: Caller, cause: StopCause, detail: str) -> Interrupted:
        epoch = caller.assignment["epoch"]
        self.coordinator.record(Halted(kind="halted", epoch=epoch, cause=cause, detail=detail))
        return Interrupted(cause)

    def write_off(self, caller: Caller, receipts: list[str]) -> None:
        """These sends bought nothing usable."""
        caller.wasted += receipts
        self.coordinator.record(Wasted(kind="wasted", receipts=receipts))

    async def _wait_in_queue(
        self, caller: Caller, ask: SendRequest, shrink: Shrink | None
    ) -> Decision:
        since = time.monotonic()
        # Others may wait for a cost hold to settle, or for a probe, so neither is behind them.
        queue = self._queues[ask.limiter, ask.continuing, ask.has_cost_hold, bool(ask.probe)]
        if not queue.length and not _must_queue(decision := await self._try(caller, ask, shrink)):
            return decision
        queue.length += 1
        try:
            await queue.head.acquire()
            has_waited = False
            try:
                while True:
                    at_head = ask._replace(behind=queue.length - 1)
                    decision = await self._try(caller, at_head, shrink)
                    if not _must_queue(decision):
                        return decision
                    has_waited = True
                    self._check_patience(caller, ask, decision, time.monotonic() - since)
                    await asyncio.sleep(min(max(decision.seconds, 0.001), _LONGEST_SLEEP_S))
            finally:
                queue.leave_head(passed_at_once=not has_waited)
        finally:
            queue.length -= 1

    def _check_patience(
        self, caller: Caller, ask: SendRequest, decision: Decision, waited_s: float
    ) -> None:
        model = ask.reservation["model"]
        if decision.seconds > _LONGEST_PACING_S and waited_s > self.limits.outage_s:
            detail = (
                f"{model} has turned calls away for {waited_s:,.0f} s (limits.outage_s), and asks"
                f" for {decision.seconds:,.0f} s more."
            )
            raise self.halt(caller, StopCause.OUTAGE, detail)
        is_down = decision.cause == "down" and not (caller.has_invested or caller.patient)
        if is_down and (self._has_other_models or self._is_contended()):
            raise Interrupted(ReleaseCause.MODEL_DOWN, model)
        if waited_s > _PATIENCE_S and not ask.continuing and self._is_contended():
            raise Interrupted(ReleaseCause.YIELDED)

    async def _try(
        self, caller: Caller, ask: SendRequest, shrink: Shrink | None = None
    ) -> Decision:
        if caller.abandoned:
            raise Interrupted(ReleaseCause.ABANDONED)
        decision = await self.coordinator.admit(ask)
        if decision.room is not None:
            if shrink is None:
                raise Interrupted(decision.cause, str(ask.reservation["unconfirmed"]))
            ask.reservation["unconfirmed"] = shrink(decision.room)
            return await self._try(caller, ask, shrink)
        if decision.action == "refuse":
            raise Interrupted(decision.cause)
        if decision.health["down_since"]:
            self.down_at[ask.reservation["model"]] = time.monotonic()
            if decision.action != "go":
                self._check_outage(caller, ask.reservation["model"], decision.health)
        return decision

    def _check_outage(self, caller: Caller, model: str, health: Health) -> None:
        """It is measured to the latest failure, so a machine that slept probes before it stops."""
        down_s, said = health["failed_at"] - health["down_since"], health["message"]
        if health["status"] in _UNREACHABLE and not health["answered_at"]:
            uses = caller.assignment.get("accepted", ())
            is_known = any(use.startswith(f"{model}\n") for use in uses)
            if not is_known and down_s >= min(UNREACHABLE_S, self.limits.outage_s):
                detail = f"{model} has never answered. Check its base_url. The latest: {said}"
                raise self.halt(caller, StopCause.UNREACHABLE, detail)
        if down_s >= self.limits.outage_s:
            detail = f"{model} was down for {down_s:,.0f} s (limits.outage_s). The latest: {said}"
            raise self.halt(caller, StopCause.OUTAGE, detail)


def _must_queue(decision: Decision) -> bool:
    return decision.action == "wait" and decision.cause != "deferred"
