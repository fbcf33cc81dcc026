"""Cases that come in groups: how many independent ones they are worth."""

from typing import NamedTuple

import numpy as np
from scipy import special

from fairsweep.statistics.inference import ALPHA, TIE, Floats, Integers, clopper_pearson
from fairsweep.statistics.terms import Interval


class GroupedError(NamedTuple):
    """A mean's CR2 variance over groups, with Bell and McCaffrey's degrees of freedom."""

    variance: float
    freedom: float


def grouped_error(values: Floats, groups: Integers) -> GroupedError | None:
    """`groups` numbers each value's group. One group says nothing of how groups differ."""
    sizes = np.bincount(groups)
    shares = sizes[sizes > 0] / len(values)
    if len(shares) < 2:
        return None
    errors = np.bincount(groups, values - values.mean())[sizes > 0] / len(values)
    overlaps = shares**2 / (1 - shares)
    unevenness = shares @ shares + overlaps.sum() ** 2 - overlaps @ overlaps
    return GroupedError(float((errors**2 / (1 - shares)).sum()), float(1 / unevenness))


def case_worth(
    values: Floats, groups: Integers | None, *, spread: float | None = None, alpha: float = ALPHA
) -> float:
    """The share of an independent case that each is worth (Korn and Graubard). At most 1.

    `spread` is the variance that the ungrouped method takes a case to have; None is the values'.
    """
    if groups is None:
        return 1.0
    if (error := grouped_error(values, groups)) is None:
        return 0.0
    if np.ptp(values) < TIE:
        # Nothing shows that a group's cases can differ, so each group counts once.
        return min((error.freedom + 1) / len(values), 1.0)
    alone = (float(values.var(ddof=1)) if spread is None else spread) / len(values)
    ungrouped, grouped = special.stdtrit([len(values) - 1, error.freedom], alpha / 2)
    return min(alone / max(error.variance, TIE**2) * float(ungrouped / grouped) ** 2, 1.0)


def rate_worth(shares: Floats, groups: Integers | None) -> float:
    rate = float(shares.mean()) if len(shares) else 0.0
    return case_worth(shares, groups, spread=rate * (1 - rate))


def share_interval(shares: Floats, groups: Integers | None = None) -> Interval:
    """The 95% interval of a rate, from each case's share of passing reps."""
    worth = rate_worth(shares, groups)
    return clopper_pearson(float(shares.sum()) * worth, len(shares) * worth)


def grouped_tail(passed: Floats, floor: float, groups: Integers) -> float:
    """The chance of so high a rate by luck, among as many cases as these are worth."""
    worth = rate_worth(passed, groups)
    passes, misses = passed.sum() * worth, (1 - passed).sum() * worth
    return float(special.betainc(passes, misses + 1, floor)) if passes else 1.0
