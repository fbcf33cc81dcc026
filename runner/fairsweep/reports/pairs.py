"""The forest plot: each arm against its reference."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fairsweep.reducer.document import PairRow, ResultDocument
from fairsweep.reports import formats
from fairsweep.reports.axes import Scale, difference_scale
from fairsweep.reports.blocks import (
    Block,
    Cell,
    Column,
    Group,
    Paragraph,
    Row,
    Span,
    Table,
    Tone,
    row,
)

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}
_FIGURES = [
    Column("Points", numeric=True),
    Column("95% interval", numeric=True),
    Column("Won-lost-tied", numeric=True),
    Column("p", numeric=True),
    Column("Outcome"),
]
_LEGEND = (
    "The dot is the mean difference on the same cases, in points of score, and the line its 95% "
    "interval. Right of the centre line, the first arm did better."
)
_ADJUSTMENT = "p is the exact sign test, with Holm's correction over the pairs of each check."


def pairs_section(document: ResultDocument) -> Group:
    title = "Paired differences"
    live = [pair for pair in document.pairs if pair.live]
    if not any(pair.delta is not None for pair in live):
        return Group(title, [])
    top_level = {check.name for check in document.provenance.checks if check.parent is None}
    roots, parts = [], defaultdict(list)
    for pair in live:
        if pair.check in top_level:
            roots.append((f"{pair.check}: {pair.arm} vs {pair.reference}", 0, pair))
        else:
            root, *path = pair.check.split("/")
            parts[root, pair.arm, pair.reference].append((path[-1], len(path) - 1, pair))
    blocks: list[Block] = [
        Paragraph(_LEGEND, aside=True, legend=True),
        forest("Check: arm vs reference", roots),
        Paragraph(_ADJUSTMENT, aside=True),
    ]
    blocks += [
        Group(
            f"Parts of {root}: {arm} vs {reference}",
            [forest("Part", rows)],
            "p is unadjusted",
            folded=True,
        )
        for (root, arm, reference), rows in parts.items()
    ]
    return Group(title, blocks)


def forest(title: str, labelled: Sequence[tuple[str, int, PairRow]]) -> Table:
    scale = difference_scale(end for *_, pair in labelled for end in pair.interval or ())
    rows = [
        Row(
            row(
                label,
                formats.points(pair.delta),
                formats.points_range(pair.interval),
                f"{pair.wins:,}-{pair.losses:,}-{pair.ties:,}",
                formats.probability(None if pair.delta is None else pair.p_adjusted),
                Cell(pair.outcome, _TONES.get(pair.outcome, "plain")),
            ),
            depth,
            _span(pair, scale),
            list(_remarks(pair)),
        )
        for label, depth, pair in labelled
    ]
    return Table([Column(title), *_FIGURES], rows, scale.axis)


def _span(pair: PairRow, scale: Scale) -> Span | None:
    if pair.delta is None or pair.interval is None:
        return None
    value, low, high = map(scale.position, (pair.delta, *pair.interval))
    return Span(value, low, high, tone=_TONES.get(pair.outcome, "plain"))


def _remarks(pair: PairRow) -> Iterator[Paragraph]:
    excluded = f"{formats.count(pair.excluded, 'case')} excluded"
    if pair.exclusions_matter:
        yield Paragraph(f"{excluded}, which could change the outcome.", "warn")
    elif pair.excluded:
        yield Paragraph(f"{excluded}.", aside=True)
    if pair.tests_disagree:
        yield Paragraph("The sign test and the interval disagree.", "warn")
