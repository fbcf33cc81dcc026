"""The answers that can be drawn for labelling, and the order in which they are."""

import zlib

import numpy as np

from fairsweep.reducer.counting.column import PASSED
from fairsweep.reducer.counting.tally import Tally
from fairsweep.statistics.correction import Sample
from fairsweep.statistics.inference import Integers


class Pool:
    """One arm's answers on one check, with a row for each measured case and a column for each rep.

    `turns` says when each is drawn: one rep of every case in the run's seeded order, then another.
    So all arms are sampled on the same cases, and a sample drawn in mid-run is the one that the
    finished run would give. A result that a rule settled, as for a crash, is not `open` to a label.
    """

    def __init__(self, tally: Tally, arm: str, check: str) -> None:
        self.arm, self._tally = arm, tally
        column = tally.columns[arm, check]
        by_rule = np.zeros(column.marks.shape, dtype=np.bool_)
        by_rule.flat[tally.results[arm, check].settled_by_rule] = True
        self.reps = column.reps
        self.positions = column.positions[column.measured]
        self.open = ~by_rule[column.measured]
        self._passed = column.marks[column.measured] == PASSED
        self.turns = self.turns_of(self.positions)

    def turns_of(self, positions: Integers) -> Integers:
        ids = self._tally.ids
        # Recorded reps can differ in kind, so the first one drawn is not always rep 1.
        firsts = np.array([zlib.crc32(ids[at].encode()) for at in positions], dtype=np.int64)
        rounds = (np.arange(self.reps) + firsts[:, None]) % self.reps
        return np.asarray(rounds * len(ids) + self._tally.ranks[positions, None])

    def row_of(self, position: int, rep: int) -> int | None:
        """None unless that answer is open to a label."""
        row = int(np.searchsorted(self.positions, position))
        is_held = row < len(self.positions) and self.positions[row] == position
        return row if is_held and self.open[row, rep - 1] else None

    def sample(
        self, labels: dict[tuple[int, int], bool], within: Integers | None = None
    ) -> Sample | None:
        """`labels` are by (position, rep). None if none of them is on the cases `within`."""
        kept = np.isin(self.positions, self.positions if within is None else within)
        rows = np.searchsorted(self.positions, [position for position, _ in labels])
        counts = kept[rows]
        if not counts.any():
            return None
        reps = np.array([rep - 1 for _, rep in labels])
        is_open, passed = self.open[kept], self._passed[kept]
        return Sample(
            judged=is_open.mean(axis=1),
            passed=(passed & is_open).mean(axis=1),
            passed_by_rule=(passed & ~is_open).mean(axis=1),
            cases=(np.cumsum(kept) - 1)[rows[counts]],
            labels=np.array(list(labels.values()), dtype=np.float64)[counts],
            verdicts=self._passed[rows, reps][counts].astype(np.float64),
            groups=self._tally.groups(self.positions[kept]),
        )
