"""Simulated judges and labellers, whose true rates are known."""

from typing import NamedTuple

import numpy as np

from fairsweep.statistics.correction import Sample, corrected_difference, corrected_rate


class World(NamedTuple):
    """`passes_right` and `passes_wrong` are the judge's chances of passing such an answer."""

    truth: float = 0.6
    passes_right: float = 1.0
    passes_wrong: float = 0.375
    cases: int = 2000
    labels: int = 200
    reps: int = 1
    crashes: float = 0.0

    @property
    def rate(self):
        return self.truth * (1 - self.crashes)

    def sample(self, random, ease=None):
        """A case's reps, and arms given one `ease`, share it four times in five."""
        shape = (self.cases, self.reps)
        ease = random.random((self.cases, 1)) if ease is None else ease
        right = np.where(random.random(shape) < 0.8, ease, random.random(shape)) < self.truth
        passed = random.random(shape) < np.where(right, self.passes_right, self.passes_wrong)
        judged = random.random(shape) >= self.crashes
        reps, cases = np.nonzero(judged.T)
        drawn = cases[: self.labels], reps[: self.labels]
        return Sample(
            judged=judged.mean(axis=1),
            passed=(passed & judged).mean(axis=1),
            passed_by_rule=np.zeros(self.cases),
            cases=drawn[0],
            labels=right[drawn].astype(float),
            verdicts=passed[drawn].astype(float),
        )


class Found(NamedTuple):
    """Widths are means. `wider` counts the intervals wider than the labels alone gave."""

    coverage: float
    width: float
    width_alone: float
    wider: int
    bias: float


def simulate(world, reference=None, runs=1000):
    """The corrected rate or, with a `reference`, the corrected difference. Seeds are 0 up."""
    truth = world.rate - (reference.rate if reference else 0)
    correct = corrected_difference if reference else corrected_rate
    rows = []
    for seed in range(runs):
        random = np.random.default_rng(seed)
        ease = random.random((world.cases, 1))
        samples = [each.sample(random, ease) for each in (world, reference) if each]
        value, (low, high) = correct(*samples)
        alone = np.ptp(correct(*samples, use_judge=False).interval)
        rows.append((low <= truth <= high, high - low, alone, high - low > alone, value - truth))
    covered, width, alone, wider, error = np.mean(rows, axis=0).tolist()
    return Found(covered, width, alone, round(wider * runs), error)
