"""Sweeps with a known truth, played through the product's stopping rule and its pairing."""

import numpy as np

from fairsweep.ledger.records import Decisions
from fairsweep.reducer.counting.column import (
    ERRORED,
    FAILED,
    NOT_APPLICABLE,
    PASSED,
    PENDING,
    Column,
)
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.measures.pairs import live_pairs, pair_live_arms
from fairsweep.statistics.anytime import log_growth, log_wealth
from fairsweep.statistics.contrast import least_lead
from fairsweep.statistics.terms import ALPHA
from fairsweep.statistics.terms import DIFFERENT as DIFFERENT
from fairsweep.stopping.gates import score_bounds
from fairsweep.stopping.rule import StoppingRule, next_look
from fairsweep_definitions.planning.prepare import prepare

CHECK = "ok"
TWELVE_RATES = [*np.linspace(0.5, 0.75, 11), 0.8]


def plan_of(arms, **stop_early):
    """A plan whose arms are a0, a1 and so on. The first is the reference."""
    definition = {
        "name": "simulated",
        "cases": [{"id": "c", "input": "?", "expected": "!"}],
        "arms": {f"a{n}": {"constant": "!"} for n in range(arms)},
        "checks": {CHECK: {"type": "exact", "floor": {"not_derivable": "It is simulated."}}},
    }
    return prepare(definition | ({"stop_early": stop_early} if stop_early else {})).plan


class SimulatedTally(Tally):
    """A tally of these columns, whose cases are in the seeded order, cut at each arm's stop."""

    def __init__(self, plan, columns, decisions=None):
        self.plan, self.decisions = plan, decisions or Decisions()
        self.ranks = np.arange(len(columns[0]))
        self._late = {CHECK: self.ranks}
        self.columns = {}
        for arm, column in zip(plan.arms, columns, strict=True):
            stop = self.decisions.stops.get(arm)
            self.columns[arm, CHECK] = column.within(self.ranks[: stop.cases] if stop else None)


def decide(plan, columns):
    rule = StoppingRule(plan.definition.stop_early, plan.live_arms, live_pairs(plan))
    return rule.play(*np.stack([score_bounds(column) for column in columns], axis=1))


def ever_apart(columns):
    """Whether, at any look, a bet on one of these arms against another reaches even 1 / ALPHA.

    It takes all looks at once, so that the rule need be played only on the sweeps where it can act.
    """
    least, most = np.stack([score_bounds(column) for column in columns], axis=1)
    ahead, behind = np.nonzero(~np.eye(len(columns), dtype=bool))
    leads = least_lead(least[ahead], most[behind])
    starts = [0]
    while (look := next_look(starts[-1])) < leads.shape[1]:
        starts.append(look)
    values, places = np.unique(leads, return_inverse=True)
    gains = log_growth(1 + values[:, None], 1)[places.reshape(leads.shape)]
    growth = np.add.reduceat(gains, starts, axis=1).cumsum(axis=1)
    return log_wealth(growth).max() >= -np.log(ALPHA)


def pairings(plan, columns, decisions=None):
    return pair_live_arms(SimulatedTally(plan, columns, decisions), CHECK)


def share_bought(decisions, columns):
    spared = sum(len(columns[0]) - stop.cases for stop in decisions.stops.values())
    return 1 - spared / (len(columns) * len(columns[0]))


def column_of(scores, absent=None, mark=ERRORED):
    """`scores` has a row of reps for each case. The reps that are `absent` get the mark."""
    marks = np.where(scores >= 0.5, PASSED, FAILED).astype(np.uint8)
    scores = scores.astype(float)
    if absent is not None:
        marks[absent], scores[absent] = mark, np.nan
    return Column(np.arange(len(scores)), marks, scores)


def pass_or_fail(random, rates, cases):
    return [column_of(random.random((cases, 1)) < rate) for rate in rates]


def graded(random, rates, cases):
    """Alternate arms are bunched near their mean, or spread far from it."""
    bunching = np.resize([20, 1], len(rates))
    return [
        column_of(random.beta(rate * each, (1 - rate) * each, (cases, 1)))
        for rate, each in zip(rates, bunching, strict=True)
    ]


def with_reps(random, rates, cases):
    """Five reps. Alternate arms repeat themselves, or do not."""
    return [
        column_of(np.broadcast_to(random.random((cases, draws)) < rate, (cases, 5)))
        for rate, draws in zip(rates, np.resize([1, 5], len(rates)), strict=True)
    ]


def timed_out_failures(random, rates, cases):
    """Half of the first arm's failures are so slow that they go unmeasured."""
    passed = random.random((cases, 1)) < rates[0]
    lost = ~passed & (random.random((cases, 1)) < 0.5)
    return [column_of(passed, lost), *pass_or_fail(random, rates[1:], cases)]


def giving_up(random, rates, cases):
    """The check does not apply to half of the first arm's failures."""
    passed = random.random((cases, 1)) < rates[0]
    idle = ~passed & (random.random((cases, 1)) < 0.5)
    return [column_of(passed, idle, NOT_APPLICABLE), *pass_or_fail(random, rates[1:], cases)]


def rare_whole_failures(random, cases, share=0.01):
    """Equal means: the second arm is a little better on most cases, and scores 0 on `share`."""
    steady = random.normal(0.9, 0.01, (cases, 1))
    better = random.normal(0.9 / (1 - share), 0.01, (cases, 1))
    return [column_of(steady), column_of(np.where(random.random((cases, 1)) < share, 0, better))]


def looks_with_slow_failures(random, rate, cases, *, every, lag):
    """Two equal arms as they stand at each look. The first one's failures come `lag` cases late."""
    passed = random.random((2, cases, 1)) < rate
    started = np.arange(cases)[:, None]
    finished = [started + lag * ~passed[0], started]
    for now in range(every, cases, every):
        yield [column_of(passed[arm], finished[arm] >= now, PENDING) for arm in (0, 1)]
