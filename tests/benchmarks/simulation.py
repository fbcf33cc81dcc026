"""Seeded sweeps with a known truth, to measure how often the statistics mislead.

Run it with `python -m tests.benchmarks.simulation`. It exits 1 when a figure is missed.
"""

import sys
from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import stats

from fairsweep.statistics.contrast import Contrast, contrast
from fairsweep.statistics.groups import share_interval
from fairsweep.statistics.inference import ALPHA
from fairsweep.statistics.terms import DIFFERENT
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.schema.floors import Floor, default_control_rate

SEED = 0
SWEEPS = 2000
LEAST_COVERAGE = 0.93
LEAST_POWER = 0.47
MOST_VOID = 0.01


class Figure(NamedTuple):
    label: str
    value: float
    met: bool


def correlated(random, rate, cases, reps):
    """Every sweep's case scores. Each case has its own difficulty, so its reps correlate at 0.5."""
    chances = random.beta(rate, 1 - rate, (SWEEPS, cases)) if rate < 1 else 1
    return random.binomial(reps, chances, (SWEEPS, cases)) / reps


def steady(random, rate, cases, reps):
    return 1.0 * (random.random((SWEEPS, cases)) < rate)


def noisy(random, rate, cases, reps):
    return random.binomial(reps, rate, (SWEEPS, cases)) / reps


def share(sweeps, holds):
    """The share of the sweeps for which it holds. Those with the same values are tested once."""
    alike = Counter(sweep.tobytes() for sweep in np.sort(sweeps, axis=1))
    return sum(count for sweep, count in alike.items() if holds(np.frombuffer(sweep))) / SWEEPS


def is_different(differences, groups=None):
    return contrast(differences, groups).outcome() in DIFFERENT


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def rare(label, value):
    return Figure(f"called different: {label}", value, value <= ALPHA)


def covered(label, value):
    return Figure(f"covered: {label}", value, value >= LEAST_COVERAGE)


def false_calls(random, first, second, rate, cases, reps):
    differences = first(random, rate, cases, reps) - second(random, rate, cases, reps)
    label = f"{first.__name__} and {second.__name__} at {rate}, {cases} x {reps}"
    return [rare(label, share(differences, is_different))]


def coverage(random, rate, reference_rate, cases, reps):
    arm, reference = (correlated(random, each, cases, reps) for each in (rate, reference_rate))
    gap, size = rate - reference_rate, f"{cases} x {reps}"
    of_rate = share(arm, lambda sweep: holds(share_interval(sweep), rate))
    of_gap = share(arm - reference, lambda sweep: holds(contrast(sweep).interval, gap))
    return [
        covered(f"the rate {rate}, {size}", of_rate),
        covered(f"the difference of {rate} and {reference_rate}, {size}", of_gap),
    ]


def rare_failures(random, cases):
    """Equal means: one arm is a little better on most cases, and scores 0 on 1 in 100."""
    reference, arm = (random.normal(mean, 0.01, (SWEEPS, cases)) for mean in (0.9, 0.9 / 0.99))
    arm[random.random(arm.shape) < 0.01] = 0
    return [rare(f"rare whole failures, {cases} cases", share(arm - reference, is_different))]


def graded_power(random):
    """A gap of 0.05 on 200 cases, in scores so spread that a t test finds it 57% of the time."""
    arm, reference = (random.beta(3.4 * m, 3.4 * (1 - m), (SWEEPS, 200)) for m in (0.625, 0.575))
    by_t_test = np.mean(stats.ttest_rel(arm, reference, axis=1).pvalue <= ALPHA)
    found = share(arm - reference, lambda sweep: contrast(sweep).outcome() == "better")
    label = f"found: a graded gap of 0.05, 200 cases (by a t test {by_t_test:.1%})"
    return [Figure(label, found, found >= LEAST_POWER)]


def lacking(random, lost):
    """Equal arms, one of which lacks this share of its failures."""
    arm, reference = (steady(random, 0.7, 200, 1) for _ in range(2))
    known = (arm == 1) | (random.random(arm.shape) >= lost)
    found = map(Contrast, arm - reference, np.where(known, arm, 1) - reference, known)
    called = np.mean([each.outcome() in DIFFERENT for each in found])
    return [rare(f"one arm lacks {lost:.0%} of its failures, 200 cases", called)]


