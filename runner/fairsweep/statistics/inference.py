"""Exact tests and intervals, as pure functions over plain values."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fairsweep.statistics.terms import ALPHA as ALPHA
from fairsweep.statistics.terms import Interval

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

TIE = 1e-9

# With fewer cases than this away from the commonest difference, a t interval covers too little.
_ENOUGH_VARIED = 30
# With fewer untied cases than this, their size says little about the size of the next one.
_ENOUGH_UNTIED = 6
# Losses this many times the size of the wins, or the reverse, skew the differences.
_LARGER_BY = 2
# A lead in graded scores must outlast this many more whole failures, until it has seen enough.
_UNSEEN_FAILURES, _ENOUGH_FAILURES = 2, 10
# Smaller probabilities add nothing to a tail, and subnormal numbers are slow to multiply.
_NEGLIGIBLE = 1e-300


def clopper_pearson(passes: float, count: int) -> Interval:
    """The exact 95% interval of a rate. `passes` can be a sum of shares."""
    misses = count - passes
    low = special.betaincinv(passes, misses + 1, ALPHA / 2) if passes > TIE else 0.0
    high = special.betaincinv(passes + 1, misses, 1 - ALPHA / 2) if misses > TIE else 1.0
    return float(low), float(high)


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p of so uneven a split of the untied cases."""
    if abs(wins - losses) <= 1:
        return 1.0
    fewer, more = sorted((wins, losses))
    return 2 * float(special.betainc(more, fewer + 1, 0.5))


def t_test(differences: Floats) -> float:
    """The two-sided p of a mean so far from 0. With no spread, it is left to the sign test."""
    spread = float(differences.std(ddof=1)) if len(differences) > 1 else 0.0
    if spread < TIE:
        return 0.0
    statistic = abs(float(differences.mean())) * math.sqrt(len(differences)) / spread
    return 2 * float(special.stdtr(len(differences) - 1, -statistic))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, in the order given."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(highest, 1.0)
    return adjusted


def pass_hat_k(passes: Integers, reps: int) -> list[float]:
    """For k from 1 to `reps`, the chance that k reps of a case all pass."""
    return [uniform / draws for uniform, draws in _draws_within(passes, reps)]


def pass_at_k(passes: Integers, reps: int) -> list[float]:
    """For k from 1 to `reps`, the chance that k reps of a case hold at least one pass."""
    return [(draws - uniform) / draws for uniform, draws in _draws_within(reps - passes, reps)]


