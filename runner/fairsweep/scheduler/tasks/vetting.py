"""Holding a case's tasks back until one of them has vetted it."""

from collections import Counter
from collections.abc import Collection, Container, Iterable

from fairsweep.ledger import vettings
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.reducer.decisions.broken import is_mostly_broken, mostly_broken
from fairsweep.scheduler.dispatching.dispatcher import Gauges
from fairsweep.scheduler.tasks.waiting import Reason
from fairsweep_workers.coordinator.events import Assignment, Vetted

_VOID = "void"


class Unvetted(Reason):
    """One task vets its case for all. If it cannot, the next of them tries.

    Once over half of the cases are broken the benchmark is VOID, so the rest
    are vetted but not asked.
    """

    def __init__(self, ledger: LedgerWriter, open_offers: Container[str]) -> None:
        self._ledger, self._open, self._vetters = ledger, open_offers, dict[int, str]()
        self.is_needed = any(part.vetting for part in ledger.plan.parts.values())
        self.problems = vettings.problems(ledger) if self.is_needed else {}
        self._broken = Counter(vettings.broken_counts(ledger))
        self._cases, self._keeps_going = ledger.case_counts(), ledger.meta("state")["keep_going"]
        self._void: set[str] = set()

    def note(self, event: Vetted) -> None:
        if (case := TaskKey.parse(event["task"]).case) not in self.problems:
            vettings.add_vetting(self._ledger, event)
            self.problems[case] = event["vetting"]["problem"]
            if self.problems[case]:
                self._broken = Counter(vettings.broken_counts(self._ledger))

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> str | None:
        plan = self._ledger.plan
        if not plan.part_of(assignment["arm"]).vetting:
            return None
        if task.case in self.problems:
            name = plan.arms[assignment["arm"]].benchmark
            if self._keeps_going or not is_mostly_broken(self._broken[name], self._cases[name]):
                return None
            self._void.add(name)
            return _VOID
        if (vetter := self._vetters.get(task.case)) in self._open:
            return vetter
        self._vetters[task.case], assignment["vets"] = assignment["offer"], True
        return None

    def over(self, subjects: Collection[str], gauges: Gauges) -> Iterable[str]:
        return (offer for offer in subjects if offer != _VOID and offer not in self._open)

    def why_void(self, benchmark: str) -> str | None:
        broken, cases = self._broken[benchmark], self._cases[benchmark]
        return mostly_broken(broken, cases) if is_mostly_broken(broken, cases) else None

    def take_void(self) -> dict[str, str]:
        """The benchmarks whose tasks are held for good, each with the reason."""
        void, self._void = self._void, set()
        return {name: mostly_broken(self._broken[name], self._cases[name]) for name in void}
