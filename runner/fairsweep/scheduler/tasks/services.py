"""Telling a service's outage from a case that fails by itself, and waiting the outage out.

A worker that gets no answer from an `http` arm's service releases its task, and the failure is
judged here by the requests around it. It stands once a later request is answered, unless the
service was down meanwhile. A request is later only if it was offered after the failure was heard,
since workers do not send in the order of their offers. Where none is, a canary tells: a case that
the service has answered before.
"""

import itertools
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Outage, Stall
from fairsweep.scheduler.tasks.backlog import Backlog
from fairsweep.scheduler.tasks.waiting import Reason
from fairsweep_workers.coordinator.events import Assignment, ReleaseCause, Unserved
from fairsweep_workers.coordinator.health import LEAST_PAUSE_S, MOST_PAUSE_S, UNREACHABLE_S
from fairsweep_workers.coordinator.stop_causes import StopCause

# A service is down when this many cases fail in a row, and its own rate of failure makes that rare.
_FEWEST_IN_A_ROW, _RARE = 3, 1e-4
# Until it shows otherwise, one answer in this many is taken to fail by itself.
_USUAL_ODDS = 20


def service_of(arm: str) -> str:
    return f"{arm}'s service"


@dataclass
class _Service:
    """One arm's service. Moments are ticks of a counter, which orders offers and failures."""

    answers: int = 0
    lone_failures: int = 0
    in_a_row: set[int] = field(default_factory=set)  # the cases and canaries since an answer
    failed: int = 0  # when the latest offer that failed was made
    answered: int = 0  # when the latest answer was heard
    recovered: int = 0
    outage: Outage | None = None
    prober: TaskKey | None = None  # a canary can cost an answer, so only this task has one
    suspects: dict[TaskKey, "_Suspect"] = field(default_factory=dict)

    def end_probe(self, task: TaskKey) -> bool:
        """Whether this task was the prober."""
        was_prober = self.prober == task
        if was_prober:
            self.prober = None
        return was_prober

    @property
    def seems_down(self) -> bool:
        rate = (self.lone_failures + 1) / (self.lone_failures + self.answers + _USUAL_ODDS)
        return len(self.in_a_row) >= _FEWEST_IN_A_ROW and rate ** len(self.in_a_row) < _RARE


@dataclass
class _Suspect:
    """A failure that may be the agent's."""

    outcome: dict[str, Any]
    heard: int

    @property
    def blames_agent(self) -> bool:
        return bool(self.outcome["failure"]["kind"] in ("agent_error", "timeout"))


