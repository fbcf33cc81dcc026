"""The forest plot: each arm against its reference."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fairsweep import formats
from fairsweep.reducer.document import PairRow, ResultDocument
from fairsweep.reducer.wording import what_would_settle
from fairsweep.reports.view.axes import Scale, difference_scale
from fairsweep.reports.view.blocks import (
    OUTCOME_TONES,
    Block,
    CaseList,
    Cell,
    Group,
    Paragraph,
    Row,
    Span,
    Table,
)

# A row's label, its depth in a tree, and its pair.
_Labelled = tuple[str, int, PairRow]

_LISTED_CASES = 6
_FIGURES = ("Points", "95% interval", "Won-lost-tied", "p")
_LEGEND = (
    "The dot is the mean difference on the same cases, in points of score, and the line its 95% "
    "interval. Right of the centre line, the arm did better than its reference."
)
_ADJUSTMENT = "p tests the mean difference, with Holm's correction over the pairs of each check."
_ANYTIME = (
    "Where an arm is unfinished or stopped early, p and the interval are valid however often one "
    "looks, and so the interval is wider."
)


def pairs_section(document: ResultDocument) -> Group:
    title = "Paired differences"
    live = [pair for pair in document.pairs if pair.live]
    if not any(pair.delta is not None for pair in live):
        return Group(title, [])
    scale = _scale_for(pair for pair in live if pair.adjusted)
    roots: dict[str, list[_Labelled]] = defaultdict(list)
    parts: dict[str, list[_Labelled]] = defaultdict(list)
    for pair in live:
        root, *path = pair.check.split("/")
        if path:
            heading = f"Parts of {root}: {pair.arm} against {pair.reference}"
            parts[heading].append((path[-1], len(path) - 1, pair))
        else:
            roots[f"{root}, against {pair.reference}"].append((pair.arm, 0, pair))
    blocks: list[Block] = [
        Paragraph(_LEGEND, aside=True, legend=True),
        *([Paragraph(_ADJUSTMENT, aside=True)] if not all(pair.anytime for pair in live) else []),
        *([Paragraph(_ANYTIME, aside=True)] if any(pair.anytime for pair in live) else []),
        *(Group(heading, [forest("Arm", rows, scale)]) for heading, rows in roots.items()),
        *_cases([pair for pair in live if pair.adjusted]),
        *(
            Group(heading, [forest("Part", rows)], note="p is unadjusted", folded=True)
            for heading, rows in parts.items()
        ),
    ]
    return Group(title, blocks)


def _cases(pairs: Sequence[PairRow]) -> Iterator[Group]:
    lists = [
        CaseList(
            f"{pair.arm} {verb} {pair.reference} on {pair.check}",
            cases.ids[:_LISTED_CASES],
            cases.count,
            {"filter": outcome, "arm": pair.arm, "reference": pair.reference, "check": pair.check},
        )
        for pair in pairs
        for verb, outcome, cases in (
            ("lost to", "regressed", pair.lost),
            ("won against", "improved", pair.won),
        )
        if cases.count
    ]
    if lists:
        yield Group("Cases won and lost", lists, folded=True)


def forest(title: str, labelled: Sequence[_Labelled], scale: Scale | None = None) -> Table:
    """Tables that are given one `scale` can be compared by eye."""
    scale = scale or _scale_for(pair for *_, pair in labelled)
    rows = [
        Row(
            label,
            formats.points(pair.delta),
            formats.points_range(pair.interval),
            _record(pair),
            formats.probability(None if pair.delta is None else pair.p_adjusted),
            Cell(pair.outcome, OUTCOME_TONES.get(pair.outcome, "plain")),
            depth=depth,
            span=_span(pair, scale),
            remarks=_remarks(pair),
        )
        for label, depth, pair in labelled
    ]
    return Table([title], _FIGURES, rows, ["Outcome"], scale.axis)


def _scale_for(pairs: Iterable[PairRow]) -> Scale:
    return difference_scale(
        end for pair in pairs for end in (pair.delta or 0, *(pair.interval or ()))
    )


def _record(pair: PairRow) -> str:
    record = f"{pair.wins:,}-{pair.losses:,}-{pair.ties:,}"
    return f"{record}, {pair.excluded:,} excluded" if pair.excluded else record


def _span(pair: PairRow, scale: Scale) -> Span | None:
    if pair.delta is None or pair.interval is None:
        return None
    value, low, high = map(scale.position, (pair.delta, *pair.interval))
    return Span(value, low, high, tone=OUTCOME_TONES.get(pair.outcome, "plain"))


def _remarks(pair: PairRow) -> Iterator[Paragraph]:
    if pair.exclusions_matter:
        yield Paragraph(what_would_settle(pair.lacks), "warn")
