"""What a set of paired differences shows, as pure functions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fairsweep.statistics.inference import ALPHA, TIE, Floats, holm, paired_interval, sign_test
from fairsweep.statistics.terms import Interval, PairOutcome


@dataclass(frozen=True)
class Contrast:
    """A paired test's result. `rivals` are the p values of the other pairs in Holm's family."""

    wins: int
    losses: int
    ties: int
    delta: float | None
    interval: Interval | None
    p: float
    alpha: float = ALPHA  # less than ALPHA, when early looks have spent the rest

    @property
    def paired(self) -> int:
        return self.wins + self.losses + self.ties

    def p_adjusted(self, rivals: Sequence[float] = ()) -> float:
        return self._adjusted(self.p, rivals)

    def outcome(self, rivals: Sequence[float] = ()) -> PairOutcome:
        side = self._sign_test_side(rivals)
        if side and side == self._interval_side():
            return "better" if side > 0 else "worse"
        clean_sweep = sign_test(self.wins + self.losses, 0)
        return "underpowered" if self._adjusted(clean_sweep, rivals) > ALPHA else "inconclusive"

    def tests_disagree(self, rivals: Sequence[float] = ()) -> bool:
        return self._sign_test_side(rivals) != self._interval_side()

    def _adjusted(self, p: float, rivals: Sequence[float]) -> float:
        return min(holm([p, *rivals])[0] * (ALPHA / self.alpha), 1.0)

    def _sign_test_side(self, rivals: Sequence[float]) -> int:
        if self.p_adjusted(rivals) > ALPHA:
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
    return Contrast(
        wins=wins,
        losses=losses,
        ties=count - wins - losses,
        delta=math.fsum(differences) / count if count else None,
        interval=paired_interval(differences, graded=graded, alpha=alpha) if count else None,
        p=sign_test(wins, losses),
        alpha=alpha,
    )
