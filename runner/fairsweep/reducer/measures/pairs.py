"""Pairing arms case by case."""

from dataclasses import dataclass, field

import numpy as np

from fairsweep.reducer.counting.column import PENDING, Column
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import Lack, PairRow
from fairsweep.reducer.wording import pair_summary
from fairsweep.statistics.anytime import FINAL_ALPHA, TOO_EARLY, AnytimeContrast, anytime_contrast
from fairsweep.statistics.contrast import Contrast
from fairsweep.statistics.inference import ALPHA, TIE, Flags, Integers
from fairsweep.statistics.preference import EVEN
from fairsweep.statistics.terms import DIFFERENT, Interval, PairOutcome
from fairsweep_definitions.schema.plan import Plan


@dataclass
class Pairing:
    """An arm against a reference on one check. `positions` are the cases that both measured.

    `others` are the p values of the rest of Holm's family, or None outside any family.
    `anytime` takes the place of the `test` when an arm is unfinished, or `stopped` early.
    """

    arm: str
    reference: str
    check: str
    live: bool
    cases: int
    positions: Integers = field(repr=False)
    test: Contrast = field(repr=False)
    lacks: list[Lack]
    margin: float | None
    anytime: AnytimeContrast | None
    stopped: bool
    others: list[float] | None = None

    def outcome(self, of: Contrast | None = None) -> PairOutcome:
        return (of or self.test).outcome(self.others or ())

    def claim(self) -> PairOutcome:
        """The outcome that the result reports."""
        if self.anytime:
            return self.anytime.outcome
        outcome = self.outcome()
        if self.margin and outcome not in DIFFERENT and (interval := self.test.interval):
            return "equivalent" if max(map(abs, interval)) < self.margin else outcome
        return outcome

    @property
    def interval(self) -> Interval | None:
        delta = self.test.delta
        if self.anytime is None or delta is None:
            return self.test.interval
        # The mean holds the cases that finished out of turn, which the interval does not.
        return min(self.anytime.interval[0], delta), max(self.anytime.interval[1], delta)

    @property
    def p_in_family(self) -> float:
        """In Holm's method, a pair that stopped on a difference has been rejected already."""
        if self.anytime is None:
            return self.test.p
        return 0.0 if self.stopped and self.anytime.outcome in DIFFERENT else 1.0

    def row(self, tally: Tally) -> PairRow:
        test, others, anytime = self.test, self.others or (), self.anytime
        is_open = bool(self.lacks) and self.claim() in ("underpowered", "inconclusive")
        losses_first = self.positions[np.argsort(test.differences, kind="stable")]
        wins_first = self.positions[np.argsort(-test.differences, kind="stable")]
        row = PairRow(
            arm=self.arm,
            reference=self.reference,
            check=self.check,
            wins=test.wins,
            losses=test.losses,
            ties=test.ties,
            excluded=self.cases - test.paired,
            lacks=self.lacks,
            delta=test.delta,
            interval=self.interval,
            p=(anytime or test).p,
            p_adjusted=anytime.p_adjusted if anytime else test.p_adjusted(others),
            outcome=self.claim(),
            adjusted=self.others is not None,
            live=self.live,
            exclusions_matter=is_open and test.exclusions_matter(others),
            anytime=anytime is not None,
            won=tally.case_list(wins_first[: test.wins]),
            lost=tally.case_list(losses_first[: test.losses]),
        )
        if row.adjusted:
            row.summary = pair_summary(row)
        return row

    def not_lost(self) -> Integers:
        return self.positions[self.test.differences >= -TIE]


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
        among |= {pair[:2]: max(pair.among, 1) for pair in tally.decisions.closed}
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
    ours = ours.within(cases)
    theirs = theirs.within(ours.positions)
    ours = ours.within(theirs.positions)
    due = ours.applicable | theirs.applicable
    lacks = [_lack(arm, ours, due), _lack(reference, theirs, due)]
    ours, theirs = ours.owing(due), theirs.owing(due)
    both = ours.measured & theirs.measured
    test = Contrast(
        least=(ours.case_scores() - theirs.case_scores(unmeasured_pass=True))[due],
        most=(ours.case_scores(unmeasured_pass=True) - theirs.case_scores())[due],
        measured=both[due],
        # A control tests the check on these very cases, and claims nothing of other groups.
        groups=tally.groups(ours.positions[due], cases) if live else None,
        span=EVEN if plan.checks[check].against else 1,
        alpha=FINAL_ALPHA if live and plan.definition.stop_early else ALPHA,
    )
    margin = plan.margin_on(check) if live else None
    start = tally.unbroken_start(ours, theirs)
    stopped = _stopped(tally, arm, reference, check, cases)
    anytime = None
    if test.groups is not None and not start.all():
        anytime = TOO_EARLY
    elif stopped or not start.all():
        seen = start[due]
        anytime = anytime_contrast(test.least[seen], test.most[seen], among=among, margin=margin)
    return Pairing(
        arm=arm,
        reference=reference,
        check=check,
        live=live,
        cases=len(ours),
        positions=ours.positions[both],
        test=test,
        lacks=[lack for lack in lacks if lack.not_measured or lack.not_applicable],
        margin=margin,
        anytime=anytime,
        stopped=stopped,
    )


def _lack(arm: str, column: Column, due: Flags) -> Lack:
    lacking = due & ~column.measured & (column.reps_marked(PENDING) == 0)
    return Lack(
        arm=arm,
        not_measured=int((lacking & column.applicable).sum()),
        not_applicable=int((lacking & ~column.applicable).sum()),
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


def _scored_pairs(tally: Tally, check: str) -> list[tuple[str, str]]:
    pairs, planned = planned_pairs(tally.plan), tally.plan.checks[check]
    if planned.against and not planned.ranks:
        pairs = [(arm, planned.against) for arm in tally.plan.arms]
    return [pair for pair in pairs if tally.can_pair(*pair, check)]


def _both_live(plan: Plan, arm: str, reference: str) -> bool:
    return plan.arms[arm].live and plan.arms[reference].live
