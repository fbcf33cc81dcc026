"""The other arms' answers that a preference check needs, and the tasks that wait for them."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from fairsweep.ledger.writer import TASK, LedgerWriter, TaskKey
from fairsweep.scheduler.tasks.backlog import Phase
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.data.outcomes import failed
from fairsweep_definitions.planning.controls import applies
from fairsweep_workers.coordinator.events import Assignment

_GIVEN_UP = failed("crashed", "its task killed its process").model_dump(exclude_defaults=True)

# What an earlier version of the arm, or its rival in an earlier plan, asked about the same pair.
_RULINGS_ELSEWHERE = (
    "SELECT key, body FROM rulings CROSS JOIN arms ON number = arm_number"
    " WHERE case_number = :case AND rep = :rep AND arm_number != :arm AND fault IS NULL"
    " AND (name = :name OR json_extract(CAST(body AS TEXT), '$.rival') = :name)"
)


class Rivals:
    """The supplier of rivals' answers. A task buys its own answer first, and then waits for them.

    A waiting task holds no place in the window, and nothing of its wait is stored.
    """

    def __init__(self, ledger: LedgerWriter, is_answering: Callable[[TaskKey], bool]) -> None:
        self._ledger, self._plan, self._is_answering = ledger, ledger.plan, is_answering
        self._execute = ledger.connection.execute
        self._names = {number: name for name, number in ledger.arm_numbers.items()}
        self._arms_in_phase: set[str] = set()
        self._needs: dict[TaskKey, list[TaskKey]] = {}
        self._waiters: dict[TaskKey, list[TaskKey]] = {}
        self._asked_for: set[TaskKey] = set()
        self.by_arm: Counter[str] = Counter()
        self.answer_costs: dict[TaskKey, int] = {}  # what the waiting tasks' answers cost

    def start(self, phase: Phase) -> None:
        self._arms_in_phase = {part.arm for part in phase.parts}

    def supply(self, task: TaskKey, assignment: Assignment) -> None:
        """Give the assignment its rivals' answers, or tell it to wait after its own."""
        rivals = self._rivals_of(task, assignment)
        if not all(map(self._is_final, rivals)):
            assignment["waits"] = True
            self._needs[task] = rivals
        elif rivals:
            assignment["rivals"] = {self._names[each.arm]: self._answer(each) for each in rivals}
            rows = self._execute(_RULINGS_ELSEWHERE, task._asdict() | {"name": assignment["arm"]})
            elsewhere = {key: loads(body) for key, body in rows}
            assignment["rulings"] = elsewhere | assignment.get("rulings", {})

    def park(self, task: TaskKey, answer_cost: int | None = None) -> list[TaskKey]:
        """Returns the tasks to offer: this one if it need not wait, or rivals of a later phase."""
        if answer_cost is not None:
            self.answer_costs[task] = answer_cost
        missing = [rival for rival in self._needs.pop(task, ()) if not self._is_final(rival)]
        if not missing:
            return [task]
        self._waiters.setdefault(missing[0], []).append(task)
        self.by_arm[self._names[task.arm]] += 1
        wanted = [rival for rival in missing if self._names[rival.arm] not in self._arms_in_phase]
        wanted = [rival for rival in wanted if rival not in self._asked_for]
        self._asked_for.update(wanted)
        return wanted

    def wake(self, rival: TaskKey) -> list[TaskKey]:
        """The tasks that waited for this one, which now has an answer or has finished."""
        woken = self._waiters.pop(rival, [])
        for task in woken:
            self.by_arm[self._names[task.arm]] -= 1
        return woken

    def _rivals_of(self, task: TaskKey, assignment: Assignment) -> list[TaskKey]:
        plan, numbers = self._plan, self._ledger.arm_numbers
        if not (by_check := plan.arms[assignment["arm"]].rivals):
            return []
        case = Case.model_validate(assignment["case"])
        names = (by_check[check] for check in by_check if applies(plan.checks[check], case))
        return [
            TaskKey(task.case, numbers[name], min(task.rep, plan.arms[name].reps))
            for name in dict.fromkeys(name for some in names for name in some)
        ]

    def _is_final(self, task: TaskKey) -> bool:
        """An answer from a lost lease gives way to that of the try which is under way."""
        if self._ledger.has_usable_answer(task):
            return not self._is_answering(task)
        return self._execute(f"SELECT 1 FROM scenarios WHERE {TASK}", task).fetchone() is not None

    def _answer(self, task: TaskKey) -> dict[str, Any]:
        row = self._execute(f"SELECT body FROM answers WHERE {TASK}", task).fetchone()
        return loads(row[0]) if row else _GIVEN_UP
