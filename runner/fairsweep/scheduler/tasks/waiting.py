"""The one store of the tasks that wait, and what a reason to wait must tell it."""

import math
import time
from collections import Counter, deque
from collections.abc import Collection, Container, Hashable, Iterable, Mapping
from typing import Any

from fairsweep.ledger.writer import TaskKey
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Stall
from fairsweep_workers.coordinator.events import Assignment, ReleaseCause
from fairsweep_workers.coordinator.stop_causes import StopCause


class Reason:
    """A reason to wait. Each task waits for one subject of it, such as a model or another task."""

    cause: ReleaseCause | None = None  # a try that is released for this waits here
    most_waiting = math.inf  # with this many, no new case starts
    probe_every_s: float | None = None  # one task goes this often, to see if the wait is over
    ends_unaided = False  # it can end while no task is under way
    is_long = False  # tasks that have begun do not leave money for it, or wait for its end
    holds_phase = True  # a later phase cannot be what ends it

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> Hashable | None:
        """What the task must wait for before it is offered, if anything."""
        return None

    def after_release(self, task: TaskKey, subject: str) -> Hashable | None:
        """What a task that was released for this reason's `cause` must wait for, if anything."""
        return subject

    def over(self, subjects: Collection[Any], gauges: Gauges) -> Iterable[Hashable]:
        """The subjects that need no more waiting for. It is asked before each draw."""
        return ()

    def worth_another_try(self, subjects: Collection[Any]) -> Iterable[Hashable]:
        """Asked when no task is under way, and none can be."""
        return ()

    def give_up(self, subjects: Collection[Any]) -> tuple[StopCause, str] | None:
        """Why the run must stop, when nothing is worth another try."""
        return None

    def stall(self, gauges: Gauges, *, is_busy: bool) -> Stall | None:
        """What `status` says, if this holds the run up. `is_busy` if tasks are under way."""
        return None


class Waiting:
    """The tasks that wait, outside the window. One that is woken joins `ready`."""

    def __init__(
        self, reasons: list[Reason], ready: deque[TaskKey], arm_names: Mapping[int, str]
    ) -> None:
        self.gauges = Gauges()
        self._ready, self._arms = ready, arm_names
        self._lines: dict[Reason, dict[Hashable, list[TaskKey]]] = {each: {} for each in reasons}
        self._counts: dict[Reason, Counter[str]] = {}  # by arm, for the reasons that have tasks
        self._probed_at: dict[tuple[Reason, Hashable], float] = {}
        self._probe: tuple[Reason, TaskKey] | None = None

    @property
    def is_full(self) -> bool:
        return any(arms.total() >= reason.most_waiting for reason, arms in self._counts.items())

    @property
    def holds_phase(self) -> bool:
        return any(reason.holds_phase for reason in self._counts)

    def ends_unaided(self, *, with_long: bool) -> bool:
        return any(each.ends_unaided and (with_long or not each.is_long) for each in self._counts)

    def add_counts(self, by_arm: dict[str, int], *, with_long: bool) -> None:
        for reason, arms in self._counts.items():
            for arm in arms if with_long or not reason.is_long else ():
                by_arm[arm] = by_arm.get(arm, 0) + arms[arm]

    def stall(self, gauges: Gauges, *, is_busy: bool) -> Stall | None:
        return next(
            filter(None, (each.stall(gauges, is_busy=is_busy) for each in self._lines)), None
        )

    def hold(self, task: TaskKey, assignment: Assignment) -> bool:
        """Returns whether a task that was to be offered now waits."""
        probe, self._probe = self._probe, None
        for reason in self._lines:
            if probe != (reason, task) and (subject := reason.holds(task, assignment, self.gauges)):
                self._park(task, reason, subject)
                return True
        return False

    def take_released(self, task: TaskKey, cause: str, named: str) -> None:
        reason = next((each for each in self._lines if each.cause == cause), None)
        if reason and (subject := reason.after_release(task, named)):
            self._park(task, reason, subject)
        else:
            self._ready.append(task)

    def wake(self, reason: Reason, subjects: Iterable[Hashable]) -> None:
        for subject in list(subjects):
            if reason in self._counts and subject in self._lines[reason]:
                self._ready += self._take(reason, subject)

    def wake_what_is_over(self) -> None:
        for reason, lines in self._lines.items():
            self.wake(reason, reason.over(lines, self.gauges))

    def take_probe(self) -> TaskKey | None:
        for reason in self._counts:
            for subject in self._lines[reason] if reason.probe_every_s else ():
                since = time.monotonic() - self._probed_at.get((reason, subject), -math.inf)
                if since > (reason.probe_every_s or 0):
                    self._probed_at[reason, subject] = time.monotonic()
                    self._probe = (reason, self._take(reason, subject, most=1)[0])
                    return self._probe[1]
        return None

    def end_standstill(self) -> tuple[StopCause, str] | None:
        """No task is under way or ready. Wake some, or say why the run must stop, if it must."""
        if self.ends_unaided(with_long=False):
            return None
        for reason in list(self._counts):
            self.wake(reason, reason.worth_another_try(self._lines[reason]))
        stops = (reason.give_up(self._lines[reason]) for reason in self._counts)
        return None if self._ready else next(filter(None, stops), None)

    def forget(self, arms: Container[str]) -> None:
        for reason, lines in self._lines.items():
            for subject in list(lines):
                for task in self._take(reason, subject):
                    if self._arms[task.arm] not in arms:
                        self._park(task, reason, subject)

    def _park(self, task: TaskKey, reason: Reason, subject: Hashable) -> None:
        self._lines[reason].setdefault(subject, []).append(task)
        self._counts.setdefault(reason, Counter())[self._arms[task.arm]] += 1

    def _take(self, reason: Reason, subject: Hashable, most: int | None = None) -> list[TaskKey]:
        lines = self._lines[reason]
        tasks = lines[subject][:most]
        del lines[subject][:most]
        self._counts[reason].subtract(self._arms[task.arm] for task in tasks)
        if not lines[subject]:
            del lines[subject]
        if not lines:
            del self._counts[reason]
        return tasks
