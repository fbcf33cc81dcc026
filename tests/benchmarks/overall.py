"""How often the overall interval covers, and `could_be_best` holds the best, in simulated suites.

All the trials of a scene are drawn at once. Each is then given to the product's own functions.
"""

import sys
from functools import partial
from typing import NamedTuple

import numpy as np

from fairsweep.statistics.overall import Stratum, could_be_best, leads, overall_interval

TRIALS = 2000
LEAST_COVERAGE, LEAST_HELD = 0.94, 0.95


class Scene(NamedTuple):
    """`gaps` are how far each arm is below the first. A `graded` score is the mean of 5 reps."""

    cases: tuple[int, ...]
    rates: tuple[float, ...]
    weights: tuple[float, ...]
    gaps: tuple[float, ...]
    graded: bool = False
    group_size: int = 1


SCENES = {
    "three alike, 12 equal arms": Scene((200,) * 3, (0.5, 0.6, 0.7), (1, 1, 1), (0,) * 12),
    "two equal arms": Scene((500, 500), (0.5, 0.5), (1, 1), (0, 0)),
    "uneven sizes": Scene((1300, 200, 20), (0.9, 0.4, 0.3), (1, 1, 1), (0, 0.001, 0.01, 0.15)),
    "a heavy small one": Scene((1000, 10), (0.6, 0.9), (1, 4), (0, 0, 0.05)),
    "near the ceiling": Scene((100, 30, 30), (0.99, 0.97, 0.98), (1, 1, 1), (0, 0.002, 0.2)),
    "ten tiny ones": Scene((5,) * 10, tuple(np.linspace(0.2, 0.9, 10)), (1,) * 10, (0, 0, 0.1)),
    "graded": Scene((100, 40), (0.8, 0.3), (2, 1), (0, 0.001, 0.002, 0.1), graded=True),
    "in groups of 20": Scene((300, 200), (0.6, 0.4), (1, 1), (0, 0, 0.2), group_size=20),
}


def draw(scene, trials, random):
    """For each benchmark, scores by trial, arm and case. A case is as hard for every arm."""
    for cases, rate in zip(scene.cases, scene.rates, strict=True):
        groups, gaps = cases // scene.group_size, np.array(scene.gaps)[:, None]
        ease = random.beta(2 * rate, 2 * (1 - rate), (trials, 1, groups))
        chances = ease.repeat(scene.group_size, axis=2) * (1 - gaps / rate)
        reps = 5 if scene.graded else 1
        yield random.binomial(reps, chances) / reps


def strata(scene, values):
    return [
        Stratum(weight, each, each, np.arange(len(each)) // size if size > 1 else None)
        for weight, each in zip(scene.weights, values, strict=True)
        for size in [scene.group_size]
    ]


def is_beaten(scene, scores, arm, rival, rivals):
    return leads(strata(scene, [each[rival] - each[arm] for each in scores]), rivals)


def simulate(scene, trials, seed=0):
    """The shares covered, of a score and of a difference; the share held; the arms left."""
    drawn = list(draw(scene, trials, np.random.default_rng(seed)))
    means = np.average([each.mean(axis=2) for each in drawn], axis=0, weights=scene.weights)
    truth, found = np.average(scene.rates, weights=scene.weights), []
    for trial in range(trials):
        scores = [each[trial] for each in drawn]
        low, high = overall_interval(strata(scene, [each[0] for each in scores]))
        least, most = overall_interval(strata(scene, [each[0] - each[-1] for each in scores]), -1)
        left = could_be_best(dict(enumerate(means[trial])), partial(is_beaten, scene, scores))
        found.append((low <= truth <= high, least <= scene.gaps[-1] <= most, 0 in left, len(left)))
    return np.mean(found, axis=0)


def main():
    print(f"{TRIALS:,} trials each: score covered, difference covered, best held, arms left")
    is_met = True
    for name, scene in SCENES.items():
        score, difference, held, left = simulate(scene, TRIALS)
        print(f"{name:28}{score:7.1%}{difference:7.1%}{held:7.1%}{left:5.1f} of {len(scene.gaps)}")
        is_met &= min(score, difference) >= LEAST_COVERAGE and held >= LEAST_HELD
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
