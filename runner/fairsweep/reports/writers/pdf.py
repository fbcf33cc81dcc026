"""A report as a PDF. Importing this needs the `pdf` extra."""

from collections.abc import Sequence

from fairsweep import formats
from fairsweep.reports.view.blocks import (
    Block,
    CaseList,
    Facts,
    Group,
    Notice,
    Paragraph,
    Points,
    Report,
    Row,
    Scatter,
    SideBySide,
    Table,
)
from fairsweep.reports.writers.escaping import one_line
from fairsweep.reports.writers.pdf_canvas import (
    INK,
    LINE,
    MUTED,
    TONES,
    Canvas,
    Colour,
    draw_axis,
    draw_scatter,
    draw_span,
)

_BODY_SIZE = 9.5
_TABLE_SIZE = 8
_HEADING_SIZES = (13, 10.5, 9.5)
_PLOT_WIDTH = 42
_WIDEST_COLUMN = 45
_NARROWEST_NAMES = 32
_GAP = 3.5
_INDENT = 3
_LONGEST_CELL = 200


def render_pdf(report: Report) -> bytes:
    canvas = Canvas(footer=f"{report.title}: {report.verdict.title}. {report.subtitle}")
    canvas.set_title(one_line(report.title))
    writer = _Writer(canvas)
    writer.prose(report.title, 20, bold=True)
    writer.prose(report.subtitle, 8.5, MUTED)
    writer.notice(report.verdict, title_size=15)
    writer.write([*report.alerts, *report.sections])
    canvas.y += 5
    writer.prose(report.closing, 8.5, MUTED)
    return bytes(canvas.output())


