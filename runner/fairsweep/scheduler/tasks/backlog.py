"""The tasks that a run still lacks, in the order in which they are to be done."""

from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from fairsweep.ledger.backlog import StoredWork
from fairsweep.ledger.journal import entries_to_serve
from fairsweep.ledger.perturbations import rephrasings
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome, failed
from fairsweep_definitions.data.results import not_applicable
from fairsweep_definitions.schema.plan import Plan, PlannedArm
from fairsweep_workers.coordinator.events import Assignment
from fairsweep_workers.tasks.perturbation import rephrasing_keys
from fairsweep_workers.tasks.runner import all_crashed, finished

_LOST_LEASES_BEFORE_ISOLATION = 2


class ArmTasks(NamedTuple):
    """A part of an arm's tasks: its first `reps` reps on these cases (None is all)."""

    arm: str
    cases: frozenset[str] | None
    reps: int


class Phase(NamedTuple):
    """Tasks that all finish before the next phase. The `gating` controls are then judged."""

    parts: list[ArmTasks]
    gating: list[str]
    paced: bool = False  # it keeps near the cases that `stop_early` has looked at


def phases(plan: Plan) -> list[Phase]:
    """Gating controls first, each after the sample of live answers that it needs."""

    def whole(names: list[str]) -> list[ArmTasks]:
        return [ArmTasks(name, plan.arms[name].sample, plan.arms[name].reps) for name in names]

    controls = {name: arm.settings.control for name, arm in plan.arms.items()}
    gating = [name for name, control in controls.items() if control and control.gating]
    shuffles = [name for name, arm in plan.arms.items() if arm.kind.lender]
    needed: list[ArmTasks] = []
    dependent = []
    for name in gating:
        arm, control = plan.arms[name], controls[name]
        if arm.kind.lender:
            needed.append(ArmTasks(plan.beside(name, arm.kind.lender), arm.sample, 1))
        if control and control.must == "lose" and (own := plan.part_of(name).reference):
            reference = plan.beside(name, own)
            needed.append(ArmTasks(reference, arm.sample, plan.arms[reference].reps))
        if arm.kind.lender or (control and control.must == "lose"):
            dependent.append(name)
    standalone = [name for name in gating if name not in dependent]
    rest = [name for name in plan.arms if name not in gating + shuffles]
    paced = plan.live_arms if plan.definition.stop_early else []
    ordered = [
        Phase(whole(standalone), standalone),
        *(Phase([part], []) for part in dict.fromkeys(needed)),
        Phase(whole(dependent), dependent),
        Phase(whole([name for name in rest if name not in paced]), []),
        Phase(whole(paced), [], paced=True),
        Phase(whole([name for name in shuffles if name not in gating]), []),
    ]
    return [phase for phase in ordered if phase.parts]


