"""The bill for one sweep with each way of saving, as a stand-in provider counts it.

Run it with `python -m tests.benchmarks.bill`. It exits 1 when a target is missed.
"""

import json
from typing import NamedTuple

from tests.benchmarks.rig import Rig, Targets, parser_for, timed
from tests.support.cli import sums, write_definition
from tests.support.sweeps import EXACT

CASES = 2000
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


def buy(command, way, cases):
    """The calls and dollars that the provider billed, and the run's result."""
    with Rig() as rig:
        provider, names = rig.provider(command), [f"adder-p{each}" for each in ACCURACIES]
        write_definition(
            rig.folder,
            cases=sums(cases),
            models={name: provider.model(name, **way.model) for name in names},
            arms={name: {"model": name} for name in names},
            checks={"correct": EXACT},
            **way.settings,
        )
        timed(rig.folder, "run", "benchmark.yaml", "--out", rig.out)
        result = json.loads((rig.out / "result.json").read_text())
        return provider.stats()["billed"], provider.bill_usd, result


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--cases", type=int, default=CASES)
    options, targets = parser.parse_args(), Targets()
    bills = {way.name: buy(options.provider_command, way, options.cases) for way in WAYS}
    all_calls, all_usd, _ = bills["neither"]
    for way in WAYS:
        calls, usd, result = bills[way.name]
        figure = f"{calls:,} calls ({calls / all_calls:.1%}), ${usd:.4f} ({usd / all_usd:.1%})"
        if best := result["best"]:
            figure += f", best: {', '.join(best)}"
        keeps_the_best = best is None or f"adder-p{ACCURACIES[-1]}" in best
        is_booked = abs(result["cost"]["total_usd"] - usd) < 1e-6
        is_met = usd <= way.most * all_usd and keeps_the_best and is_booked
        what = f"{len(ACCURACIES)} arms on {options.cases:,} cases, {way.name}"
        targets.check(what, figure, met=is_met)
    targets.exit()


if __name__ == "__main__":
    main()
