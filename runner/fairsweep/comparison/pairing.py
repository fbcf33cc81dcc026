"""Pairing the arms of two runs case by case, by the rules of a pair within a run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairsweep.comparison.baseline import Baseline
from fairsweep.comparison.document import RunPair
from fairsweep.reducer.document import Lack
from fairsweep.statistics.anytime import TOO_EARLY, anytime_contrast
from fairsweep.statistics.contrast import Contrast, least_lead
from fairsweep.statistics.inference import TIE, Flags, Floats, Integers


class _Side(NamedTuple):
    """An arm's scores and their bounds. All three are NaN where the check did not apply."""

    scores: Floats
    least: Floats
    most: Floats
    reached: Flags

    def lack(self, arm: str, due: Flags) -> Lack:
        return Lack(
            arm=arm,
            not_measured=int((due & np.isnan(self.scores) & ~np.isnan(self.least)).sum()),
            not_applicable=int((due & np.isnan(self.least)).sum()),
        )


class _Pair(NamedTuple):
    """`due` marks the cases that both arms were put to, and that the check applies to for one."""

    reference: str
    arm: str
    old: _Side
    new: _Side
    due: Flags
    test: Contrast
    is_cut_short: bool


@dataclass
class RunPairing:
    """Two runs and the `cases` to pair. `degraded` and `asserted` stamp every pair."""

    before: Baseline
    after: Baseline
    cases: list[str]
    degraded: bool
    asserted: bool
    max_drop: float | None

    def family(self, arms: Sequence[tuple[str, str]], check: str) -> list[RunPair]:
        """One check's pairs. Those of a top-level check are adjusted together."""
        # The arm that a preference is against has no win rate of its own.
        if any(run.checks[check].opponents for run in (self.before, self.after)):
            arms = [pair for pair in arms if check in self.after.arms[pair[1]].scores]
        pairs = [self._pair(old, new, check) for old, new in arms]
        if "/" in check:
            return [self._row(pair, check, None) for pair in pairs]
        family = [1.0 if pair.is_cut_short else pair.test.p for pair in pairs]
        return [
            self._row(pair, check, family[:index] + family[index + 1 :])
            for index, pair in enumerate(pairs)
        ]

    @cached_property
    def _groups(self) -> Integers | None:
        """Cases come in groups if either run says so. The later one has the last word."""
        for run in (self.after, self.before):
            if run.groups is not None:
                by_case = dict(zip(run.cases, run.groups, strict=True))
                return np.unique([by_case[case] for case in self.cases], return_inverse=True)[1]
        return None

    def _side(self, run: Baseline, arm: str, check: str) -> _Side:
        by_case = dict(zip(run.cases, run.arms[arm].scores.get(check, ()), strict=False))
        unmeasured, reached = run.arms[arm].unmeasured.get(check, {}), run.reached(arm, check)
        scores = [by_case.get(case) for case in self.cases]
        bounds = [unmeasured.get(case) or (by_case.get(case),) * 2 for case in self.cases]
        least, most = np.array(bounds, dtype=np.float64).reshape(-1, 2).T
        is_reached = np.array([case in reached for case in self.cases], dtype=np.bool_)
        return _Side(np.array(scores, dtype=np.float64), least, most, is_reached)

    def _pair(self, reference: str, arm: str, check: str) -> _Pair:
        old, new = self._side(self.before, reference, check), self._side(self.after, arm, check)
        least, most = least_lead(new.least, old.most), -least_lead(old.least, new.most)
        due = old.reached & new.reached & ~np.isnan(least)
        groups = None if self._groups is None else self._groups[due]
        test = Contrast(least[due], most[due], ~np.isnan(new.scores - old.scores)[due], groups)
        is_cut_short = self.before.is_cut_short(reference) or self.after.is_cut_short(arm)
        return _Pair(reference, arm, old, new, due, test, is_cut_short)

    def _row(self, pair: _Pair, check: str, others: list[float] | None) -> RunPair:
        test, family, drop = pair.test, others or (), self.max_drop
        differences = pair.new.scores - pair.old.scores
        paired = ~np.isnan(differences)
        lacks = [
            pair.old.lack(f"{pair.reference} (before)", pair.due),
            pair.new.lack(f"{pair.arm} (after)", pair.due),
        ]
        anytime = None
        if test.paired and pair.is_cut_short and test.groups is not None:
            anytime = TOO_EARLY
        elif test.paired and pair.is_cut_short:
            anytime = anytime_contrast(test.least, test.most, among=1 + len(family))
        outcome = anytime.outcome if anytime else test.outcome(family)
        is_open = bool(test.lacking) and outcome != "worse"
        return RunPair(
            arm=pair.arm,
            reference=pair.reference,
            check=check,
            wins=test.wins,
            losses=test.losses,
            ties=test.ties,
            excluded=len(self.before.cases | self.after.cases) - test.paired,
            lacks=[lack for lack in lacks if lack.not_measured or lack.not_applicable],
            exclusions_matter=is_open and test.exclusions_matter(family),
            could_be_worse=is_open and test.at_worst.outcome(family) == "worse",
            could_rule_out_drop=is_open and drop is not None and test.at_best.rules_out(drop),
            delta=test.delta,
            interval=(anytime or test).interval,
            p=(anytime or test).p,
            p_adjusted=anytime.p_adjusted if anytime else test.p_adjusted(family),
            outcome=outcome,
            adjusted=others is not None,
            anytime=anytime is not None,
            mean_before=_mean(pair.old.scores[paired]),
            mean_after=_mean(pair.new.scores[paired]),
            regressed=[self.cases[index] for index in np.flatnonzero(differences < -TIE)],
            recovered=[self.cases[index] for index in np.flatnonzero(differences > TIE)],
            degraded=self.degraded,
            asserted=self.asserted,
        )


def _mean(scores: Floats) -> float | None:
    return math.fsum(scores) / len(scores) if len(scores) else None
