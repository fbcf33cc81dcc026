"""A judge's pass rate, corrected by labels on a random sample: prediction-powered inference.

The estimate is the labels' rate, plus a weight times how much more the judge passed overall than in
the sample. The weight, from 0 to 1, is the one with the least variance, so a useless judge gets 0
and leaves the labels alone.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from fairsweep.statistics.groups import case_worth
from fairsweep.statistics.inference import TIE, Floats, Integers, clopper_pearson
from fairsweep.statistics.terms import ALPHA, Interval

# A weight fitted to fewer labelled cases than this is mostly noise.
_ENOUGH_TO_FIT = 10
# Imagined wrong verdicts, one each way, stand for the ones that the sample missed.
_UNSEEN_ERRORS = 2


class Sample(NamedTuple):
    """One arm's verdicts and labels.

    The first three have a share of the reps for each case: those that were open to judgement, those
    of them that passed, and those that passed by rule. The last three have a value for each label:
    its case's index, the label and the verdict, with 1 for a pass.
    """

    judged: Floats
    passed: Floats
    passed_by_rule: Floats
    cases: Integers
    labels: Floats
    verdicts: Floats
    groups: Integers | None = None  # of each case


class Estimate(NamedTuple):
    value: float
    interval: Interval


class _Term(NamedTuple):
    """A figure, and each case's part in its error. Their squares add up to its variance."""

    value: float
    errors: Floats

    def plus(self, other: "_Term", weight: float) -> "_Term":
        return _Term(self.value + weight * other.value, self.errors + weight * other.errors)


def corrected_rate(sample: Sample, *, use_judge: bool = True) -> Estimate:
    """The share of the answers that the labellers would pass. It needs one label or more."""
    labelled, cases = len(np.unique(sample.cases)), len(sample.judged)
    judged = float(sample.judged.mean())
    unlabelled = max(1 - labelled / np.count_nonzero(sample.judged), 0.0)
    unseen = _UNSEEN_ERRORS * unlabelled * (judged / labelled) ** 2

    def estimate(term: _Term) -> Estimate:
        rate = min(max(term.value, 0.0), 1.0)
        # The exact interval of the plain sample that would be as precise (Korn and Graubard).
        worth = rate * (1 - rate) / max(_variance(term, labelled) + unseen, TIE**2)
        count = min(max(int(worth), labelled), cases)
        effective = count * case_worth(term.errors, sample.groups)
        return Estimate(rate, clopper_pearson(rate * effective, effective))

    alone, shift = _terms(sample)
    choices = [alone, _weighted(alone, shift, labelled)] if use_judge else [alone]
    return min(map(estimate, choices), key=_width)


def corrected_difference(ours: Sample, theirs: Sample, *, use_judge: bool = True) -> Estimate:
    """Our rate less theirs, over the same cases. The labelled ones need not be the same."""
    labelled = min(len(np.unique(sample.cases)) for sample in (ours, theirs))
    alone, shift = (
        our.plus(their, -1) for our, their in zip(_terms(ours), _terms(theirs), strict=True)
    )
    quantile = float(special.stdtrit(max(labelled - 1, 1), 1 - ALPHA / 2))

    def estimate(term: _Term) -> Estimate:
        value = min(max(term.value, -1.0), 1.0)
        margin = quantile * math.sqrt(_variance(term, labelled) + _UNSEEN_ERRORS / labelled**2)
        margin /= math.sqrt(max(case_worth(term.errors, ours.groups), TIE))
        return Estimate(value, (max(value - margin, -1.0), min(value + margin, 1.0)))

    choices = [alone, _weighted(alone, shift, labelled)] if use_judge else [alone]
    return min(map(estimate, choices), key=_width)


def _width(estimate: Estimate) -> float:
    low, high = estimate.interval
    return high - low


def _terms(sample: Sample) -> tuple[_Term, _Term]:
    """The rate by the labels alone, and the judge's rate overall less its rate in the sample."""
    alone = _mean(sample.passed_by_rule).plus(_scaled_up(sample, sample.labels), 1)
    return alone, _mean(sample.passed).plus(_scaled_up(sample, sample.verdicts), -1)


def _mean(shares: Floats) -> _Term:
    mean = float(shares.mean())
    return _Term(mean, (shares - mean) / len(shares))


def _scaled_up(sample: Sample, values: Floats) -> _Term:
    """The sample's rate, times the share of all the answers that it stands for."""
    judged, rate = _mean(sample.judged), float(values.mean())
    by_case = np.bincount(sample.cases, values - rate, len(sample.judged)) / len(values)
    return _Term(judged.value * rate, judged.value * by_case + rate * judged.errors)


def _weighted(alone: _Term, shift: _Term, labelled: int) -> _Term:
    noise = float(shift.errors @ shift.errors)
    if labelled < _ENOUGH_TO_FIT or noise < TIE**2:
        return alone
    best = -float(alone.errors @ shift.errors) / noise
    return alone.plus(shift, min(max(best, 0.0), 1.0))


def _variance(term: _Term, labelled: int) -> float:
    """The mean and the weight were both fitted to the labelled cases."""
    return float(term.errors @ term.errors) * labelled / max(labelled - 2, 1)
