"""What the terminal shows: the summary that ends a run, a whole report, and a case."""

from dataclasses import replace
from pathlib import Path

from rich.console import Console

from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.case_view import CaseView
from fairsweep.reports.sections.case_sheet import CaseSheet
from fairsweep.reports.sections.summary import summary
from fairsweep.reports.view.blocks import Block, Notice, Paragraph, Report
from fairsweep.reports.writers.terminal import TerminalWriter


def print_summary(document: ResultDocument, console: Console, folder: Path | None = None) -> None:
    """What a run found, in short. With its `folder`, the commands that come next too."""
    writer = TerminalWriter(console)
    for blocks in summary(document, folder):
        writer.blank()
        writer.write(blocks)


def print_report(report: Report, console: Console) -> None:
    writer = TerminalWriter(console)
    writer.write([replace(report.verdict, title=f"{report.title}: {report.verdict.title}")])
    blocks: list[Block] = [*report.alerts, *report.sections, Paragraph(report.closing, aside=True)]
    for block in blocks:
        writer.blank()
        writer.write([block])


def print_case(view: CaseView, console: Console) -> None:
    heading = Notice("plain", f"Case {view['case']['id']}")
    TerminalWriter(console).write([heading, *CaseSheet().blocks(view)])
