"""A comparison as a report, for the terminal or a pull request."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fairsweep import formats
from fairsweep.comparison.document import Comparison, Drift, RunPair
from fairsweep.comparison.drift import left_out
from fairsweep.reducer import wording
from fairsweep.reports.view.blocks import (
    OUTCOME_TONES,
    Block,
    CaseList,
    Cell,
    Group,
    Notice,
    Paragraph,
    Points,
    Report,
    Row,
    Table,
    points_if_any,
)

_LISTED_CASES = 200
_ASSERTED = "asserted by the operator"
_FIGURES = ("Before", "After", "W/L/T", "Points (95%)", "p")


def lay_out(comparison: Comparison) -> Report:
    partly = list(left_out(comparison.drift)) if comparison.pairs else []
    notes = [note for note in comparison.notes if note not in partly]
    sections = [
        Group("Drift", list(_drift(comparison.drift))),
        Group("Pairs", list(_pairs(comparison.pairs, comparison.drops_not_ruled_out()))),
        Group("Cases that moved", list(_moved(comparison.pairs))),
        Group("Blind spots", points_if_any(comparison.blind_spots)),
        Group("Notes", points_if_any(notes)),
    ]
    before, after = comparison.before, comparison.after
    return Report(
        title=after.name,
        subtitle=f"Run {after.run} against run {before.run}.",
        verdict=_headline(comparison),
        alerts=[Notice("warn", "Not every case is paired", points_if_any(partly))]
        if partly
        else [],
        sections=[section for section in sections if section.blocks],
        closing=f"The verdict was {before.verdict} before, and is {after.verdict} after.",
    )


def _headline(comparison: Comparison) -> Notice:
    reasons, drops = points_if_any(comparison.reasons), points_if_any(_drops(comparison))
    if comparison.asserted:
        note = Paragraph("Only the unchanged cases are paired.")
        return Notice(
            "warn", f"INCOMPARABLE, and compared as {_ASSERTED}", [*reasons, note, *drops]
        )
    if comparison.degraded:
        note = Paragraph("Only the checks that do not use the changed judge are paired.")
        return Notice("bad", "INCOMPARABLE (degraded)", [*reasons, note])
    if not comparison.comparable:
        return Notice("bad", "INCOMPARABLE", reasons)
    if any(pair.adjusted and pair.outcome == "worse" for pair in comparison.pairs):
        return Notice("bad", "REGRESSED", drops)
    if comparison.drops_not_ruled_out():
        return Notice("bad", "DROP NOT RULED OUT", drops)
    if any(pair.adjusted and pair.could_be_worse for pair in comparison.pairs):
        return Notice("warn", "UNDECIDED: missing cases could hide a regression", drops)
    return Notice("plain", "no regression shown", drops)


def _drops(comparison: Comparison) -> list[str]:
    if comparison.max_drop is None:
        return []
    drop = f"drop of {comparison.max_drop * 100:g} points"
    return [
        f"A {drop} is not ruled out for {_arms(pair)} on {pair.check}:"
        f" the change is {formats.points(pair.delta)} ({formats.points_range(pair.interval)})."
        for pair in comparison.drops_not_ruled_out()
    ] or [f"Every pair that was measured rules out a {drop}."]


def _drift(drift: Drift) -> Iterator[CaseList]:
    yield from _cases("Added", drift.added)
    yield from _cases("Removed", drift.removed)
    kind = "Mended (same input, new gold)" if drift.mended else "Redrawn (same id, new content)"
    yield from _cases(kind, drift.redrawn)


def _pairs(pairs: Sequence[RunPair], drops: Sequence[RunPair]) -> Iterator[Block]:
    if not pairs:
        return
    yield Points([_sentence(pair, drops) for pair in pairs if pair.adjusted])
    for check, family in groupby(pairs, key=lambda pair: pair.check):
        yield Table([check], _FIGURES, [_row(pair) for pair in family], ["Outcome"])


def _sentence(pair: RunPair, drops: Sequence[RunPair]) -> str:
    claim = wording.claim(
        f"{pair.arm} (after)", f"{pair.reference} (before)", pair.check, pair.outcome
    )
    record = wording.record(pair.wins, pair.losses, pair.delta, pair.interval)
    sentence = f"{claim}: {record}{_stamp(pair)}."
    is_open = pair.exclusions_matter or (pair.could_rule_out_drop and pair in drops)
    return f"{sentence} {wording.what_would_settle(pair.lacks)}" if is_open else sentence


def _row(pair: RunPair) -> Row:
    unadjusted = "" if pair.adjusted else " (unadjusted)"
    excluded = Paragraph(f"{formats.count(pair.excluded, 'case')} excluded.", aside=True)
    return Row(
        _arms(pair),
        formats.score(pair.mean_before),
        formats.score(pair.mean_after),
        f"{pair.wins}/{pair.losses}/{pair.ties}",
        f"{formats.points(pair.delta)} ({formats.points_range(pair.interval)})",
        formats.probability(pair.p_adjusted),
        Cell(pair.outcome + unadjusted + _stamp(pair), OUTCOME_TONES.get(pair.outcome, "plain")),
        remarks=[excluded] if pair.excluded else [],
    )


def _moved(pairs: Sequence[RunPair]) -> Iterator[CaseList]:
    for pair in pairs:
        if pair.adjusted:
            yield from _cases(f"Regressed, {_arms(pair)} on {pair.check}", pair.regressed)
            yield from _cases(f"Recovered, {_arms(pair)} on {pair.check}", pair.recovered)


def _cases(label: str, ids: Sequence[str]) -> Iterator[CaseList]:
    if ids:
        yield CaseList(label, ids[:_LISTED_CASES], len(ids))


def _arms(pair: RunPair) -> str:
    return pair.arm if pair.arm == pair.reference else f"{pair.reference} to {pair.arm}"


def _stamp(pair: RunPair) -> str:
    if pair.asserted:
        return f" ({_ASSERTED})"
    return " (degraded)" if pair.degraded else ""
