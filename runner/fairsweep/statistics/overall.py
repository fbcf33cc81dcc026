"""A weighted mean over benchmarks, and the arms that could be the best on it, as pure functions.

Each case is moved to the overall mean, plus its distance from its own benchmark's mean times its
leverage. These values have the weighted mean for their mean and its variance for theirs, so the
test of one bounded mean serves. With one benchmark they are the cases' own values.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fairsweep.statistics.bounded import BoundedMean
from fairsweep.statistics.inference import ALPHA, Floats, Integers
from fairsweep.statistics.terms import Interval

# An arm that these do not beat is seldom beaten by a lower one, and a test spared only keeps it.
_RIVALS_TRIED = 3


class Stratum(NamedTuple):
    """One benchmark's cases, with the least and the most that each can count for."""

    weight: float
    least: Floats
    most: Floats
    groups: Integers | None = None


def weighted_mean(values: Sequence[float], weights: Sequence[float]) -> float:
    return float(np.average(values, weights=weights))


def evidence_above(strata: Sequence[Stratum], floor: float) -> BoundedMean:
    """That the weighted mean of `least` is high. No value is below `floor`."""
    means = [float(each.least.mean()) for each in strata]
    weights = [each.weight for each in strata]
    centre, cases = weighted_mean(means, weights), sum(len(each.least) for each in strata)
    values, floors = [], []
    for each, mean in zip(strata, means, strict=True):
        leverage = each.weight / sum(weights) * cases / len(each.least)
        values.append(centre + leverage * (each.least - mean))
        floors.append(centre + leverage * (floor - mean))
    return BoundedMean(np.concatenate(values), min(floors), _joined_groups(strata))


def evidence_below(strata: Sequence[Stratum], ceiling: float) -> BoundedMean:
    """The same for the negative of `most`."""
    return evidence_above([each._replace(least=-each.most) for each in strata], -ceiling)


def overall_interval(strata: Sequence[Stratum], floor: float = 0) -> Interval:
    """The 95% interval of a weighted mean of values from `floor` to 1."""
    low = evidence_above(strata, floor).lower_bound(ALPHA / 2)
    high = 0.0 - evidence_below(strata, 1).lower_bound(ALPHA / 2)
    return max(low, floor), min(high, 1.0)


def could_be_best(
    scores: Mapping[str, float], is_beaten: Callable[[str, str, int], bool]
) -> set[str]:
    """The arms that no other beats. `is_beaten` gets an arm, a rival and the number of rivals."""
    leaders = sorted(scores, key=scores.__getitem__, reverse=True)[:_RIVALS_TRIED]
    return {
        arm
        for arm, score in scores.items()
        if not any(
            scores[each] > score and is_beaten(arm, each, len(scores) - 1) for each in leaders
        )
    }


def leads(strata: Sequence[Stratum], rivals: int) -> bool:
    """Whether these differences show a lead, where any of so many rivals could have by luck."""
    return evidence_above(strata, -1).p_above(0) <= ALPHA / 2 / rivals


def _joined_groups(strata: Sequence[Stratum]) -> Integers | None:
    if all(each.groups is None for each in strata):
        return None
    joined, start = [], 0
    for each in strata:
        own = np.arange(len(each.least)) if each.groups is None else each.groups
        joined.append(start + own)
        start += int(own.max()) + 1
    return np.concatenate(joined)
