"""The coordinator of a run in one process."""

import asyncio
import math
import time
from collections import OrderedDict, defaultdict
from collections.abc import Collection

from fairsweep_workers.coordinator.events import Event, Receipt
from fairsweep_workers.coordinator.health import (
    HEALTHY,
    Health,
    apply_report,
    hold_cause,
    take_probe,
)
from fairsweep_workers.coordinator.protocol import Decision, SendRequest
from fairsweep_workers.coordinator.rate_limiter import RateLimiter
from fairsweep_workers.coordinator.stop_causes import StopCause

_GO = Decision("go")
_MONEY_POLL_S = 0.01
_HELD_POLL_S = 0.1
_REMEMBERED = 10_000


class LocalCoordinator:
    """The coordinator in process. Its owner grants the money, and takes and commits the events."""

    def __init__(self) -> None:
        self.recorded = math.inf  # a send that takes `used` past this waits for a commit
        self.health: defaultdict[str, Health] = defaultdict(HEALTHY.copy)
        self.deferred: Collection[str] = ()
        self.granted = 0
        self.final = False
        self.used = 0
        self.halt_cause: StopCause | None = None
        self.throttled: tuple[float, str] = (0.0, "")
        self.changed = asyncio.Event()
        self._drain_until = math.inf
        self._holds: dict[str, int] = {}
        self._cost_holds: set[str] = set()
        self._limiters: defaultdict[str, RateLimiter] = defaultdict(RateLimiter)
        self._seen: OrderedDict[str, None] = OrderedDict()
        self._events: list[Event] = []
        self._flushes: list[asyncio.Future[None]] = []
        self._taken_flushes: list[asyncio.Future[None]] = []

    async def admit(self, ask: SendRequest) -> Decision:
        health = self.health[ask.reservation["model"]]
        decision = self._decide(ask, health, time.monotonic())
        if self.used > self.recorded and decision is _GO and ask.reservation["unconfirmed"]:
            await self.flush()
        action, cause, seconds, _, _, room = decision
        return Decision(action, cause, seconds, time.monotonic(), health.copy(), room)

    def _decide(self, ask: SendRequest, health: Health, now: float) -> Decision:
        if ask.reservation["id"] in self._holds:
            return _GO
        if self.halt_cause and not (ask.continuing and now < self._drain_until):
            return Decision("refuse", self.halt_cause)
        if ask.peek:
            return _GO
        if ask.reservation["offer"] in self.deferred and ask.is_deferrable:
            return Decision("wait", "deferred", _HELD_POLL_S)
        if ask.limiter and (obstacle := self._check_model(ask, health, now)):
            return obstacle
        amount = ask.reservation["unconfirmed"]
        if amount and self.used + amount > self.granted:
            return self._short_of_money(ask, amount)
        if ask.limiter:
            self._limiters[ask.limiter].take(now, ask.request_s, ask.token_s)
        else:
            self._cost_holds.add(ask.reservation["id"])
        self._holds[ask.reservation["id"]] = amount
        self.used += amount
        return _GO

    def _check_model(self, ask: SendRequest, health: Health, now: float) -> Decision | None:
        if (wait := self._limiters[ask.limiter].wait(now)) > 0:
            self.throttled = (time.time() + wait, ask.reservation["model"])
            return Decision("wait", "throttled", wait)
        if not ask.probe:
            if probe := take_probe(health, now, ask.reservation["id"]):
                return Decision("probe", probe)
            if cause := hold_cause(health):
                return Decision("wait", cause, _HELD_POLL_S)
        return Decision("reprice") if health["margin"] > ask.margin else None

    def _short_of_money(self, ask: SendRequest, amount: int) -> Decision:
        # Two tasks with cost holds must not wait for each other's.
        can_settle = len(self._holds) - (len(self._cost_holds) if ask.has_cost_hold else 0)
        if self.final and not can_settle:
            return Decision("refuse", StopCause.BUDGET, room=max(self.granted - self.used, 0))
        if not self.final:
            self.changed.set()
        return Decision("wait", "budget", _MONEY_POLL_S)

    def record(self, event: Event) -> None:
        if event["kind"] == "paced":
            if self._first_time(f"pace:{event['send']}"):
                self._limiters[event["limiter"]].apply(time.monotonic(), event)
            return
        if event["kind"] == "receipt":
            self._settle(event)
        elif event["kind"] == "halted":
            self.halt(event["cause"], drain_s=0)
        if not self._events:
            self.changed.set()
        self._events.append(event)

    def _settle(self, receipt: Receipt) -> None:
        self._cost_holds.discard(receipt["id"])
        held = self._holds.pop(receipt["id"], None)
        if held is not None and "report" in receipt:
            apply_report(self.health[receipt["model"]], time.monotonic(), receipt["report"])
        if held is not None or (receipt.get("unreserved") and self._first_time(receipt["id"])):
            self.used += receipt["cost"] + receipt["unconfirmed"] - (held or 0)

    def _first_time(self, name: str) -> bool:
        is_new, self._seen[name] = name not in self._seen, None
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        return is_new

    async def flush(self) -> None:
        flushed = asyncio.get_running_loop().create_future()
        self._flushes.append(flushed)
        self.changed.set()
        await flushed

    def halt(self, cause: StopCause, drain_s: float) -> None:
        self.halt_cause = cause
        self._drain_until = min(self._drain_until, time.monotonic() + drain_s)

    @property
    def held(self) -> int:
        return sum(self._holds.values())

    @property
    def is_awaited(self) -> bool:
        return bool(self._flushes)

    @property
    def unheard(self) -> int:
        """How many events and flushes its owner has yet to take."""
        return len(self._events) + len(self._flushes)

    def take_events(self) -> list[Event]:
        self.changed.clear()
        events, self._events = self._events, []
        self._taken_flushes += self._flushes
        self._flushes = []
        return events

    def mark_committed(self) -> None:
        """Wake those who flushed before the last `take_events`."""
        for flushed in self._taken_flushes:
            if not flushed.done():
                flushed.set_result(None)
        self._taken_flushes = []
