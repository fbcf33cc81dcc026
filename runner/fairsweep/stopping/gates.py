"""Watching each rule of each gate, to say which arms a gate still needs."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from fairsweep.reducer.counting.column import FAILED, PASSED, Column
from fairsweep.reducer.counting.tally import chance_of
from fairsweep.reducer.measures.pairs import live_pairs
from fairsweep.statistics.anytime import BETS, evidence_needed, log_growth, log_wealth
from fairsweep.statistics.contrast import Bounds, least_lead
from fairsweep.statistics.inference import TIE, Flags, Floats, Integers
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.schema.definition import Gate
from fairsweep_definitions.schema.floors import Floor
from fairsweep_definitions.schema.plan import Plan, PlannedCheck


class Block(NamedTuple):
    """Consecutive cases of the seeded order, with the results of the running arms by check."""

    cases: list[Case]
    columns: dict[tuple[str, str], Column]

    def measured_by_any(self, check: str) -> Flags:
        found = [column.measured for (_, name), column in self.columns.items() if name == check]
        return np.asarray(np.any(found, axis=0))


class MeanTest:
    """A test of whether values between 0 and `most` have a mean above or below a bar."""

    def __init__(self, bar: float, most: float) -> None:
        self._bar, self._most = bar, most
        self._growth = np.zeros((2, BETS))

    def add(self, worst: Floats, best: Floats) -> None:
        if self._bar > 0:
            self._growth[0] += log_growth(worst, self._bar)
        if self._bar < self._most:
            self._growth[1] += log_growth(self._most - best, self._most - self._bar)

    def sides(self, needed: float) -> tuple[bool, bool]:
        """Whether the mean is shown to be above the bar, and whether below it."""
        above, below = log_wealth(self._growth) >= needed
        return bool(above), bool(below)


class Watch:
    """The evidence on one rule of a gate. This base decides nothing before the gate's last case."""

    def add(self, columns: Sequence[Column], cases: Sequence[Case]) -> None:
        """Take more of the gate's cases, with a column for each arm that the rule reads."""

    def is_decided(self, needed: float, remaining: int) -> bool:
        """At the log wealth `needed`, with at most `remaining` cases to come."""
        return False


class _NoFailure(Watch):
    def __init__(self) -> None:
        self._has_failed = False

    def add(self, columns: Sequence[Column], cases: Sequence[Case]) -> None:
        self._has_failed |= bool(columns[0].reps_marked(FAILED).any())

    def is_decided(self, needed: float, remaining: int) -> bool:
        return self._has_failed


class _MinRate(Watch):
    """Decided by the evidence, or because no result to come could change it."""

    def __init__(self, shares: Callable[[Column], Bounds], required: float) -> None:
        self._shares, self._required, self._test = shares, required, MeanTest(required, 1)
        self._counted, self._least, self._most = 0, 0.0, 0.0

    def add(self, columns: Sequence[Column], cases: Sequence[Case]) -> None:
        worst, best = self._shares(columns[0])
        self._test.add(worst, best)
        self._counted += int((~np.isnan(worst)).sum())
        self._least += float(np.nansum(worst))
        self._most += float(np.nansum(best))

    def is_decided(self, needed: float, remaining: int) -> bool:
        enough = (self._required - TIE) * (self._counted + remaining)
        is_certain = self._counted and (self._least >= enough or self._most + remaining < enough)
        return bool(is_certain) or any(self._test.sides(needed))


class _AboveFloor(Watch):
    """It can only pass early: more cases can always show a smaller lead over chance."""

    def __init__(self, floor: Floor) -> None:
        self._floor, self._test = floor, MeanTest(1, 2)

    def add(self, columns: Sequence[Column], cases: Sequence[Case]) -> None:
        floors = np.array([chance_of(self._floor, case) for case in cases])
        excess = _where_applicable(columns[0], 1 + (columns[0].marks[:, 0] == PASSED) - floors)
        self._test.add(excess, excess)

    def is_decided(self, needed: float, remaining: int) -> bool:
        return self._test.sides(needed)[0]


class _Difference(Watch):
    """Decided when the pair is shown to be on one side of `bar`, or within `margin` of 0."""

    def __init__(self, bar: float, margin: float | None = None) -> None:
        bars = (bar, -margin, margin) if margin else (bar,)
        self._tests = [MeanTest(1 + each, 2) for each in bars]

    def add(self, columns: Sequence[Column], cases: Sequence[Case]) -> None:
        (least, most), (their_least, their_most) = map(score_bounds, columns)
        for test in self._tests:
            test.add(1 + least_lead(least, their_most), 1 - least_lead(their_least, most))

    def is_decided(self, needed: float, remaining: int) -> bool:
        sides, *ends = (test.sides(needed) for test in self._tests)
        return any(sides) or (bool(ends) and ends[0][0] and ends[1][1])


