"""What tasks are likely to cost, learned as the run goes, and which the money left can finish."""

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from fairsweep.ledger.batches import mean_case_bytes
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import TaskKey
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.events import NANO
from fairsweep_workers.gateway.billing import in_batch
from fairsweep_workers.gateway.calls import output_cap
from fairsweep_workers.gateway.prices import most_cost_of, to_nano

# Until one of an arm's tasks has finished, its cost is guessed from these.
_GUESSED_INPUT_TOKENS = 500
_GUESSED_AGENT_CALLS = 10
_RECENT_TASKS = 64
# The share of the money left that may go into answers whose end nothing foretells.
_EXPLORING_SHARE = 0.1
# How long answers are held for others that have yet to send anything.
_PATIENCE_S = 3.0


@dataclass(slots=True)
class Offer:
    """A task that is under way, and what it has cost so far."""

    task: TaskKey
    name: str
    offer: str
    arm: str
    buys_answer: bool
    is_answering: bool
    cost: int = 0
    has_sent: bool = False
    accepted: set[str] = field(default_factory=set)


class Forecast:
    """The cost of each arm's tasks, in nano-dollars."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        asks = {name: _guessed_reservations(plan, name) for name in plan.arms}
        self._guesses = {name: sum(amounts) for name, amounts in asks.items()}
        self._largest_ask = {name: max(amounts) for name, amounts in asks.items()}
        self._unled_since: float | None = None
        self._cost: Counter[str] = Counter()
        self._finished: Counter[str] = Counter()
        self._recent: defaultdict[str, deque[int]] = defaultdict(
            lambda: deque(maxlen=_RECENT_TASKS)
        )

    def note_task(self, arm: str, cost: int) -> None:
        """A task that bought its answer has finished at this cost."""
        self._cost[arm] += cost
        self._finished[arm] += 1
        self._recent[arm].append(cost)

    def note_reservation(self, arm: str, amount: int) -> None:
        self._largest_ask[arm] = max(self._largest_ask[arm], amount)

    def can_finish(self, tasks: Mapping[str, int], left: float) -> bool:
        """Whether the money left is likely to see these tasks, by arm, from start to end."""
        expected, headroom = 0.0, 0
        for arm, count in tasks.items():
            if count > 0:
                expected += self._mean_cost(arm, left) * count
                headroom = max(headroom, self._largest_ask[arm])
        return not expected or expected + headroom <= left

    def to_hold(self, tasks: Collection[Offer], left: float) -> list[str]:
        """Like `to_defer`, but never for long in favour of tasks that may not be running.

        Those can be queued for a worker or a child process, behind the very answers that wait.
        """
        deferred = self.to_defer(tasks, left)
        running = [task for task in tasks if task.has_sent]
        if not deferred or {task.offer for task in running}.difference(deferred):
            self._unled_since = None
            return deferred
        self._unled_since = self._unled_since or time.monotonic()
        if time.monotonic() - self._unled_since < _PATIENCE_S:
            return deferred
        idle = {task.offer for task in tasks if running and not task.has_sent}
        return [*self.to_defer(running, left), *idle.intersection(deferred)]

    def to_defer(self, tasks: Collection[Offer], left: float) -> list[str]:
        """The answers that must wait so that the others can finish. `tasks` are oldest first."""
        deferred: list[str] = []
        needs = {task.offer: self._still_needed(task) for task in tasks}
        # These have outspent every finished task of their arm, or none has finished.
        unknown = [task for task in tasks if task.is_answering and needs[task.offer] is None]
        at_risk = sum(task.cost for task in unknown)
        if at_risk > _EXPLORING_SHARE * (left + at_risk):
            leaders = {task.arm: task for task in sorted(unknown, key=lambda task: task.cost)}
            deferred += [task.offer for task in unknown if task is not leaders[task.arm]]
        unclaimed, one_goes_on = left - self._headroom({task.arm for task in tasks}), at_risk > 0
        for task in sorted(tasks, key=lambda task: (task.is_answering, not task.cost)):
            if need := needs[task.offer]:
                unclaimed -= need
                if unclaimed < 0 and one_goes_on and task.is_answering:
                    deferred.append(task.offer)
                one_goes_on |= task.is_answering
        return deferred

    def is_ample(self, tasks: Counter[str], spent_on_them: int, left: float) -> bool:
        """A quick proof that `to_defer` would find nothing."""
        most = sum(max(self._recent[arm], default=0) * count for arm, count in tasks.items())
        return spent_on_them <= _EXPLORING_SHARE * left and most + self._headroom(tasks) <= left

    def _headroom(self, arms: Collection[str]) -> int:
        """The last call of all must still be able to reserve its worst case."""
        return max((self._largest_ask[arm] for arm in arms), default=0)

    def _still_needed(self, task: Offer) -> float | None:
        """Judged by the finished tasks that got as far. Cheap ones finish first, and say little."""
        further = [cost for cost in self._recent[task.arm] if cost > task.cost or not task.cost]
        return sum(further) / len(further) - task.cost if further else None

    def _mean_cost(self, arm: str, left: float) -> float:
        if self._finished[arm]:
            return self._cost[arm] / self._finished[arm]
        unseen = self._plan.arms[arm].kind.is_agent
        # An agent that has not said what it costs is tried on one case first.
        return self._guesses[arm] or (max(left, 1) if unseen else 0)


class OneRound:
    """A high guess at what the pending tasks reserve if all go at once, as batches need them to."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._asks = ledger, dict[str, list[int]]()
        plan, case_bytes = ledger.plan, mean_case_bytes(ledger)
        for name, arm in plan.arms.items():
            # A call reserves a token for each byte that it sends.
            tokens = (
                _GUESSED_INPUT_TOKENS
                + case_bytes
                + len(arm.settings.model_dump_json(exclude_defaults=True).encode())
            )
            self._asks[name] = _guessed_reservations(plan, name, tokens)

    def budget_usd(self, at_least: int = 0) -> float:
        """The total budget for it, up to a whole cent. `at_least` is known to be reserved."""
        pending = {arm: row.pending for arm, row in self._ledger.progress().items() if row.pending}
        reserved = max(
            sum(sum(self._asks[arm]) * tasks for arm, tasks in pending.items()), at_least
        )
        reserved += max((max(self._asks[arm]) for arm in pending), default=0)
        cost = self._ledger.cost()
        used: float = cost["total_usd"] + cost["unconfirmed_usd"]
        return math.ceil((used + reserved / NANO) * 100) / 100


def _guessed_reservations(
    plan: Plan, name: str, input_tokens: int = _GUESSED_INPUT_TOKENS
) -> list[int]:
    """A high guess at what one of the arm's tasks reserves, call by call."""
    arm, plan = plan.arms[name], plan.part_of(name)

    def reservation(alias: str | None) -> int:
        model = plan.models.get(alias or "")
        if model is None:
            return 0
        most = most_cost_of(model.rates, input_tokens, output_cap(model))
        return in_batch(model, most) if model.batch else most

    most_calls = min(plan.definition.limits.max_calls, _GUESSED_AGENT_CALLS)
    calls = 1 if arm.kind.makes_one_call(plan.definition) else most_calls
    asks = [reservation(arm.settings.model)] * calls * arm.paid
    asks += [to_nano(arm.settings.max_cost_usd or 0), reservation(arm.settings.rephraser)]
    for check in plan.checks.values():
        if check.root in arm.checks and not check.composite:
            calls = 2 * len(arm.rivals[check.name]) if check.name in arm.rivals else 1
            asks += [reservation(judge or plan.judge) for judge in check.judges] * calls
    return asks
