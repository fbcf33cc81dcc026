"""Saying what a running run is waiting for, and since when."""

from typing import NamedTuple

from fairsweep.formats import age, count
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Stall
from fairsweep.scheduler.dispatching.workers import capacity_of
from fairsweep.watching.status import STARTING, STARTING_SECONDS

# A run that has heard nothing from any of its tasks for this long says why.
QUIET_S = 5
_THROTTLE_SHOWN_S = 2


class OldestTask(NamedTuple):
    since: float
    arm: str


def find_stall(gauges: Gauges, oldest: OldestTask, heard_at: float, now: float) -> Stall | None:
    """For a run with tasks under way. `heard_at` is when any of them last did anything."""
    if gauges.workers is not None and not capacity_of(gauges.workers):
        return _no_worker(gauges)
    until, model = gauges.throttled
    if until > now - _THROTTLE_SHOWN_S:
        wait = f" for another {until - now:,.0f} s" if until - now > _THROTTLE_SHOWN_S else ""
        return Stall("throttled", f"Calls to {model} are held to its rate limit{wait}.")
    if now - heard_at < QUIET_S:
        return None
    if send := gauges.oldest_send:
        detail = f"A call to {send.model} has had no reply for {age(send.seconds)}."
        return Stall("provider", detail, now - send.seconds)
    if gauges.workers is not None and not gauges.in_flight:
        return _not_taken(gauges, heard_at, now)
    detail = f"A task of {oldest.arm} has been under way for {age(now - oldest.since)}"
    return Stall("agent", f"{detail}, in its own code or a check's.", heard_at)


def starting_workers(workers: int, since: float, now: float) -> Stall | None:
    """For a run that has started workers of its own, and heard from none yet."""
    if workers and now - since < STARTING_SECONDS:
        return Stall(STARTING, f"It is starting {count(workers, 'local worker')}.", since)
    return None


def _no_worker(gauges: Gauges) -> Stall:
    for row in gauges.workers or ():
        if row["alive"] and row["refusal"]:
            return Stall("no_worker", f"{row['name']} refuses this run: {row['refusal']}")
    return Stall("no_worker", "No worker is running.")


def _not_taken(gauges: Gauges, heard_at: float, now: float) -> Stall:
    serving = [row for row in gauges.workers or () if row["alive"] and not row["refusal"]]
    running, waited = sum(row["running"] for row in serving), age(now - heard_at)
    if running >= capacity_of(serving):
        detail = f"Other runs' tasks have filled all the workers' {running:,} places for {waited}."
        return Stall("other_runs", detail, heard_at)
    return Stall("no_worker", f"Workers have room, but have taken no task for {waited}.", heard_at)
