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

# Smaller probabilities add nothing to a tail, and subnormal numbers are slow to multiply.
_NEGLIGIBLE = 1e-300


def clopper_pearson(passes: float, count: float) -> Interval:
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
