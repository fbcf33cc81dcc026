"""Granting the allowance that tasks spend from, and starting only the cases that it can finish."""

import math
import time
from collections import Counter

from fairsweep.ledger.writer import Epoch, LedgerWriter
from fairsweep.scheduler.dispatch import Gauges
from fairsweep_definitions.plan import Plan
from fairsweep_workers.gateway.calls import output_cap
from fairsweep_workers.gateway.prices import most_cost_of, to_nano

# Until one of an arm's tasks has finished, its cost is guessed from these.
_GUESSED_INPUT_TOKENS = 500
_GUESSED_AGENT_CALLS = 10
# A grant covers this much time at the present rate of spending. A crash leaves it unconfirmed.
_GRANT_AHEAD_S = 0.5


class BudgetController:
    """The granter of an epoch's allowance: earlier exposure + its grant <= budget, always."""

    def __init__(self, ledger: LedgerWriter, epoch: Epoch) -> None:
        self._ledger, self._plan, self.epoch = ledger, ledger.plan, epoch.number
        budget_usd = self._plan.definition.limits.budget_usd
        self._budget = None if budget_usd is None else to_nano(budget_usd)
        self.granted, self.final = epoch.granted, False
        self._ceiling = self._left = math.inf
        self._rate = 0.0
        self._sample: tuple[float, int | None] = (time.monotonic(), None)
        self._guesses = {name: _guess(self._plan, name) for name in self._plan.arms}
        self._cost: Counter[str] = Counter()
        self._finished: Counter[str] = Counter()
        self._reporting = {row.arm for row in ledger.spend() if row.status == "reported"}

    def top_up(self, gauges: Gauges) -> bool:
        """Write a new grant to the ledger if one is due. It may be used once that is committed."""
        spent = gauges.used - gauges.held
        if self._budget is not None:
            earlier, charged = self._ledger.exposure(self.epoch)
            self._ceiling = self._budget - earlier
            # The gauges can be older than the events that have just ended some tasks.
            self._left = self._ceiling - max(spent, charged)
        cushion = max(gauges.held // 4, int(self._spending_rate(spent) * _GRANT_AHEAD_S))
        before = (self.granted, self.final)
        if gauges.wanted or self.granted - gauges.used < cushion // 2:
            due = min(gauges.used + gauges.wanted + cushion, self._ceiling)
            self.granted = max(self.granted, int(due))
        self.final = self.granted >= self._ceiling
        if self.granted != before[0]:
            self._ledger.update_epoch(self.epoch, self.granted)
        return (self.granted, self.final) != before

    @property
    def allowance(self) -> int:
        """The grant, unless a resume has since lowered the budget below it."""
        return int(min(self.granted, self._ceiling))

    def _spending_rate(self, spent: int) -> float:
        now, (then, earlier) = time.monotonic(), self._sample
        if earlier is None or now - then > _GRANT_AHEAD_S / 2:
            self._rate = 0 if earlier is None else (spent - earlier) / (now - then)
            self._sample = (now, spent)
        return self._rate

    def note_task(self, arm: str, cost: int) -> None:
        """A task that bought its answer has finished at this cost."""
        self._cost[arm] += cost
        self._finished[arm] += 1

    def note_reported_spend(self, arm: str) -> None:
        self._reporting.add(arm)

    def can_finish(self, tasks: Counter[str]) -> bool:
        """Whether what is left of the budget is likely to see these tasks, by arm, to their end."""
        if self._budget is None:
            return True
        expected = sum(self._mean_cost(arm) * count for arm, count in tasks.items())
        # The last call of all must still be able to reserve its worst case.
        headroom = max(self._guesses[arm][1] for arm in tasks)
        return not expected or expected + headroom <= self._left

    def has_nothing_for(self, arm: str) -> bool:
        """An arm that reports its spend afterwards is never refused, so it must not be started."""
        return self._left <= 0 and arm in self._reporting

    def _mean_cost(self, arm: str) -> float:
        if self._finished[arm]:
            return self._cost[arm] / self._finished[arm]
        guess = self._guesses[arm][0]
        unseen = self._plan.arms[arm].kind in ("python", "http", "command")
        # An agent that has not said what it costs is tried on one case first.
        return guess or (max(self._left, 1) if unseen else 0)


def _guess(plan: Plan, name: str) -> tuple[int, int]:
    """A high guess at the cost of one of the arm's tasks, and at its largest reservation."""
    arm = plan.arms[name]

    def reservation(alias: str | None) -> int:
        model = plan.models.get(alias or "")
        return most_cost_of(model.rates, _GUESSED_INPUT_TOKENS, output_cap(model)) if model else 0

    calls = min(
        plan.definition.limits.max_calls, 1 if arm.kind == "model" else _GUESSED_AGENT_CALLS
    )
    asks = [reservation(arm.settings.model)] * calls * arm.paid
    asks.append(to_nano(arm.settings.max_cost_usd or 0))
    for check in plan.checks.values():
        if check.root in arm.checks and not check.composite:
            asks += [reservation(judge or plan.judge) for judge in check.judges]
    return sum(asks), max(asks)
