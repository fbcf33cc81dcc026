"""Gaffke's test of a bounded mean, and the interval that inverts it.

Add one imagined case at the worst value, and weight all the cases by independent exponentials. The
p of "the mean is above a bar" is the chance that the weighted mean is not (Gaffke 2005;
Learned-Miller and Thomas 2019). With two values that chance is a beta tail, which makes it the sign
test and Clopper-Pearson on passes and failures. Otherwise a saddlepoint formula gives it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from fairsweep.statistics.groups import case_worth, grouped_error, share_interval
from fairsweep.statistics.inference import ALPHA, TIE, Floats, Integers
from fairsweep.statistics.terms import Interval

_MOST_STEPS, _LONGEST_STEP, _CLOSE_ENOUGH = 60, 4.0, 1e-8
# A bar within this many standard errors of the mean is no evidence, and the formula is 0 / 0.
_NO_EVIDENCE = 1e-2


class _Saddlepoint(NamedTuple):
    """The test of the bar at `height` above the worst value. Its z is `root` less `skew`."""

    height: float
    root: float
    skew: float


class BoundedMean:
    """The evidence that the mean of these values, none of them below `least`, is high.

    With `groups`, each case counts for what it is worth, and the groups' t test must agree.
    """

    def __init__(self, values: Floats, least: float, groups: Integers | None = None) -> None:
        heights, counts = np.unique(np.maximum(values - least, 0).round(9), return_counts=True)
        self._least = least
        self._heights = np.append(0.0, heights)
        self._counts = np.append(1.0, counts * case_worth(values, groups))
        self._total = float(self._counts.sum())
        self._centre = float(self._counts @ self._heights) / self._total
        self._mean = float(values.mean()) if len(values) else least
        self._error = None if groups is None else grouped_error(values, groups)

    def p_above(self, bar: float) -> float:
        """One-sided. It is 1 unless the mean, with the imagined case, is above the bar."""
        height = bar - self._least
        if self._centre - height < TIE:
            return 1.0
        p = self._tail(height)
        if self._error and self._error.variance:
            statistic = (self._mean - bar) / math.sqrt(self._error.variance)
            p = max(p, float(special.stdtr(self._error.freedom, -statistic)))
        return p

    def lower_bound(self, alpha: float) -> float:
        """The bar at which `p_above` is alpha."""
        bound = self._least + self._quantile(alpha)
        if self._error:
            margin = special.stdtrit(self._error.freedom, alpha) * math.sqrt(self._error.variance)
            bound = min(bound, self._mean + float(margin))
        return max(bound, self._least)

    def _tail(self, height: float) -> float:
        top = float(self._heights[-1])
        lowest, highest = self._count_at(0), self._count_at(top)
        if math.isclose(lowest + self._count_at(height) + highest, self._total, rel_tol=1e-12):
            return float(special.betainc(highest, lowest, height / top))

        def excess(gap: float) -> float:
            found = self._saddlepoint(gap).height
            return math.log(height / found * (self._centre - found) / (self._centre - height))

        spread = self._spread()
        if (self._centre - height) * math.sqrt(self._total / spread) < _NO_EVIDENCE:
            return 1.0
        point = self._saddlepoint(_solve(excess, spread / (self._centre - height)))
        return float(special.ndtr(point.skew - point.root))

    def _quantile(self, alpha: float) -> float:
        top = float(self._heights[-1])
        if self._centre < TIE:
            return 0.0
        lowest, highest = self._count_at(0), self._count_at(top)
        if math.isclose(lowest + highest, self._total, rel_tol=1e-12):
            return top * float(special.betaincinv(highest, lowest, alpha))
        z = -float(special.ndtri(alpha))

        def excess(gap: float) -> float:
            point = self._saddlepoint(gap)
            return math.log(point.root / max(z + point.skew, TIE))

        return self._saddlepoint(_solve(excess, math.sqrt(self._spread() * self._total) / z)).height

    def _count_at(self, height: float) -> float:
        return float(self._counts[np.abs(self._heights - height) < TIE / 2].sum())

    def _spread(self) -> float:
        return float(self._counts @ (self._heights - self._centre) ** 2) / self._total

    def _saddlepoint(self, gap: float) -> _Saddlepoint:
        """Each bar has weights of 1 / (height + gap) that make it the mean, for just one gap."""
        weights = 1 / (self._heights + gap)
        height = float(self._counts @ (weights * self._heights) / (self._counts @ weights))
        tilts = (self._heights - height) * weights
        # The tilts add up to 0. Taking them off keeps the sum's precision when they are small.
        logs = np.log((self._heights + gap) / (height + gap)) - tilts
        root = math.sqrt(max(2 * float(self._counts @ logs), TIE**2))
        score = math.sqrt(float(self._counts @ tilts**2))
        return _Saddlepoint(height, root, math.log(root / score) / root)


def _solve(falling: Callable[[float], float], guess: float) -> float:
    """Where a function that falls about as -log(x) does is 0, by the secant method.

    scipy.optimize would add more to the start of each run than all of its tests take.
    """
    at, slope = math.log(guess), -1.0
    value = falling(guess)
    for _ in range(_MOST_STEPS):
        if abs(value) < _CLOSE_ENOUGH:
            break
        step = min(max(-value / slope, -_LONGEST_STEP), _LONGEST_STEP)
        at, earlier = at + step, value
        value = falling(math.exp(at))
        slope = min((value - earlier) / step, -TIE)
    return math.exp(at)


def mean_interval(scores: Floats, *, graded: bool, groups: Integers | None = None) -> Interval:
    """The 95% interval of a mean score. Where reps only pass or fail, it is the pass rate's."""
    if not graded:
        return share_interval(scores, groups)
    low = BoundedMean(scores, 0, groups).lower_bound(ALPHA / 2)
    return low, 1 - BoundedMean(1 - scores, 0, groups).lower_bound(ALPHA / 2)
