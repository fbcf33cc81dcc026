"""How many cases show a gap four times in five, from the paired differences of a pilot."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from fairsweep.statistics.inference import ALPHA, Floats, Integers

POWER = 0.8
_MOST_CASES = 10**12


@dataclass(frozen=True)
class Sizing:
    """The noise in one case's difference, and what follows from it.

    `within` is the part of `variance` that comes from luck over `reps` reps, if that is known.
    `shared` is the covariance of two cases of one group, and `together` the chance that two of the
    file's `held` cases are of one group. Cases beyond the file come in new groups of the same size.
    """

    variance: float
    family: int = 1
    reps: int = 1
    within: float | None = None
    shared: float = 0
    together: float = 0
    held: int = 1

    @classmethod
    def of_pilot(
        cls, differences: Floats, family: int = 1, reps: int = 1, within: float | None = None
    ) -> Self:
        # An imagined win and loss keep a pilot with no untied case from promising anything.
        imagined = np.array([1.0, -1.0]) / math.sqrt(reps)
        variance = float(np.append(differences, imagined).var(ddof=1))
        return cls(variance, family, reps, None if within is None else min(within, variance))

    def in_groups(self, differences: Floats, groups: Integers, sizes: Integers) -> Self:
        """`groups` numbers the pilot's cases, and `sizes` are those of the whole file's groups.

        A pilot has few cases of each group, so its own interval would understate their likeness.
        """
        held, counts = int(sizes.sum()), np.bincount(groups)
        together = float(sizes @ (sizes - 1)) / max(held * (held - 1), 1)
        errors = differences - differences.mean()
        pairs = float(counts @ (counts - 1)) / 2
        products = float((np.bincount(groups, errors) ** 2).sum() - errors @ errors) / 2
        shared = self.variance
        if pairs:
            # Errors from the pilot's own mean are less alike than the cases are.
            shared = max(products / pairs + self.variance / len(errors), 0)
            # Too low a guess costs more power than too high a one gains, so add its error.
            shared += min(shared, self.variance / math.sqrt(pairs))
        return replace(self, shared=min(shared, self.variance), together=together, held=held)

    def with_reps(self, reps: int) -> Self:
        """Unless `within` is known, more reps are taken to gain nothing."""
        if self.within is None:
            return self
        within = self.within * self.reps / reps
        variance = self.variance - self.within + within
        shared = min(self.shared, variance)
        return replace(self, variance=variance, reps=reps, within=within, shared=shared)

    def smallest_gap(self, cases: float) -> float:
        """Solves n = 7.85 var / gap² + 2 / gap, where n is what the cases are worth."""
        companions = (min(cases, self.held) - 1) * self.together
        worth = cases / (1 + companions * self.shared / self.variance)
        # Groups are tested by Student's t, which asks more of a few than the normal does.
        freedom = max(cases / (1 + companions) - 1, 1) if self.together else math.inf
        z = float(special.stdtrit(freedom, [1 - ALPHA / (2 * self.family), POWER]).sum())
        return min(1 / worth + math.sqrt(1 / worth**2 + z**2 * self.variance / worth), 1.0)

    def cases_for(self, gap: float) -> int:
        return 1 + bisect_left(
            range(1, _MOST_CASES), True, key=lambda n: self.smallest_gap(n) <= gap
        )


def luck_of_reps(*arms: Floats) -> float | None:
    """What reps add to the variance of a difference. Each arm has a row of scores for each case."""
    if any(scores.shape[1] < 2 for scores in arms):
        return None
    return sum(float(scores.var(axis=1, ddof=1).mean()) / scores.shape[1] for scores in arms)
