"""Pairing arms case by case."""

from dataclasses import dataclass, field

import numpy as np

from fairsweep.reducer.counting.column import Column
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import PairRow
from fairsweep.reducer.wording import pair_summary
from fairsweep.statistics.contrast import Contrast, contrast
from fairsweep.statistics.inference import TIE, Floats, Integers
from fairsweep.statistics.terms import PairOutcome
from fairsweep_definitions.plan import Plan

_DECIDED = ("better", "worse")


@dataclass
class Pairing:
    """An arm against a reference on one check.

    `worst` and `best` settle every unmeasured rep of both arms against the arm, and for it.
    `rivals` are the p values of the rest of Holm's family, or None outside any family.
    """

    arm: str
    reference: str
    check: str
    live: bool
    cases: int
    positions: Integers = field(repr=False)
    differences: Floats = field(repr=False)
    measured: Contrast
    worst: Contrast
    best: Contrast
    rivals: list[float] | None = None

    def outcome(self, of: Contrast | None = None) -> PairOutcome:
        return (of or self.measured).outcome(self.rivals or ())

    def row(self, tally: Tally) -> PairRow:
        measured, rivals = self.measured, self.rivals or ()
        outcomes = {self.outcome(each) for each in (measured, self.worst, self.best)}
        losses_first = self.positions[np.argsort(self.differences, kind="stable")]
        wins_first = self.positions[np.argsort(-self.differences, kind="stable")]
        row = PairRow(
            arm=self.arm,
            reference=self.reference,
            check=self.check,
            wins=measured.wins,
            losses=measured.losses,
            ties=measured.ties,
            excluded=self.cases - measured.paired,
            delta=measured.delta,
            interval=measured.interval,
            p=measured.p,
            p_adjusted=measured.p_adjusted(rivals),
            outcome=self.outcome(),
            adjusted=self.rivals is not None,
            live=self.live,
            tests_disagree=measured.tests_disagree(rivals),
            exclusions_matter=len(outcomes) > 1 and not outcomes.isdisjoint(_DECIDED),
            won=tally.case_list(wins_first[: measured.wins]),
            lost=tally.case_list(losses_first[: measured.losses]),
        )
        if row.adjusted:
            row.summary = pair_summary(row)
        return row

    def not_lost(self) -> Integers:
        return self.positions[self.differences >= -TIE]


def planned_pairs(plan: Plan) -> list[tuple[str, str]]:
    """Each (arm, reference): every arm against the run's reference, then the further pairs."""
    pairs = [(arm, plan.reference) for arm in plan.arms if plan.reference is not None]
    return [
        (arm, reference)
        for arm, reference in dict.fromkeys([*pairs, *plan.definition.pairs])
        if arm != reference and arm in plan.arms and reference in plan.arms
    ]


def pair_live_arms(tally: Tally, check: str, cases: Integers | None = None) -> list[Pairing]:
    """The live pairs of one check. Over all cases of a top-level check, they are Holm's family."""
    pairings = [
        pair_arms(tally, arm, reference, check, cases)
        for arm, reference in _scored_pairs(tally, check)
        if _both_live(tally.plan, arm, reference)
    ]
    if cases is None and tally.plan.checks[check].parent is None:
        for pairing in pairings:
            pairing.rivals = [other.measured.p for other in pairings if other is not pairing]
    return pairings


def pair_controls(tally: Tally, check: str) -> list[Pairing]:
    return [
        pair_arms(tally, arm, reference, check)
        for arm, reference in _scored_pairs(tally, check)
        if not _both_live(tally.plan, arm, reference)
    ]


def pair_arms(
    tally: Tally, arm: str, reference: str, check: str, cases: Integers | None = None
) -> Pairing:
    ours = tally.columns[arm, check].within(cases)
    theirs = tally.columns[reference, check].within(ours.positions)
    ours = ours.within(theirs.positions)
    both = ours.measured & theirs.measured
    possible = ours.applicable & theirs.applicable
    differences = _differences(ours, theirs, favour_ours=False)
    graded = ours.graded or theirs.graded
    measured = worst = best = contrast(differences[both], graded=graded)
    if (possible != both).any():
        worst = contrast(differences[possible], graded=graded)
        best = contrast(_differences(ours, theirs, favour_ours=True)[possible], graded=graded)
    return Pairing(
        arm=arm,
        reference=reference,
        check=check,
        live=_both_live(tally.plan, arm, reference),
        cases=len(ours),
        positions=ours.positions[both],
        differences=differences[both],
        measured=measured,
        worst=worst,
        best=best,
    )


def _differences(ours: Column, theirs: Column, *, favour_ours: bool) -> Floats:
    our_scores = ours.case_scores(unmeasured_pass=favour_ours)
    return our_scores - theirs.case_scores(unmeasured_pass=not favour_ours)


def _scored_pairs(tally: Tally, check: str) -> list[tuple[str, str]]:
    return [
        (arm, reference)
        for arm, reference in planned_pairs(tally.plan)
        if (arm, check) in tally.columns and (reference, check) in tally.columns
    ]


def _both_live(plan: Plan, arm: str, reference: str) -> bool:
    return plan.arms[arm].live and plan.arms[reference].live
