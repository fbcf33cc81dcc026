"""The guard that stops a run when too many of an arm's latest tasks have errored."""

from collections import defaultdict, deque

from fairsweep_workers.coordinator.events import Finished
from fairsweep_workers.coordinator.stop_causes import StopCause

_RECENT_TASKS, _TOO_MANY_ERRORS = 100, 50
_NOT_AN_OUTAGE = ("missing", "judge_filtered")


class ErrorRate:
    def __init__(self) -> None:
        self._recent: defaultdict[str, deque[bool]] = defaultdict(
            lambda: deque(maxlen=_RECENT_TASKS)
        )

    def note(self, arm: str, event: Finished) -> tuple[StopCause, str] | None:
        """Count a finished task, and say why the run must stop if it must."""
        recent = self._recent[arm]
        recent.append(event["error"] is not None and event["error"] not in _NOT_AN_OUTAGE)
        if not recent[-1] or sum(recent) < _TOO_MANY_ERRORS:
            return None
        reasons = (
            row.get("reason") for row in event["results"].values() if row["status"] == "ERROR"
        )
        detail = f"{sum(recent)} of the last {len(recent)} tasks of {arm} errored."
        return StopCause.ERROR_RATE, f"{detail} The latest: {next(reasons, event['error'])}"
