"""What each arm cost and how long it took, beside its quality."""

from collections.abc import Iterator, Sequence

from fairsweep.reducer.document import ArmRow, ResultDocument, ScoreRow
from fairsweep.reports.sections.scores import by_check, main_rate
from fairsweep.reports.view import formats
from fairsweep.reports.view.axes import money_scale, rate_scale, spread
from fairsweep.reports.view.blocks import (
    Block,
    Column,
    Group,
    Mark,
    Paragraph,
    Row,
    Scatter,
    Table,
    row,
)

_LABEL_GAP = 0.07
_LONGEST_LABEL = 26


def bill(document: ResultDocument) -> str:
    cost = document.cost
    text = f"Cost {formats.money(cost.total_usd)}"
    if document.budget_usd is not None:
        text += f" of a {formats.money(document.budget_usd)} budget"
    others = {"judge": cost.judge_usd, "simulated user": cost.user_usd}
    others["rephraser"] = cost.rephraser_usd
    if lines := [f"{name} {formats.money(usd)}" for name, usd in others.items() if usd]:
        text += f" (agent {formats.money(cost.agent_usd)}, {', '.join(lines)})"
    if cost.settled_usd:
        text += f", with {formats.money(cost.settled_usd)} settled from the provider's bill"
    if cost.wasted_usd:
        text += f", with {formats.money(cost.wasted_usd)} of it wasted"
    if cost.unconfirmed_usd:
        text += f", and up to {formats.money(cost.unconfirmed_usd)} unconfirmed"
        if cost.unconfirmed_likely_usd is not None:
            text += f" (likely {formats.money(cost.unconfirmed_likely_usd)})"
    if cost.unpriced_calls:
        text += f", not counting {formats.count(cost.unpriced_calls, 'unpriced call')}"
    return f"{text}."


def arm_table(document: ResultDocument) -> Iterator[Table]:
    """Cost and latency for each live arm. A row or column with no figure is left out."""
    arms = [arm for arm in document.arms if arm.live and (arm.costed_answers or arm.latency)]
    costed = any(arm.cost_per_answer_usd for arm in arms)
    timed = any(arm.latency for arm in arms)
    columns: dict[str, list[str]] = {}
    if costed:
        columns["Cost per answer"] = [formats.money(arm.cost_per_answer_usd) for arm in arms]
        for check, scores in list(by_check(document.scores).items())[:1]:
            costs = {score.arm: score.cost_per_pass_usd for score in scores}
            columns[f"Cost per pass ({check})"] = [
                formats.money(costs.get(arm.arm)) for arm in arms
            ]
    if timed:
        latencies = [arm.latency for arm in arms]
        columns["Median time"] = [formats.latency(one.p50_ms if one else None) for one in latencies]
        columns["p95"] = [formats.latency(one.p95_ms if one else None) for one in latencies]
    if columns:
        rows = [
            Row(row(arm.arm, *cells)) for arm, *cells in zip(arms, *columns.values(), strict=True)
        ]
        yield Table([Column("Arm"), *(Column(title, numeric=True) for title in columns)], rows)


def cost_section(document: ResultDocument) -> Group:
    blocks: list[Block] = [Paragraph(bill(document)), *arm_table(document)]
    for check, scores in by_check(document.scores).items():
        blocks += _cost_against_quality(check, scores, document.arms)
    return Group("Cost and latency", blocks)


def _cost_against_quality(
    check: str, scores: Sequence[ScoreRow], arms: Sequence[ArmRow]
) -> Iterator[Scatter]:
    costs = {arm.arm: arm.cost_per_answer_usd for arm in arms}
    points = [
        (score.arm, cost, rate, interval)
        for score, (rate, interval) in zip(scores, map(main_rate, scores), strict=True)
        if (cost := costs[score.arm]) is not None and rate is not None and interval
    ]
    if len(points) < 2 or not any(cost for _, cost, _, _ in points):
        return
    across = money_scale((cost for _, cost, _, _ in points), "Cost per answer")
    heights = spread([rate for _, _, rate, _ in points], _LABEL_GAP)
    labels = _labels([arm for arm, *_ in points])
    marks = [
        Mark(labels[arm], across.position(cost), rate, *interval, label_y=height)
        for (arm, cost, rate, interval), height in zip(points, heights, strict=True)
    ]
    kind = "Win" if scores[0].against else "Pass"
    yield Scatter(across.axis, rate_scale(f"{kind} rate on {check}").axis, marks)


def _labels(arms: Sequence[str]) -> dict[str, str]:
    """Short names. The arms of a matrix share their first words, which tell none apart."""
    if max(map(len, arms)) <= _LONGEST_LABEL:
        return {arm: arm for arm in arms}
    words = [arm.split("-") for arm in arms]
    while all(len(own) > 1 and own[0] == words[0][0] for own in words):
        words = [own[1:] for own in words]
    names = ("-".join(own) for own in words)
    return {
        arm: name if len(name) <= _LONGEST_LABEL else f"...{name[-_LONGEST_LABEL:]}"
        for arm, name in zip(arms, names, strict=True)
    }
