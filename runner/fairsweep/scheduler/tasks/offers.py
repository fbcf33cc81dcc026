"""The tasks that are under way, and what each event means for them and for the ledger."""

import itertools
import math
import secrets
from collections import Counter, deque
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import structlog

from fairsweep.ledger.journal import add_call, add_divergence
from fairsweep.ledger.perturbations import add_rephrasing
from fairsweep.ledger.unconfirmed import note_sender
from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.scheduler.money.budget import BudgetController
from fairsweep.scheduler.money.forecast import Forecast, Offer
from fairsweep.scheduler.tasks.backlog import Backlog, Phase
from fairsweep.scheduler.tasks.crowding import Crowding
from fairsweep.scheduler.tasks.error_rate import ErrorRate
from fairsweep.scheduler.tasks.reasons import (
    InBatch,
    LacksRivalAnswer,
    ModelDown,
    NoStart,
    RephrasingBeingBought,
    UseRejected,
)
from fairsweep.scheduler.tasks.services import ServiceDown, ServiceFailed
from fairsweep.scheduler.tasks.vetting import Unvetted
from fairsweep.scheduler.tasks.waiting import Reason, Waiting
from fairsweep_definitions.data.outcomes import INSTRUMENT_FAILURES
from fairsweep_workers.coordinator.events import (
    Answered,
    Assignment,
    Called,
    Event,
    Finished,
    Receipt,
    ReleaseCause,
    Released,
    Unserved,
)
from fairsweep_workers.coordinator.stop_causes import StopCause

if TYPE_CHECKING:
    from fairsweep.scheduler.batches.batcher import Batcher
    from fairsweep.stopping.stopper import Stopper

log = structlog.get_logger()

_DEATHS_BEFORE_GIVING_UP = 2
# Tasks that only wait for a batch fill no window, and the scheduler has leases to keep.
_MOST_IN_A_DRAW = 5000


