"""Cases joined by `paired_with`: how often both of a pair passed."""

import numpy as np

from fairsweep.reducer.counting.column import FAILED, NOT_APPLICABLE, PASSED, SKIPPED, Column
from fairsweep.reducer.document import Twins
from fairsweep.statistics.inference import Integers


def both_passed(twins: Integers, column: Column) -> Twins | None:
    """Each rep of a case is set beside the same rep of its partner."""
    if not len(twins):
        return None
    held = twins[np.isin(twins, column.positions).all(axis=1)]
    if not len(held):
        return None
    rows = np.searchsorted(column.positions, held)
    rows = rows[column.measured[rows].all(axis=1)]
    together = (column.marks[rows] == PASSED).all(axis=1)
    share = float(together.mean()) if len(rows) else None
    return Twins(pairs=len(held), measured=len(rows), both_passed=share)


def all_checks(columns: list[Column]) -> Column:
    """One arm's checks as one, since twins are often told apart by tags and scored by two."""
    marks = np.stack([column.marks for column in columns])
    combined = np.select(
        [
            (marks > NOT_APPLICABLE).any(axis=0),
            (marks == NOT_APPLICABLE).all(axis=0),
            ((marks == PASSED) | (marks == NOT_APPLICABLE)).all(axis=0),
        ],
        [SKIPPED, NOT_APPLICABLE, PASSED],
        default=FAILED,
    ).astype(np.uint8)
    return Column(columns[0].positions, combined, (combined == PASSED).astype(np.float64))
