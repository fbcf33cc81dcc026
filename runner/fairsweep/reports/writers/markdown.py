"""A report as GitHub-flavoured Markdown, for a pull request."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairsweep.reports.view.blocks import (
    Block,
    CaseList,
    Cell,
    Facts,
    Group,
    Notice,
    Paragraph,
    Points,
    Report,
    Row,
    SideBySide,
    Table,
)
from fairsweep.reports.writers.escaping import markdown as escape

# GitHub refuses a comment of more than 65,536 characters.
_LONGEST = 65_000


def render_markdown(report: Report) -> str:
    text = _document(report)
    if len(text) <= _LONGEST:
        return text
    sections = [_without_detail(section) for section in report.sections]
    closing = f"Folded detail was left out for length; the HTML report has it. {report.closing}"
    return _document(replace(report, sections=sections, closing=closing))


def _without_detail(group: Group) -> Group:
    blocks = [
        _without_detail(block) if isinstance(block, Group) else block
        for block in group.blocks
        if not (isinstance(block, Group) and block.folded)
    ]
    return replace(group, blocks=blocks)


def _document(report: Report) -> str:
    parts = [
        f"## {escape(report.title)}: {escape(report.verdict.title)}",
        *_blocks([*report.verdict.blocks, *report.alerts, *report.sections], level=3),
        "---",
        escape(report.subtitle),
        escape(report.closing),
    ]
    return "\n\n".join(parts) + "\n"


def _blocks(blocks: Sequence[Block], level: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph(legend=False) | CaseList():
                yield escape(block.text)
            case Points(items):
                yield "\n".join(f"- {escape(item)}" for item in items)
            case Facts(items):
                yield "\n".join(f"- {escape(label)}: {escape(value)}" for label, value in items)
            case Table():
                yield _table(block)
            case Notice(_, title, inner):
                text = "\n\n".join([f"**{escape(title)}**", *_blocks(inner, level)])
                yield "\n".join(f"> {line}".rstrip() for line in text.split("\n"))
            case Group():
                yield from _group(block, level)
            case SideBySide(groups):
                yield from _blocks(groups, level)


def _group(group: Group, level: int) -> Iterator[str]:
    heading = escape(f"{group.title} ({group.note})" if group.note else group.title)
    if group.status:
        heading += f" ({_cell(group.status)})"
    if group.folded:
        # The blank lines make the title Markdown, which is what it was escaped for.
        yield from ("<details><summary>", heading, "</summary>")
        yield from _blocks(group.blocks, level + 1)
        yield "</details>"
    else:
        yield f"{'#' * min(level, 6)} {heading}"
        yield from _blocks(group.blocks, level + 1)


def _table(table: Table) -> str:
    lines = [
        [escape(column.title) for column in table.columns],
        ["--:" if column.numeric else "---" for column in table.columns],
    ]
    has_remarks = any(row.remarks for row in table.rows)
    if has_remarks:
        lines[0].append("Note")
        lines[1].append("---")
    lines += [_row(row, has_remarks) for row in table.rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _row(row: Row, has_remarks: bool) -> list[str]:
    cells = [_cell(cell) for cell in row.cells]
    cells[0] = "&emsp;" * row.depth + cells[0]
    if has_remarks:
        cells.append(" ".join(escape(remark.text) for remark in row.remarks))
    return cells


def _cell(cell: Cell) -> str:
    return f"**{escape(cell.text)}**" if cell.tone == "bad" else escape(cell.text)
