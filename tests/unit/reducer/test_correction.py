import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep.statistics.correction import corrected_difference, corrected_rate
from fairsweep.statistics.inference import clopper_pearson
from tests.support.simulated_labels import World, simulate

RATES = st.sampled_from([0, 0.05, 0.5, 0.95, 1])
WORLDS = st.builds(
    World,
    truth=RATES,
    passes_right=RATES,
    passes_wrong=RATES,
    cases=st.just(40),
    labels=st.integers(1, 150),
    reps=st.integers(1, 3),
    crashes=st.sampled_from([0, 0.3]),
)


@pytest.mark.parametrize("world", [World(), World(passes_right=0.9, passes_wrong=0.525)])
def test_200_labels_correct_a_judge_that_is_15_points_too_kind(world):
    judged = world.truth * world.passes_right + (1 - world.truth) * world.passes_wrong
    assert judged == pytest.approx(world.truth + 0.15)
    found = simulate(world, runs=1000)
    assert found.coverage >= 0.93 and abs(found.bias) < 0.005
    assert found.wider == 0
    assert found.width < 2 * 1.96 * math.sqrt(0.6 * 0.4 / 200)


def test_a_judge_that_favours_one_arm_gives_it_no_corrected_lead():
    favoured = World(cases=500, labels=100)
    found = simulate(favoured, favoured._replace(passes_wrong=0), runs=400)
    assert found.coverage >= 0.93 and abs(found.bias) < 0.01 and found.wider == 0


def test_a_judge_that_passes_everything_leaves_the_labels_exact_interval():
    sample = World(passes_wrong=1).sample(np.random.default_rng(0))
    rate, interval = corrected_rate(sample)
    assert rate == pytest.approx(sample.labels.mean())
    assert interval == pytest.approx(clopper_pearson(sample.labels.sum(), 200))


def test_a_few_labels_that_all_agree_do_not_make_the_judge_certain():
    sample = World(passes_wrong=0, cases=100_000, labels=30).sample(np.random.default_rng(0))
    low, high = corrected_rate(sample).interval
    # One judge in twenty that is 9.5 points too kind would get all 30 right.
    assert low < sample.passed.mean() - 0.09 and high - low < 0.25


@settings(derandomize=True, max_examples=100, deadline=None)
@given(WORLDS, WORLDS, st.integers(0, 1000))
def test_any_sample_gives_a_sound_interval_no_wider_than_the_labels_alone(ours, theirs, seed):
    random = np.random.default_rng(seed)
    first, second = ours.sample(random), theirs.sample(random)
    for correct, samples, least in (
        (corrected_rate, [first], 0),
        (corrected_difference, [first, second], -1),
    ):
        value, (low, high) = correct(*samples)
        assert least <= low <= value + 1e-9 and value - 1e-9 <= high <= 1 and low < high
        assert high - low <= np.ptp(correct(*samples, use_judge=False).interval) + 1e-9
    assert corrected_difference(second, first).value == pytest.approx(-value)
