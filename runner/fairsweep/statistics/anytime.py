"""Tests and intervals that stay valid however often one looks, as pure functions.

To show that a mean exceeds a bar, bet on it: each case multiplies a wealth that starts at 1. If the
mean is at most the bar, the wealth ever reaches 1/alpha with a chance of at most alpha (Ville's
inequality; Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting").
The bets are fixed, so the wealth depends on which cases are in and not on their order.
"""

import math
from dataclasses import dataclass

import numpy as np

from fairsweep.statistics.inference import ALPHA, Floats
from fairsweep.statistics.terms import Interval, PairOutcome

# How ALPHA is shared between all the looks at a run and the fixed-size test at its end.
EARLY_ALPHA = 0.01
FINAL_ALPHA = ALPHA - EARLY_ALPHA

# The share of its wealth that each bettor stakes on a case. Most of the wealth starts with those
# that suit gaps of 5 to 15 points; the timid ones find small differences in long runs.
_STAKES = 0.9 * 0.6 ** np.arange(12)
_WEIGHTS = np.array([40, 70, 90, 90, 60, 20, 10, 6, 5, 4, 3, 2]) / 400
BETS = len(_STAKES)

# Values are rounded down to this many steps, so that a million graded scores are few distinct ones.
_STEPS = 10_000
_BISECTIONS = 30


def log_growth(values: Floats, bar: float | Floats) -> Floats:
    """What each bet on a mean above `bar` gains, as a logarithm. The gains of more cases add.

    The cases lie along the last axis, which the bets replace. Values are at least 0, the bar is
    above 0, and a NaN is left out.
    """
    excess = _rounded_down(values) / bar - 1
    excess[np.isnan(excess)] = 0
    return np.asarray(np.log(1 + _STAKES[:, None] * excess[..., None, :]).sum(axis=-1))


def log_wealth(growth: Floats) -> Floats:
    """The evidence that these gains amount to. It rejects at alpha from log(1 / alpha)."""
    most = growth.max(axis=-1)
    return np.asarray(most + np.log(np.exp(growth - most[..., None]) @ _WEIGHTS))


def evidence_needed(among: float) -> float:
    """The log wealth that decides one of `among` pairs early, in either direction."""
    return math.log(2 * among / EARLY_ALPHA)


class Sample:
    """Values of at least 0, kept as counts, to be tested against many bars."""

    def __init__(self, values: Floats) -> None:
        self._values, self._counts = np.unique(_rounded_down(values), return_counts=True)

    def evidence_above(self, bar: float) -> float:
        factors = 1 + _STAKES[:, None] * (self._values / bar - 1)
        return float(log_wealth(np.log(factors) @ self._counts))

    def lower_bound(self, needed: float, most: float) -> float:
        """The highest bar, up to `most`, that the mean is shown to exceed."""
        low, high = 0.0, most
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if self.evidence_above(middle) >= needed else (low, middle)
        return low


def rate_interval(worst: Floats, best: Floats) -> Interval:
    """A 95% interval for a rate, from each case's least and most share of passing reps."""
    needed = math.log(2 / ALPHA)
    return Sample(worst).lower_bound(needed, 1), 1 - Sample(1 - best).lower_bound(needed, 1)


def p_above(excess: Floats) -> float:
    """The one-sided p that values between -1 and 1 have a mean above 0."""
    return math.exp(-max(Sample(1 + excess).evidence_above(1), 0))


@dataclass(frozen=True)
class AnytimeContrast:
    """What paired differences show at a look. It decides a direction at `p_adjusted` <= ALPHA."""

    p: float
    p_adjusted: float
    interval: Interval
    outcome: PairOutcome


def anytime_contrast(
    worst: Floats, best: Floats, *, among: float, margin: float | None = None
) -> AnytimeContrast:
    """Test one of `among` pairs, with each unmeasured rep counted against whatever is claimed.

    `worst` and `best` are each case's least and greatest difference.
    """
    ahead, behind, needed = Sample(1 + worst), Sample(1 - best), evidence_needed(among)
    better, worse = ahead.evidence_above(1), behind.evidence_above(1)
    low, high = ahead.lower_bound(needed, 2) - 1, 1 - behind.lower_bound(needed, 2)
    outcome: PairOutcome = "inconclusive"
    if max(better, worse) >= needed:
        outcome = "better" if better > worse else "worse"
    elif margin and min(side.evidence_above(1 - margin) for side in (ahead, behind)) >= needed:
        outcome = "equivalent"
    elif Sample(np.full(len(worst), 2.0)).evidence_above(1) < needed:
        outcome = "underpowered"
    p = min(2 * math.exp(-max(better, worse, 0)), 1.0)
    return AnytimeContrast(p, min(p * among * ALPHA / EARLY_ALPHA, 1.0), (low, high), outcome)


# Until a run of cases in groups ends, each group is only partly seen, and no bet on it is fair.
TOO_EARLY = AnytimeContrast(1.0, 1.0, (-1.0, 1.0), "inconclusive")


def _rounded_down(values: Floats) -> Floats:
    return np.asarray(np.floor(values * _STEPS + 1e-6) / _STEPS)
