"""The bill for one sweep with each way of saving, as a stand-in provider counts it.

Run it with `python -m tests.benchmarks.bill`. It exits 1 when a target is missed.
"""

import argparse
import json
import re
from typing import NamedTuple

from tests.benchmarks.lean_provider import answer
from tests.benchmarks.rig import Rig, Targets, timed
from tests.support.cli import sums, write_definition
from tests.support.provider import Provider, last_user_text
from tests.support.provider.batches import Batches
from tests.support.sweeps import EXACT

CASES = 2000
ORDERS = 5
# Each arm's chance of a right answer, in percent. The best is ahead by 5 points.
ACCURACIES = (50, 53, 55, 58, 60, 63, 65, 68, 70, 73, 75, 80)
STOP_EARLY = {"stop_early": {"check": "correct", "goal": "best"}}


class Way(NamedTuple):
    """`settings` go into the definition and `model` into each model. `most` is of the full bill."""

    name: str
    settings: dict
    model: dict
    most: float


WAYS = [
    Way("neither", {}, {}, 1),
    Way("stop_early", STOP_EARLY, {}, 0.3),
    Way("batch", {}, {"batch": True}, 0.5),
    Way("both", STOP_EARLY, {"batch": True}, 0.2),
]


class Bill(NamedTuple):
    """What the provider billed. It is sound if the run booked as much, and kept the best arm."""

    calls: int
    usd: float
    is_sound: bool


def stand_in(rig):
    provider = Provider(keep_requests=False).start()
    rig.callback(provider.stop)
    Batches(provider)
    provider.script = lambda body: answer(
        body["model"], *map(int, re.findall(r"\d+", last_user_text(body)))
    )
    return provider


def buy(way, cases, seed):
    with Rig() as rig:
        provider, names = stand_in(rig), [f"adder-p{each}" for each in ACCURACIES]
        write_definition(
            rig.folder,
            cases=sums(cases),
            seed=seed,
            models={name: provider.model(name, **way.model) for name in names},
            arms={name: {"model": name} for name in names},
            checks={"correct": EXACT},
            **way.settings,
        )
        timed(rig.folder, "run", "benchmark.yaml", "--out", rig.out)
        result = json.loads((rig.out / "result.json").read_text())
        is_booked = abs(result["cost"]["total_usd"] - provider.bill_usd) < 1e-6
        is_sound = is_booked and names[-1] in (result["best"] or names)
        return Bill(provider.billed, provider.bill_usd, is_sound)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=CASES)
    options, targets = parser.parse_args(), Targets()
    targets.note("the sweep", f"{len(ACCURACIES)} arms on {options.cases:,} cases")
    full_usd = None
    for way in WAYS:
        # Where an arm stops is luck, so a way that stops early is bought in several orders.
        seeds = range(ORDERS if "stop_early" in way.settings else 1)
        bills = [buy(way, options.cases, seed) for seed in seeds]
        calls, usd, _ = sorted(bills)[len(bills) // 2]
        full_usd = full_usd or usd
        shares = ", ".join(f"{bill.usd / full_usd:.1%}" for bill in bills)
        figure = f"median {calls:,} calls, ${usd:.2f}, {usd / full_usd:.1%} (each: {shares})"
        is_met = round(usd / full_usd, 6) <= way.most and all(bill.is_sound for bill in bills)
        targets.check(way.name, figure, met=is_met)
    targets.exit()


if __name__ == "__main__":
    main()
