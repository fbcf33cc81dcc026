"""Whether the cases and reps that `estimate --detect` asks for find the gap four times in five.

Each sweep draws a pilot, sizes a run from it, draws that run and gives it to the real test.
Run it with `python -m tests.benchmarks.power`. It exits 1 unless each power is 75 to 90%.
"""

import sys
from typing import NamedTuple

import numpy as np

from fairsweep.statistics.contrast import contrast
from fairsweep.statistics.sizing import Sizing, luck_of_reps

SWEEPS = 1000
LEAST, MOST = 0.75, 0.90


class World(NamedTuple):
    """Two arms `gap` apart. One rep of each disagrees on about `untied` of the cases.

    The pilot has `reps[0]` reps and the run `reps[1]`. The file has `groups` groups of `size`
    cases, and the gap varies between groups by `spread`.
    """

    gap: float
    untied: float
    pilot: int
    reps: tuple[int, int] = (1, 1)
    groups: int = 0
    size: int = 1
    spread: float = 0


WORLDS = [
    *(World(0.02, untied, pilot) for untied in (0.12, 0.2, 0.35) for pilot in (30, 100)),
    *(World(gap, 0.25, pilot) for gap in (0.05, 0.1) for pilot in (30, 100)),
    World(0.03, 0.25, 50, reps=(3, 3)),
    World(0.03, 0.25, 100, reps=(2, 5)),
    World(0.05, 0.3, 100, groups=100, size=5, spread=0.2),
    World(0.05, 0.3, 100, groups=50, size=20, spread=0.15),
    World(0.05, 0.3, 200, groups=12, size=40, spread=0.1),
    World(0.05, 0.3, 100, groups=50, size=20),
]


def draw(random, world, groups, reps):
    """Both arms' scores, by case and rep. Half of their disagreement is the case's, half luck."""
    gaps = world.gap + world.spread * random.choice([-1, 1], groups.max() + 1)[groups]
    lot = random.random(len(groups))
    settled = np.maximum(world.untied / 2, world.gap + world.spread)
    won, lost = lot < (settled + gaps) / 2, lot < settled
    lucky = lot > 1 - 2 * (world.untied - settled)
    chances = np.where(lucky, 0.5, [won, lost & ~won])
    return (random.random((2, len(groups), reps)) < chances[..., None]).astype(float)


def groups_of(random, world, cases):
    """A sample of the file, or the file and more groups like its own."""
    held = world.groups * world.size
    return (random.permutation(held)[:cases] if cases < held else np.arange(cases)) // world.size


def is_found(random, world):
    groups = groups_of(random, world, world.pilot)
    ours, theirs = draw(random, world, groups, world.reps[0])
    differences = (ours - theirs).mean(axis=1)
    sizing = Sizing.of_pilot(differences, reps=world.reps[0], within=luck_of_reps(ours, theirs))
    if world.groups:
        sizing = sizing.in_groups(differences, groups, np.full(world.groups, world.size))
    groups = groups_of(random, world, sizing.with_reps(world.reps[1]).cases_for(world.gap))
    ours, theirs = draw(random, world, groups, world.reps[1])
    test = contrast((ours - theirs).mean(axis=1), groups if world.groups else None)
    return test.outcome() == "better"


def power(world, sweeps=SWEEPS):
    random = np.random.default_rng(0)
    return np.mean([is_found(random, world) for _ in range(sweeps)])


if __name__ == "__main__":
    missed = False
    for world in WORLDS:
        is_met = LEAST <= (found := power(world)) <= MOST
        missed |= not is_met
        print(f"{found:6.1%} {'' if is_met else 'MISSED '}{world}")
    sys.exit(int(missed))
