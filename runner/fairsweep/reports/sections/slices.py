"""The scores and paired differences within each category and tag."""

from collections.abc import Iterator, Sequence

from fairsweep.reducer.document import ResultDocument, Slice
from fairsweep.reports.sections.pairs import forest
from fairsweep.reports.sections.scores import by_check, qualifiers, rate_table
from fairsweep.reports.view.blocks import Block, Group, Paragraph

_MOST_SLICES = 60
_UNADJUSTED = "These p values are unadjusted: among many slices, some differ by chance."


def slices_section(document: ResultDocument) -> Group:
    shown = document.slices[:_MOST_SLICES]
    blocks: list[Block] = []
    for check, scores in by_check(document.scores).items():
        for by in ("category", "tag"):
            if tables := list(_tables(check, [part for part in shown if part.by == by])):
                blocks.append(
                    Group(f"{check} by {by}", [*qualifiers(scores), *tables], folded=True)
                )
    if rest := len(document.slices) - len(shown):
        blocks.append(Paragraph(f"{rest:,} more slices are in result.json.", aside=True))
    return Group("Slices", blocks)


def _tables(check: str, slices: Sequence[Slice]) -> Iterator[Block]:
    scores = [
        (f"{part.name}: {score.arm}", 0, score)
        for part in slices
        for score in part.scores
        if score.check == check and score.cases > score.not_applicable
    ]
    pairs = [
        (f"{part.name}: {pair.arm} vs {pair.reference}", 0, pair)
        for part in slices
        for pair in part.pairs
        if pair.check == check and pair.delta is not None
    ]
    if scores:
        yield rate_table("Slice: arm", scores)
    if pairs:
        yield forest("Slice: arm vs reference", pairs)
        yield Paragraph(_UNADJUSTED, aside=True)
