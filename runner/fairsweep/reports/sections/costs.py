"""What each arm cost and how long it took, beside its quality."""

from collections.abc import Iterator, Sequence

from fairsweep import formats
from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.sections.scores import by_check
from fairsweep.reports.sections.value import value_blocks
from fairsweep.reports.view.blocks import Block, Cell, Group, Paragraph, Row, Table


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
    columns: dict[str, Sequence[str | Cell]] = {}
    if costed:
        columns["Cost per answer"] = [formats.money(arm.cost_per_answer_usd) for arm in arms]
        for check, scores in list(by_check(document.scores).items())[:1]:
            costs = {score.arm: score.cost_per_pass_usd for score in scores}
            columns[f"Cost per pass ({check})"] = [
                formats.money(costs.get(arm.arm)) for arm in arms
            ]
    if timed:
        latencies = [arm.latency for arm in arms]
        columns["Median time"] = [_time(one.p50_ms if one else None) for one in latencies]
        columns["p95"] = [_time(one.p95_ms if one else None) for one in latencies]
    if columns:
        rows = [Row(arm.arm, *cells) for arm, *cells in zip(arms, *columns.values(), strict=True)]
        yield Table(["Arm"], list(columns), rows)


def cost_section(document: ResultDocument) -> Group:
    blocks: list[Block] = [Paragraph(bill(document))]
    for check, scores in by_check(document.scores).items():
        if value := list(value_blocks(document, check, scores)):
            blocks.append(Group(f"Value for money on {check}", value, folded=len(blocks) > 1))
    tables = list(arm_table(document))
    if len(blocks) > 1:
        return Group(
            "Cost and latency", [*blocks, Group("Cost and latency by arm", tables, folded=True)]
        )
    return Group("Cost and latency", [*blocks, *tables])


def _time(milliseconds: float | None) -> Cell:
    return Cell(formats.latency(milliseconds), order=milliseconds)
