"""What a pilot says of the gaps that a run can show, and of what a chosen gap would take."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.measures.pairs import Pairing, pair_live_arms
from fairsweep.statistics.sizing import Sizing, luck_of_reps
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.benchmark import Benchmark
from fairsweep_definitions.planning.clusters import group_of

_MOST_REPS = 20


class _Pair(NamedTuple):
    """`share` is that of the cases which the check applies to; `usable`, how many a run pairs."""

    pairing: Pairing
    sizing: Sizing
    share: float
    usable: int

    @property
    def smallest_gap(self) -> float:
        return self.sizing.smallest_gap(self.usable)


def check_gap(gap: float, whole: Benchmark) -> None:
    if not 0 < gap < 1:
        fix = "Give a share between 0 and 1: 0.02 is two points."
        raise InputError(f"{gap:g} is no gap between two scores", place="--detect", fix=fix)
    if len(whole.plan.live_arms) < 2:
        problem = "a gap is between two live arms, whose disagreement the pilot measures"
        raise InputError(problem, place="--detect", fix="Add the arm to compare with.")


def detectable_difference(tally: Tally, whole: Benchmark) -> dict[str, float | None]:
    """For each top-level check, on its noisiest live pair; None when the pilot paired nothing."""
    return {
        check: pair.smallest_gap if pair else None
        for check, pair in _noisiest(tally, whole).items()
    }


def needs_for(
    gap: float, tally: Tally, whole: Benchmark, usd: float | None
) -> list[dict[str, Any]]:
    """A row for each check that the pilot paired. `usd` is what the whole run would cost."""
    pairs = _noisiest(tally, whole).values()
    return [_need(gap, pair, len(whole.cases), usd) for pair in pairs if pair]


def _need(gap: float, pair: _Pair, held: int, whole_usd: float | None) -> dict[str, Any]:
    """The planned reps if the file has the cases for them, or else the fewest that it has."""
    planned = pair.sizing.reps
    choices = (pair.sizing.with_reps(reps) for reps in range(planned, _MOST_REPS + 1))
    sizing = next((each for each in choices if each.smallest_gap(pair.usable) <= gap), pair.sizing)
    paired = sizing.cases_for(gap)
    is_enough = paired <= pair.usable
    cases = math.ceil(paired / pair.share)
    cases = min(cases, held) if is_enough else cases
    return {
        "check": pair.pairing.check,
        "arm": pair.pairing.arm,
        "reference": pair.pairing.reference,
        "gap": gap,
        "cases": cases,
        "reps": sizing.reps,
        "usd": whole_usd and whole_usd * cases / held * sizing.reps / planned,
        "enough": is_enough,
        "usable_cases": pair.usable,
        "can_show": pair.smallest_gap,
    }


def _noisiest(tally: Tally, whole: Benchmark) -> dict[str, _Pair | None]:
    found = {}
    for name, check in tally.plan.checks.items():
        if check.parent is None:
            family = pair_live_arms(tally, name)
            pairs = [_sized(tally, whole, each, len(family)) for each in family if each.test.paired]
            found[name] = max(pairs, key=lambda pair: pair.sizing.cases_for(0.01), default=None)
    return found


def _sized(tally: Tally, whole: Benchmark, pairing: Pairing, family: int) -> _Pair:
    definition, differences = tally.plan.definition, pairing.test.differences
    sides = tally.sides(pairing.arm, pairing.reference, pairing.check)
    if sides[0].collapse == "mean":
        luck = luck_of_reps(*(side.within(pairing.positions).scores for side in sides))
        sizing = Sizing.of_pilot(differences, family, sides[0].reps, luck)
    else:
        # More reps would make it another score, and not a steadier one.
        sizing = replace(Sizing.of_pilot(differences, family), reps=sides[0].reps)
    groups = tally.groups(pairing.positions)
    if groups is not None and definition.cluster:
        sizes = Counter(group_of(case, definition.cluster) for case in whole.cases)
        sizing = sizing.in_groups(differences, groups, np.array([*sizes.values()]))
    share = len(pairing.test.least) / pairing.cases
    usable = max(round(len(whole.cases) * share), 1)
    if sample := definition.checks[pairing.check].sample:
        # Under a sample, the pilot's share of applicable cases says nothing of the full run's.
        share, usable = 1, min(sample, len(whole.cases))
    return _Pair(pairing, sizing, share, usable)
