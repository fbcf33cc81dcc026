"""Whether a control ran well enough to say anything."""

from dataclasses import dataclass

from fairsweep.reducer.counting.column import PENDING
from fairsweep.reducer.counting.tally import Tally
from fairsweep.statistics.inference import TIE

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
