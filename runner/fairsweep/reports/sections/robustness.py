"""Perturbed arms beside their unperturbed ones: the drop, and the cases that flipped."""

from collections.abc import Iterator, Sequence

from fairsweep import formats
from fairsweep.reducer.document import ResultDocument
from fairsweep.reducer.robustness_row import RobustnessRow
from fairsweep.reports.view.blocks import (
    OUTCOME_TONES,
    Block,
    CaseList,
    Cell,
    Group,
    Paragraph,
    Row,
    Table,
)

_METHOD = (
    "Each perturbed arm is set against the same arm on the original input. The drop is in points "
    "of score, on the cases that both measured. An agent that varies by itself flips some cases "
    "both ways, so read the outcome before the cases."
)
_CASES_IN_SUMMARY, _LISTS_IN_SUMMARY = 5, 6


def robustness_section(document: ResultDocument) -> Group:
    blocks: list[Block] = []
    for check, rows in _by_check(document).items():
        blocks += [_table(check, rows), *_flips(rows, None)]
    return Group("Robustness", [Paragraph(_METHOD, aside=True), *blocks] if blocks else [])


def robustness_summary(document: ResultDocument) -> Iterator[list[Block]]:
    for check, rows in _by_check(document).items():
        yield [_table(check, rows), *list(_flips(rows, _CASES_IN_SUMMARY))[:_LISTS_IN_SUMMARY]]


def _by_check(document: ResultDocument) -> dict[str, list[RobustnessRow]]:
    checks: dict[str, list[RobustnessRow]] = {}
    for each in document.robustness:
        checks.setdefault(each.check, []).append(each)
    return {check: rows for check, rows in checks.items() if any(each.cases for each in rows)}


def _table(check: str, rows: Sequence[RobustnessRow]) -> Table:
    figures = ("Drop", "95% interval", "Now fail", "Now pass")
    return Table([f"{check}, perturbed"], figures, [_row(each) for each in rows], ["Outcome"])


def _row(each: RobustnessRow) -> Row:
    if each.drop is None or each.interval is None:
        return Row(each.arm, "", "", "", "", "not measured")
    left_out = f"{formats.count(each.excluded, 'case')} not measured for both."
    return Row(
        each.arm,
        f"{each.drop * 100:.1f}",
        formats.percent_range(each.interval),
        formats.count(each.now_fail.count),
        formats.count(each.now_pass.count),
        Cell(each.outcome, OUTCOME_TONES.get(each.outcome, "plain")),
        remarks=[Paragraph(left_out, "warn")] if each.excluded else [],
    )


def _flips(rows: Sequence[RobustnessRow], most: int | None) -> Iterator[CaseList]:
    """The losses come first, and the largest drop's before the others'."""
    ordered = sorted(rows, key=lambda each: -(each.drop or 0))
    lists = [(each, "fails", "passes", each.now_fail) for each in ordered]
    lists += [(each, "passes", "fails", each.now_pass) for each in ordered]
    for each, now, before, cases in lists:
        if cases.count:
            label = f"{each.arm} {now} where {each.unperturbed} {before}"
            pair = {"arm": each.arm, "reference": each.unperturbed, "check": each.check}
            outcome = "regressed" if cases is each.now_fail else "improved"
            yield CaseList(label, cases.ids[:most], cases.count, {"filter": outcome, **pair})
