"""What the `label` command says once it has drawn, imported or only looked."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairsweep import formats
from fairsweep.labelling.sheet import Imported
from fairsweep.ledger.drawn import Drawn
from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.sections.label_findings import check_blocks
from fairsweep.reports.view.blocks import Block, Group, Paragraph


def after_draw(run: str, drawn: Sequence[Drawn], asked: int, file: Path | None) -> str:
    answers = formats.count(len(drawn), "answer")
    if len(drawn) < asked:
        answers += " (all that are left)"
    sheet = shlex.quote(str(file)) if file else "FILE"
    return (
        f"Drew {answers} for {drawn[0].item.check}{f' into {file}' if file else ''}."
        " Write pass or fail under `label`, and then:\n"
        f"  fairsweep label {shlex.quote(run)} --import {sheet}"
    )


def after_import(imported: Imported) -> str:
    rest = {
        "of them in place of a different one": imported.changed,
        "stored already": imported.known,
        "skipped": imported.skipped,
        "lapsed, as the answer has changed": imported.lapsed,
    }
    labels = formats.count(imported.labels, "label")
    return f"Imported {'; '.join([labels, *formats.counts(rest)])}."


def figures(run: str, document: ResultDocument, check: str | None) -> Iterator[Block]:
    checks = document.labelling.checks if document.labelling else []
    shown = [each for each in checks if check in (None, each.check)]
    for each in shown:
        warnings = [Paragraph(f"Warning: {warning}", "warn") for warning in each.warnings]
        yield Group(each.check, [*check_blocks(document, each), *warnings])
    if not shown:
        named = f" --check {shlex.quote(check)}" if check else ""
        draw = f"fairsweep label {shlex.quote(run)}{named} --draw 200 --output sheet.csv"
        yield Paragraph(f"Nothing has been drawn for labelling. To start: {draw}")
