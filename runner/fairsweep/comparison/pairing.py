"""Pairing the arms of two runs, case by case."""

import math
from dataclasses import dataclass

import numpy as np

from fairsweep.comparison.baseline import Baseline
from fairsweep.comparison.document import RunPair
from fairsweep.comparison.drift import ArmPairs
from fairsweep.statistics.contrast import contrast
from fairsweep.statistics.inference import TIE, Floats


@dataclass
class Pairer:
    """`cases` are those that may be paired. `degraded` and `asserted` stamp every pair."""

    before: Baseline
    after: Baseline
    cases: list[str]
    degraded: bool
    asserted: bool

    def family(self, arms: ArmPairs, check: str) -> list[RunPair]:
        """One check's pairs. Those of a top-level check are adjusted together."""
        alone = [self._pair(old, new, check, None) for old, new in arms]
        if "/" in check:
            return alone
        return [
            self._pair(pair.reference, pair.arm, check, [it.p for it in alone if it is not pair])
            for pair in alone
        ]

    def _scores(self, run: Baseline, arm: str, check: str) -> Floats:
        """NaN stands for a case that was not measured."""
        by_case = dict(zip(run.cases, run.arms[arm].scores.get(check, ()), strict=False))
        return np.array([by_case.get(case) for case in self.cases], dtype=np.float64)

    def _pair(self, reference: str, arm: str, check: str, rivals: list[float] | None) -> RunPair:
        old, new = self._scores(self.before, reference, check), self._scores(self.after, arm, check)
        differences = new - old
        paired = ~np.isnan(differences)
        graded = check in self.before.arms[reference].graded + self.after.arms[arm].graded
        found = contrast(differences[paired], graded=graded)
        return RunPair(
            arm=arm,
            reference=reference,
            check=check,
            wins=found.wins,
            losses=found.losses,
            ties=found.ties,
            excluded=len(self.before.cases | self.after.cases) - found.paired,
            delta=found.delta,
            interval=found.interval,
            p=found.p,
            p_adjusted=found.p_adjusted(rivals or ()),
            outcome=found.outcome(rivals or ()),
            adjusted=rivals is not None,
            tests_disagree=found.tests_disagree(rivals or ()),
            mean_before=math.fsum(old[paired]) / found.paired if found.paired else None,
            mean_after=math.fsum(new[paired]) / found.paired if found.paired else None,
            regressed=[self.cases[index] for index in np.flatnonzero(differences < -TIE)],
            recovered=[self.cases[index] for index in np.flatnonzero(differences > TIE)],
            degraded=self.degraded,
            asserted=self.asserted,
        )
