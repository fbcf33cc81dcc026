"""The bill for one sweep with each way of saving, as a stand-in provider counts it.

Run it with `python -m tests.benchmarks.bill`. It exits 1 when a target is missed.
"""

import json
from typing import NamedTuple

from tests.benchmarks.rig import Rig, Targets, parser_for, timed
from tests.support.cli import sums, write_definition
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


WAYS = [Way("neither", {}, {}, 1), Way("stop_early", STOP_EARLY, {}, 0.3)]


class Bill(NamedTuple):
    """What the provider billed. It is sound if the run booked as much, and kept the best arm."""

    calls: int
    usd: float
    is_sound: bool


def buy(command, way, cases, seed):
    with Rig() as rig:
        provider, names = rig.provider(command), [f"adder-p{each}" for each in ACCURACIES]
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
        return Bill(provider.stats()["billed"], provider.bill_usd, is_sound)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--cases", type=int, default=CASES)
    options, targets = parser.parse_args(), Targets()
    targets.note("the sweep", f"{len(ACCURACIES)} arms on {options.cases:,} cases")
    full_usd = None
    for way in WAYS:
        # Where an arm stops is luck, so a way that stops early is bought in several orders.
        seeds = range(ORDERS if "stop_early" in way.settings else 1)
        bills = [buy(options.provider_command, way, options.cases, seed) for seed in seeds]
        calls, usd, _ = sorted(bills)[len(bills) // 2]
        full_usd = full_usd or usd
        shares = ", ".join(f"{bill.usd / full_usd:.1%}" for bill in bills)
        figure = f"median {calls:,} calls, ${usd:.2f}, {usd / full_usd:.1%} (each: {shares})"
        is_met = usd <= way.most * full_usd and all(bill.is_sound for bill in bills)
        targets.check(way.name, figure, met=is_met)
    targets.exit()


if __name__ == "__main__":
    main()
