"""What labels add to a result: corrected scores and pairs, and the judge's agreement with them."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from fairsweep.formats import count, percent
from fairsweep.ledger.drawn import Drawn, still_drawn
from fairsweep.ledger.labels import FAIL, PASS, Item, read_items
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.pool import Pool
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import PairRow, ResultDocument
from fairsweep.reducer.label_rows import (
    CorrectedDifference,
    CorrectedRate,
    LabelDisagreement,
    LabelledArm,
    LabelledCheck,
    Labelling,
)
from fairsweep.reducer.wording import difference
from fairsweep.statistics.correction import corrected_difference, corrected_rate
from fairsweep.statistics.terms import Interval
from fairsweep_definitions.checks.builtin.judge_quality import agreement_of


def add_labels(document: ResultDocument, ledger: Ledger, tally: Tally) -> None:
    """The verdict and the gates stay as the checks left them."""
    items = read_items(ledger.folder)
    if not items:
        return
    checks = []
    for check, planned in tally.plan.checks.items():
        # A labelled check can since have become a preference, of which its labels say nothing.
        if drawn := [item for item in items if item.check == check and not planned.against]:
            checks.append(_labelled_check(document, tally, drawn, list(still_drawn(ledger, drawn))))
    revision = len(items) + sum(len(item.history) for item in items)
    document.labelling = Labelling(revision=revision, checks=checks)
    document.warnings += [warning for check in checks for warning in check.warnings]


class _ArmSample:
    """The items of one arm and check that still stand, and of them those that a figure can use."""

    def __init__(self, pool: Pool, standing: Sequence[Drawn]) -> None:
        self.pool = pool
        self.standing = [drawn for drawn in standing if drawn.item.arm == pool.arm]
        self.usable = {
            (drawn.record.position, drawn.item.rep): drawn
            for drawn in self.standing
            if pool.row_of(drawn.record.position, drawn.item.rep) is not None
        }
        self.labels = {
            place: drawn.item.label.value == PASS
            for place, drawn in self.usable.items()
            if drawn.item.label
        }

    def rate(self) -> CorrectedRate | None:
        if (sample := self.pool.sample(self.labels)) is None:
            return None
        rate, interval = corrected_rate(sample)
        return CorrectedRate(pass_rate=rate, interval=interval, labels=len(self.labels))

    def range_with_skips(self) -> Interval | None:
        skips = [place for place, drawn in self.usable.items() if drawn.item.skipped]
        worst, best = (
            self.pool.sample(self.labels | dict.fromkeys(skips, passed)) for passed in (False, True)
        )
        if not skips or worst is None or best is None:
            return None
        return corrected_rate(worst).value, corrected_rate(best).value

    def undrawn(self, ever_drawn: Sequence[tuple[int, int]]) -> int:
        """The answers whose turn came before that of some item, and which are not items."""
        pool = self.pool
        places = [(position, rep) for position, rep in ever_drawn if rep <= pool.reps]
        if not places:
            return 0
        positions, reps = np.array(places).T
        last = pool.turns_of(positions)[np.arange(len(places)), reps - 1].max()
        return int((pool.open & (pool.turns <= last)).sum()) - len(self.usable)


def _labelled_check(
    document: ResultDocument, tally: Tally, items: list[Item], standing: list[Drawn]
) -> LabelledCheck:
    check = items[0].check
    names = [arm for arm in tally.live_arms() if (arm, check) in tally.columns]
    samples = {arm: _ArmSample(Pool(tally, arm, check), standing) for arm in names}
    wanted = {item.case for item in items}
    positions = {case: position for position, case in enumerate(tally.ids) if case in wanted}
    scores = {score.arm: score for score in document.scores if score.check == check}
    arms = []
    for name, sample in samples.items():
        scores[name].corrected = sample.rate()
        own = [item for item in items if item.arm == name and item.case in positions]
        undrawn = sample.undrawn([(positions[item.case], item.rep) for item in own])
        arms.append(_labelled_arm(sample, undrawn))
    pairs = [pair for pair in document.pairs if pair.check == check and pair.live]
    for pair in pairs:
        pair.corrected = _difference(samples[pair.arm], samples[pair.reference])
        if pair.corrected and pair.summary:
            pair.summary += (
                f" Corrected by {count(pair.corrected.labels, 'label')}, the pass rates differ by"
                f" {difference(pair.corrected.delta, pair.corrected.interval)}."
            )

    usable = [drawn for sample in samples.values() for drawn in sample.usable.values()]
    labels = [label for drawn in usable if (label := drawn.item.label)]
    labellers = Counter(label.by for label in labels).most_common()
    agreement, kappa = agreement_of(_pairs_of(usable))
    row = LabelledCheck(
        check=check,
        labels=len(labels),
        skipped=sum(arm.skipped for arm in arms),
        waiting=sum(not drawn.item.history for drawn in standing),
        lapsed=_count_labelled(items) - _count_labelled([drawn.item for drawn in standing]),
        unscored=_count_labelled([drawn.item for drawn in standing]) - len(labels),
        contested=sum(_is_contested(drawn.item) for drawn in usable),
        agreement=agreement,
        kappa=kappa,
        labellers=dict(labellers),
        arms=arms,
        disagreements=list(_disagreements(usable)),
        warnings=[],
    )
    row.warnings = [*filter(None, map(_unconfirmed, pairs)), *_sample_warnings(row)]
    return row


def _labelled_arm(sample: _ArmSample, undrawn: int) -> LabelledArm:
    usable = list(sample.usable.values())
    pairs = _pairs_of(usable)
    return LabelledArm(
        arm=sample.pool.arm,
        labels=len(sample.labels),
        skipped=sum(drawn.item.skipped for drawn in usable),
        undrawn=undrawn,
        agreement=agreement_of(pairs)[0],
        false_approvals=pairs[FAIL, PASS],
        false_rejections=pairs[PASS, FAIL],
        pass_rate_range=sample.range_with_skips(),
    )


def _difference(ours: _ArmSample, theirs: _ArmSample) -> CorrectedDifference | None:
    both = np.intersect1d(ours.pool.positions, theirs.pool.positions)
    first, second = (arm.pool.sample(arm.labels, both) for arm in (ours, theirs))
    if first is None or second is None:
        return None
    delta, interval = corrected_difference(first, second)
    labels = len(first.labels) + len(second.labels)
    return CorrectedDifference(delta=delta, interval=interval, labels=labels)


def _pairs_of(usable: Sequence[Drawn]) -> Counter[tuple[str, str]]:
    """The count of each (label, verdict)."""
    return Counter(
        (drawn.item.label.value, drawn.verdict)
        for drawn in usable
        if drawn.item.label and drawn.verdict
    )


def _count_labelled(items: Sequence[Item]) -> int:
    return sum(item.label is not None for item in items)


def _is_contested(item: Item) -> bool:
    return len({label.value for label in item.labels}) > 1


def _disagreements(usable: Sequence[Drawn]) -> Iterator[LabelDisagreement]:
    for drawn in sorted(usable, key=lambda drawn: drawn.record.rank):
        item, label = drawn.item, drawn.item.label
        if label and drawn.result and drawn.verdict and drawn.verdict != label.value:
            yield LabelDisagreement(
                item=item.id,
                case=item.case,
                arm=item.arm,
                rep=item.rep,
                label=label.value,
                labelled_by=label.by,
                verdict=drawn.verdict,
                score=drawn.result["score"],
                reason=drawn.result.get("reason", ""),
            )


def _sample_warnings(row: LabelledCheck) -> Iterator[str]:
    for arm in row.arms:
        if arm.pass_rate_range:
            worst, best = map(percent, arm.pass_rate_range)
            yield (
                f"Labellers skipped {count(arm.skipped, 'answer')} of {arm.arm} on {row.check}."
                f" Had they been labelled, its corrected rate could be {worst} to {best}."
            )
    if row.lapsed:
        yield (
            f"{count(row.lapsed, 'label')} on {row.check} lapsed: the run no longer holds the"
            " answer that was labelled."
        )
    if undrawn := sum(arm.undrawn for arm in row.arms if arm.labels):
        yield (
            f"The sample for {row.check} lacks {count(undrawn, 'answer')} that came or changed"
            " after the draw, so its corrected figures may lean. The next draw starts with them."
        )


def _unconfirmed(pair: PairRow) -> str | None:
    """A judge can favour an arm's style, and no number of cases would show that."""
    if pair.corrected is None or pair.outcome not in ("better", "worse"):
        return None
    low, high = pair.corrected.interval
    if low > 0 if pair.outcome == "better" else high < 0:
        return None
    return (
        f"The labels do not confirm that {pair.arm} is {pair.outcome} than {pair.reference} on"
        f" {pair.check}: corrected, the difference is"
        f" {difference(pair.corrected.delta, (low, high))}."
    )
