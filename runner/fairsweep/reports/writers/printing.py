"""What the terminal shows: the summary that ends a run, a whole report, and a case."""

from dataclasses import replace
from pathlib import Path

from rich.console import Console

from fairsweep.reducer.cases.view import CaseView
from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.sections.case_sheet import CaseSheet
from fairsweep.reports.sections.summary import summary
from fairsweep.reports.view.blocks import Block, Notice, Paragraph, Report
from fairsweep.reports.writers.terminal import print_blocks


def print_summary(document: ResultDocument, console: Console, folder: Path | None = None) -> None:
    """What a run found, in short. With its `folder`, the commands that come next too."""
    print_blocks(console, *summary(document, folder))


def print_report(report: Report, console: Console) -> None:
    verdict = replace(report.verdict, title=f"{report.title}: {report.verdict.title}")
    blocks: list[Block] = [verdict, *report.alerts, *report.sections]
    print_blocks(console, *([block] for block in blocks), [Paragraph(report.closing, aside=True)])


def print_case(view: CaseView, console: Console) -> None:
    heading = Notice("plain", f"Case {view['case']['id']}")
    print_blocks(console, [heading, *CaseSheet().blocks(view)])