class Offers:
    """The tries at tasks that are under way. `stop` is set when the run must start no more."""

    def __init__(
        self,
        ledger: LedgerWriter,
        budget: BudgetController,
        stopper: "Stopper | None" = None,
        batcher: "Batcher | None" = None,
    ) -> None:
        self._batcher, self._has_more = batcher, False
        self._ledger, self._plan, self.budget = ledger, ledger.plan, budget
        self._backlog = Backlog(ledger)
        self._stopper, self._is_paced = stopper, False
        self._stopped = set(stopper.stopped if stopper else ())
        self.abandoned: tuple[StopCause, str] | None = None  # why some benchmarks were given up
        self.open: dict[str, Offer] = {}
        self.stop: tuple[StopCause, str] | None = None
        self.halt_detail = ""
        self.deferred: list[str] = []
        self.moved: set[str] = set()  # the arms and the tasks that run apart
        self._forecast, self._spent_on_open = Forecast(self._plan), 0
        self._answer_costs: dict[TaskKey, int] = {}  # of the tasks that wait for a rival's
        self._current: dict[str, str] = {}
        self._by_arm: Counter[str] = Counter()
        self._again: deque[TaskKey] = deque()
        self._cases: Iterator[list[TaskKey]] = iter(())
        self._next_case: list[TaskKey] | None = None
        self._gating: list[str] = []
        self._is_mock: bool = ledger.meta("state")["mock"]
        self._suspects = self._backlog.suspects()
        self._error_rate = ErrorRate()
        self._crowding = Crowding(self.open, self._again, self._plan.definition.limits.attempts)
        prefix = secrets.token_hex(5)
        self._names = (f"{prefix}-{number}" for number in itertools.count())
        self._rejections = UseRejected(self._backlog.stored)
        self._rivals = LacksRivalAnswer(ledger, self._backlog, self._again, self._is_answering)
        self._rephrasing = RephrasingBeingBought(self.open)
        reasons: list[Reason] = [InBatch(batcher)] if batcher else []
        self.vetting = Unvetted(ledger, self.open)
        if self.vetting.is_needed and not self._is_mock:
            reasons.append(self.vetting)
        reasons += [ModelDown(self._plan), self._rejections]
        self._no_start = NoStart(self._backlog.stored, self._backlog.arm_names)
        if any(arm.kind.command and arm.kind.is_metered for arm in self._plan.arms.values()):
            reasons.append(self._no_start)
        if any(arm.rivals for arm in self._plan.arms.values()):
            reasons.append(self._rivals)
        if any(arm.settings.rephraser for arm in self._plan.arms.values()):
            reasons.append(self._rephrasing)
        self.services = ServiceFailed(ledger, self._backlog)
        if any(arm.kind.url for arm in self._plan.arms.values()):
            reasons += [ServiceDown(self.services), self.services]
        self.waiting = Waiting(reasons, self._again, self._backlog.arm_names)

    def start(self, phase: Phase) -> None:
        self._cases, self._gating = self._backlog.pending(phase, self._stopped), phase.gating
        self._is_paced = phase.paced
        self._rivals.arms_in_phase = {part.arm for part in phase.parts}
        self._next_case = next(self._cases, None)

    @property
    def is_idle(self) -> bool:
        """Whether nothing more will happen until a batch comes back."""
        return not (self.open or self._has_more or (self._again and not self._is_short))

    @property
    def all_offered(self) -> bool:
        return not (self._again or self._next_case or self.waiting.holds_phase)

    @property
    def _is_short(self) -> bool:
        """Whether batches hold the money that any further task would need."""
        return self._batcher is not None and self._batcher.is_short

    def stop_arms(self) -> list[str]:
        """Let `stop_early` see the new results. Returns the open offers of the arms that stop."""
        if not (self._stopper and (arms := self._stopper.advance())):
            return []
        self._drop(arms)
        return [name for name, offer in self.open.items() if offer.arm in arms]

    def abandon(self, benchmark: str, cause: StopCause, detail: str) -> None:
        """Buy nothing more for a VOID benchmark. The run stops once it has no other."""
        earlier = f"{self.abandoned[1]} " if self.abandoned else ""
        self.abandoned = (cause, earlier + (f"{benchmark}: {detail}" if benchmark else detail))
        arms = {name for name, arm in self._plan.arms.items() if arm.benchmark == benchmark}
        if self._stopped | arms == self._plan.arms.keys():
            self.stop = self.stop or self.abandoned
        else:
            self._drop(arms)

    def _drop(self, arms: Collection[str]) -> None:
        self._stopped.update(arms)
        self.waiting.forget(arms)
        if self._batcher:
            for arm in arms:
                self._batcher.queue.stop_awaiting(arm)
        if self._next_case:
            going = [task for task in self._next_case if not self._has_stopped(task)]
            self._next_case = going or next(self._cases, None)

    def _has_stopped(self, task: TaskKey) -> bool:
        return self._backlog.arm_names[task.arm] in self._stopped

    def adopt(self, assignments: list[Assignment]) -> None:
        """Track the tasks that an earlier scheduler left running."""
        for assignment in assignments:
            task = self._track(assignment, buys_answer=False)
            self._rephrasing.holds(task, assignment, self.waiting.gauges)  # it may be a buyer

    def take_back(self, offers: list[str]) -> None:
        for name in offers:
            if name in self.open:
                self._again.append(self._close(name).task)

    def defer(self) -> None:
        """Choose the answers that must wait, so that the money left finishes the others."""
        left, is_spent = self.budget.left, self.stop and self.stop[0] == StopCause.BUDGET
        self.deferred = []
        if left == math.inf or is_spent:
            return
        if not self._forecast.is_ample(+self._by_arm, self._spent_on_open, left):
            self.deferred = self._forecast.to_hold(self.open.values(), left)

    def draw(self, window: int) -> list[Assignment]:
        """The next tasks to offer. Those of a case that has started come before any new case."""
        if self._batcher and not self.open:
            self._batcher.review_shortage()
        self.waiting.wake_what_is_over()
        assignments: list[Assignment] = []
        drawn, self._has_more = itertools.count(1), False
        while len(self.open) < window and not self.stop and (task := self._next_task()):
            if assignment := self._assign(task):
                assignments.append(assignment)
            elif next(drawn) >= _MOST_IN_A_DRAW:
                self._has_more = True
                break
        if not (self.open or self._again or self.stop):
            for benchmark, detail in self.vetting.take_void().items():
                self.abandon(benchmark, StopCause.BROKEN_CASES, detail)
            self.stop = self.stop or self.waiting.end_standstill()
        return assignments

    def _next_task(self) -> TaskKey | None:
        if self._is_short or not self._crowding.has_room():
            return None
        if probe := self.waiting.take_probe():
            return probe
        if self._again:
            may_go = self._can_afford([self._again[0]], is_new_case=False)
        else:
            may_go = self._start_case()
        return self._again.popleft() if may_go else None

    def _can_afford(self, tasks: list[TaskKey], *, is_new_case: bool) -> bool:
        """With nothing under way a task starts whatever is left: only a refusal stops the run."""
        left = self.budget.left
        if left == math.inf or not (self.open or self.waiting.ends_unaided(with_long=is_new_case)):
            self.budget.holds_tasks = False
            return True
        wanted = dict(self._by_arm)
        self.waiting.add_counts(wanted, with_long=is_new_case)
        for task in tasks:
            arm = self._backlog.arm_names[task.arm]
            wanted[arm] = wanted.get(arm, 0) + 1
        self.budget.holds_tasks = bool(self.deferred) or not self._forecast.can_finish(wanted, left)
        return not self.budget.holds_tasks

    def _assign(self, task: TaskKey) -> Assignment | None:
        is_taken = str(task) in self._current
        if is_taken or self._has_stopped(task) or self._backlog.stored.is_finished(task):
            return None
        assignment = self._backlog.assignment(task, next(self._names), self.budget.epoch)
        if problem := self.vetting.problems.get(task.case):
            self._backlog.leave_out(assignment, problem)
            self.waiting.wake(self._rivals, [task])
            return None
        if self.waiting.hold(task, assignment):
            return None
        if self._suspects.get(task, 0) >= _DEATHS_BEFORE_GIVING_UP:
            log.warning("task_given_up", arm=assignment["arm"], case=assignment["case"]["id"])
            self._backlog.give_up(assignment)
            self.waiting.wake(self._rivals, [task])
            return None
        buys_answer = "stored" not in assignment
        if buys_answer and self.budget.has_nothing_for(assignment["arm"]):
            self._again.appendleft(task)
            self._out_of_budget()
            return None
        if task in self._suspects:
            assignment["alone"] = True
        if self._crowding.is_last_try(task):
            assignment["last_try"] = True
        if buys_answer and not self.moved.isdisjoint((assignment["arm"], assignment["task"])):
            assignment["moved"] = True
        assignment["accepted"] = self._rejections.accepted_for(assignment["arm"])
        if self.budget.margins:
            assignment["margins"] = self.budget.margins
        self._track(assignment, buys_answer)
        return assignment

    def _start_case(self) -> bool:
        if self._next_case is None or self.waiting.is_full:
            return False
        stopper = self._stopper if self._is_paced else None
        if stopper and not stopper.may_start(self._next_case[0].case):
            return False
        if not self._can_afford(self._next_case, is_new_case=True):
            return False
        self._again += self._next_case
        self._next_case = next(self._cases, None)
        return True

    def _is_answering(self, task: TaskKey) -> bool:
        return str(task) in self._current and self.open[self._current[str(task)]].is_answering

    def _track(self, assignment: Assignment, buys_answer: bool) -> TaskKey:
        name, arm = assignment["task"], assignment["arm"]
        offer, is_answering = assignment["offer"], buys_answer and self._plan.arms[arm].paid
        self.open[offer] = Offer(TaskKey.parse(name), name, offer, arm, buys_answer, is_answering)
        # What earlier tries bought counts, so that an answer that was begun is served first.
        stored = [entry for entry in assignment.get("journal", ()) if entry["reusable"]]
        self.open[offer].cost = sum(entry["facts"]["cost"] or 0 for entry in stored)
        self._spent_on_open += self.open[offer].cost
        self._current[name] = offer
        self._by_arm[arm] += 1
        return self.open[offer].task

    def _close(self, name: str) -> Offer:
        offer = self.open.pop(name)
        del self._current[offer.name]
        self._by_arm[offer.arm] -= 1
        self._spent_on_open -= offer.cost
        return offer

    def apply(self, events: list[Event]) -> None:
        """Whatever was paid for is stored. Only a task's current offer can finish it."""
        finished_tasks = []
        for event in events:
            if event["kind"] == "queued":
                if self._batcher and event["offer"] in self.open:
                    self._batcher.add(event)
            elif event["kind"] != "finished":
                self._on_event(event)
            elif event["offer"] in self.open:
                if self._was_answered_late(event):
                    self.take_back([event["offer"]])
                else:
                    self._on_finish(event)
                    finished_tasks.append(event)
        self._ledger.add_finished_tasks(finished_tasks)

    def _on_event(self, event: Event) -> None:
        if event["kind"] == "receipt":
            self._on_receipt(event)
        elif event["kind"] == "called":
            self._on_call(event)
        elif event["kind"] == "answered":
            self._on_answer(event)
        elif event["kind"] == "unserved":
            self._on_unserved(event)
        elif event["kind"] == "halted":
            self.halt_detail = event["detail"]
        elif event["kind"] == "released":
            self._on_release(event)
        elif event["kind"] == "vetted":
            self.vetting.note(event)
        else:
            self._store(event)

    def _store(self, event: Event) -> None:
        """These change nothing but the ledger."""
        if event["kind"] == "ruled":
            self._ledger.add_ruling(event)
        elif event["kind"] == "diverged":
            add_divergence(self._ledger, event)
        elif event["kind"] == "rephrased":
            add_rephrasing(self._ledger, event)
        elif event["kind"] == "wasted":
            self._ledger.mark_wasted(event["receipts"])
        elif event["kind"] == "joined" or event["kind"] == "accounted":
            note_sender(self._ledger, event)

    def _was_answered_late(self, event: Finished) -> bool:
        """Whether this try got no answer, while one from a lost lease has come in to be scored."""
        offer = self.open[event["offer"]]
        has_failed = event["failure"] in INSTRUMENT_FAILURES and self._plan.arms[offer.arm].paid
        return has_failed and self._ledger.has_usable_answer(offer.task)

    def _on_receipt(self, receipt: Receipt) -> None:
        offer = self.open.get(receipt["offer"])
        self._ledger.add_receipt(receipt, late=offer is None)
        self.budget.note_receipt(offer.arm if offer else None, receipt)
        if offer is None:
            self._review_waste(receipt["task"])
            return
        offer.cost += receipt["cost"] + receipt["unconfirmed"]
        offer.has_sent = True
        if receipt["purpose"] == "agent":
            self._no_start.started.add(offer.arm)
        self._spent_on_open += receipt["cost"] + receipt["unconfirmed"]
        if report := receipt.get("report"):
            self._forecast.note_reservation(offer.arm, report.get("least", report["reserved"]))
        if use := self._rejections.note_receipt(offer.arm, receipt):
            offer.accepted.add(use)

    def _on_call(self, event: Called) -> None:
        is_late = event["offer"] not in self.open
        add_call(self._ledger, event, late=is_late)
        if is_late:
            self._review_waste(event["task"])

    def _on_answer(self, event: Answered) -> None:
        offer = self.open.get(event["offer"])
        self._ledger.add_answer(event, current=offer is not None)
        if offer is None:
            self._ledger.redeem(event)
        else:
            offer.is_answering = False
            if event["failure"] is None:
                self._no_start.started.add(offer.arm)
            self.services.note_answer(offer.task, offer.arm, event["failure"])
            self.waiting.wake(self._rivals, [offer.task])
        if event.get("served") and event["failure"] not in INSTRUMENT_FAILURES:
            self._ledger.mark_used(event["served"])
        if offer is None or self._plan.arms[offer.arm].paid:
            self._review_waste(event["task"])

    def _on_unserved(self, event: Unserved) -> None:
        if offer := self.open.get(event["offer"]):
            self.services.note_failure(offer.task, offer.arm, event)
            self.stop = self.stop or self.services.stop

    def _review_waste(self, task: str) -> None:
        self._ledger.review_waste(task, under_way=self._current.get(task, ""))

    def _on_release(self, event: Released) -> None:
        if event["offer"] not in self.open:
            return
        offer, cause = self._close(event["offer"]), event["cause"]
        self._review_waste(offer.name)
        if not self._has_stopped(offer.task):
            self.waiting.take_released(offer.task, cause, event.get("subject", ""))
        if cause in (ReleaseCause.LOST, ReleaseCause.DIED):
            log.info("task_lost", arm=offer.arm, task=offer.name, cause=cause)
            self._ledger.add_lost_try(offer.task, died=cause == ReleaseCause.DIED)
            self._suspects = self._backlog.suspects()
        elif cause in (ReleaseCause.BLOCKING, ReleaseCause.STARVED):
            self.moved.add(offer.name)
        elif cause == ReleaseCause.MACHINE_SHORT:
            self._crowding.note_shortage(event["offer"], offer.task)
        elif cause == ReleaseCause.SIGNALLED:
            self._crowding.note_signal(offer.task)
        elif cause == ReleaseCause.REPHRASED:
            self._rejections.got_through |= offer.accepted
        elif cause == ReleaseCause.LACKS_RIVAL_ANSWER and offer.buys_answer:
            self._answer_costs[offer.task] = offer.cost
        elif cause == StopCause.BUDGET:
            self.budget.note_refusal(int(event.get("subject") or 0))
            self._out_of_budget()

    def _on_finish(self, event: Finished) -> None:
        offer = self._close(event["offer"])
        self._crowding.note_finish(offer.task)
        self._rejections.got_through |= offer.accepted
        self.waiting.wake(self._rivals, [offer.task])
        before_waiting = self._answer_costs.pop(offer.task, None)
        if self._batcher:
            self._forecast.note_task(offer.arm, self._batcher.queue.cost_of(offer.task))
        elif offer.buys_answer or before_waiting is not None:
            self._forecast.note_task(offer.arm, offer.cost + (before_waiting or 0))
        # A gating control has its own guard: too many errors make it invalid, and the run VOID.
        if offer.arm in self._gating or not (self._plan.models or self._plan.arms[offer.arm].paid):
            return
        if not self._is_mock:
            self.stop = self.stop or self._error_rate.note(offer.arm, event)

    def _out_of_budget(self) -> None:
        if not (self._batcher and self._batcher.wait_for_money()):
            self.stop = self.stop or self.budget.exhausted