@dataclass
class _Rule:
    """One rule on one arm or pair. `scope` marks its cases, in the seeded order."""

    arms: tuple[str, ...]
    check: str
    scope: Flags
    watch: Watch

    def __post_init__(self) -> None:
        self.remaining = int(self.scope.sum())


class GateWatcher:
    """All the rules that hold live arms. `scope_of` marks the cases of a gate and a check."""

    def __init__(self, plan: Plan, scope_of: Callable[[Gate, PlannedCheck | None], Flags]) -> None:
        self._plan, self._scope_of, self._cases = plan, scope_of, 0
        self._rules = [
            rule
            for check in plan.checks.values()
            for gate in check.gates or ([Gate()] if check.must_pass else [])
            for rule in self._rules_of(check, gate)
        ]
        self.checks = {rule.check for rule in self._rules}
        # No less than the result asks of a pair, so that what is decided here is decided there.
        self._needed = evidence_needed(max(len(self._rules), len(live_pairs(plan)), 1))

    def add(self, block: Block) -> None:
        start, self._cases = self._cases, self._cases + len(block.cases)
        for rule in self._rules:
            rows = np.flatnonzero(rule.scope[start : self._cases])
            columns = [block.columns.get((arm, rule.check)) for arm in rule.arms]
            if len(rows) and None not in columns:
                own = [column.within(rows) for column in columns if column]
                if len(own) == 1:
                    own = [own[0].owing(block.measured_by_any(rule.check)[rows])]
                rule.watch.add(own, [block.cases[row] for row in rows])
                rule.remaining -= len(rows)

    def needed_arms(self, stopped: Collection[str]) -> set[str]:
        """The arms of each rule that the cases so far leave open."""
        return {
            arm
            for rule in self._rules
            if rule.remaining
            and not any(arm in stopped for arm in rule.arms)
            and not rule.watch.is_decided(self._needed, rule.remaining)
            for arm in rule.arms
        }

    def _rules_of(self, check: PlannedCheck, gate: Gate) -> Iterator[_Rule]:
        plan, scope = self._plan, self._scope_of(gate, check)
        gated = gate.arms or [arm for arm in plan.live_arms if arm != check.against]

        def rule(arms: tuple[str, ...], watch: Watch, cases: Flags = scope) -> _Rule:
            return _Rule(arms, check.name, cases, Watch() if plan.is_pooled(check.root) else watch)

        for arm in gated:
            yield from (rule((arm,), watch) for watch in _own_watches(check, gate))
            if gate.min_measured is not None:
                # Cases that the check does not apply to count against this rule.
                measured = _MinRate(_measured, gate.min_measured)
                yield rule((arm,), measured, self._scope_of(gate, None))
        for pair in live_pairs(plan):
            if pair[0] in gated and gate.no_regression:
                yield rule(pair, _Difference(0, plan.margin_on(check.name)))
            if pair[0] in gated and gate.max_drop is not None:
                yield rule(pair, _Difference(-gate.max_drop))


def _own_watches(check: PlannedCheck, gate: Gate) -> Iterator[Watch]:
    if check.must_pass:
        yield _NoFailure()
    if gate.min_pass_rate is not None:
        yield _MinRate(partial(_all_of_k_pass, 1), gate.min_pass_rate)
    for k, rate in (gate.min_pass_hat or {}).items():
        yield _MinRate(partial(_all_of_k_pass, k), rate)
    for k, rate in (gate.min_pass_at or {}).items():
        yield _MinRate(partial(_one_of_k_passes, k), rate)
    if gate.above_floor:
        floor = None if check.against else check.floor
        yield _AboveFloor(floor) if floor and floor.derived else Watch()


def score_bounds(column: Column) -> Bounds:
    """Each case's score with its unmeasured reps failing, and with them passing."""
    least, most = column.case_scores(), column.case_scores(unmeasured_pass=True)
    return _where_applicable(column, least), _where_applicable(column, most)


def _all_of_k_pass(k: int, column: Column) -> Bounds:
    return _all_among(k, column, column.passes), _all_among(k, column, column.most_passes)


def _one_of_k_passes(k: int, column: Column) -> Bounds:
    most_misses, fewest_misses = column.reps - column.passes, column.reps - column.most_passes
    return 1 - _all_among(k, column, most_misses), 1 - _all_among(k, column, fewest_misses)


def _all_among(k: int, column: Column, counts: Integers) -> Floats:
    """For each case, the chance that k of its reps are all among `counts` of them."""
    return _where_applicable(column, special.comb(counts, k) / math.comb(column.reps, k))


def _measured(column: Column) -> Bounds:
    shares = column.measured.astype(np.float64)
    return shares, shares


def _where_applicable(column: Column, values: Floats) -> Floats:
    return np.where(column.applicable, values, np.nan)
