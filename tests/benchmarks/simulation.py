"""Seeded sweeps with a known truth, to measure how often the statistics mislead.

Run it with `python -m tests.benchmarks.simulation`. It exits 1 when a figure is missed.
"""

import math
import sys
from functools import partial
from typing import NamedTuple

import numpy as np

from fairsweep.reducer.counting.column import FAILED, PASSED, Column
from fairsweep.statistics.contrast import contrast
from fairsweep.statistics.inference import ALPHA, clopper_pearson
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.schema.floors import Floor, default_control_rate

SEED = 0
SWEEPS = 2000
LEAST_COVERAGE = 0.93
MOST_VOID = 0.01
# Two standard errors of a simulated rate of 5%.
MOST_FALSE_CALLS = ALPHA + 2 * math.sqrt(ALPHA * (1 - ALPHA) / SWEEPS)


class Figure(NamedTuple):
    label: str
    value: float
    met: bool


def column_of(passed):
    marks = np.where(passed, PASSED, FAILED).astype(np.uint8)
    return Column(np.arange(len(passed)), marks, passed.astype(float))


def correlated(random, rate, cases, reps):
    """Each case has its own difficulty, so that its reps correlate at 0.5."""
    chances = random.beta(rate, 1 - rate, size=(cases, 1)) if rate < 1 else 1
    return column_of(random.random((cases, reps)) < chances)


def steady(random, rate, cases, reps):
    return column_of(np.repeat(random.random((cases, 1)) < rate, reps, axis=1))


def noisy(random, rate, cases, reps):
    return column_of(random.random((cases, reps)) < rate)


def pair(arm, reference):
    return contrast(arm.case_scores() - reference.case_scores())


def false_calls(random, first, second, rate, cases, reps):
    found = [
        pair(first(random, rate, cases, reps), second(random, rate, cases, reps))
        for _ in range(SWEEPS)
    ]
    called = np.mean([each.outcome() in ("better", "worse") for each in found])
    by_sign_test = np.mean([each.p <= ALPHA for each in found])
    label = (
        f"called different: {first.__name__} and {second.__name__} at {rate}, {cases} x {reps}"
        f" (sign test alone {by_sign_test:.1%})"
    )
    return [Figure(label, called, called <= MOST_FALSE_CALLS)]


def coverage(random, rate, reference_rate, cases, reps):
    rate_covered = difference_covered = 0
    for _ in range(SWEEPS):
        arm = correlated(random, rate, cases, reps)
        reference = correlated(random, reference_rate, cases, reps)
        low, high = clopper_pearson(arm.pass_rate() * cases, cases)
        rate_covered += low <= rate <= high
        low, high = pair(arm, reference).interval
        difference_covered += low <= rate - reference_rate <= high
    shares = {
        f"rate covered: {rate}": rate_covered / SWEEPS,
        f"difference covered: {rate} against {reference_rate}": difference_covered / SWEEPS,
    }
    return [
        Figure(f"{label}, {cases} x {reps}", share, share >= LEAST_COVERAGE)
        for label, share in shares.items()
    ]


def guesser_voids(random, options, cases):
    counts = np.resize(options, cases)
    floor = Floor(uniform_choice="$case.metadata.options")
    suite = [Case(id=str(n), input="?", metadata={"options": counts[n]}) for n in range(cases)]
    bar = default_control_rate(floor, suite, shuffle=False)
    share = np.mean([np.mean(random.integers(counts) == 0) > bar for _ in range(SWEEPS)])
    label = f"void: a guesser among {' or '.join(map(str, options))}, {cases} cases"
    return [Figure(label, share, share < MOST_VOID)]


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
