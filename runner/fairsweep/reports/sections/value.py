"""Quality against cost: which arms give the most for the money."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairsweep.reducer.document import ResultDocument, ScoreRow
from fairsweep.reports.sections.scores import main_rate
from fairsweep.reports.view import formats
from fairsweep.reports.view.axes import money_scale, zoomed_rate_scale
from fairsweep.reports.view.blocks import (
    Block,
    Cell,
    Column,
    Drawing,
    Mark,
    Paragraph,
    Row,
    Scatter,
    Table,
    row,
)
from fairsweep.reports.view.placement import place_labels

_WIDE, _NARROW = (660, 320), (290, 280)
_LONGEST_LABEL = 30
_FRONTIER = (
    "An arm is on the frontier when no other is as good for less, or better for as much. That goes "
    "by the rates alone: where intervals overlap, the order may be luck."
)
_LEGEND = "A filled dot is on the frontier, and a thin upright line is a 95% interval."


class _Offer(NamedTuple):
    """What an arm's answer costs, and how often it passes."""

    cost: float
    rate: float
    interval: tuple[float, float]
    score: ScoreRow

    def beats(self, other: "_Offer") -> bool:
        is_no_worse = self.cost <= other.cost and self.rate >= other.rate
        return is_no_worse and (self.cost, self.rate) != (other.cost, other.rate)


def value_blocks(
    document: ResultDocument, check: str, scores: Sequence[ScoreRow]
) -> Iterator[Block]:
    """A chart and its table, the cheapest arm first. A VOID run has no frontier."""
    costs = {arm.arm: arm.cost_per_answer_usd for arm in document.arms}
    offers = [
        _Offer(cost, rate, interval, score)
        for score, (rate, interval) in zip(scores, map(main_rate, scores), strict=True)
        if (cost := costs[score.arm]) is not None and rate is not None and interval
    ]
    if len(offers) < 2 or not any(offer.cost for offer in offers):
        return
    offers.sort(key=lambda offer: (offer.cost, -offer.rate))
    is_judged = document.verdict != "VOID" and not document.mock
    best = [is_judged and not any(other.beats(offer) for other in offers) for offer in offers]
    if is_judged:
        yield Paragraph(_FRONTIER, aside=True)
        yield Paragraph(_LEGEND, aside=True, legend=True)
    measure = "Win rate" if scores[0].against else "Pass rate"
    yield _scatter(f"{measure} on {check}", offers, best)
    figures = [Column(title, numeric=True) for title in (measure, "Per answer", "Per pass")]
    rows = [
        Row(
            row(
                f"{number}. {offer.score.arm}",
                formats.percent(offer.rate),
                formats.money(offer.cost),
                formats.money(offer.score.cost_per_pass_usd),
                Cell("frontier", "good") if is_best else "",
            )
        )
        for number, (offer, is_best) in enumerate(zip(offers, best, strict=True), start=1)
    ]
    yield Table([Column("Arm"), *figures, Column("Value")], rows)


def _scatter(title: str, offers: Sequence[_Offer], best: Sequence[bool]) -> Scatter:
    across = money_scale([offer.cost for offer in offers], "Cost per answer (log scale)")
    ends = [end for offer in offers for end in (offer.rate, *offer.interval)]
    up = zoomed_rate_scale(ends, title)
    marks = [
        Mark(
            offer.score.arm,
            across.position(offer.cost),
            up.position(offer.rate),
            up.position(offer.interval[0]),
            up.position(offer.interval[1]),
            on_frontier=is_best,
        )
        for offer, is_best in zip(offers, best, strict=True)
    ]
    names = _short_names([mark.name for mark in marks])
    numbers = [str(number) for number in range(1, len(marks) + 1)]
    wide = _drawing(marks, _WIDE, [numbers] if len(set(names)) < len(names) else [names, numbers])
    return Scatter(across.axis, up.axis, marks, wide, _drawing(marks, _NARROW, [numbers]))


def _drawing(
    marks: Sequence[Mark], size: tuple[int, int], choices: Sequence[Sequence[str]]
) -> Drawing:
    """With the first choice of labels that fits. In a great crowd, only the frontier has any."""
    width, height = size
    points = [(mark.x * width, (1 - mark.y) * height) for mark in marks]
    for texts in choices:
        if labels := place_labels(texts, points, width, height):
            return Drawing(width, height, dict(enumerate(labels)))
    few = [index for index, mark in enumerate(marks) if mark.on_frontier]
    labels = place_labels([choices[-1][i] for i in few], [points[i] for i in few], width, height)
    return Drawing(width, height, dict(zip(few, labels or (), strict=False)))


def _short_names(arms: Sequence[str]) -> list[str]:
    """The arms of a matrix share their first words, which tell none apart."""
    if max(map(len, arms)) <= _LONGEST_LABEL:
        return list(arms)
    words = [arm.split("-") for arm in arms]
    while all(len(own) > 1 and own[0] == words[0][0] for own in words):
        words = [own[1:] for own in words]
    half = _LONGEST_LABEL // 2 - 1
    names = ("-".join(own) for own in words)
    return [n if len(n) <= _LONGEST_LABEL else f"{n[:half]}...{n[-half:]}" for n in names]
