"""The scheduler's report on itself, which `status` and the dashboard read."""

import time
from collections import deque
from typing import Any

from fairsweep.ledger.projection import arm_costs, store_arm_costs
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Stall
from fairsweep.scheduler.progress.durations import Durations
from fairsweep.scheduler.progress.stalls import OldestTask, find_stall, starting_workers
from fairsweep.watching.status import status_of
from fairsweep_workers.coordinator.events import Event

_RATE_OVER_S = 15
# Above this many tasks a second, the scheduler's own pace may be what holds a run back.
_BRISK_RATE = 50
_HISTORY_POINTS = 240
_WORKER_FIELDS = ("name", "heartbeat_at", "alive", "concurrency", "running", "refusal")


class Monitor:
    def __init__(self, ledger: LedgerWriter) -> None:
        self._ledger = ledger
        self._history: list[list[float]] = (ledger.meta("live") or {}).get("history", [])
        self._every_s = 1.0
        self._recent: deque[tuple[float, int]] = deque()
        self._arms = {number: name for name, number in ledger.arm_numbers.items()}
        self._durations = Durations()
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
                    self._durations.note(self._arms[number], event["seconds"])
                if number in self._costs and not event["error"]:
                    self._costs[number].scored += 1
            elif event["kind"] == "answered":
                arm = self._costs.get(TaskKey.parse(event["task"]).arm)
                if arm and arm.to_buy:
                    arm.note_answer(event["outcome"].get("cost_usd"), failure=event["failure"])

    def report(
        self, gauges: Gauges, known: Stall | None, under_way: dict[str, str]
    ) -> dict[str, Any]:
        """Store the live figures, and return the status. `under_way` gives each offer's arm."""
        now, tasks = time.time(), self._ledger.tasks()
        finished = tasks["done"] + tasks["errored"]
        stall = self._stall(gauges, known, under_way, now)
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
        stall = known or starting_workers(self._workers_to_come, self._began_at, now)
        if under_way and not stall:
            oldest = min(OldestTask(at, under_way[offer]) for offer, at in self._offered_at.items())
            stall = find_stall(gauges, oldest, max(self._heard_at, oldest.since), now)
        if (cause := stall.cause if stall else "") != self._cause:
            self._cause, self._cause_since = cause, now
        return stall and stall._replace(since=stall.since or self._cause_since)

    def _seconds_left(
        self, gauges: Gauges, under_way: dict[str, str], rate: float | None
    ) -> float | None:
        pending = {arm: counts.pending for arm, counts in self._ledger.progress().items()}
        places = len(under_way) if gauges.workers is None or not gauges.queued else gauges.in_flight
        seconds = self._durations.seconds_left(pending, set(under_way.values()), places)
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
