"""What stopping early decided, and what it saved."""

from collections.abc import Iterator

from fairsweep import formats
from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.view.blocks import Block, Group, Paragraph, Points

_CAUTION = (
    "A stopped arm's figures are on the cases before its stop, and its interval allows for the "
    "stop. Its mean leans the way that stopped it, so compare arms by their pairs."
)


def stops_section(document: ResultDocument) -> Group:
    blocks: list[Block] = list(saving(document))
    if document.stop_early and (stops := document.stop_early.stops):
        blocks += [Points([stop.summary for stop in stops]), Paragraph(_CAUTION, aside=True)]
    return Group("Stopping early", blocks)


def saving(document: ResultDocument) -> Iterator[Paragraph]:
    early, tasks = document.stop_early, document.tasks
    if early is None:
        return
    if tasks.spared:
        share = formats.percent(tasks.spared / tasks.planned)
        worth = f", and saved about {formats.money(early.saved_usd)}" if early.saved_usd else ""
        yield Paragraph(
            f"Stopping early spared {formats.count(tasks.spared, 'task')} ({share}){worth}."
        )
    elif document.status == "finished":
        yield Paragraph("Stopping early spared nothing: the arms were needed to the end.")
