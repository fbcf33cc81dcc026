"""The weighted mean over benchmarks."""

import numpy as np
import pytest

from fairsweep.statistics.inference import clopper_pearson
from fairsweep.statistics.overall import Stratum, overall_interval
from tests.benchmarks.overall import SCENES, simulate


def passes(weight, passed, cases):
    scores = (np.arange(cases) < passed).astype(float)
    return Stratum(weight, scores, scores)


@pytest.mark.parametrize("passed", [0, 7, 20])
def test_one_benchmark_has_its_own_exact_interval(passed):
    found = overall_interval([passes(3, passed, 20)])
    assert found == pytest.approx(clopper_pearson(passed, 20), abs=1e-6)


def test_a_large_benchmark_does_not_hide_the_noise_of_a_small_one():
    low, high = overall_interval([passes(1, 5000, 10_000), passes(1, 10, 20)])
    assert (low, high) == pytest.approx((0.5 - 0.114, 0.5 + 0.114), abs=0.015)


def test_a_poor_arm_is_ruled_out_and_the_best_is_not():
    *_, held, left = simulate(SCENES["near the ceiling"], trials=30)
    assert held == 1 and left < 2.2
