import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from fairsweep.statistics.bounded import BoundedMean
from fairsweep.statistics.contrast import contrast
from fairsweep.statistics.inference import (
    clopper_pearson,
    holm,
    pass_at_k,
    pass_hat_k,
    sign_test,
    upper_tail,
)
from fairsweep.statistics.sizing import Sizing

seeded = settings(derandomize=True, max_examples=50, deadline=None, database=None)
counts = st.integers(0, 300)


def split(wins, losses, ties=0):
    return contrast(np.repeat([1.0, -1.0, 0.0], [wins, losses, ties]))


def test_the_check_values_hold():
    assert sign_test(8, 2) == approx(0.109375)
    assert sign_test(6, 0) == approx(0.03125)
    assert sign_test(0, 0) == 1
    assert clopper_pearson(7, 14) == approx((0.230361, 0.769639), abs=1e-6)
    assert upper_tail(4, np.full(12, 1 / 12)) == approx(0.013830, abs=1e-6)


@seeded
@given(counts, counts.filter(bool))
def test_the_sign_test_and_clopper_pearson_agree_with_scipy(wins, losses):
    exact = stats.binomtest(wins, wins + losses)
    assert sign_test(wins, losses) == approx(exact.pvalue, rel=1e-9, abs=0)
    assert clopper_pearson(wins, wins + losses) == approx(tuple(exact.proportion_ci()), abs=1e-9)


@seeded
@given(st.lists(st.sampled_from([0, 0.1, 0.25, 0.5, 0.93, 1]), min_size=1, max_size=40), st.data())
def test_the_upper_tail_agrees_with_scipys_poisson_binomial(floors, data):
    passes = data.draw(st.integers(0, len(floors)))
    expected = stats.poisson_binom(floors).pmf(np.arange(passes, len(floors) + 1)).sum()
    assert upper_tail(passes, np.array(floors, dtype=float)) == approx(expected, rel=1e-9, abs=0)


def test_a_far_tail_of_many_cases_keeps_its_precision():
    floors = np.repeat([0.25, 0.25 + 1e-13], 25_000)
    expected = stats.binom.sf(14_999, 50_000, 0.25)
    assert upper_tail(15_000, floors) == approx(expected, rel=1e-6, abs=0)


@seeded
@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_holm_is_the_closed_bonferroni_test(p_values):
    def closed(index):
        others = p_values[:index] + p_values[index + 1 :]
        groups = (g for n in range(len(p_values)) for g in itertools.combinations(others, n))
        return min(1, max((len(group) + 1) * min([p_values[index], *group]) for group in groups))

    assert holm(p_values) == approx([closed(index) for index in range(len(p_values))])


@seeded
@given(st.integers(1, 12), st.data())
def test_pass_at_k_and_pass_hat_k_are_hypergeometric(reps, data):
    passes = np.array(data.draw(st.lists(st.integers(0, reps), min_size=1, max_size=20)))
    k = data.draw(st.integers(1, reps))
    drawn = stats.hypergeom(reps, passes, k)
    assert pass_at_k(passes, reps)[k - 1] == approx(drawn.sf(0).mean(), abs=1e-12)
    assert pass_hat_k(passes, reps)[k - 1] == approx(drawn.pmf(k).mean(), abs=1e-12)


@seeded
@given(counts, counts, counts)
def test_a_pass_or_fail_pair_has_the_exact_p_of_the_sign_test(wins, losses, ties):
    assert split(wins, losses, ties).p == approx(sign_test(wins, losses), rel=1e-9, abs=0)


@pytest.mark.parametrize("cases", [3, 10, 60])
@pytest.mark.parametrize("shape", [(0.2, 0.2), (8, 1), (1, 8)])
def test_the_saddlepoint_gives_what_drawing_the_weights_does(cases, shape):
    random = np.random.default_rng(0)
    values = random.beta(*shape, cases)
    means = random.dirichlet(np.ones(cases + 1), 40_000)[:, 1:] @ values
    mean = BoundedMean(values, 0)
    bound = mean.lower_bound(0.025)
    assert np.mean(means <= bound) == approx(0.025, abs=0.004)
    assert mean.p_above(bound) == approx(0.025, rel=1e-4)


