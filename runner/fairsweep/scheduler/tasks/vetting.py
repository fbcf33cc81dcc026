"""Holding a case's tasks back until one of them has vetted it."""

from collections.abc import Collection, Container, Iterable

from fairsweep.ledger import vettings
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.reducer.decisions.broken import is_mostly_broken, mostly_broken
from fairsweep.scheduler.dispatching.dispatcher import Gauges
from fairsweep.scheduler.tasks.waiting import Reason
from fairsweep_workers.coordinator.events import Assignment, Vetted
from fairsweep_workers.coordinator.stop_causes import StopCause

_VOID = "void"


class Unvetted(Reason):
    """One task vets its case for all. If it cannot, the next of them tries.

    Once over half of the cases are broken the run is VOID, so the rest are vetted but not asked.
    """

    def __init__(self, ledger: LedgerWriter, open_offers: Container[str]) -> None:
        self._ledger, self._open, self._vetters = ledger, open_offers, dict[int, str]()
        self.problems = vettings.problems(ledger) if ledger.plan.vetting else {}
        self._broken = sum(map(bool, self.problems.values()))
        self._cases, self._keeps_going = ledger.case_count(), ledger.meta("state")["keep_going"]

    def note(self, event: Vetted) -> None:
        if (case := TaskKey.parse(event["task"]).case) not in self.problems:
            vettings.add_vetting(self._ledger, event)
            self.problems[case] = event["vetting"]["problem"]
            self._broken += bool(self.problems[case])

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> str | None:
        if task.case in self.problems:
            is_void = is_mostly_broken(self._broken, self._cases) and not self._keeps_going
            return _VOID if is_void else None
        if (vetter := self._vetters.get(task.case)) in self._open:
            return vetter
        self._vetters[task.case], assignment["vets"] = assignment["offer"], True
        return None

    def over(self, subjects: Collection[str], gauges: Gauges) -> Iterable[str]:
        return (offer for offer in subjects if offer != _VOID and offer not in self._open)

    def give_up(self, subjects: Collection[str]) -> tuple[StopCause, str] | None:
        if _VOID not in subjects:
            return None
        return StopCause.BROKEN_CASES, mostly_broken(self._broken, self._cases)
