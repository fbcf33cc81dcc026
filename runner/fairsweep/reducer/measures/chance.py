"""Testing a column against its check's floor."""

import math

import numpy as np

from fairsweep.reducer.counting.column import PASSED, Column
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import FloorTest
from fairsweep.reducer.measures.validity import validity
from fairsweep.statistics.inference import ALPHA, Floats, clopper_pearson, upper_tail


def floors_for(tally: Tally, arm: str, check: str) -> Floats | None:
    """The floor of each case of the run, or None when this arm has no usable floor."""
    floor = tally.plan.checks[check].floor
    if floor is None or floor.control is None:
        return tally.chances(check)
    if floor.control == arm or (floor.control, check) not in tally.columns:
        return None
    control = validity(tally, floor.control, check)
    rate = tally.columns[floor.control, check].pass_rate()
    if rate is None or control.fault or not control.finished:
        return None
    _, upper_end = clopper_pearson(rate * control.measured, control.measured)
    return np.full(len(tally.ids), upper_end)


def mean_floor(floors: Floats) -> float | None:
    if not len(floors) or np.isnan(floors).any():
        return None
    # A mean of equal numbers can be off in its last digit.
    return float(floors[0]) if (floors == floors[0]).all() else math.fsum(floors) / len(floors)


def luck(passes: int, floors: Floats) -> float | None:
    """The chance of so many passes by luck. A floor of 0 or 1 is undecidable."""
    value = mean_floor(floors)
    return upper_tail(passes, floors) if value is not None and 0 < value < 1 else None


def floor_test(tally: Tally, arm: str, check: str, column: Column) -> FloorTest | None:
    """Only first reps are counted, which is exact however a case's reps correlate."""
    floor = tally.plan.checks[check].floor
    if floor is None:
        return None
    floors = floors_for(tally, arm, check)
    value = p = None
    if floors is not None:
        cases = column.measured if column.measured.any() else column.applicable
        value = mean_floor(floors[column.positions[cases]])
        passes = int((column.marks[column.measured, 0] == PASSED).sum())
        p = luck(passes, floors[column.positions[column.measured]])
    above = None if p is None else p <= ALPHA
    return FloorTest(value=value, p=p, above=above, derivation=floor.describe())
