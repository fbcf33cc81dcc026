"""A column: one arm's results on one check, as a row of reps for each case."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairsweep.statistics.inference import Flags, Floats, Integers
from fairsweep_definitions.definition import Collapse

# The mark of one result. The order matters: measured, not applicable, then not measured.
PASSED, WARNED, FAILED, NOT_APPLICABLE, SKIPPED, ERRORED, JUDGE_FILTERED, PENDING = range(8)

_AVERAGES: dict[Collapse, Callable[..., Floats]] = {"mean": np.mean, "median": np.median}


@dataclass(frozen=True)
class Column:
    """One arm's results on one check, with a row for each case.

    `positions` are the cases' places in the run, ascending. An unmeasured score is NaN.

    Every array that it gives has one value for each case.
    """

    positions: Integers
    marks: NDArray[np.uint8]
    scores: Floats
    collapse: Collapse = "mean"

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def reps(self) -> int:
        return int(self.marks.shape[1])

    @property
    def graded(self) -> bool:
        """Whether a score that counts lies between 0 and 1."""
        partial = (self.scores > 0) & (self.scores < 1)
        return self.collapse in _AVERAGES and bool(partial.any())

    def within(self, positions: Integers | None) -> "Column":
        """Its rows for these cases; None is all of them."""
        if positions is None or np.array_equal(positions, self.positions):
            return self
        rows = np.searchsorted(self.positions, positions)
        held = rows < len(self)
        rows = rows[held][self.positions[rows[held]] == positions[held]]
        return Column(self.positions[rows], self.marks[rows], self.scores[rows], self.collapse)

    def reps_marked(self, *marks: int) -> Integers:
        counts = np.zeros(len(self), dtype=np.int64)
        for mark in marks:
            counts += (self.marks == mark).sum(axis=1)
        return counts

    @cached_property
    def measured(self) -> Flags:
        return np.asarray((self.marks < NOT_APPLICABLE).all(axis=1))

    @cached_property
    def not_measured(self) -> Flags:
        return np.asarray((self.marks > NOT_APPLICABLE).any(axis=1))

    @cached_property
    def applicable(self) -> Flags:
        """Whether the case would be measured, had the instrument never failed."""
        return np.asarray((self.marks != NOT_APPLICABLE).all(axis=1))

    @property
    def passes(self) -> Integers:
        return self.reps_marked(PASSED)

    @property
    def most_passes(self) -> Integers:
        """The passes if every unmeasured rep had passed."""
        return self.reps_marked(PASSED, SKIPPED, ERRORED, JUDGE_FILTERED, PENDING)

    def case_scores(self, *, unmeasured_pass: bool = False) -> Floats:
        """The reps collapsed. For a measured case, `unmeasured_pass` makes no difference."""
        if average := _AVERAGES.get(self.collapse):
            scores = np.where(np.isnan(self.scores), float(unmeasured_pass), self.scores)
            return average(scores, axis=1)
        passes = self.most_passes if unmeasured_pass else self.passes
        needed = {"all": self.reps, "majority": self.reps // 2 + 1, "any": 1}[self.collapse]
        return (passes >= needed).astype(np.float64)

    def pass_rate(self) -> float | None:
        passes = self.passes[self.measured]
        return int(passes.sum()) / (len(passes) * self.reps) if len(passes) else None
