"""Seeded sweeps with a known truth, to measure how often stopping early or looking misleads.

Run it with `python -m tests.benchmarks.stopping`. It exits 1 when a figure is missed.
"""

import argparse
from functools import partial

import numpy as np

from fairsweep.statistics.inference import ALPHA
from tests.benchmarks.rig import Targets
from tests.support import simulated_sweeps as sweeps
from tests.support.simulated_sweeps import DIFFERENT, decide, ever_apart, pairings, plan_of

SEED = 0
CASES = 1000
MOST_POWER_LOST = 0.05
MOST_BOUGHT = 0.3
KINDS = (
    sweeps.pass_or_fail,
    sweeps.graded,
    sweeps.with_reps,
    sweeps.timed_out_failures,
    sweeps.giving_up,
)


def check_rare(targets, what, happened):
    targets.check(what, f"{np.mean(happened):.2%}", met=np.mean(happened) <= ALPHA)


def equal_arms(targets, random, count, kind, goal, arms):
    plan, called = plan_of(arms, goal=goal), []
    for _ in range(count):
        columns = kind(random, [0.7] * arms, CASES)
        decisions = decide(plan, columns) if ever_apart(columns) else None
        claims = [pairing.claim() in DIFFERENT for pairing in pairings(plan, columns, decisions)]
        called.append(any(claims) or bool(decisions and decisions.drops))
    what = f"{goal}, {arms} equal arms, {kind.__name__}"
    check_rare(targets, f"{what}: any dropped or called different", called)


def tie_after_a_drop(targets, random, count):
    """Long sweeps, and many: the two have the most looks, and the poor arm's share of alpha."""
    plan, called = plan_of(3, goal="best"), []
    for _ in range(5 * count):
        columns = sweeps.pass_or_fail(random, [0.7, 0.7, 0.3], 5000)
        decisions = decide(plan, columns) if ever_apart(columns[:2]) else None
        tied, _ = pairings(plan, columns, decisions)
        is_dropped = decisions and decisions.drops.keys() & {"a0", "a1"}
        called.append(tied.claim() in DIFFERENT or bool(is_dropped))
    what = "best, 2 equal arms and a poor one, 5,000 cases: one dropped, or called different"
    check_rare(targets, what, called)


def narrow_lead(targets, random, count):
    plan = plan_of(6, goal="best")
    rates = [0.3, 0.695, 0.695, 0.695, 0.695, 0.7]
    drops = (decide(plan, sweeps.pass_or_fail(random, rates, CASES)).drops for _ in range(count))
    dropped = ["a5" in each for each in drops]
    check_rare(targets, "best, half a point ahead of 4 arms: the best dropped", dropped)


def twelve_arms(targets, random, count):
    plan, bought, dropped = plan_of(12, goal="best"), [], []
    for _ in range(count):
        order = random.permutation(12)
        columns = sweeps.pass_or_fail(random, np.take(sweeps.TWELVE_RATES, order), 2000)
        decisions = decide(plan, columns)
        bought.append(sweeps.share_bought(decisions, columns))
        dropped.append(f"a{order.argmax()}" in decisions.drops)
    check_rare(targets, "best, 12 arms on 2,000 cases: the best dropped", dropped)
    median, high = np.quantile(bought, [0.5, 0.95])
    within = np.mean(np.array(bought) <= MOST_BOUGHT)
    figure = f"median {median:.1%}, 95th percentile {high:.1%}, at most 30% in {within:.1%}"
    targets.check("best, 12 arms on 2,000 cases: calls bought", figure, met=median <= MOST_BOUGHT)


def power(targets, random, count, kind, rates, cases):
    """At a gap that a whole run finds about half the time, where a stricter test loses most."""
    whole, early = plan_of(len(rates)), plan_of(len(rates), goal="pairs")
    found = np.zeros(2)
    for _ in range(count):
        columns = kind(random, rates, cases)
        both = pairings(whole, columns), pairings(early, columns, decide(early, columns))
        found += [each[-1].claim() == "better" for each in both]
    without, stopping = found / count
    what = f"power, {kind.__name__} at {rates} on {cases} cases"
    figure = f"{stopping:.1%} with stop_early, {without:.1%} without"
    targets.check(what, figure, met=without - stopping <= MOST_POWER_LOST)


def false_equivalence(targets, random, count):
    plan, called = plan_of(2, goal="pairs", margin=0.1), []
    for _ in range(count):
        columns = sweeps.pass_or_fail(random, [0.8, 0.9], CASES)
        called.append(pairings(plan, columns, decide(plan, columns))[0].claim() == "equivalent")
    check_rare(targets, "arms a whole margin apart: called equivalent", called)


def looking(targets, random, count):
    plan, valid = plan_of(2), []
    for _ in range(count):
        looks = sweeps.looks_with_slow_failures(random, 0.7, 450, every=50, lag=40)
        seen = [pairings(plan, columns)[0] for columns in looks]
        valid.append(any(pairing.claim() in DIFFERENT for pairing in seen))
    check_rare(targets, "equal arms with slow failures, 8 looks: ever called different", valid)


EXPERIMENTS = [
    *(partial(equal_arms, kind=kind, goal="pairs", arms=2) for kind in KINDS),
    *(partial(equal_arms, kind=kind, goal="best", arms=3) for kind in KINDS),
    twelve_arms,
    partial(power, kind=sweeps.pass_or_fail, rates=[0.7, 0.763], cases=400),
    partial(power, kind=sweeps.graded, rates=[0.7, 0.734], cases=400),
    partial(power, kind=sweeps.with_reps, rates=[0.7, 0.7, 0.772], cases=400),
    false_equivalence,
    looking,
    tie_after_a_drop,
    narrow_lead,
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=2000, help="how many of each kind")
    parser.add_argument("--only", default="", help="a part of the name of the experiments to run")
    options, targets = parser.parse_args(), Targets()
    for number, experiment in enumerate(EXPERIMENTS):
        if options.only in getattr(experiment, "func", experiment).__name__:
            experiment(targets, np.random.default_rng([SEED, number]), options.sweeps)
    targets.exit()


if __name__ == "__main__":
    main()
