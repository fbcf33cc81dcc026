"""A rival is an arm that a preference check compares with. A task waits for its rivals' answers."""

from collections import deque
from collections.abc import Callable

from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.scheduler.dispatching.dispatcher import Gauges
from fairsweep.scheduler.tasks.backlog import Backlog
from fairsweep.scheduler.tasks.waiting import Reason
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import failed
from fairsweep_workers.coordinator.events import Assignment, ReleaseCause

_GIVEN_UP = failed("crashed", "its task killed its process").model_dump(exclude_defaults=True)


class LacksRivalAnswer(Reason):
    """A task buys its own answer first, and then waits for the task of each rival arm."""

    cause, holds_phase = ReleaseCause.LACKS_RIVAL_ANSWER, False

    def __init__(
        self,
        ledger: LedgerWriter,
        backlog: Backlog,
        ready: deque[TaskKey],
        is_answering: Callable[[TaskKey], bool],
    ) -> None:
        self._ledger, self._ready, self._is_answering = ledger, ready, is_answering
        self._stored, self._names = backlog.stored, backlog.arm_names
        self.arms_in_phase: set[str] = set()
        self._needs: dict[TaskKey, list[TaskKey]] = {}
        self._asked_for: set[TaskKey] = set()

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> TaskKey | None:
        """Gives the assignment its rivals' answers, or tells it to wait after its own."""
        needed = self._needed_by(task, assignment)
        if not all(map(self._is_final, needed)):
            assignment["waits"], self._needs[task] = True, needed
            return self.after_release(task, "") if "stored" in assignment else None
        if needed:
            assignment["rivals"] = {
                self._names[each.arm]: self._stored.outcome(each) or _GIVEN_UP for each in needed
            }
            elsewhere = self._stored.rulings_elsewhere(task, assignment["arm"])
            assignment["rulings"] = elsewhere | assignment.get("rulings", {})
        return None

    def after_release(self, task: TaskKey, subject: str) -> TaskKey | None:
        """Those of the missing answers that belong to a later phase are asked for now."""
        missing = [each for each in self._needs.pop(task, ()) if not self._is_final(each)]
        for each in missing:
            if self._names[each.arm] not in self.arms_in_phase and each not in self._asked_for:
                self._asked_for.add(each)
                self._ready.append(each)
        return missing[0] if missing else None

    def _needed_by(self, task: TaskKey, assignment: Assignment) -> list[TaskKey]:
        plan, numbers = self._ledger.plan, self._ledger.arm_numbers
        if not (by_check := plan.arms[assignment["arm"]].rivals):
            return []
        case = Case.model_validate(assignment["case"])
        names = (by_check[check] for check in by_check if plan.checks[check].covers(case))
        return [
            TaskKey(task.case, numbers[name], min(task.rep, plan.arms[name].reps))
            for name in dict.fromkeys(name for some in names for name in some)
        ]

    def _is_final(self, task: TaskKey) -> bool:
        """An answer from a lost lease gives way to that of the try which is under way."""
        if self._ledger.has_usable_answer(task):
            return not self._is_answering(task)
        return self._stored.is_finished(task)
