"""What a set of paired differences shows, as pure functions.

A case that an arm lacks is in no count, and counts against whatever is claimed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairsweep.statistics.bounded import BoundedMean
from fairsweep.statistics.inference import ALPHA, TIE, Flags, Floats, Integers, holm, sign_test
from fairsweep.statistics.terms import DIFFERENT, Interval, PairOutcome

# The least and the most that each case can count for. One that does not count is NaN.
Bounds = tuple[Floats, Floats]


def least_lead(least: Floats, their_most: Floats) -> Floats:
    """NaN marks a case that does not apply. If it does to the other arm, it could be any score."""
    lead = np.nan_to_num(least, nan=0) - np.nan_to_num(their_most, nan=1)
    return np.where(np.isnan(least) & np.isnan(their_most), np.nan, lead)


@dataclass(frozen=True, eq=False)
class Contrast:
    """An arm's case scores less its reference's. `others` are the p values of Holm's family.

    `least` and `most` bound each difference, and are equal where both arms were `measured`.
    """

    least: Floats
    most: Floats
    measured: Flags
    groups: Integers | None = None
    span: float = 1  # the largest difference that a case can have
    alpha: float = ALPHA  # less than ALPHA, when early looks have spent the rest

    @cached_property
    def differences(self) -> Floats:
        return self.least[self.measured]

    @property
    def paired(self) -> int:
        return len(self.differences)

    @property
    def lacking(self) -> int:
        return len(self.least) - self.paired

    @property
    def wins(self) -> int:
        return int((self.differences > TIE).sum())

    @property
    def losses(self) -> int:
        return int((self.differences < -TIE).sum())

    @property
    def ties(self) -> int:
        return self.paired - self.wins - self.losses

    @property
    def delta(self) -> float | None:
        return math.fsum(self.differences) / self.paired if self.paired else None

    @cached_property
    def _sides(self) -> list[BoundedMean]:
        return [BoundedMean(leads, -self.span, self.groups) for leads in (self.least, -self.most)]

    @cached_property
    def p_better(self) -> float:
        return self._sides[0].p_above(0) if self.paired else 1.0

    @cached_property
    def p_worse(self) -> float:
        return self._sides[1].p_above(0) if self.paired else 1.0

    @property
    def p(self) -> float:
        return min(2 * self.p_better, 2 * self.p_worse, 1.0)

    @cached_property
    def interval(self) -> Interval | None:
        if not self.paired:
            return None
        ends, level = [], self.alpha / 2
        for side, p in zip(self._sides, (self.p_better, self.p_worse), strict=True):
            # At 0 the test can be exact where the bound is not, and the two must agree.
            bound = side.lower_bound(level)
            ends.append(max(bound, TIE) if p <= level else min(bound, 0.0))
        return ends[0], 0.0 - ends[1]

    @cached_property
    def at_worst(self) -> "Contrast":
        """As it would be if all that is lacking went against the arm."""
        return replace(self, most=self.least) if self.lacking else self

    @cached_property
    def at_best(self) -> "Contrast":
        return replace(self, least=self.most) if self.lacking else self

    def p_adjusted(self, others: Sequence[float] = ()) -> float:
        return self._adjusted(self.p, others)

    def outcome(self, others: Sequence[float] = ()) -> PairOutcome:
        if self.p_adjusted(others) <= ALPHA:
            return "better" if self.p_better < self.p_worse else "worse"
        clean_sweep = sign_test(self.wins + self.losses + self.lacking, 0)
        return "underpowered" if self._adjusted(clean_sweep, others) > ALPHA else "inconclusive"

    def exclusions_matter(self, others: Sequence[float] = ()) -> bool:
        """Whether no difference is shown, and the cases that are lacking could show one."""
        if not self.lacking or self.outcome(others) in DIFFERENT:
            return False
        return any(end.outcome(others) in DIFFERENT for end in (self.at_worst, self.at_best))

    def rules_out(self, drop: float) -> bool:
        return self.interval is not None and self.interval[0] > -drop

    def _adjusted(self, p: float, others: Sequence[float]) -> float:
        return min(holm([p, *others])[0] * (ALPHA / self.alpha), 1.0)


def contrast(differences: Floats, groups: Integers | None = None, *, span: float = 1) -> Contrast:
    """The contrast of two arms that lack no case."""
    return Contrast(differences, differences, np.full(len(differences), True), groups, span)
