"""The scheduler's report on itself: its pace, the time left, and what it is waiting for."""

import time
from collections import deque
from statistics import fmean
from typing import Any

from fairsweep.formats import age, count
from fairsweep.ledger.projection import arm_costs, store_arm_costs
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Stall
from fairsweep.scheduler.dispatching.workers import capacity_of
from fairsweep.watching.status import STARTING, STARTING_SECONDS, status_of
from fairsweep_workers.coordinator.events import Event
from fairsweep_workers.sandboxes.room import BUILDING, CROWDED

# A run that has heard nothing from any of its tasks for this long says why.
_QUIET_S = 5
_AWAITED = {
    "provider": "A call to {subject} has had no reply for {age}.",
    BUILDING: "A task has waited {age} for the image {subject} to be built or pulled.",
    CROWDED: "A task has waited {age} for {subject}, which other containers hold.",
}
_THROTTLE_SHOWN_S = 2
_RATE_OVER_S = 15
# Above this many tasks a second, the scheduler's own pace may be what holds a run back.
_BRISK_RATE = 50
_HISTORY_POINTS = 240
_WORKER_FIELDS = ("name", "heartbeat_at", "alive", "concurrency", "running", "refusal")
_RECENT_TASKS, _RECENT_REPORTS = 200, 10


class Monitor:
    def __init__(self, ledger: LedgerWriter) -> None:
        self._ledger = ledger
        self._history: list[list[float]] = (ledger.meta("live") or {}).get("history", [])
        self._every_s = 1.0
        self._recent: deque[tuple[float, int]] = deque()
        self._arms = {number: name for name, number in ledger.arm_numbers.items()}
        # A count of finished tasks is no guide to the time left: quick ones end first.
        self._durations = {name: deque[float](maxlen=_RECENT_TASKS) for name in ledger.arm_numbers}
        self._places = deque[int](maxlen=_RECENT_REPORTS)
        self._heard_at = time.time()
        self._offered_at: dict[str, float] = {}
        self._cause, self._cause_since = "", 0.0
        self._costs = arm_costs(ledger)
        self._began_at = time.time()
        self._workers_to_come = ledger.state().workers or 0

    def hear(self, events: list[Event]) -> None:
        if events:
            self._heard_at = time.time()
        for event in events:
            if event["kind"] == "finished":
                number = TaskKey.parse(event["task"]).arm
                if "seconds" in event:
                    self._durations[self._arms[number]].append(event["seconds"])
                if number in self._costs and not event["error"]:
                    self._costs[number].scored += 1
            elif event["kind"] == "answered":
                arm = self._costs.get(TaskKey.parse(event["task"]).arm)
                if arm and arm.to_buy:
                    arm.note_answer(event["outcome"].get("cost_usd"), failure=event["failure"])

    def report(
        self,
        gauges: Gauges,
        known: Stall | None,
        under_way: dict[str, str],
        *,
        is_stopping: bool = False,
    ) -> dict[str, Any]:
        """Store the live figures, and return the status. `under_way` gives each offer's arm."""
        now, tasks = time.time(), self._ledger.tasks()
        finished = tasks["done"] + tasks["errored"]
        stall = self._stall(gauges, known, under_way, now)
        if stall and is_stopping and (holding := self._holding_the_stop(gauges, under_way, now)):
            stall = stall._replace(detail=f"{stall.detail} {holding}".strip())
        rate = self._rate(now, finished)
        self._remember(now, finished, gauges)
        live = {
            "at": now,
            "queued": gauges.queued,
            "in_flight": gauges.in_flight,
            "tasks_per_s": rate,
            "seconds_left": self._seconds_left(gauges, under_way, rate),
            "waiting_on": stall.cause.replace("_", " ") if stall else None,
            "waiting_detail": stall.detail if stall else "",
            "waiting_since": stall.since if stall else None,
            "needed_usd": stall.needed_usd if stall else None,
            "workers": [
                {name: row[name] for name in _WORKER_FIELDS} for row in gauges.workers or ()
            ],
            "outages": [
                {"model": model, **outage._asdict()} for model, outage in gauges.outages.items()
            ],
            "history": self._history,
        }
        self._ledger.set_meta("live", live)
        store_arm_costs(self._ledger, self._costs)
        return status_of(self._ledger)

    def _stall(
        self, gauges: Gauges, known: Stall | None, under_way: dict[str, str], now: float
    ) -> Stall | None:
        self._offered_at = {offer: self._offered_at.get(offer, now) for offer in under_way}
        if any(row["alive"] for row in gauges.workers or ()):
            self._workers_to_come = 0
        stall = known
        if not stall and self._workers_to_come and now - self._began_at < STARTING_SECONDS:
            workers = count(self._workers_to_come, "local worker")
            stall = Stall(STARTING, f"It is starting {workers}.", self._began_at)
        if under_way and not stall:
            stall = self._stall_of_tasks(gauges, under_way, now)
        if (cause := stall.cause if stall else "") != self._cause:
            self._cause, self._cause_since = cause, now
        return stall and stall._replace(since=stall.since or self._cause_since)

    def _stall_of_tasks(
        self, gauges: Gauges, under_way: dict[str, str], now: float
    ) -> Stall | None:
        since, arm = min((at, under_way[offer]) for offer, at in self._offered_at.items())
        return _find_stall(gauges, arm, since, max(self._heard_at, since), now)

    def _holding_the_stop(self, gauges: Gauges, under_way: dict[str, str], now: float) -> str:
        """What a run that is stopping waits for, and for how long at most."""
        if not (under_way and (stall := self._stall_of_tasks(gauges, under_way, now))):
            return ""
        plan, send = self._ledger.plan, gauges.oldest_send
        model = plan.models.get(send.subject) if send and stall.cause == "provider" else None
        if model and model.timeout_s:
            return f"{stall.detail} It is given up after {age(model.timeout_s)} (its timeout_s)."
        if stall.cause in ("provider", "agent"):
            parts = map(plan.part_of, set(under_way.values()))
            limit_s = max(part.definition.limits.timeout_s for part in parts)
            return f"{stall.detail} It is given up after {age(limit_s)} (limits.timeout_s)."
        return stall.detail

    def _seconds_left(
        self, gauges: Gauges, under_way: dict[str, str], rate: float | None
    ) -> float | None:
        pending = {arm: counts.pending for arm, counts in self._ledger.progress().items()}
        is_queue = gauges.workers is not None and gauges.queued
        # Between two rounds of quick tasks, next to none is under way.
        self._places.append(gauges.in_flight if is_queue else len(under_way))
        means = {arm: fmean(recent) for arm, recent in self._durations.items() if recent}
        seconds = _work_left(means, pending, set(under_way.values()), max(self._places))
        if seconds is not None and rate and rate > _BRISK_RATE:
            return max(seconds, sum(pending.values()) / rate)
        return seconds

    def _rate(self, now: float, finished: int) -> float | None:
        self._recent.append((now, finished))
        # A slow run has few finishes to measure by, so its window reaches back to the last one.
        while self._recent[0][0] < now - _RATE_OVER_S and self._recent[1][1] < finished:
            self._recent.popleft()
        then, before = self._recent[0]
        if len(self._recent) > 2 and self._recent[-3][1] == finished:
            del self._recent[-2]
        return (finished - before) / (now - then) if now > then and finished > before else None

    def _remember(self, now: float, finished: int, gauges: Gauges) -> None:
        if len(self._history) > 1 and now - self._history[-2][0] < self._every_s:
            self._history.pop()
        total_usd = self._ledger.cost()["total_usd"]
        self._history.append([round(now, 1), finished, total_usd, gauges.in_flight, gauges.queued])
        if len(self._history) > _HISTORY_POINTS:
            self._history, self._every_s = self._history[::2], self._every_s * 2


