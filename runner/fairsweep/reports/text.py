"""What the terminal shows: the summary that ends a run, a whole report, and a case."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from fairsweep.reducer.document import ResultDocument, ScoreRow
from fairsweep.reports import formats
from fairsweep.reports.blocks import Block, Notice, Paragraph, Points, Report
from fairsweep.reports.case_sheet import CaseSheet
from fairsweep.reports.case_view import CaseView
from fairsweep.reports.costs import arm_table, bill
from fairsweep.reports.headline import alerts, verdict_notice
from fairsweep.reports.judgements import control_status
from fairsweep.reports.scores import by_check, score_table
from fairsweep.reports.terminal_writer import TerminalWriter

_MOST_CONCLUSIONS = 10
_MOST_WARNINGS = 5


def print_summary(document: ResultDocument, console: Console, folder: Path | None = None) -> None:
    """One screen on what a run found. With its `folder`, the commands that come next too."""
    paragraphs: list[Sequence[Block]] = [
        [_verdict(document)],
        *([alert] for alert in alerts(document)),
        *_score_tables(document),
        list(arm_table(document)),
        [Points(formats.first_few(_conclusions(document), _MOST_CONCLUSIONS))],
        [
            Paragraph(f"Warning: {warning}", "warn")
            for warning in formats.first_few(document.warnings, _MOST_WARNINGS)
        ],
        [*_tallies(document), *_next_steps(document, folder)],
    ]
    writer = TerminalWriter(console)
    for blocks in paragraphs:
        writer.blank()
        writer.write(blocks)


def print_report(report: Report, console: Console) -> None:
    writer = TerminalWriter(console)
    writer.write([replace(report.verdict, title=f"{report.title}: {report.verdict.title}")])
    for block in (*report.alerts, *report.sections, Paragraph(report.closing, aside=True)):
        writer.blank()
        writer.write([block])


def print_case(view: CaseView, console: Console) -> None:
    heading = Notice("plain", f"Case {view['case']['id']}")
    TerminalWriter(console).write([heading, *CaseSheet().blocks(view)])


def _verdict(document: ResultDocument) -> Notice:
    verdict = replace(verdict_notice(document), title=f"{document.name}: {document.verdict}")
    if document.verdict == "PASS":
        return replace(verdict, blocks=[Paragraph("Every gate passed.")])
    return verdict


def _score_tables(document: ResultDocument) -> Iterator[list[Block]]:
    """A table for each check, unless no live task has run, as after a failed control."""
    if any(arm.tasks.pending < arm.tasks.planned for arm in document.arms if arm.live):
        for check, scores in by_check(document.scores).items():
            yield [*score_table(check, scores), *_flakiness(scores), *_weak_parts(document, check)]


def _flakiness(scores: Sequence[ScoreRow]) -> Iterator[Paragraph]:
    """With no flaky case, pass@k and pass^k only repeat the pass rate."""
    for score in scores:
        if score.flaky.count and score.pass_at_k and score.pass_hat_k:
            k = max(score.pass_at_k, key=int)
            yield Paragraph(
                f"{score.arm}: pass@{k} {formats.percent(score.pass_at_k[k])}, "
                f"pass^{k} {formats.percent(score.pass_hat_k[k])}, "
                f"{formats.count(score.flaky.count, 'flaky case')}",
                aside=True,
            )


def _weak_parts(document: ResultDocument, root: str) -> Iterator[Paragraph]:
    """The leaves of a composite that did not always pass, and the parts that were left out."""
    checks = [check for check in document.provenance.checks if check.name.split("/")[0] == root]
    leaves = {check.name for check in checks if check.parent and not check.composite}
    weak = defaultdict(list)
    for score in document.scores:
        if (
            score.live
            and score.check in leaves
            and (score.statuses.failed or score.statuses.warned)
        ):
            weak[score.arm].append(score.check.rpartition("/")[2])
    for arm, names in weak.items():
        yield Paragraph(f"{arm} fell short on {', '.join(dict.fromkeys(names))}.")
    yield from (Paragraph(note, "warn") for check in checks for note in check.notes)


def _conclusions(document: ResultDocument) -> list[str]:
    """Where arms are compared, only the comparisons: the tables have given the rest."""
    comparisons = [pair.summary for pair in document.pairs if pair.adjusted]
    trusted = document.verdict != "VOID" and not document.mock
    return comparisons if comparisons and trusted else document.conclusions


def _tallies(document: ResultDocument) -> Iterator[Paragraph]:
    statuses = {
        "Gates": Counter[str](gate.status for gate in document.gates),
        "Controls": Counter(control_status(control).text for control in document.controls),
    }
    sentences = [
        f"{label}: {', '.join(f'{number} {status}' for status, number in counts.items())}."
        for label, counts in statuses.items()
        if counts
    ]
    if sentences:
        yield Paragraph(" ".join(sentences))
    tasks = document.tasks
    errored = f", {tasks.errored:,} errored" if tasks.errored else ""
    yield Paragraph(f"{tasks.done:,} of {formats.count(tasks.planned, 'task')} done{errored}.")
    yield Paragraph(bill(document))


def _next_steps(document: ResultDocument, folder: Path | None) -> Iterator[Paragraph]:
    if folder is None or document.mock:
        return
    run = shlex.quote(str(folder))
    if document.stop_cause == "budget":
        yield Paragraph(f"To go on: fairsweep resume {run} --budget USD", aside=True)
    elif document.status == "stopped" and document.stop_cause not in ("void", "cancelled"):
        yield Paragraph(f"To go on: fairsweep resume {run}", aside=True)
    elif document.tasks.errored:
        yield Paragraph(f"To retry: fairsweep resume {run} --retry-errors", aside=True)
    yield Paragraph(f"For more: fairsweep report {run} -o report.html", aside=True)