class _Writer:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self._margin_colour: Colour | None = None

    def write(self, blocks: Sequence[Block], level: int = 0) -> None:
        for block in blocks:
            match block:
                case Paragraph():
                    self._paragraph(block, 8.5 if block.aside else _BODY_SIZE)
                case Points(items):
                    self._points(items)
                case Facts(items, prominent=True):
                    self.prose("; ".join(f"{label}: {value}" for label, value in items), 9, MUTED)
                case Facts(items):
                    self._facts(items)
                case CaseList():
                    self.prose(block.text, 8.5, MUTED)
                case Table():
                    self._table(block)
                case Scatter():
                    draw_scatter(self._canvas, block)
                case Notice():
                    self.notice(block, title_size=10.5)
                case Group():
                    self._group(block, level)
                case SideBySide(groups):
                    self.write(groups, level)

    def prose(
        self,
        text: str,
        size: float = _BODY_SIZE,
        colour: Colour = INK,
        *,
        bold: bool = False,
        indent: float = 0,
        label: str = "",
    ) -> None:
        canvas = self._canvas
        canvas.style(size, colour, bold)
        if self._margin_colour:
            indent += 4
        for number, line in enumerate(canvas.wrap(text, canvas.epw - indent)):
            canvas.make_room(canvas.leading)
            left, top = canvas.l_margin, canvas.y
            if self._margin_colour:
                bottom = top + canvas.leading + 0.5
                canvas.stroke((left + 0.5, top), (left + 0.5, bottom), self._margin_colour, 1)
            if label and number == 0:
                canvas.put(left, top, label)
            canvas.put(left + indent, top, line)
            canvas.y += canvas.leading
        canvas.y += 1

    def notice(self, notice: Notice, title_size: float) -> None:
        self._canvas.y += 4
        self._margin_colour = TONES[notice.tone]
        self.prose(notice.title, title_size, TONES[notice.tone], bold=True)
        self.write(notice.blocks)
        self._margin_colour = None

    def _paragraph(self, paragraph: Paragraph, size: float, indent: float = 0) -> None:
        colour = MUTED if paragraph.aside else INK
        if paragraph.tone != "plain":
            colour = TONES[paragraph.tone]
        self.prose(paragraph.text, size, colour, indent=indent)

    def _group(self, group: Group, level: int) -> None:
        self._canvas.y += 2.5 if level else 6
        self._canvas.make_room(24 if level else 36)
        title = f"{group.title} ({group.note})" if group.note else group.title
        if group.status:
            title += f" ({group.status.text})"
        self.prose(title, _HEADING_SIZES[min(level, 2)], bold=True)
        self.write(group.blocks, level + 1)

    def _points(self, items: Sequence[str]) -> None:
        for item in items:
            self.prose(item, indent=4, label="-")

    def _facts(self, facts: Sequence[tuple[str, str]]) -> None:
        label_width = 40
        for label, value in facts:
            self._canvas.style(8.5)
            if self._canvas.measure(label) > label_width - _GAP:
                self.prose(label, 8.5)
                label = ""
            self.prose(value, 8.5, indent=label_width, label=label)

    def _table(self, table: Table) -> None:
        canvas = self._canvas
        widths = self._widths(table)
        header = Row(*(column.title for column in table.columns))
        canvas.make_room(16)
        self._row(table, header, widths, is_header=True)
        for row in table.rows:
            if canvas.make_room(self._height(row, widths) + 5 * len(row.remarks)):
                self._row(table, header, widths, is_header=True)
            self._row(table, row, widths)
        canvas.y += 2

    def _widths(self, table: Table) -> list[float]:
        """Figures get the width that they need, names what is left, and all share any slack."""
        canvas = self._canvas
        canvas.style(_TABLE_SIZE)
        texts = [[column.title for column in table.columns]]
        texts += [[cell.text for cell in row.cells] for row in table.rows]
        names, *figures = (max(map(canvas.measure, column)) for column in zip(*texts, strict=True))
        widths = [min(width, _WIDEST_COLUMN) + _GAP for width in figures]
        room = canvas.epw - (_PLOT_WIDTH if table.axis else 0)
        widths.insert(0, max(min(names + 4 * _INDENT, room - sum(widths)), _NARROWEST_NAMES))
        return [width * room / sum(widths) for width in widths]

    def _lines(self, row: Row, widths: Sequence[float]) -> list[list[str]]:
        self._canvas.style(_TABLE_SIZE)
        rooms = [
            widths[0] - _INDENT * min(row.depth, 4),
            *(width - _GAP + 0.5 for width in widths[1:]),
        ]
        return [
            self._canvas.wrap(formats.shortened(cell.text, _LONGEST_CELL), room)
            for cell, room in zip(row.cells, rooms, strict=True)
        ]

    def _height(self, row: Row, widths: Sequence[float]) -> float:
        return max(map(len, self._lines(row, widths))) * self._canvas.leading + 2

    def _row(
        self, table: Table, row: Row, widths: Sequence[float], is_header: bool = False
    ) -> None:
        canvas = self._canvas
        height = self._height(row, widths)
        cells = zip(table.columns, row.cells, self._lines(row, widths), widths, strict=True)
        left = canvas.l_margin
        for number, (column, cell, lines, width) in enumerate(cells):
            colour = TONES[cell.tone] if cell.tone and cell.tone != "plain" else INK
            canvas.style(_TABLE_SIZE, MUTED if is_header else colour)
            start = left + (_GAP if number else _INDENT * min(row.depth, 4))
            for index, line in enumerate(lines):
                top = canvas.y + 1.1 + index * canvas.leading
                canvas.put(left + width if column.numeric else start, top, line, column.numeric)
            left += width
            if number == 0 and table.axis:
                if is_header:
                    draw_axis(canvas, table.axis, left + 4, _PLOT_WIDTH - 7, canvas.y + 1.6)
                else:
                    draw_span(canvas, table.axis, row.span, left + 4, _PLOT_WIDTH - 7, height)
                left += _PLOT_WIDTH
        canvas.y += height
        for remark in row.remarks:
            self._paragraph(remark, 7.5, _INDENT * min(row.depth, 4))
        canvas.stroke((canvas.l_margin, canvas.y), (left, canvas.y), LINE)