def grouped(random, count, alike):
    """Equal arms that each have strong and weak groups, of 5 to 60 cases. `alike` is the ICC."""
    groups = np.repeat(np.arange(count), np.linspace(5, 60, count).astype(int))
    bunching = 1 / alike - 1
    chances = random.beta(0.7 * bunching, 0.3 * bunching, (2, SWEEPS, count))[..., groups]
    arm, reference = 1.0 * (random.random(chances.shape) < chances)
    label = f"{count} groups that correlate at {alike}"
    called = np.mean([is_different(sweep, groups) for sweep in arm - reference])
    of_rate = np.mean([holds(share_interval(sweep, groups), 0.7) for sweep in arm])
    plain = share(arm, lambda sweep: holds(share_interval(sweep), 0.7))
    return [rare(label, called), covered(f"the rate, {label} (ungrouped {plain:.1%})", of_rate)]


def guesser_voids(random, options, cases):
    counts = np.resize(options, cases)
    floor = Floor(uniform_choice="$case.metadata.options")
    suite = [Case(id=str(n), input="?", metadata={"options": counts[n]}) for n in range(cases)]
    bar = default_control_rate(floor, suite, shuffle=False)
    voided = np.mean((random.integers(counts, size=(SWEEPS, cases)) == 0).mean(axis=1) > bar)
    label = f"void: a guesser among {' or '.join(map(str, options))}, {cases} cases"
    return [Figure(label, voided, voided < MOST_VOID)]


def shuffle_voids(random, accuracy, cases):
    labelled = {gold: Case(id=str(gold), input="?", expected=str(gold)) for gold in (True, False)}
    voided = 0
    for _ in range(SWEEPS):
        golds = random.random(cases) < 0.8
        # An arm that does not know gives the commoner label, which a shuffle scores highest on.
        answers = np.where(random.random(cases) < accuracy, golds, True)
        suite = [labelled[gold] for gold in golds.tolist()]
        bar = default_control_rate(Floor(uniform_choice=2), suite, shuffle=True)
        voided += bar >= 1 or np.mean(np.roll(answers, 1) == golds) > bar
    label = f"void: a shuffle on 80/20 labels, of an arm that knows {accuracy:.0%}, {cases} cases"
    return [Figure(label, voided / SWEEPS, voided / SWEEPS < MOST_VOID)]


EXPERIMENTS = [
    *(
        partial(false_calls, first=first, second=second, rate=rate, cases=cases, reps=5)
        for first, second in ((correlated, correlated), (steady, noisy))
        for rate in (0.5, 0.8, 0.95)
        for cases in (40, 200)
    ),
    *(
        partial(coverage, rate=rate, reference_rate=reference_rate, cases=cases, reps=reps)
        for rate, reference_rate in ((0.5, 0.5), (0.9, 0.6), (0.97, 1), (0.99, 0.9), (0.98, 0.1))
        for cases, reps in ((40, 1), (40, 5), (100, 1), (400, 3))
    ),
    *(
        partial(guesser_voids, options=options, cases=cases)
        for options in ([2], [4], [2, 6])
        for cases in (40, 200)
    ),
    *(partial(shuffle_voids, accuracy=accuracy, cases=100) for accuracy in (0, 0.5, 1)),
    *(
        partial(false_calls, first=steady, second=noisy, rate=rate, cases=cases, reps=reps)
        for rate in (0.95, 0.99)
        for cases in (60, 400)
        for reps in (10, 20)
    ),
    *(partial(rare_failures, cases=cases) for cases in (50, 200, 400, 1000)),
    graded_power,
    *(partial(lacking, lost=lost) for lost in (0.05, 0.5, 1)),
    *(partial(grouped, count=count, alike=alike) for count in (5, 10, 30) for alike in (0.05, 0.3)),
]


def main():
    missed = 0
    for number, experiment in enumerate(EXPERIMENTS):
        for figure in experiment(np.random.default_rng([SEED, number])):
            print(f"{'ok' if figure.met else 'MISSED':6} {figure.value:7.2%}  {figure.label}")
            missed += not figure.met
    print(f"{SWEEPS:,} sweeps of each kind (cases x reps); {missed} figures missed.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
