"""Intervals of means, win rates and Bradley-Terry strengths."""

from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, special

from fairsweep.statistics.bounded import mean_interval
from fairsweep.statistics.inference import clopper_pearson
from fairsweep.statistics.preference import bradley_terry, p_above_even, win_rate_interval


def contest(random, strengths, cases):
    """Each answer has one worth in all its comparisons, so those of a case are not independent."""
    worth = np.array(strengths)[:, None] + random.gumbel(size=(len(strengths), cases))
    pairs = combinations(range(len(strengths)), 2)
    return {(i, j): (worth[i] > worth[j]).astype(float) for i, j in pairs}


def share_covered(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.parametrize("cases", [8, 30, 200])
@pytest.mark.parametrize(
    ("values", "chances"),
    [
        ((0.9, 0), (0.95, 0.05)),
        ((0.1, 0.2, 1), (0.5, 0.4, 0.1)),
        ((0.3, 0.5, 0.8), (0.3, 0.4, 0.3)),
    ],
)
def test_a_graded_mean_s_interval_covers_even_with_rare_extremes(cases, values, chances):
    samples = np.random.default_rng(0).choice(values, size=(1000, cases), p=chances)
    intervals = [mean_interval(sample, graded=True) for sample in samples]
    assert share_covered(intervals, np.dot(values, chances)) >= 0.93


def test_a_mean_of_passes_has_the_exact_interval():
    assert mean_interval(np.array([1.0] * 7 + [0.0] * 3), graded=False) == clopper_pearson(7, 10)


@pytest.mark.parametrize("cases", [10, 100])
@pytest.mark.parametrize("chances", [(0.3, 0.4, 0.3), (0.02, 0.9, 0.08), (0.05, 0.05, 0.9)])
def test_a_win_rate_s_interval_covers(cases, chances):
    samples = np.random.default_rng(0).choice([0, 0.5, 1], size=(400, cases), p=chances)
    assert share_covered(map(win_rate_interval, samples), chances[1] / 2 + chances[2]) >= 0.93


def test_ties_are_no_evidence_either_way():
    wins = np.ones(6)
    assert p_above_even(np.full(500, 0.5)) == p_above_even(1 - wins) == 1
    assert p_above_even(np.append(wins, [0.5] * 50)) == pytest.approx(1 / 64)


def test_strengths_maximise_the_likelihood():
    scores = contest(np.random.default_rng(1), [2, 0.5, 0, -3], 40)
    scores[0, 1][:15] = np.nan

    def loss(strengths):
        return -sum(
            (np.nansum(own) + 0.5) * special.log_expit(strengths[i] - strengths[j])
            + (np.nansum(1 - own) + 0.5) * special.log_expit(strengths[j] - strengths[i])
            for (i, j), own in scores.items()
        )

    best = optimize.minimize(loss, np.zeros(4)).x
    found = [each.value for each in bradley_terry(4, scores)]
    assert found == pytest.approx(best - best.mean(), abs=1e-4)


def test_strengths_intervals_cover_and_equal_arms_are_seldom_ranked():
    random, truth = np.random.default_rng(2), [0.8, 0.2, 0, -0.3, -0.7]
    fits = [bradley_terry(5, contest(random, truth, 60)) for _ in range(400)]
    for arm, strength in enumerate(truth):
        assert 0.92 <= share_covered((fit[arm].interval for fit in fits), strength) <= 0.98
    equal = [bradley_terry(5, contest(random, [0] * 5, 60)) for _ in range(400)]
    assert np.mean([any(arm.ranks != (1, 5) for arm in fit) for fit in equal]) <= 0.06


@pytest.mark.parametrize(("cases", "ranks"), [(1, (1, 2)), (3, (1, 2)), (5, (1, 2)), (14, (1, 1))])
def test_a_clean_sweep_ranks_first_only_when_it_is_too_long_for_luck(cases, ranks):
    winner, _ = bradley_terry(2, {(0, 1): np.ones(cases)})
    assert winner.ranks == ranks
    assert winner.value == pytest.approx(np.log(2 * cases + 1) / 2)