class ServiceFailed(Reason):
    """The task waits to learn whose fault its failure was. `stop` is set if an outage lasts."""

    cause = ReleaseCause.SERVICE_FAILED

    def __init__(self, ledger: LedgerWriter, backlog: Backlog) -> None:
        self._plan, self._backlog = ledger.plan, backlog
        self._services: defaultdict[str, _Service] = defaultdict(_Service)
        self._ticks = itertools.count(1)
        self._offered: dict[TaskKey, int] = {}
        self._failures: dict[TaskKey, int] = {}
        self._standing: dict[TaskKey, dict[str, Any]] = {}
        self._decided: list[TaskKey] = []
        self.stop: tuple[StopCause, str] | None = None

    @property
    def down(self) -> dict[str, Outage]:
        return {arm: each.outage for arm, each in self._services.items() if each.outage}

    @property
    def outages(self) -> dict[str, Outage]:
        return {service_of(arm): outage for arm, outage in self.down.items()}

    def must_ask(self, task: TaskKey, assignment: Assignment) -> bool:
        is_service = self._plan.arms[assignment["arm"]].kind.url is not None
        return is_service and "stored" not in assignment and task not in self._standing

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> None:
        """Gives the assignment the failure that stands, or a canary, or both."""
        if task in self._standing:
            assignment["stands"] = self._standing[task]
        service, stored = self._service(task), self._backlog.stored
        if service.prober == task or self.must_ask(task, assignment):
            self._offered[task] = next(self._ticks)
            service.suspects.pop(task, None)  # its try was lost before it could be released
            if service.outage and self._failures.get(task, 0) > 1:
                service.prober = service.prober or task
            if service.prober == task and (case := stored.an_answered_case(task.arm)) is not None:
                assignment["canary"] = stored.case(case)

    def note_answer(self, task: TaskKey, arm: str, failure: str | None) -> None:
        """A failure that is stored in spite of a canary shows that the canary was answered."""
        self._standing.pop(task, None)
        self._failures.pop(task, None)
        if (offered := self._offered.pop(task, None)) is None:
            return
        service = self._services[arm]
        was_prober = service.end_probe(task)
        if failure and not was_prober:
            return
        service.answers, service.answered = service.answers + 1, next(self._ticks)
        if failure or not service.outage:
            service.lone_failures += len(service.in_a_row)
        if service.outage and offered > service.failed:
            service.outage, service.recovered = None, next(self._ticks)
        service.in_a_row.clear()
        earlier = itertools.takewhile(
            lambda item: item[1].heard < offered, service.suspects.items()
        )
        for each, _ in list(earlier):
            self._decide(service, each, stands=True)

    def note_failure(self, task: TaskKey, arm: str, event: Unserved) -> None:
        service, offered = self._services[arm], self._offered.pop(task, 0)
        service.failed = max(service.failed, offered)
        only_canary = self._standing.pop(task, None) is not None
        self._failures[task] = self._failures.get(task, 0) + (not only_canary)
        # An agent that fails now and then fails canaries too, so one alone proves no outage.
        is_proved = service.end_probe(task) and not only_canary
        if offered < service.recovered:
            return
        service.suspects[task] = _Suspect(event["outcome"], next(self._ticks))
        is_slow = event["fault"] == "timeout" and not service.outage
        if is_slow and self._backlog.stored.an_answered_case(task.arm) is None:
            self._decide(service, task, stands=True)
            return
        # Those that are asked again go together, and slow cases end together, so a row of either
        # says nothing.
        if self._failures[task] == 1 and not (is_slow and offered < service.answered):
            service.in_a_row.add(-offered if only_canary else task.case)
        if service.outage or service.seems_down or is_proved:
            since = service.outage.since if service.outage else time.time()
            service.outage = Outage(since, event["outcome"]["failure"]["message"])
            for each in list(service.suspects):
                self._decide(service, each, stands=False)
            self.stop = self.stop or self._too_long(task, service.outage, event)

    def after_release(self, task: TaskKey, subject: str) -> TaskKey | None:
        return task if task in self._service(task).suspects else None

    def over(self, subjects: Collection[TaskKey], gauges: Gauges) -> Iterable[TaskKey]:
        decided, self._decided = self._decided, []
        return decided

    def worth_another_try(self, subjects: Collection[TaskKey]) -> Iterable[TaskKey]:
        """No later request is coming, so one canary at a time speaks for all.

        A first failure is not asked again before it, as that would give the agent a second try.
        """
        for task in subjects:
            service, stored = self._service(task), self._backlog.stored
            can_stand = service.suspects[task].blames_agent and (
                stored.an_answered_case(task.arm) is not None
            )
            if self._failures[task] == 1 and not can_stand:
                self._decide(service, task, stands=False)
        if not self._decided:
            task = next(iter(subjects))
            self._service(task).prober = task
            self._decide(self._service(task), task, stands=self._failures[task] == 1)
        return self.over(subjects, Gauges())

    def _service(self, task: TaskKey) -> _Service:
        return self._services[self._backlog.arm_names[task.arm]]

    def _decide(self, service: _Service, task: TaskKey, *, stands: bool) -> None:
        """What is not the agent's fault anyway is worth asking again, now that others pass."""
        suspect = service.suspects.pop(task)
        if stands and (suspect.blames_agent or self._failures[task] > 1):
            self._standing[task] = suspect.outcome
        self._decided.append(task)

    def _too_long(
        self, task: TaskKey, outage: Outage, event: Unserved
    ) -> tuple[StopCause, str] | None:
        name, down_s = service_of(self._backlog.arm_names[task.arm]), time.time() - outage.since
        limit_s, latest = self._plan.definition.limits.outage_s, f"The latest: {outage.error}"
        is_absent = event["fault"] == "network" and down_s >= min(UNREACHABLE_S, limit_s)
        if is_absent and self._backlog.stored.an_answered_case(task.arm) is None:
            return StopCause.UNREACHABLE, f"No answer has come from {name}. Check its URL. {latest}"
        if down_s >= limit_s:
            detail = f"For {down_s:,.0f} s (limits.outage_s), {name} answered nothing. {latest}"
            return StopCause.OUTAGE, detail
        return None


class ServiceDown(Reason):
    """Other arms go on meanwhile, and one task at a time tries whether the service is back."""

    ends_unaided, most_waiting = True, 10_000

    def __init__(self, failed: ServiceFailed) -> None:
        self._failed = failed

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> str | None:
        is_held = assignment["arm"] in self._failed.down and self._failed.must_ask(task, assignment)
        return assignment["arm"] if is_held else None

    def over(self, subjects: Collection[str], gauges: Gauges) -> Iterable[str]:
        down = self._failed.down
        down_s = time.time() - max((each.since for each in down.values()), default=0)
        self.probe_every_s = min(max(down_s / 4, LEAST_PAUSE_S), MOST_PAUSE_S)
        return (arm for arm in subjects if arm not in down)

    def stall(self, gauges: Gauges, *, is_busy: bool) -> Stall | None:
        outages = {
            name: each for name, each in gauges.outages.items() if name in self._failed.outages
        }
        return Stall.of_outages("service_down", outages)
