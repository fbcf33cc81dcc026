"""Drawing the next tasks to offer, and keeping count of those that are under way."""

import itertools
import math
import secrets
from collections import Counter, deque
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import structlog

from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep.scheduler.money.budget import BudgetController
from fairsweep.scheduler.money.forecast import Forecast, Offer
from fairsweep.scheduler.tasks.backlog import Backlog, Phase
from fairsweep.scheduler.tasks.crowding import Crowding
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
from fairsweep_workers.coordinator.events import (
    Assignment,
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
        self.batcher, self._has_more = batcher, False
        self._plan, self.budget = ledger.plan, budget
        self.backlog = Backlog(ledger)
        self._stopper, self._is_paced = stopper, False
        self._stopped = set(stopper.stopped if stopper else ())
        self.abandoned: tuple[StopCause, str] | None = None  # why some benchmarks were given up
        self.open: dict[str, Offer] = {}
        self.stop: tuple[StopCause, str] | None = None
        self.deferred: list[str] = []
        self.moved: set[str] = set()  # the arms and the tasks that run apart
        self.forecast, self._spent_on_open = Forecast(self._plan), 0
        self._current: dict[str, str] = {}
        self._by_arm: Counter[str] = Counter()
        self._again: deque[TaskKey] = deque()
        self._cases: Iterator[list[TaskKey]] = iter(())
        self._next_case: list[TaskKey] | None = None
        self.gating: list[str] = []
        self.suspects = self.backlog.suspects()
        self.crowding = Crowding(self.open, self._again, self._plan.definition.limits.attempts)
        prefix = secrets.token_hex(5)
        self._names = (f"{prefix}-{number}" for number in itertools.count())
        self.rejections = UseRejected(self.backlog.stored)
        self.rivals = LacksRivalAnswer(ledger, self.backlog, self._again, self._is_answering)
        self._rephrasing = RephrasingBeingBought(self.open)
        reasons: list[Reason] = [InBatch(batcher)] if batcher else []
        self.vetting = Unvetted(ledger, self.open)
        if self.vetting.is_needed and not ledger.meta("state")["mock"]:
            reasons.append(self.vetting)
        reasons += [ModelDown(self._plan), self.rejections]
        self.no_start = NoStart(self.backlog.stored, self.backlog.arm_names)
        if any(arm.kind.command and arm.kind.is_metered for arm in self._plan.arms.values()):
            reasons.append(self.no_start)
        if any(arm.rivals for arm in self._plan.arms.values()):
            reasons.append(self.rivals)
        if any(arm.settings.rephraser for arm in self._plan.arms.values()):
            reasons.append(self._rephrasing)
        self.services = ServiceFailed(ledger, self.backlog)
        if any(arm.kind.url for arm in self._plan.arms.values()):
            reasons += [ServiceDown(self.services), self.services]
        self.waiting = Waiting(reasons, self._again, self.backlog.arm_names)

    def start(self, phase: Phase) -> None:
        self._cases, self.gating = self.backlog.pending(phase, self._stopped), phase.gating
        self._is_paced = phase.paced
        self.rivals.arms_in_phase = {part.arm for part in phase.parts}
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
        return self.batcher is not None and self.batcher.is_short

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
        if self.batcher:
            for arm in arms:
                self.batcher.queue.stop_awaiting(arm)
        if self._next_case:
            going = [task for task in self._next_case if not self.has_stopped(task)]
            self._next_case = going or next(self._cases, None)

    def has_stopped(self, task: TaskKey) -> bool:
        return self.backlog.arm_names[task.arm] in self._stopped

    def adopt(self, assignments: list[Assignment]) -> None:
        """Track the tasks that an earlier scheduler left running."""
        for assignment in assignments:
            task = self._track(assignment, buys_answer=False)
            self._rephrasing.holds(task, assignment, self.waiting.gauges)  # it may be a buyer

    def take_back(self, offers: list[str]) -> None:
        for name in offers:
            if name in self.open:
                self._again.append(self.close(name).task)

    def defer(self) -> None:
        """Choose the answers that must wait, so that the money left finishes the others."""
        left, is_spent = self.budget.left, self.stop and self.stop[0] == StopCause.BUDGET
        self.deferred = []
        if left == math.inf or is_spent:
            return
        if not self.forecast.is_ample(+self._by_arm, self._spent_on_open, left):
            self.deferred = self.forecast.to_hold(self.open.values(), left)

    def draw(self, window: int) -> list[Assignment]:
        """The next tasks to offer. Those of a case that has started come before any new case."""
        if self.batcher and not self.open:
            self.batcher.review_shortage()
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
        if self._is_short or not self.crowding.has_room():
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
            arm = self.backlog.arm_names[task.arm]
            wanted[arm] = wanted.get(arm, 0) + 1
        self.budget.holds_tasks = bool(self.deferred) or not self.forecast.can_finish(wanted, left)
        return not self.budget.holds_tasks

    def _assign(self, task: TaskKey) -> Assignment | None:
        is_taken = str(task) in self._current
        if is_taken or self.has_stopped(task) or self.backlog.stored.is_finished(task):
            return None
        assignment = self.backlog.assignment(task, next(self._names), self.budget.epoch)
        if problem := self.vetting.problems.get(task.case):
            self.backlog.leave_out(assignment, problem)
            self.waiting.wake(self.rivals, [task])
            return None
        if self.waiting.hold(task, assignment):
            return None
        if self.suspects.get(task, 0) >= _DEATHS_BEFORE_GIVING_UP:
            log.warning("task_given_up", arm=assignment["arm"], case=assignment["case"]["id"])
            self.backlog.give_up(assignment)
            self.waiting.wake(self.rivals, [task])
            return None
        buys_answer = "stored" not in assignment
        if buys_answer and self.budget.has_nothing_for(assignment["arm"]):
            self._again.appendleft(task)
            self.out_of_budget()
            return None
        if task in self.suspects:
            assignment["alone"] = True
        if self.crowding.is_last_try(task):
            assignment["last_try"] = True
        if buys_answer and not self.moved.isdisjoint((assignment["arm"], assignment["task"])):
            assignment["moved"] = True
        assignment["accepted"] = self.rejections.accepted_for(assignment["arm"])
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

    def close(self, name: str) -> Offer:
        offer = self.open.pop(name)
        del self._current[offer.name]
        self._by_arm[offer.arm] -= 1
        self._spent_on_open -= offer.cost
        return offer

    def charge(self, offer: Offer, cost: int) -> None:
        offer.cost += cost
        self._spent_on_open += cost

    def current_offer(self, task: str) -> str:
        return self._current.get(task, "")

    def out_of_budget(self) -> None:
        if not (self.batcher and self.batcher.wait_for_money()):
            self.stop = self.stop or self.budget.exhausted
