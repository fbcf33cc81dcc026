"""What a set of paired differences shows, as pure functions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fairsweep.statistics.inference import (
    ALPHA,
    TIE,
    Floats,
    holm,
    paired_interval,
    sign_test,
    t_test,
)
from fairsweep.statistics.terms import Interval, PairOutcome


class PValues(NamedTuple):
    """A pair in Holm's family: the sign test's p, and the larger of that and the t test's."""

    sign: float
    both: float


UNDECIDED, REJECTED = PValues(1.0, 1.0), PValues(0.0, 0.0)


@dataclass(frozen=True)
class Contrast:
    """A paired test's result. `others` are the p values of the other pairs in Holm's family."""

    wins: int
    losses: int
    ties: int
    delta: float | None
    interval: Interval | None
    p_values: PValues
    alpha: float = ALPHA  # less than ALPHA, when early looks have spent the rest

    @property
    def paired(self) -> int:
        return self.wins + self.losses + self.ties

    @property
    def p(self) -> float:
        return self.p_values.sign

    def p_adjusted(self, others: Sequence[PValues] = ()) -> float:
        return self._adjusted(self.p, [other.sign for other in others])

    def outcome(self, others: Sequence[PValues] = ()) -> PairOutcome:
        side = self._sign_test_side(others)
        # Noisy arms can all fail the sign test against a steady one, which leaves each interval a
        # chance of its own to be wrong. So the means are corrected for the family too.
        p_both = self._adjusted(self.p_values.both, [other.both for other in others])
        if side and side == self._interval_side() and p_both <= ALPHA:
            return "better" if side > 0 else "worse"
        clean_sweep = sign_test(self.wins + self.losses, 0)
        at_best = self._adjusted(clean_sweep, [other.sign for other in others])
        return "underpowered" if at_best > ALPHA else "inconclusive"

    def tests_disagree(self, others: Sequence[PValues] = ()) -> bool:
        return self._sign_test_side(others) != self._interval_side()

    def _adjusted(self, p: float, others: Sequence[float]) -> float:
        return min(holm([p, *others])[0] * (ALPHA / self.alpha), 1.0)

    def _sign_test_side(self, others: Sequence[PValues]) -> int:
        if self.p_adjusted(others) > ALPHA:
            return 0
        return 1 if self.wins > self.losses else -1

    def _interval_side(self) -> int:
        if self.interval is None:
            return 0
        low, high = self.interval
        return (low > 0) - (high < 0)


def contrast(differences: Floats, *, graded: bool, alpha: float = ALPHA) -> Contrast:
    """Test an arm's case scores less its reference's."""
    count = len(differences)
    wins = int((differences > TIE).sum())
    losses = int((differences < -TIE).sum())
    p = sign_test(wins, losses)
    return Contrast(
        wins=wins,
        losses=losses,
        ties=count - wins - losses,
        delta=math.fsum(differences) / count if count else None,
        interval=paired_interval(differences, graded=graded, alpha=alpha) if count else None,
        p_values=PValues(p, max(p, t_test(differences))),
        alpha=alpha,
    )
