"""Pairing arms case by case."""

from dataclasses import dataclass, field

import numpy as np

from fairsweep.reducer.counting.column import Column
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import PairRow
from fairsweep.reducer.wording import pair_summary
from fairsweep.statistics.anytime import FINAL_ALPHA, AnytimeContrast, anytime_contrast
from fairsweep.statistics.contrast import REJECTED, UNDECIDED, Contrast, PValues, contrast
from fairsweep.statistics.inference import ALPHA, TIE, Floats, Integers, is_fragile
from fairsweep.statistics.preference import win_contrast
from fairsweep.statistics.terms import Interval, PairOutcome
from fairsweep_definitions.schema.plan import Plan

_DECIDED = ("better", "worse")


@dataclass
class Pairing:
    """An arm against a reference on one check.

    `worst` and `best` settle every unmeasured rep of both arms against the arm, and for it.
    `others` are the p values of the rest of Holm's family, or None outside any family.
    `anytime` takes the place of those tests when an arm is unfinished, or `stopped` early.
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
    margin: float | None
    fragile: bool
    anytime: AnytimeContrast | None
    stopped: bool
    others: list[PValues] | None = None

    def outcome(self, of: Contrast | None = None) -> PairOutcome:
        return (of or self.measured).outcome(self.others or ())

    def claim(self) -> PairOutcome:
        """The outcome that the result reports."""
        if self.anytime:
            return self.anytime.outcome
        outcome, worst, best = self.outcome(), self.worst.interval, self.best.interval
        is_close = self.margin and worst and best and max(-worst[0], best[1]) < self.margin
        return "equivalent" if is_close and outcome not in _DECIDED else outcome

    @property
    def interval(self) -> Interval | None:
        delta = self.measured.delta
        if self.anytime is None or delta is None:
            return self.measured.interval
        # The mean holds the cases that finished out of turn, which the interval does not.
        return min(self.anytime.interval[0], delta), max(self.anytime.interval[1], delta)

    @property
    def p_in_family(self) -> PValues:
        """In Holm's method, a pair that stopped on a difference has been rejected already."""
        if self.anytime is None:
            return self.measured.p_values
        return REJECTED if self.stopped and self.anytime.outcome in _DECIDED else UNDECIDED

    def row(self, tally: Tally) -> PairRow:
        measured, others, anytime = self.measured, self.others or (), self.anytime
        outcomes = {self.outcome(each) for each in (measured, self.worst, self.best)}
        could_change = len(outcomes) > 1 and not outcomes.isdisjoint(_DECIDED)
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
            interval=self.interval,
            p=anytime.p if anytime else measured.p,
            p_adjusted=anytime.p_adjusted if anytime else measured.p_adjusted(others),
            outcome=self.claim(),
            adjusted=self.others is not None,
            live=self.live,
            tests_disagree=not anytime and measured.tests_disagree(others),
            exclusions_matter=could_change and not (self.stopped and self.claim() in _DECIDED),
            anytime=anytime is not None,
            fragile=self.fragile and not anytime and self.claim() in _DECIDED,
            won=tally.case_list(wins_first[: measured.wins]),
            lost=tally.case_list(losses_first[: measured.losses]),
        )
        if row.adjusted:
            row.summary = pair_summary(row)
        return row

    def not_lost(self) -> Integers:
        return self.positions[self.differences >= -TIE]


def planned_pairs(plan: Plan) -> list[tuple[str, str]]:
    """Each (arm, reference): every arm against the run's reference, then the further pairs.

    A perturbed arm is set against its unperturbed one instead, since only that isolates the change.
    """
    own = plan.unperturbed_arms()
    pairs = [
        (arm, own.get(arm, plan.reference))
        for arm in plan.arms
        if plan.reference is not None and own.get(plan.reference) != arm
    ]
    return [
        (arm, reference)
        for arm, reference in dict.fromkeys([*pairs, *plan.definition.pairs])
        if arm != reference and arm in plan.arms and reference in plan.arms
    ]


def live_pairs(plan: Plan) -> list[tuple[str, str]]:
    return [pair for pair in planned_pairs(plan) if _both_live(plan, *pair)]


