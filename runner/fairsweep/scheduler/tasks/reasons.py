"""The reasons for which a task waits, one class each."""

from collections import deque
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from typing import TYPE_CHECKING

from fairsweep.ledger.backlog import StoredWork
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Stall
from fairsweep.scheduler.tasks.backlog import Backlog
from fairsweep.scheduler.tasks.waiting import Reason
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import failed
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.events import (
    ACCEPTED,
    PROBE,
    Assignment,
    Receipt,
    ReleaseCause,
    model_use,
)
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.tasks.perturbation import lacks_rephrasing

if TYPE_CHECKING:
    from fairsweep.scheduler.batches.batcher import Batcher

_GIVEN_UP = failed("crashed", "its task killed its process").model_dump(exclude_defaults=True)


class ModelDown(Reason):
    """Other models go on meanwhile. Only a send can find that this one is back."""

    cause, ends_unaided = ReleaseCause.MODEL_DOWN, True
    most_waiting, probe_every_s = 10_000, 1.0

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> str | None:
        model = self._plan.arms[assignment["arm"]].settings.model
        return model if model in gauges.outages and len(self._plan.models) > 1 else None

    def over(self, subjects: Collection[str], gauges: Gauges) -> Iterable[str]:
        return (model for model in subjects if model not in gauges.outages)

    def stall(self, gauges: Gauges, *, is_busy: bool) -> Stall | None:
        outages = {name: each for name, each in gauges.outages.items() if name in self._plan.models}
        return Stall.of_outages("model_down", outages)


class UseRejected(Reason):
    """A request got an error that nobody recognises, and that may not be its task's fault.

    A use is an arm's, or a judge's, calls to one model. Tasks are tried again if another task got
    through on the same use, and otherwise the run stops.
    """

    cause, most_waiting = ReleaseCause.USE_REJECTED, 50

    def __init__(self, stored: StoredWork) -> None:
        self._accepted = {model_use(*row[:3]) for row in stored.sends() if row[3] in ACCEPTED}
        self._details: dict[str, str] = {}
        self.got_through: set[str] = set()

    def accepted_for(self, arm: str) -> list[str]:
        return [use for use in self._accepted if use.endswith((f"\n{arm}", "\n"))]

    def note_receipt(self, arm: str, receipt: Receipt) -> str | None:
        """Returns the receipt's use, if the model accepted the request."""
        use = model_use(arm, receipt["purpose"], receipt["model"])
        if receipt["status"] in ACCEPTED:
            self._accepted.add(use)
            return use
        if receipt["status"] != PROBE and (error := receipt["body"].get("error")):
            sender = f"arm {arm}" if receipt["purpose"] == "agent" else f"the {receipt['purpose']}"
            self._details[use] = (
                f"{receipt['model']} rejects every request of {sender}, so none of those tasks is"
                f" scored. The latest: {error}"
            )
        return None

    def worth_another_try(self, subjects: Collection[str]) -> Iterable[str]:
        uses = self.got_through.intersection(subjects)
        self.got_through -= uses
        return uses

    def give_up(self, subjects: Collection[str]) -> tuple[StopCause, str]:
        return StopCause.REJECTED, " ".join(self._details.get(use, "") for use in subjects)


class NoStart(Reason):
    """A metered program exited with an error before its first call, as its arm has on every case.

    If another task of the arm gets further, these go again and are scored. Otherwise the run stops.
    """

    cause, most_waiting = ReleaseCause.NO_START, 10

    def __init__(self, stored: StoredWork, arm_names: Mapping[int, str]) -> None:
        self._names, self._said = arm_names, dict[str, str]()
        self.started = {arm for arm, purpose, *_ in stored.sends() if purpose == "agent"}
        self.started |= {
            name for arm, name in arm_names.items() if stored.an_answered_case(arm) is not None
        }

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> None:
        if assignment["arm"] in self.started:
            assignment["can_start"] = True

    def after_release(self, task: TaskKey, subject: str) -> str:
        self._said[self._names[task.arm]] = subject
        return self._names[task.arm]

    def over(self, subjects: Collection[str], gauges: Gauges) -> Iterable[str]:
        return self.started.intersection(subjects)

    def give_up(self, subjects: Collection[str]) -> tuple[StopCause, str]:
        details = (f"Arm {arm} is not scored, as {self._said[arm]}" for arm in subjects)
        return StopCause.NO_START, "\n".join(details)


class RephrasingBeingBought(Reason):
    """One task buys a case's rephrasing for all. If it buys nothing, the next of them tries."""

    def __init__(self, open_offers: Container[str]) -> None:
        self._open, self._buyers = open_offers, dict[str, str]()

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> str | None:
        stored = assignment.get("rephrasings")
        if not (stored and lacks_rephrasing(stored)):
            return None
        if (buyer := self._buyers.get(max(stored))) in self._open and buyer != assignment["offer"]:
            return buyer
        self._buyers[max(stored)] = assignment["offer"]
        return None

    def over(self, subjects: Collection[str], gauges: Gauges) -> Iterable[str]:
        self._buyers = {key: offer for key, offer in self._buyers.items() if offer in self._open}
        return (offer for offer in subjects if offer not in self._open)


class InBatch(Reason):
    """The task's calls are rows that wait for a batch, or are in one."""

    cause, ends_unaided, is_long = ReleaseCause.BATCHED, True, True

    def __init__(self, batcher: "Batcher") -> None:
        self._batcher = batcher

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> TaskKey | None:
        return self.after_release(task, "")

    def after_release(self, task: TaskKey, subject: str) -> TaskKey | None:
        return task if self._batcher.queue.await_rows(task) else None

    def over(self, subjects: Collection[TaskKey], gauges: Gauges) -> Iterable[TaskKey]:
        return self._batcher.queue.take_replied()

    def stall(self, gauges: Gauges, *, is_busy: bool) -> Stall | None:
        return self._batcher.stall(is_busy=is_busy)


class LacksRivalAnswer(Reason):
    """A rival is an arm that a preference check compares with.

    A task buys its own answer first, and then waits for the task of each rival arm.
    """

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
            arm, own_name = assignment["arm"], self._ledger.plan.own_name
            assignment["rivals"] = {
                own_name(self._names[each.arm]): self._stored.outcome(each) or _GIVEN_UP
                for each in needed
            }
            elsewhere = self._stored.rulings_elsewhere(task, arm, own_name(arm))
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
        arm, checks = assignment["arm"], plan.part_of(assignment["arm"]).checks
        names = (by_check[check] for check in by_check if checks[check].covers(case))
        return [
            TaskKey(task.case, numbers[name], min(task.rep, plan.arms[name].reps))
            for name in dict.fromkeys(plan.beside(arm, name) for some in names for name in some)
        ]

    def _is_final(self, task: TaskKey) -> bool:
        """An answer from a lost lease gives way to that of the try which is under way."""
        if self._ledger.has_usable_answer(task):
            return not self._is_answering(task)
        return self._stored.is_finished(task)
