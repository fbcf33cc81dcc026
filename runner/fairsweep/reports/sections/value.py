"""The chart and table of quality against cost."""

from collections.abc import Iterator, Sequence

from fairsweep import formats
from fairsweep.reducer.document import ResultDocument, ScoreRow
from fairsweep.reducer.frontier import ArmValue, arm_values
from fairsweep.reports.view.axes import money_scale, zoomed_rate_scale
from fairsweep.reports.view.blocks import Block, Cell, Drawing, Mark, Paragraph, Row, Scatter, Table
from fairsweep.reports.view.placement import place_labels

_WIDE, _NARROW = (660, 320), (290, 280)
_LONGEST_LABEL = 30
_FRONTIER = (
    "An arm is on the frontier when no other is as good for less, or better for as much. That goes "
    "by the rates alone: where intervals overlap, the order may be luck."
)
_LEGEND = "A filled dot is on the frontier, and a thin upright line is a 95% interval."


def value_blocks(
    document: ResultDocument, check: str, scores: Sequence[ScoreRow]
) -> Iterator[Block]:
    """A chart and its table, the cheapest arm first."""
    values = arm_values(document, scores)
    placed = {value.score.arm for value in values}
    others = [score for score in scores if score.live and score.arm not in placed]
    if len(values) + len(others) < 2 or not any(value.cost for value in values):
        return
    measure = "Win rate" if scores[0].against else "Pass rate"
    is_compared = len(values) > 1
    if is_compared and any(value.on_frontier for value in values):
        yield Paragraph(_FRONTIER, aside=True)
        yield Paragraph(_LEGEND, aside=True, legend=True)
    if others:
        arms = formats.count(len(others), "arm")
        yield Paragraph(
            f"Without a cost or a score, {arms} cannot be placed, and may be better value.", "warn"
        )
    if is_compared:
        yield _scatter(f"{measure} on {check}", values)
    rows = [
        Row(
            f"{number}. {value.score.arm}",
            formats.percent(value.rate),
            formats.money(value.cost),
            formats.money(value.score.cost_per_pass_usd),
            Cell("frontier", "good") if value.on_frontier and is_compared else "",
            remarks=list(_about_lacking(value.score)),
        )
        for number, value in enumerate(values, start=1)
    ]
    costs = {arm.arm: arm.cost_per_answer_usd for arm in document.arms}
    for score in others:
        rate, cost = formats.percent(score.main_rate[0]), costs[score.arm]
        why = Cell("cost unknown" if cost is None else "no score", "warn")
        rows.append(Row(score.arm, rate, formats.money(cost), formats.ABSENT, why))
    yield Table(["Arm"], [measure, "Per answer", "Per pass"], rows, ["Value"])


def _about_lacking(score: ScoreRow) -> Iterator[Paragraph]:
    if score.lacking:
        cases = formats.count(score.lacking, "case")
        yield Paragraph(f"It lacks {cases}, counted here as failed until measured.", "warn")


def _scatter(title: str, values: Sequence[ArmValue]) -> Scatter:
    across = money_scale([value.cost for value in values], "Cost per answer (log scale)")
    ends = [end for value in values for end in (value.rate, *value.interval)]
    up = zoomed_rate_scale(ends, title)
    marks = [
        Mark(
            value.score.arm,
            across.position(value.cost),
            up.position(value.rate),
            up.position(value.interval[0]),
            up.position(value.interval[1]),
            on_frontier=value.on_frontier,
        )
        for value in values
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
