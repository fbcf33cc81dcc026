"""Win rates and Bradley-Terry strengths, as pure functions. A case scores 1, 0.5, 0 or between."""

import math
from collections.abc import Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import special

from fairsweep.statistics.contrast import contrast
from fairsweep.statistics.groups import case_worth
from fairsweep.statistics.inference import ALPHA, Flags, Floats, Integers
from fairsweep.statistics.terms import Interval

EVEN = 0.5

_MOST_STEPS, _CLOSE_ENOUGH = 200, 1e-10


def win_rate_interval(scores: Floats, groups: Integers | None = None) -> Interval | None:
    interval = contrast(scores - EVEN, groups, span=EVEN).interval
    return interval and (EVEN + interval[0], EVEN + interval[1])


def p_above_even(scores: Floats, groups: Integers | None = None) -> float:
    """The one-sided p that the win rate is above even."""
    return contrast(scores - EVEN, groups, span=EVEN).p_better


class Strength(NamedTuple):
    """An arm's log-odds of beating the average arm, and the ranks that it may have."""

    value: float
    interval: Interval
    ranks: tuple[int, int]


Scores = Mapping[tuple[int, int], Floats]


def bradley_terry(
    arms: int,
    scores: Scores,
    groups: Integers | None = None,
    lacking: Mapping[tuple[int, int], Flags] | None = None,
) -> list[Strength]:
    """`scores[i, j]` has, for each case of the run, the score of arm i against j, or NaN.

    An arm ranks above another only if it would with the `lacking` comparisons against it.
    """
    found = _Ranking(arms, scores, groups)
    beats = np.zeros((arms, arms), dtype=np.bool_)
    for arm, rival in permutations(range(arms), 2):
        beats[arm, rival] = found.beats(arm, rival)
        if beats[arm, rival] and lacking:
            settled = dict(scores)
            for pair in (pair for pair in lacking if arm in pair or rival in pair):
                first_wins = pair[0] == rival or pair[1] == arm
                settled[pair] = np.where(lacking[pair], float(first_wins), scores[pair])
            beats[arm, rival] = _Ranking(arms, settled, groups).beats(arm, rival)
    return [
        Strength(
            float(value),
            found.interval(arm),
            (1 + int(beats[:, arm].sum()), arms - int(beats[arm].sum())),
        )
        for arm, value in enumerate(found.strengths)
    ]


class _Ranking:
    """Strengths, and their errors.

    Each pair gets one imagined case, a win or a loss with even odds, which keeps an arm that never
    lost finite. The errors are a sandwich estimate with the case as its unit, because comparisons
    within a case share their answers.
    """

    def __init__(self, arms: int, scores: Scores, groups: Integers | None) -> None:
        wins = EVEN * (1 - np.eye(arms))
        for (arm, rival), own in scores.items():
            wins[arm, rival] += np.nansum(own)
            wins[rival, arm] += np.nansum(1 - own)
        self.strengths = _fit(wins)
        chances = _chances(self.strengths)
        residuals = np.zeros((arms, len(next(iter(scores.values())))))
        for (arm, rival), own in scores.items():
            surprise = np.nan_to_num(own - chances[arm, rival])
            residuals[arm] += surprise
            residuals[rival] -= surprise
        imagined = _laplacian((chances**2 + (1 - chances) ** 2) / 2)
        inverse = _inverse_information(wins, chances)
        self._covariance = inverse @ (residuals @ residuals.T + imagined) @ inverse
        seen = (~np.isnan(list(scores.values()))).any(axis=0)
        self._errors = inverse @ residuals[:, seen]
        self._groups = None if groups is None else groups[seen]
        self._each = np.eye(arms)

    def interval(self, arm: int) -> Interval:
        value, margin = float(self.strengths[arm]), self._margin(self._each[arm], ALPHA)
        return value - margin, value + margin

    def beats(self, arm: int, rival: int) -> bool:
        # Bonferroni's correction over the pairs makes all the ranges of rank hold at once.
        gap, alpha = self._each[arm] - self._each[rival], ALPHA / math.comb(len(self._each), 2)
        return bool(gap @ self.strengths > self._margin(gap, alpha))

    def _margin(self, weights: Floats, alpha: float) -> float:
        errors = weights @ self._errors
        worth = max(case_worth(errors, self._groups, alpha=alpha), 1 / len(errors))
        quantile = float(special.stdtrit(max(len(errors) - 1, 1), 1 - alpha / 2))
        return quantile * math.sqrt(max(float(weights @ self._covariance @ weights), 0) / worth)


def _fit(wins: Floats) -> Floats:
    """Newton's method from equal strengths, in steps of at most 1 so that it cannot overshoot."""
    strengths = np.zeros(len(wins))
    for _ in range(_MOST_STEPS):
        chances = _chances(strengths)
        excess = (wins - (wins + wins.T) * chances).sum(axis=1)
        step = _inverse_information(wins, chances) @ excess
        size = float(np.abs(step).max())
        if size < _CLOSE_ENOUGH:
            break
        strengths += step / max(size, 1.0)
    return strengths


def _chances(strengths: Floats) -> Floats:
    return np.asarray(special.expit(strengths[:, None] - strengths))


def _inverse_information(wins: Floats, chances: Floats) -> Floats:
    """Strengths are known only up to a constant, which this fixes so that they add up to 0."""
    information = _laplacian((wins + wins.T) * chances * (1 - chances))
    return np.asarray(np.linalg.inv(information + 1 / len(wins)) - 1 / len(wins))


def _laplacian(weights: Floats) -> Floats:
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)
