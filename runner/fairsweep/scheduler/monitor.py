"""The scheduler's report on itself, which `status` and the dashboard read."""

import time
from collections import deque
from typing import Any

from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.dispatch import Gauges
from fairsweep.scheduler.roster import capacity_of
from fairsweep.watching.status import status_of

_RATE_OVER_S = 15
_HISTORY_POINTS = 240
_THROTTLE_SHOWN_S = 2
_WORKER_FIELDS = ("name", "heartbeat_at", "alive", "concurrency", "running", "refusal")


class Monitor:
    def __init__(self, ledger: LedgerWriter) -> None:
        self._ledger = ledger
        self._history: list[list[float]] = (ledger.meta("live") or {}).get("history", [])
        self._every_s = 1.0
        self._recent: deque[tuple[float, int]] = deque()

    def report(
        self, gauges: Gauges, stopping: tuple[str, str] | None, is_idle: bool
    ) -> dict[str, Any]:
        """Store the live figures, and return the status document."""
        now, tasks = time.time(), self._ledger.tasks()
        finished = tasks["done"] + tasks["errored"]
        waiting = (
            stopping
            or gauges.stall
            or _outage(gauges, now)
            or (None if is_idle else _stall(gauges, now))
        )
        self._remember(now, finished, gauges)
        live = {
            "at": now,
            "queued": gauges.queued,
            "in_flight": gauges.in_flight,
            "tasks_per_s": self._rate(now, finished),
            "waiting_on": waiting[0].replace("_", " ") if waiting else None,
            "waiting_detail": waiting[1] if waiting else "",
            "workers": [
                {name: row[name] for name in _WORKER_FIELDS} for row in gauges.workers or ()
            ],
            "outages": [
                {"model": model, **outage._asdict()} for model, outage in gauges.outages.items()
            ],
            "history": self._history,
        }
        self._ledger.set_meta("live", live)
        return status_of(self._ledger)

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


def _stall(gauges: Gauges, now: float) -> tuple[str, str] | None:
    if gauges.workers is not None and not capacity_of(gauges.workers):
        refusals = [row for row in gauges.workers if row["alive"] and row["refusal"]]
        if refusals:
            return "no_worker", f"{refusals[0]['name']} refuses this run: {refusals[0]['refusal']}"
        return "no_worker", "No worker is running. Start one with `fairsweep worker --broker URL`."
    until, model = gauges.throttled
    if until > now - _THROTTLE_SHOWN_S:
        wait = f" for another {until - now:,.0f} s" if until - now > _THROTTLE_SHOWN_S else ""
        return "throttled", f"Calls to {model} are held to its rate limit{wait}."
    return None


def _outage(gauges: Gauges, now: float) -> tuple[str, str] | None:
    details = [
        f"{model} has been down since {time.strftime('%H:%M:%S', time.localtime(since))},"
        f" for {now - since:,.0f} s, and calls to it are held. The latest: {error}"
        for model, (since, error) in gauges.outages.items()
    ]
    return ("model_down", " ".join(details)) if details else None