def _draws_within(counts: Integers, reps: int) -> Iterator[tuple[int, int]]:
    """For each k, the sums over cases of C(count, k) and of C(reps, k), as exact integers."""
    ways: dict[int, int] = Counter(counts.tolist())
    for k in range(1, reps + 1):
        ways = {count: earlier * (count - k + 1) // k for count, earlier in ways.items()}
        yield sum(ways.values()), len(counts) * math.comb(reps, k)


def upper_tail(passes: int, chances: Floats) -> float:
    """The chance of `passes` or more among cases with these floors (Poisson-binomial)."""
    if passes == 0:
        return 1.0
    floors, counts = np.unique(chances, return_counts=True)
    if len(floors) == 1:
        return float(special.betainc(passes, len(chances) - passes + 1, floors[0]))
    parts = [_binomial(count, floor) for floor, count in zip(floors, counts, strict=True)]
    least, masses = _sum_of(parts)
    return min(float(masses[max(passes - least, 0) :].sum()), 1.0)


def _binomial(count: int, chance: float) -> tuple[int, Floats]:
    passes = np.arange(count + 1)
    misses = count - passes
    ways = special.gammaln(count + 1) - special.gammaln(passes + 1) - special.gammaln(misses + 1)
    log_masses = ways + special.xlogy(passes, chance) + special.xlog1py(misses, -chance)
    return _trimmed(0, np.exp(log_masses))


def _sum_of(parts: list[tuple[int, Floats]]) -> tuple[int, Floats]:
    """The distribution of a sum. Each is its least value and the masses from there up."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    left_least, left = _sum_of(parts[:half])
    right_least, right = _sum_of(parts[half:])
    return _trimmed(left_least + right_least, np.convolve(left, right).astype(np.float64))


def _trimmed(least: int, masses: Floats) -> tuple[int, Floats]:
    kept = np.flatnonzero(masses > _NEGLIGIBLE)
    return least + int(kept[0]), masses[kept[0] : kept[-1] + 1]


def paired_interval(differences: Floats, *, graded: bool, alpha: float = ALPHA) -> Interval:
    """The 95% t interval of a mean difference, widened when it rests on few cases.

    It never has zero width. `graded` says that reps score between 0 and 1, not only at those ends.
    """
    intervals = [_t_interval(differences, alpha)] if len(differences) > 1 else []
    for size_of in (_unseen_difference, _rare_large_difference):
        # One imagined win and one imagined loss stand for the differences not yet seen.
        if size := size_of(differences, graded=graded):
            intervals.append(_t_interval(np.append(differences, [size, -size]), alpha))
    lows, highs = zip(*intervals, strict=True)
    return max(min(lows), -1.0), min(max(highs), 1.0)


def mean_interval(scores: Floats, *, graded: bool) -> Interval:
    """The 95% interval of a mean of cases' scores. It is exact where reps only pass or fail.

    Graded scores get a t interval, wide enough to hold that with an imagined 0 or 1 as well.
    """
    if not graded or len(scores) < _ENOUGH_UNTIED:
        return clopper_pearson(math.fsum(scores), len(scores))
    low, _ = _t_interval(np.append(scores, 0.0), ALPHA)
    _, high = _t_interval(np.append(scores, 1.0), ALPHA)
    return max(low, 0.0), min(high, 1.0)


def _unseen_difference(differences: Floats, *, graded: bool) -> float:
    """The likely size of the next difference, when few cases vary. Else 0.

    Where reps only pass or fail it can be whole, however small the ones seen so far.
    """
    _, repeats = np.unique(np.round(differences, 9), return_counts=True)
    if len(differences) - repeats.max() >= _ENOUGH_VARIED:
        return 0.0
    untied = differences[np.abs(differences) > TIE]
    size_is_known = graded and len(untied) >= _ENOUGH_UNTIED
    return math.sqrt(np.mean(untied**2)) if size_is_known else 1.0


def _rare_large_difference(differences: Floats, *, graded: bool) -> float:
    """The size of a few large losses that offset many small wins, or the reverse. Else 0.

    A sweep that happens to draw too few of them has both a high mean and a low variance.
    """
    rare, common = sorted(
        (differences[differences > TIE], -differences[differences < -TIE]), key=len
    )
    if not len(common) or len(rare) >= _ENOUGH_VARIED:
        return 0.0
    if_none_seen = 0.0 if graded else 1.0
    size = float(rare.mean()) if len(rare) else if_none_seen
    return size if size >= _LARGER_BY * common.mean() else 0.0


def is_fragile(scores: Floats, reference_scores: Floats) -> bool:
    """Whether a lead in graded scores would be lost to whole failures too rare to have been seen.

    A sweep can hold none of them, and its interval then knows nothing of their size.
    """
    behind, ahead = sorted((scores, reference_scores), key=np.mean)
    leads, failure = ahead - behind, float(behind.mean())
    if (leads <= -failure / 2).sum() >= _ENOUGH_FAILURES:
        return False
    low, _ = _t_interval(np.append(leads, [-failure] * _UNSEEN_FAILURES), ALPHA)
    return low <= 0


def _t_interval(values: Floats, alpha: float) -> Interval:
    quantile = special.stdtrit(len(values) - 1, 1 - alpha / 2)
    margin = float(quantile * values.std(ddof=1)) / math.sqrt(len(values))
    mean = float(values.mean())
    return mean - margin, mean + margin