class Backlog:
    """The ledger's unfinished tasks, and the assignment that each is given."""

    def __init__(self, ledger: LedgerWriter) -> None:
        self._ledger, self._plan, self.stored = ledger, ledger.plan, StoredWork(ledger)
        self.arm_names = {number: name for name, number in ledger.arm_numbers.items()}
        self._cases = ledger.cases_in_turns()
        self._case: tuple[int, dict[str, Any]] = (-1, {})
        self._lenders: dict[str, dict[int, int]] = {}

    def pending(self, phase: Phase, stopped: Container[str] = ()) -> Iterator[list[TaskKey]]:
        """The phase's unfinished tasks, all those of a case together. `stopped` arms can grow."""
        progress, numbers = self._ledger.progress(), self._ledger.arm_numbers
        parts = [part for part in phase.parts if progress[part.arm].pending]
        arms = self._plan.arms
        for number, case_id, benchmark in self._cases:
            parts = [part for part in parts if part.arm not in stopped]
            if not parts:
                return
            here = [
                part
                for part in parts
                if _holds(part.cases, case_id) and _answers(arms[part.arm], benchmark, case_id)
            ]
            if not here:
                continue
            done = self._ledger.finished_reps(number)
            tasks = [
                TaskKey(number, numbers[part.arm], rep)
                for rep in range(1, max(part.reps for part in here) + 1)
                for part in here
                if rep <= part.reps and (numbers[part.arm], rep) not in done
            ]
            if tasks:
                yield tasks

    def assignment(self, task: TaskKey, offer: str, epoch: int) -> Assignment:
        """The task with all its stages that are already stored."""
        name = self.arm_names[task.arm]
        arm = self._plan.arms[name]
        assignment = Assignment(
            task=str(task),
            offer=offer,
            epoch=epoch,
            arm=name,
            rep=task.rep,
            case=self._body(task.case),
        )
        can_buy = arm.paid or self._plan.models
        has_begun = can_buy and self.stored.has_begun(task)
        if has_begun and arm.paid and (stored := self.stored.outcome(task)):
            assignment["stored"] = stored
        elif arm.settings.rephraser:
            case = Case.model_validate(assignment["case"])
            keys = rephrasing_keys(self._plan.part_of(name), self._plan.own_name(name), case)
            assignment["rephrasings"] = rephrasings(self._ledger, keys.values())
        elif given := self._given(name, task):
            assignment["given"] = given["answer"]
        if has_begun and self._plan.models:
            assignment["rulings"] = self.stored.rulings(task)
            if entries := entries_to_serve(self._ledger, task, has_answer="stored" in assignment):
                assignment["journal"] = entries
        return assignment

    def suspects(self) -> dict[TaskKey, int]:
        """The tasks that must run alone, with how often each has died there."""
        return self.stored.deaths(_LOST_LEASES_BEFORE_ISOLATION)

    def give_up(self, assignment: Assignment) -> None:
        message = "this task killed its process, even when run alone, and was given up"
        arm = assignment["arm"]
        crashed = all_crashed(self._plan.part_of(arm), self._plan.own_name(arm), message)
        results = {name: result.stored() for name, result in crashed.items()}
        self._ledger.add_finished_tasks([finished(assignment, failed("crashed", message), results)])

    def leave_out(self, assignment: Assignment, problem: str) -> None:
        """Finish a task of a broken case, without asking its arm."""
        result = not_applicable(f"The case is broken: {problem}.").stored()
        arm = assignment["arm"]
        roots, checks = self._plan.arms[arm].checks, self._plan.part_of(arm).checks.items()
        results = {name: result for name, check in checks if check.root in roots}
        self._ledger.add_finished_tasks([finished(assignment, Outcome(), results)])

    def _body(self, number: int) -> dict[str, Any]:
        if self._case[0] != number:
            self._case = (number, self.stored.case(number))
        return self._case[1]

    def _given(self, name: str, task: TaskKey) -> dict[str, Any] | None:
        kind = self._plan.arms[name].kind
        if kind.recorded:
            answer = self.stored.replay(task)
            return None if answer is None else {"answer": answer}
        if kind.lender and (lender := self._lender(name, task.case)) != task.case:
            source = self._ledger.arm_numbers[self._plan.beside(name, kind.lender)]
            outcome = self.stored.outcome(TaskKey(lender, source, 1))
            return outcome if outcome and "answer" in outcome else None
        return None

    def _lender(self, name: str, case: int) -> int:
        """The next case in the seeded order, so that each lends once and none to itself."""
        if name not in self._lenders:
            arm = self._plan.arms[name]
            ring = [number for number, case, of in self._cases if _answers(arm, of, case)]
            self._lenders[name] = dict(zip(ring, ring[1:] + ring[:1], strict=True))
        return self._lenders[name][case]


def _holds(sample: frozenset[str] | None, case_id: str) -> bool:
    return sample is None or case_id in sample


def _answers(arm: PlannedArm, benchmark: str, case_id: str) -> bool:
    return arm.benchmark == benchmark and _holds(arm.sample, case_id)
