"""Applying the stopping rule to a ledger as its results come in."""

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from fairsweep.ledger.records import DECISIONS_KEY, CaseRecord
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.reducer.counting.column import ResultCollector, TaskCollector
from fairsweep.reducer.counting.completion import Completer
from fairsweep.reducer.measures.pairs import live_pairs
from fairsweep.statistics.inference import Flags
from fairsweep.stopping.gates import Block, GateWatcher, score_bounds
from fairsweep.stopping.rule import StoppingRule, next_look
from fairsweep_definitions.schema.definition import Gate, StopEarly
from fairsweep_definitions.schema.plan import PlannedCheck

_LEAST_LEAD = 32
_LEAD_SHARE = 0.125
# The scheduler has leases to keep, so it reads about this many results in one go.
_MOST_TASKS_READ = 2000


def short_reach(decided: int) -> int:
    """How many cases may have started when `decided` have been looked at, for direct calls."""
    return decided + max(_LEAST_LEAD, int(decided * _LEAD_SHARE))


class Stopper:
    """The scheduler's view of `stop_early`: which arms have stopped, and how far work may go.

    `reach` limits the work in flight. It changes what is bought past a decision, never the
    decision. A new one reads the run from its first case, and keeps the decisions that are stored.
    """

    def __init__(
        self, ledger: LedgerWriter, settings: StopEarly, reach: Callable[[int], int] = short_reach
    ) -> None:
        self._ledger, self._plan, self._reach = ledger, ledger.plan, reach
        self._check = settings.check or ""
        self._total, self._look_at = ledger.case_count(), next_look(0)
        arms = self._plan.live_arms
        self._rule = StoppingRule(settings, arms, live_pairs(self._plan), ledger.decisions())
        self._numbers = [number for number, _ in ledger.cases_in_order()]
        self._rank_of = np.zeros(max(self._numbers) + 1, dtype=np.int64)
        self._rank_of[self._numbers] = np.arange(self._total)
        self._gates = GateWatcher(self._plan, self._scope_of)
        self._completer = Completer(ledger, arms, pool=False)
        self._owed = dict(self._owed_to_controls())
        self._complete = 0
        tasks_of_case = sum(self._plan.arms[arm].reps for arm in arms)
        self._cases_at_once = max(1, _MOST_TASKS_READ // tasks_of_case)
        self.stopped = self._rule.decisions.stops

    def may_start(self, case_number: int) -> bool:
        """Whether the live arms may start this case yet. Those of the next look always may."""
        horizon = max(self._reach(self._rule.decisions.cases), self._look_at)
        return bool(self._rank_of[case_number] < horizon)

    def advance(self) -> list[str]:
        """Decide on the results that have come in, up to a limit, and return the arms that stop."""
        stopping: list[str] = []
        limit, read = self._rule.cases + self._cases_at_once, -1
        while read < self._rule.cases < limit:
            read = self._rule.cases
            stopping += self._read_block()
        return stopping

    def _read_block(self) -> list[str]:
        running = [arm for arm in self._rule.arms if arm not in self.stopped]
        # The run's last case is for the fixed-size test, and stopping there would save nothing.
        if not running or self._look_at >= self._total:
            return []
        end = min(self._look_at, self._rule.cases + self._cases_at_once)
        while self._complete < end and self._is_complete(self._complete, running):
            self._complete += 1
        if self._complete < end:
            return []
        self._add(self._block(self._numbers[self._rule.cases : end], running))
        return self._look() if end == self._look_at else []

    def catch_up(self) -> None:
        """Decide all that the stored results allow."""
        read = -1
        while read < self._rule.cases:
            read = self._rule.cases
            self.advance()

    def _look(self) -> list[str]:
        cases, self._look_at = self._look_at, next_look(self._look_at)
        if cases <= self._rule.decisions.cases:
            return []
        needed = self._gates.needed_arms(self.stopped)
        needed.update(arm for arm, owed in self._owed.items() if cases < owed)
        if needed:
            needed.update(check.against for check in self._plan.preferences if check.against)
        stopping = self._rule.look(needed)
        self._ledger.set_meta(DECISIONS_KEY, self._rule.decisions.stored())
        return stopping

    def _is_complete(self, rank: int, arms: list[str]) -> bool:
        finished, numbers = (
            self._ledger.finished_reps(self._numbers[rank]),
            self._ledger.arm_numbers,
        )
        return all(
            (numbers[arm], rep) in finished
            for arm in arms
            for rep in range(1, self._plan.arms[arm].reps + 1)
        )

    def _block(self, numbers: list[int], arms: list[str]) -> Block:
        checks = {self._check, *self._gates.checks}
        tasks = {arm: TaskCollector(self._plan.arms[arm].reps) for arm in arms}
        results = {
            (arm, check): ResultCollector(self._plan.checks[check])
            for arm, check in itertools.product(arms, checks)
            if check in self._plan.arms[arm].checks
        }
        records = list(self._ledger.numbered_records(numbers, arms))
        for row, record in enumerate(records):
            for arm, finished_tasks, by_check, _ in self._completer.complete(record):
                tasks[arm].add(row, finished_tasks)
                for check in checks.intersection(by_check):
                    results[arm, check].add(by_check[check])
        columns = {key: found.column(tasks[key[0]]) for key, found in results.items()}
        for (_, check), column in list(columns.items()):
            if (against := self._plan.checks[check].against) in arms:
                columns[against, check] = column.at_even_odds()
        return Block([record.case for record in records], columns)

    def _add(self, block: Block) -> None:
        bounds = np.full((2, len(self._rule.arms), len(block.cases)), np.nan)
        for index, arm in enumerate(self._rule.arms):
            if column := block.columns.get((arm, self._check)):
                bounds[:, index] = score_bounds(column)
        self._rule.add(*bounds)
        self._gates.add(block)

    def _scope_of(self, gate: Gate, check: PlannedCheck | None) -> Flags:
        root = check and self._plan.checks[check.root]
        if not (gate.tags or gate.category is not None or (root and (root.tags or root.sample))):
            return np.ones(self._total, dtype=np.bool_)
        return np.array(
            [
                gate.covers(record.case) and (root is None or root.covers(record.case))
                for record in self._all_cases()
            ]
        )

    def _all_cases(self) -> Iterator[CaseRecord]:
        return self._ledger.numbered_records(self._numbers, arms=())

    def _owed_to_controls(self) -> Iterator[tuple[str, int]]:
        """How many cases an arm must run, for controls that are made from it or lose to it."""
        plan = self._plan
        for name in self._rule.arms:
            samples = [
                arm.sample
                for arm in plan.arms.values()
                if arm.settings.control
                and (
                    arm.kind.lender == name
                    or [name] in arm.rivals.values()
                    or (arm.settings.control.must == "lose" and plan.reference == name)
                )
            ]
            if samples:
                yield name, max(map(self._end_of, samples))

    def _end_of(self, sample: frozenset[str] | None) -> int:
        if sample is None:
            return self._total
        return max((self._ranks[case] + 1 for case in sample), default=0)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {case_id: rank for rank, (_, case_id) in enumerate(self._ledger.cases_in_order())}
