"""Testing a column against its check's floor, and whether a control can serve as one."""

import math
from dataclasses import dataclass

import numpy as np

from fairsweep.reducer.counting.column import PASSED, PENDING, Column
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import FloorTest
from fairsweep.statistics.anytime import p_above
from fairsweep.statistics.groups import grouped_tail, share_interval
from fairsweep.statistics.inference import ALPHA, TIE, Flags, Floats, Integers, upper_tail
from fairsweep.statistics.preference import EVEN, p_above_even

_LEAST_MEASURED = 0.9
_MOST_CRASHED = 0.1


@dataclass(frozen=True)
class Validity:
    """Counts of a control's cases on one check."""

    applicable: int
    measured: int
    crashed: int
    finished: bool

    @property
    def fault(self) -> str | None:
        """Why it is invalid; None when it is valid."""
        if not self.applicable:
            return "the check applies to none of its cases"
        if self.crashed / self.applicable > _MOST_CRASHED + TIE:
            return f"it crashed on {self.crashed} of {self.applicable} cases"
        if self.measured / self.applicable < _LEAST_MEASURED - TIE:
            return f"only {self.measured} of {self.applicable} cases were measured"
        return None


def validity(tally: Tally, arm: str, check: str) -> Validity:
    column = tally.columns[arm, check]
    applicable = column.measured | column.not_measured
    return Validity(
        applicable=int(applicable.sum()),
        measured=int(column.measured.sum()),
        crashed=int((tally.tasks[arm].crashed & applicable).sum()),
        finished=not column.reps_marked(PENDING).any(),
    )


def floors_for(tally: Tally, arm: str, check: str) -> Floats | None:
    """The floor of each case of the run, or None when this arm has no usable floor."""
    floor = tally.plan.checks[check].floor
    if floor is None or floor.control is None:
        return tally.chances(check)
    if floor.control == arm or (floor.control, check) not in tally.columns:
        return None
    control = validity(tally, floor.control, check)
    column = tally.columns[floor.control, check]
    if control.fault or not control.finished:
        return None
    groups = tally.groups(column.positions[column.measured])
    _, upper_end = share_interval(column.passes[column.measured] / column.reps, groups)
    return np.full(len(tally.ids), upper_end)


def mean_floor(floors: Floats) -> float | None:
    if not len(floors) or np.isnan(floors).any():
        return None
    # A mean of equal numbers can be off in its last digit.
    return float(floors[0]) if (floors == floors[0]).all() else math.fsum(floors) / len(floors)


def luck(passed: Flags, floors: Floats, groups: Integers | None) -> float | None:
    """The chance of so many passes by luck. A floor of 0 or 1 is undecidable."""
    value = mean_floor(floors)
    if value is None or not 0 < value < 1:
        return None
    p = upper_tail(int(passed.sum()), floors)
    return p if groups is None else max(p, grouped_tail(passed.astype(np.float64), value, groups))


def floor_test(
    tally: Tally, arm: str, check: str, column: Column, groups: Integers | None, *, anytime: bool
) -> FloorTest | None:
    """Only first reps are counted, which is exact however a case's reps correlate.

    `groups` are those of the measured cases.
    """
    floor = tally.plan.checks[check].floor
    if floor is None:
        return None
    floors = floors_for(tally, arm, check)
    value = p = None
    if tally.plan.checks[check].against:
        value, p = EVEN, _p_of_win_rate(column, groups, anytime=anytime)
    elif floors is not None:
        cases = column.measured if column.measured.any() else column.applicable
        value = mean_floor(floors[column.positions[cases]])
        passed = column.marks[column.measured, 0] == PASSED
        p = luck(passed, floors[column.positions[column.measured]], groups)
        if anytime and p is not None:
            excess = (column.marks[:, 0] == PASSED) - floors[column.positions]
            p = p_above(excess[column.applicable & ~np.isnan(excess)])
    above = None if p is None else p <= ALPHA
    return FloorTest(value=value, p=p, above=above, derivation=floor.describe())


def _p_of_win_rate(column: Column, groups: Integers | None, *, anytime: bool) -> float | None:
    if not column.measured.any():
        return None
    if anytime:
        return p_above(column.case_scores()[column.applicable] - EVEN)
    return p_above_even(column.case_scores()[column.measured], groups)
