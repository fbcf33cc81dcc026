"""Tests and intervals that are valid at any time, and the stopping rule on seeded sweeps."""

import math

import numpy as np
import pytest

from fairsweep.reducer.counting.column import NOT_APPLICABLE
from fairsweep.statistics.anytime import (
    Sample,
    anytime_contrast,
    log_growth,
    log_wealth,
    rate_interval,
)
from fairsweep.statistics.contrast import contrast
from fairsweep.stopping.rule import next_look
from fairsweep.stopping.stopper import short_reach
from tests.support import simulated_sweeps as sweeps
from tests.support.simulated_sweeps import DIFFERENT, column_of, decide, pairings, plan_of


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_a_bet_on_a_mean_at_its_bar_is_exactly_fair():
    wealth = [
        math.exp(Sample(np.repeat([1.0, 0.0], [k, 12 - k])).evidence_above(0.3)) for k in range(13)
    ]
    chances = [math.comb(12, k) * 0.3**k * 0.7 ** (12 - k) for k in range(13)]
    assert np.dot(wealth, chances) == pytest.approx(1)


def test_evidence_is_the_same_in_any_order_and_in_pieces(random):
    values = random.random(300) * 2
    pieces = np.array_split(np.append(random.permutation(values), [np.nan] * 5), 7)
    growth = sum(log_growth(piece, 0.9) for piece in pieces)
    assert log_wealth(growth) == pytest.approx(Sample(values).evidence_above(0.9))


def test_the_outcome_the_p_and_the_interval_always_agree(random):
    outcomes = set()
    for _ in range(100):
        shift, cases = random.uniform(-0.2, 0.2), random.integers(1, 900)
        differences = np.clip(random.normal(shift, 0.3, cases), -1, 1)
        found = anytime_contrast(differences, differences, among=3, margin=0.1)
        (low, high), differs = found.interval, found.outcome in DIFFERENT
        assert low <= differences.mean() <= high
        assert differs == (found.p_adjusted <= 0.05) == (low > 0 or high < 0)
        assert (found.outcome == "equivalent") == (not differs and low > -0.1 and high < 0.1)
        outcomes.add(found.outcome)
    assert outcomes >= {"better", "worse", "equivalent", "inconclusive"}


def test_an_unmeasured_case_counts_against_either_claim():
    wins = np.ones(30)
    assert anytime_contrast(wins, wins, among=1).outcome == "better"
    worst, best = np.append(wins, -wins), np.append(wins, wins)
    assert anytime_contrast(worst, best, among=1).outcome == "inconclusive"


def test_a_rates_interval_covers_it_when_the_arm_stops_at_its_luckiest(random):
    covered = 0
    for _ in range(100):
        passed = (random.random(400) < 0.7).astype(float)
        luck = np.cumsum(passed - 0.7) / np.sqrt(np.arange(1, 401))
        seen = passed[: luck.argmax() + 1]
        covered += rate_interval(seen, seen)[0] <= 0.7
    assert covered >= 95


def test_the_work_allowed_always_reaches_the_next_look():
    assert all(short_reach(cases) >= next_look(cases) for cases in range(0, 10**6, 997))


@pytest.mark.parametrize("goal", ["pairs", "best"])
def test_equal_arms_are_seldom_stopped(random, goal):
    plan = plan_of(3, goal=goal)
    kinds = [sweeps.pass_or_fail, sweeps.graded, sweeps.with_reps, sweeps.timed_out_failures]
    stopped = [bool(decide(plan, kind(random, [0.7] * 3, 300)).stops) for kind in kinds * 25]
    assert sum(stopped) <= 2


def test_the_best_of_twelve_is_kept_for_under_a_third_of_the_calls(random):
    plan, bought = plan_of(12, goal="best"), []
    for _ in range(15):
        columns = sweeps.pass_or_fail(random, sweeps.TWELVE_RATES, 2000)
        decisions = decide(plan, columns)
        assert "a11" not in decisions.drops
        bought.append(sweeps.share_bought(decisions, columns))
    assert np.median(bought) <= 0.3


def test_each_pair_is_reported_as_the_rule_decided_it(random):
    plan = plan_of(5, goal="pairs", margin=0.15)
    for _ in range(15):
        columns = sweeps.pass_or_fail(random, [0.6, 0.3, 0.6, 0.75, 0.9], 1500)
        decisions = decide(plan, columns)
        claims = {each.arm: each.claim() for each in pairings(plan, columns, decisions)}
        assert len(decisions.closed) >= 3
        for pair in decisions.closed:
            assert claims[pair.arm] in (DIFFERENT if pair.differs else ["equivalent"])


def test_a_drop_needs_the_evidence_of_a_lone_pair_and_lowers_no_pairs_bar(random):
    plan = plan_of(4, goal="best")
    for _ in range(15):
        decisions = decide(plan, sweeps.pass_or_fail(random, [0.9, 0.3, 0.6, 0.75], 1000))
        assert decisions.drops.keys() == {"a1", "a2", "a3"}
        assert all(drop.odds >= 200 for drop in decisions.drops.values())
        assert all(pair.among >= 1 for pair in decisions.closed)


def test_arms_that_beat_each_other_in_a_ring_are_not_all_dropped():
    # Each pair shares a third of the cases, on which the next arm always wins.
    scores = np.tile([[1, np.nan, 0], [0, 1, np.nan], [np.nan, 0, 1]], 100)
    columns = [column_of(row[:, None], np.isnan(row[:, None]), NOT_APPLICABLE) for row in scores]
    assert decide(plan_of(3, goal="best"), columns).drops == {}


def test_looking_at_equal_arms_with_slow_failures_finds_no_winner(random):
    plan = plan_of(2)
    seen = [
        pairings(plan, columns)[0]
        for _ in range(10)
        for columns in sweeps.looks_with_slow_failures(random, 0.7, 200, every=50, lag=40)
    ]
    assert any(contrast(each.test.differences).outcome() in DIFFERENT for each in seen)
    assert not any(pairing.claim() in DIFFERENT for pairing in seen)


@pytest.mark.parametrize("cases", [50, 200])
def test_an_arm_whose_whole_failures_are_rare_does_not_win_by_luck(random, cases):
    plan = plan_of(2)
    found = [pairings(plan, sweeps.rare_whole_failures(random, cases))[0] for _ in range(60)]
    assert not any(pairing.claim() in DIFFERENT for pairing in found)
    assert pairings(plan, sweeps.graded(random, [0.6, 0.75], 200))[0].claim() == "better"


@pytest.mark.parametrize("goal", ["pairs", "best"])
def test_an_arm_that_gives_up_where_it_would_fail_stops_no_other(random, goal):
    passed = random.random((2, 1000, 1)) < 0.7
    columns = [column_of(passed[0]), column_of(passed[1], ~passed[1], NOT_APPLICABLE)]
    assert decide(plan_of(2, goal=goal), columns).stops == {}
