"""How large a model's next batch may be, and when it may go, given how its last ones fared."""

import time

from fairsweep.scheduler.dispatching.dispatcher import Outage
from fairsweep_definitions.schema.definition import Limits
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.batches.registry import BATCH_APIS
from fairsweep_workers.gateway.calls import ModelQuirks
from fairsweep_workers.gateway.replies import Reply

FIRST_POLL_S = 1.0
_LONGEST_WAIT_S = 300.0
# A batch is noticed to have ended within this share of the time that it took.
_LATENESS = 0.2


def poll_interval(age_s: float) -> float:
    return min(max(age_s * _LATENESS, FIRST_POLL_S), _LONGEST_WAIT_S)


def retry_interval(failures: int, reply: Reply) -> float:
    return min(max(0.25 * 2.0 ** min(failures, 20), reply.retry_after_s or 0), _LONGEST_WAIT_S)


class Pace:
    """One model's pace. With `trouble` it sends nothing, and stops the run once all else waits."""

    def __init__(self, alias: str, model: PlannedModel, limits: Limits) -> None:
        api = BATCH_APIS[model.protocol]
        self._alias, self._limits, self._largest = alias, limits, api.most_rows
        self.quirks = ModelQuirks.of(model)
        self.most_rows, self.most_bytes = api.most_rows, api.most_bytes
        self.running = 0  # its batches that the provider has taken and not ended
        self.trouble: tuple[StopCause, str] | None = None
        self.complaint = ""
        self._refusals: Outage | None = None
        self._failures = self._fruitless = 0
        self._failing_since = self._not_before = self._interval = 0.0

    @property
    def is_due(self) -> bool:
        return self.trouble is None and time.monotonic() >= self._not_before

    @property
    def outage(self) -> Outage | None:
        """While one of its batches runs, a refusal only says that the provider's queue is full."""
        return None if self.running else self._refusals

    def note_sending(self) -> None:
        """After a failure, batches go one by one until one comes back well."""
        self._not_before = time.monotonic() + self._interval

    def note_success(self) -> None:
        self.trouble, self.complaint, self._failures, self._fruitless = None, "", 0, 0
        self._refusals = None
        self._not_before = self._interval = 0.0
        self.most_rows = min(self.most_rows * 2, self._largest)

    def split(self, rows: int) -> None:
        self.most_rows = max(rows // 2, 1)

    def stop_splitting(self) -> None:
        self.most_rows = self._largest

    def note_turned_away(self, reply: Reply, rows: int) -> None:
        """The provider took no row of a batch, for a reason that can pass."""
        now = time.monotonic()
        self._failing_since = self._failing_since if self._failures else now
        self._failures += 1
        self._interval = retry_interval(self._failures, reply)
        self.complaint = f"{self._alias} turned a batch away: {reply.message}"
        self.note_sending()
        if self.running:
            return
        self._refusals = Outage(time.time() - (now - self._failing_since), reply.message)
        if reply.fault == "throttle" and self._failures > 1:
            self.split(rows)  # alone, it may be more than the provider's queue can ever hold
        waited_s = now - self._failing_since
        if self._failures >= self._limits.attempts and waited_s >= self._limits.outage_s:
            detail = f"{self._alias} took no batch for {waited_s:,.0f} s (limits.outage_s)."
            self.trouble = (StopCause.OUTAGE, f"{detail} The latest: {reply.message}")

    def note_fruitless(self, message: str) -> None:
        """A batch ended, and no row of it came to anything."""
        self._fruitless += 1
        if self._fruitless >= self._limits.attempts and not self.trouble:
            detail = f"{self._fruitless} batches of {self._alias} brought no reply"
            self.trouble = (StopCause.OUTAGE, f"{detail} (limits.attempts). The latest: {message}")
