"""Which is better: the ranking, each pair head to head, and how the judge behaved."""

from collections.abc import Iterator

from fairsweep import formats
from fairsweep.reducer.document import PreferenceRow, RankRow, ResultDocument
from fairsweep.reports.view.blocks import Block, Group, Paragraph, Row, Table

_MOST_PAIRS = 66
_STRENGTH = (
    "Strength is the Bradley-Terry log-odds of beating the average arm, with its 95% interval over "
    "cases. All the ranges of rank hold together, at 95%."
)
_METHOD = (
    "The judge saw each pair of answers in both orders, with no arm's name. A win is 1, a tie 0.5 "
    "and a loss 0. An arm whose agent failed loses, and equal answers tie, without a judge."
)


def preferences_section(document: ResultDocument) -> Group:
    groups = [
        Group(
            preference.check,
            [*_ranking(preference), *_head_to_head(preference), *_habits(preference)],
            note=f"against {preference.against}",
        )
        for preference in document.preferences
        if any(pair.measured for pair in preference.head_to_head)
    ]
    return Group("Which is better", [Paragraph(_METHOD, aside=True), *groups] if groups else [])


def preference_summary(document: ResultDocument, check: str) -> Iterator[Block]:
    for preference in document.preferences:
        if preference.check == check:
            yield from _habits(preference)
            yield from _ranking(preference)


def _ranking(preference: PreferenceRow) -> Iterator[Block]:
    if not preference.ranking:
        return
    figures = ("Rank", "Could be", "Strength", "95% interval")
    yield Table(["Ranking"], figures, list(map(_place, preference.ranking)))
    yield Paragraph(_STRENGTH, aside=True)


def _place(place: RankRow) -> Row:
    ranks = " to ".join(map(str, dict.fromkeys(place.rank_range)))
    interval = " to ".join(f"{end:+z.2f}" for end in place.interval)
    return Row(place.arm, str(place.rank), ranks, f"{place.strength:+z.2f}", interval)


def _head_to_head(preference: PreferenceRow) -> Iterator[Block]:
    figures = ("Win rate", "95% interval", "Cases", "Orders disagreed", "Longer won")
    rows = []
    for pair in preference.head_to_head[:_MOST_PAIRS]:
        unjudged = {"had equal answers": pair.identical, "had a failed agent": pair.forfeits}
        remarks = [
            Paragraph(f"{formats.count(count, 'comparison')} {what}.", aside=True)
            for what, count in unjudged.items()
            if count
        ]
        rows.append(
            Row(
                f"{pair.arm} against {pair.against}",
                formats.percent(pair.win_rate),
                formats.percent_range(pair.interval),
                formats.count(pair.measured),
                formats.percent(pair.orders_disagreed),
                formats.percent(pair.longer_won),
                remarks=remarks,
            )
        )
    yield Table(["Head to head"], figures, rows)
    if rest := len(preference.head_to_head) - len(rows):
        yield Paragraph(f"{rest:,} more pairs are in result.json.", aside=True)


def _habits(preference: PreferenceRow) -> Iterator[Paragraph]:
    if not preference.judged:
        return
    share, judged = formats.percent(preference.orders_disagreed), preference.judged
    text = f"The two orders disagreed in {share} of {formats.count(judged, 'judged comparison')}."
    if preference.longer_won is None:
        text += " In none that had a winner was one answer longer."
    else:
        text += f" The longer answer won {formats.percent(preference.longer_won)} of the time."
    yield Paragraph(text, aside=True)
