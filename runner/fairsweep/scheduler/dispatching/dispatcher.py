"""The scheduler's side of a coordinator: where it sends tasks and hears what came of them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from fairsweep.formats import moment
from fairsweep.ledger.writer import Epoch
from fairsweep_workers.coordinator.events import Assignment, Event
from fairsweep_workers.coordinator.health import Health
from fairsweep_workers.coordinator.protocol import OldestSend
from fairsweep_workers.coordinator.stop_causes import StopCause

LOCAL_SERVER = "local"


class TakeOver(NamedTuple):
    """What a new scheduler finds. `running` is None unless the ledger's open epoch lives on."""

    server: str
    running: list[Assignment] | None = None


class Outage(NamedTuple):
    """A model or service that is down: since when, in seconds since 1970, and its latest error."""

    since: float
    error: str


class Stall(NamedTuple):
    """What a running run is waiting for."""

    cause: str
    detail: str
    since: float | None = None  # if it began before it was noticed
    needed_usd: float | None = None  # the budget that would end it

    @classmethod
    def of_outages(cls, cause: str, outages: Mapping[str, Outage]) -> "Stall | None":
        details = [
            f"{name} has been down since {moment(since)}, for"
            f" {time.time() - since:,.0f} s, and calls to it are held. The latest: {error}"
            for name, (since, error) in outages.items()
        ]
        return cls(cause, " ".join(details), min(outages.values()).since) if outages else None


def outages_in(models: Mapping[str, Health], now: float) -> dict[str, Outage]:
    """`now` is on the coordinator's clock."""
    return {
        model: Outage(time.time() - (now - health["down_since"]), health["message"])
        for model, health in models.items()
        if health["down_since"]
    }


@dataclass
class Gauges:
    """The coordinator's readings. `used` is the epoch's nano-dollars spent, plus those `held`."""

    used: int = 0
    held: int = 0
    wanted: int = 0
    window: int = 0  # how many tasks may be offered and unfinished at once
    queued: int = 0
    in_flight: int = 0
    halt: StopCause | None = None
    request: str | None = None  # a pause or a cancel that came through the broker
    throttled: tuple[float, str] = (0.0, "")  # until when, and which model
    outages: dict[str, Outage] = field(default_factory=dict)
    oldest_send: OldestSend | None = None
    workers: list[dict[str, Any]] | None = None
    stall: tuple[str, str] | None = None  # why no task can be offered now


@dataclass
class Update:
    """What one round of listening brought."""

    events: list[Event] = field(default_factory=list)
    gauges: Gauges = field(default_factory=Gauges)
    urgent: bool = False  # someone is waiting for the commit
    caught_up: bool = True  # every event from before the take-over has been heard
    epoch_lost: bool = False


class Dispatcher(Protocol):
    @property
    def silence(self) -> tuple[str, str] | None:
        """The stall, if the coordinator has stopped answering. It is known while a call hangs."""

    async def take_over(self, epoch: Epoch | None) -> TakeOver: ...

    async def begin(self, epoch: Epoch) -> None:
        """Start an epoch that the ledger has committed."""

    async def listen(self) -> Update:
        """Wait a moment for events."""

    def confirm(self, granted: int, final: bool) -> None:
        """The ledger has committed all events so far, and this allowance, `final` if it is all."""

    def defer(self, offers: list[str]) -> None:
        """Hold the further agent calls of these offers, and of no others."""

    async def offer(self, assignments: list[Assignment]) -> None: ...

    def halt(self, cause: StopCause, drain_s: float) -> None:
        """Refuse all further calls, except for `drain_s` those of answers that have begun.

        A later halt can shorten that time, and never lengthens it.
        """

    async def withdraw(self, offers: list[str]) -> list[str]:
        """Take back those of these offers that have not started."""

    async def publish(self, status: dict[str, Any]) -> None:
        """Show the run's status to those who do not have its folder."""

    async def close(self, *, settled: bool) -> None:
        """`settled` says that no task is under way and that every event is committed."""