def _work_left(
    means: dict[str, float], pending: dict[str, int], under_way: set[str], places: int
) -> float | None:
    """In seconds. None while an arm has tasks under way and none finished."""
    if not (means and places) or under_way - means.keys():
        return None
    usual = fmean(means.values())  # for an arm that is yet to begin
    work = {arm: tasks * means.get(arm, usual) for arm, tasks in pending.items() if tasks}
    # However many places there are, the slowest task takes one of them.
    longest = max((means.get(arm, usual) for arm in work), default=0.0)
    return max(sum(work.values()) / places, longest / 2)


def _find_stall(
    gauges: Gauges, arm: str, since: float, heard_at: float, now: float
) -> Stall | None:
    """The oldest task is of `arm`, and began at `since`. At `heard_at` any last did anything."""
    if gauges.workers is not None and not capacity_of(gauges.workers):
        return _no_worker(gauges)
    until, model = gauges.throttled
    if until > now - _THROTTLE_SHOWN_S:
        wait = f" for another {until - now:,.0f} s" if until - now > _THROTTLE_SHOWN_S else ""
        return Stall("throttled", f"Calls to {model} are held to its rate limit{wait}.")
    if now - heard_at < _QUIET_S:
        return None
    if send := gauges.oldest_send:
        detail = _AWAITED[send.cause].format(subject=send.subject, age=age(send.seconds))
        return Stall(send.cause, detail, now - send.seconds)
    if gauges.workers is not None and not gauges.in_flight:
        return _not_taken(gauges, heard_at, now)
    detail = f"A task of {arm} began {age(now - since)} ago"
    return Stall("agent", f"{detail}, and is now in its own code or a check's.", heard_at)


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
