"""Letting one task buy a case's rephrasing, while the others that need it wait."""

from collections import Counter

from fairsweep.ledger.writer import TaskKey
from fairsweep_workers.coordinator.events import Assignment
from fairsweep_workers.tasks.perturbation import lacks_rephrasing


class RephrasingQueue:
    """The tasks that wait for another's purchase, without holding a place in the window."""

    def __init__(self) -> None:
        self.by_arm: Counter[str] = Counter()
        self._buying: dict[str, str] = {}
        self._waiting: dict[str, list[tuple[TaskKey, str]]] = {}

    def holds_back(self, task: TaskKey, assignment: Assignment) -> bool:
        """Whether an open offer is buying what this task lacks. If so, the task now waits."""
        waiting = self._waiting.get(_purchase(assignment))
        if waiting is not None:
            waiting.append((task, assignment["arm"]))
            self.by_arm[assignment["arm"]] += 1
        return waiting is not None

    def note_open(self, assignment: Assignment) -> None:
        if purchase := _purchase(assignment):
            self._buying[assignment["offer"]] = purchase
            self._waiting.setdefault(purchase, [])

    def note_closed(self, offer: str) -> list[TaskKey]:
        """Returns the tasks that waited. If it bought nothing, the first of them buys next."""
        waiting = self._waiting.pop(self._buying.pop(offer, ""), [])
        if waiting:
            self.by_arm -= Counter(arm for _, arm in waiting)
        return [task for task, _ in waiting]


def _purchase(assignment: Assignment) -> str:
    """A name for the rephrasings that the task would buy, or nothing."""
    stored = assignment.get("rephrasings")
    return max(stored) if stored and lacks_rephrasing(stored) else ""
