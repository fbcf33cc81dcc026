"""The smallest difference that a sweep can detect, judged from a pilot."""

import math

import numpy as np
from scipy import special

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.measures.pairs import pair_live_arms
from fairsweep.statistics.inference import ALPHA, Floats

POWER = 0.8


def smallest_difference(differences: Floats, cases: int, family: int = 1) -> float:
    """The mean difference that `cases` cases find four times in five, among `family` pairs."""
    # An imagined win and loss keep a pilot with no untied case from promising to detect anything.
    spread = float(np.append(differences, [1.0, -1.0]).std(ddof=1))
    quantiles = float(special.ndtri(1 - ALPHA / (2 * family)) + special.ndtri(POWER))
    return min(quantiles * spread / math.sqrt(cases), 1.0)


def detectable_difference(ledger: Ledger, cases: int) -> dict[str, float | None]:
    """For each top-level check, on its noisiest live pair; None when the pilot paired nothing."""
    with ledger.snapshot():
        tally = Tally(ledger)
    return {
        name: _for_check(tally, name, cases)
        for name, check in tally.plan.checks.items()
        if check.parent is None
    }


def _for_check(tally: Tally, check: str, cases: int) -> float | None:
    pairings = pair_live_arms(tally, check)
    sample = tally.plan.definition.checks[check].sample
    estimates = []
    for pairing in pairings:
        if pairing.measured.paired:
            # Under a sample, the pilot's share of applicable cases says nothing of the full run's.
            applicable = round(cases * pairing.worst.paired / pairing.cases)
            usable = min(sample, cases) if sample else max(applicable, 1)
            estimates.append(smallest_difference(pairing.differences, usable, len(pairings)))
    return max(estimates, default=None)
