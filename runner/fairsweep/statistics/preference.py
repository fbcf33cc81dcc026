"""Win rates and Bradley-Terry strengths, as pure functions. A case scores 1, 0.5, 0 or between."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from fairsweep.statistics.contrast import Contrast, contrast
from fairsweep.statistics.inference import ALPHA, Floats
from fairsweep.statistics.terms import Interval

EVEN = 0.5

_MOST_STEPS, _CLOSE_ENOUGH = 200, 1e-10


def win_contrast(leads: Floats, *, graded: bool = False, alpha: float = ALPHA) -> Contrast:
    """Test scores less 0.5. Doubled, they run from a whole loss to a whole win, as other pairs do.

    However even the cases so far, the next can be a whole win or loss, so `graded` is ignored.
    """
    doubled = contrast(2 * leads, graded=False, alpha=alpha)
    if doubled.delta is None or doubled.interval is None:
        return doubled
    low, high = doubled.interval
    return replace(doubled, delta=doubled.delta / 2, interval=(low / 2, high / 2))


def win_rate_interval(scores: Floats) -> Interval | None:
    interval = win_contrast(scores - EVEN).interval
    return interval and (EVEN + interval[0], EVEN + interval[1])


def p_above_even(scores: Floats) -> float:
    """The one-sided p that both the cases won and the win rate are above even."""
    found = win_contrast(scores - EVEN)
    is_ahead = found.wins > found.losses and (found.delta or 0) > 0
    return found.p_values.both / 2 if is_ahead else 1.0


class Strength(NamedTuple):
    """An arm's log-odds of beating the average arm, and the ranks that it may have."""

    value: float
    interval: Interval
    ranks: tuple[int, int]


def bradley_terry(arms: int, scores: Mapping[tuple[int, int], Floats]) -> list[Strength]:
    """`scores[i, j]` has, for each case of the run, the score of arm i against j, or NaN.

    Each pair gets one imagined case, a win or a loss with even odds, which keeps an arm that never
    lost finite. The errors are a sandwich estimate with the case as its unit, because comparisons
    within a case share their answers.
    """
    wins = EVEN * (1 - np.eye(arms))
    for (arm, rival), own in scores.items():
        wins[arm, rival] += np.nansum(own)
        wins[rival, arm] += np.nansum(1 - own)
    strengths = _fit(wins)
    chances = _chances(strengths)
    residuals = np.zeros((arms, len(next(iter(scores.values())))))
    for (arm, rival), own in scores.items():
        surprise = np.nan_to_num(own - chances[arm, rival])
        residuals[arm] += surprise
        residuals[rival] -= surprise
    imagined = _laplacian((chances**2 + (1 - chances) ** 2) / 2)
    inverse = _inverse_information(wins, chances)
    covariance = inverse @ (residuals @ residuals.T + imagined) @ inverse
    cases = int((~np.isnan(list(scores.values()))).any(axis=0).sum())
    freedom, variances = max(cases - 1, 1), np.diag(covariance)
    margins = special.stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(variances)
    # Bonferroni's correction over the pairs makes all the ranges of rank hold at once.
    quantile = special.stdtrit(freedom, 1 - ALPHA / (arms * (arms - 1)))
    gap_errors = np.sqrt(np.maximum(variances[:, None] + variances - 2 * covariance, 0))
    beats = strengths[:, None] - strengths > quantile * gap_errors
    return [
        Strength(
            float(value),
            (float(value - margin), float(value + margin)),
            (1 + int(beats[:, arm].sum()), arms - int(beats[arm].sum())),
        )
        for arm, (value, margin) in enumerate(zip(strengths, margins, strict=True))
    ]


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