def pair_live_arms(tally: Tally, check: str, cases: Integers | None = None) -> list[Pairing]:
    """The live pairs of one check. Over all cases of a top-level check, they are Holm's family."""
    pairs = [pair for pair in _scored_pairs(tally, check) if _both_live(tally.plan, *pair)]
    is_family = cases is None and tally.plan.checks[check].parent is None
    among: dict[tuple[str, str], float] = dict.fromkeys(pairs, len(pairs) if is_family else 1)
    if is_family and (settings := tally.plan.definition.stop_early) and settings.check == check:
        among |= {(pair.arm, pair.reference): pair.among for pair in tally.decisions.closed}
    pairings = [pair_arms(tally, *pair, check, cases, among[pair]) for pair in pairs]
    if is_family:
        for pairing in pairings:
            pairing.others = [other.p_in_family for other in pairings if other is not pairing]
    return pairings


def pair_controls(tally: Tally, check: str) -> list[Pairing]:
    return [
        pair_arms(tally, arm, reference, check)
        for arm, reference in _scored_pairs(tally, check)
        if not _both_live(tally.plan, arm, reference)
    ]


def pair_arms(
    tally: Tally,
    arm: str,
    reference: str,
    check: str,
    cases: Integers | None = None,
    among: float = 1,
) -> Pairing:
    """`among` is the number of pairs that share the alpha of an early look."""
    plan, live = tally.plan, _both_live(tally.plan, arm, reference)
    ours, theirs = tally.sides(arm, reference, check)
    test = win_contrast if plan.checks[check].against else contrast
    ours = ours.within(cases)
    theirs = theirs.within(ours.positions)
    ours = ours.within(theirs.positions)
    both = ours.measured & theirs.measured
    possible = ours.applicable & theirs.applicable
    differences = _differences(ours, theirs, favour_ours=False)
    at_best = _differences(ours, theirs, favour_ours=True)
    graded = ours.graded or theirs.graded
    alpha = FINAL_ALPHA if live and plan.definition.stop_early else ALPHA
    measured = worst = best = test(differences[both], graded=graded, alpha=alpha)
    if (possible != both).any():
        worst = test(differences[possible], graded=graded, alpha=alpha)
        best = test(at_best[possible], graded=graded, alpha=alpha)
    margin = plan.margin_on(check) if live else None
    start, stopped = (
        tally.unbroken_start(ours, theirs),
        _stopped(tally, arm, reference, check, cases),
    )
    anytime = None
    if stopped or not start.all():
        start &= possible
        anytime = anytime_contrast(differences[start], at_best[start], among=among, margin=margin)
    scores = ours.case_scores()[both], theirs.case_scores()[both]
    return Pairing(
        arm=arm,
        reference=reference,
        check=check,
        live=live,
        cases=len(ours),
        positions=ours.positions[both],
        differences=differences[both],
        measured=measured,
        worst=worst,
        best=best,
        margin=margin,
        fragile=test is contrast and graded and measured.paired > 0 and is_fragile(*scores),
        anytime=anytime,
        stopped=stopped,
    )


def _stopped(tally: Tally, arm: str, reference: str, check: str, cases: Integers | None) -> bool:
    """Whether a stop cost the pair a case. A control's sample can end before the stop."""
    for name, other in ((arm, reference), (reference, arm)):
        spared = tally.spared(name, check, cases)
        if len(spared) and not tally.plan.arms[other].live:
            spared = tally.columns[other, check].within(spared).positions
        if len(spared):
            return True
    return False


def _differences(ours: Column, theirs: Column, *, favour_ours: bool) -> Floats:
    our_scores = ours.case_scores(unmeasured_pass=favour_ours)
    return our_scores - theirs.case_scores(unmeasured_pass=not favour_ours)


def _scored_pairs(tally: Tally, check: str) -> list[tuple[str, str]]:
    pairs, planned = planned_pairs(tally.plan), tally.plan.checks[check]
    if planned.against and not planned.ranks:
        pairs = [(arm, planned.against) for arm in tally.plan.arms]
    return [pair for pair in pairs if tally.can_pair(*pair, check)]


def _both_live(plan: Plan, arm: str, reference: str) -> bool:
    return plan.arms[arm].live and plan.arms[reference].live