@seeded
@given(st.lists(st.tuples(st.floats(-1, 1), st.integers(1, 2000)), min_size=1, max_size=6))
def test_the_outcome_the_p_and_the_interval_agree(repeated):
    found = contrast(np.repeat(*map(np.array, zip(*repeated, strict=True))))
    low, high = found.interval
    assert -1 <= low <= found.delta + 1e-8 and found.delta - 1e-8 <= high <= 1
    assert (found.p <= 0.05) == (low > 0 or high < 0) == (found.outcome() in ("better", "worse"))


@pytest.mark.parametrize("differences", [[0], [0] * 500, [1] * 500, [-1] * 7, [0.2] * 40])
def test_the_paired_interval_never_has_zero_width(differences):
    low, high = contrast(np.array(differences, dtype=float)).interval
    assert -1 <= low <= differences[0] <= high <= 1
    assert high - low > 0.005


def test_three_untied_cases_in_a_hundred_are_covered():
    covered = sum(
        stats.binom.pmf(wins, 100, 0.03)
        for wins in range(20)
        if (ends := split(wins, 0, 100 - wins).interval)[0] <= 0.03 <= ends[1]
    )
    assert covered >= 0.93


@pytest.mark.parametrize(("rate", "cases", "reps"), [(0.98, 200, 10), (0.99, 400, 20)])
def test_a_steady_arm_whose_rare_failures_are_whole_does_not_win_by_luck(rate, cases, reps):
    random = np.random.default_rng(0)
    steady = random.random((500, cases)) < rate
    noisy = random.binomial(reps, rate, (500, cases)) / reps
    outcomes = [contrast(sweep).outcome() for sweep in steady - noisy]
    assert outcomes.count("better") + outcomes.count("worse") <= 0.05 * 500


@pytest.mark.parametrize(
    ("found", "outcome"),
    [
        ((6, 0, 0), "better"),
        ((0, 6, 994), "worse"),
        ((5, 0, 95), "underpowered"),
        ((0, 0, 0), "underpowered"),
        ((8, 2, 10), "inconclusive"),
    ],
)
def test_the_outcome_follows_the_untied_cases(found, outcome):
    assert split(*found).outcome() == outcome


def test_a_pair_is_underpowered_when_its_family_puts_significance_out_of_reach():
    assert split(6, 0).outcome(others=[split(5, 4).p]) == "underpowered"
    assert split(6, 0).outcome(others=[split(11, 0).p]) == "better"


def test_noisy_arms_that_equal_a_steady_reference_are_corrected_as_a_family():
    random, called = np.random.default_rng(0), 0
    for _ in range(150):
        differences = random.binomial(5, 0.7, (6, 300)) / 5 - (random.random((6, 300)) < 0.7)
        family = [contrast(row) for row in differences]
        rivals = [[other.p for other in family if other is not each] for each in family]
        outcomes = {each.outcome(others) for each, others in zip(family, rivals, strict=True)}
        called += bool(outcomes & {"better", "worse"})
    assert called <= 150 * 0.06


def test_many_small_losses_and_a_few_large_wins_are_no_difference():
    found = contrast(np.repeat([-0.2, 0.8], [80, 20]))
    assert found.outcome() == "inconclusive"


def test_small_steady_gains_count_once_they_outweigh_a_whole_loss_not_yet_seen():
    assert contrast(np.full(50, 0.01)).outcome() == "inconclusive"
    assert contrast(np.full(500, 0.01)).outcome() == "better"


def test_a_difference_within_rounding_is_a_tie():
    found = contrast(np.array([0.1 + 0.2 - 0.3, 1e-8]))
    assert (found.wins, found.ties) == (1, 1)


def test_the_smallest_detectable_difference_is_found_about_four_times_in_five():
    random = np.random.default_rng(0)
    smallest = Sizing.of_pilot(np.repeat([1.0, -1.0, 0.0], [150, 150, 700])).smallest_gap(1000)
    chances = [0.15 + smallest / 2, 0.15 - smallest / 2, 0.7]
    sweeps = [split(*random.multinomial(1000, chances)).outcome() for _ in range(400)]
    assert math.isclose(sweeps.count("better") / 400, 0.8, abs_tol=0.07)
