"""Drawing blocks on a terminal. Users' text only ever enters as `Text`, never as markup."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from fairsweep.reports.view.blocks import (
    Block,
    CaseList,
    Cell,
    Facts,
    Group,
    Notice,
    Paragraph,
    Points,
    Quote,
    Row,
    SideBySide,
    Table,
    Tone,
)
from fairsweep.reports.writers.escaping import many_lines, one_line

STYLES: dict[Tone | None, str] = {
    "good": "green",
    "warn": "yellow",
    "bad": "red",
    "plain": "",
    None: "",
}
_STEP = 2
_GAP = "  "
_WIDEST_PROSE = 100


def print_blocks(console: Console, *passages: Sequence[Block]) -> None:
    """The passages are set apart by blank lines."""
    writer = _Writer(console)
    for blocks in passages:
        writer.blank()
        writer.write(blocks)


class _Writer:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._after_blank = True

    def write(self, blocks: Sequence[Block], indent: int = 0) -> None:
        for block in blocks:
            self._block(block, indent)

    def blank(self) -> None:
        if not self._after_blank:
            self._console.print()
        self._after_blank = True

    def _block(self, block: Block, indent: int) -> None:
        match block:
            case Paragraph(text, tone, aside, legend=False):
                self._prose(self._text(text, STYLES[tone] or ("dim" if aside else "")), indent)
            case Points(items):
                for item in items:
                    self._prose(self._text(item), indent, lead="- ")
            case Facts():
                self._facts(block, indent)
            case Quote():
                self._quote(block, indent)
            case CaseList():
                self._prose(self._text(block.text), indent)
            case Table():
                self._table(block, indent)
            case Notice(tone, title, blocks):
                self._prose(self._text(title, f"bold {STYLES[tone]}"), indent)
                self.write(blocks, indent + _STEP)
            case Group():
                self._group(block, indent)
            case SideBySide(groups):
                self.write(groups, indent)

    def _group(self, group: Group, indent: int) -> None:
        self.blank()
        heading = Text.assemble(self._text(group.title, "bold"))
        if group.note:
            heading.append_text(self._text(f" ({group.note})", "dim"))
        if group.status:
            heading.append(_GAP).append_text(self._cell(group.status))
        self._prose(heading, indent)
        self.write(group.blocks, indent + _STEP)

    def _facts(self, facts: Facts, indent: int) -> None:
        labels = [self._text(f"{label}:").plain for label, _ in facts.items]
        width = min(max(map(cell_len, labels), default=0), self._console.width // 3)
        for label, (_, value) in zip(labels, facts.items, strict=True):
            padding = " " * max(width - cell_len(label), 0)
            self._prose(self._text(value), indent, lead=f"{label}{padding} ")

    def _quote(self, quote: Quote, indent: int) -> None:
        self._prose(self._text(quote.label, "cyan"), indent)
        # The margin keeps an answer from passing for a line of the report.
        for line in many_lines(quote.text).expandtabs(4).split("\n"):
            text = Text(self._encodable(line), STYLES[quote.tone_of(line)])
            self._prose(text, indent, lead="| ", hanging="| ")

    def _table(self, table: Table, indent: int) -> None:
        header = [self._text(column.title, "dim") for column in table.columns]
        body = [self._cells(row) for row in table.rows]
        widths = [max(cell.cell_len for cell in cells) for cells in zip(header, *body, strict=True)]
        room = self._console.width - indent
        room_for_names = room - sum(width + len(_GAP) for width in widths[1:])
        if room_for_names < _STEP:
            self._records(table, body, indent)
            return
        widths[0] = min(widths[0], room_for_names)
        self._row(table, header, widths, indent)
        for row, cells in zip(table.rows, body, strict=True):
            self._row(table, cells, widths, indent)
            self.write(row.remarks, indent + _STEP * (row.depth + 1))

    def _row(self, table: Table, cells: list[Text], widths: list[int], indent: int) -> None:
        if cells[0].cell_len > widths[0]:
            # A long name takes a line of its own, so that no name or figure is ever cut.
            self._prose(cells[0], indent)
            cells = [Text(), *cells[1:]]
        for cell, column, width in zip(cells, table.columns, widths, strict=True):
            pad = cell.pad_left if column.numeric else cell.pad_right
            pad(width - cell.cell_len)
        self._line(Text(_GAP).join(cells), " " * indent)

    def _records(self, table: Table, body: list[list[Text]], indent: int) -> None:
        """A table that is too wide, as one sentence for each row."""
        for row, (name, *cells) in zip(table.rows, body, strict=True):
            values = [
                Text.assemble(self._text(f"{column.title} ", "dim"), cell)
                for column, cell in zip(table.columns[1:], cells, strict=True)
                if cell
            ]
            self._prose(name, indent)
            self._prose(Text(", ").join(values), indent + _STEP * (row.depth + 1))
            self.write(row.remarks, indent + _STEP * (row.depth + 1))

    def _cells(self, row: Row) -> list[Text]:
        cells = [self._cell(cell) for cell in row.cells]
        cells[0].pad_left(_STEP * row.depth)
        return cells

    def _cell(self, cell: Cell) -> Text:
        return self._text(cell.text, STYLES[cell.tone])

    def _text(self, text: str, style: str = "") -> Text:
        return Text(self._encodable(one_line(text)), style)

    def _encodable(self, text: str) -> str:
        encoding = self._console.encoding
        return text.encode(encoding, "backslashreplace").decode(encoding)

    def _prose(self, text: Text, indent: int, lead: str = "", hanging: str = "") -> None:
        margin = " " * indent
        lead = self._encodable(lead)
        hanging = hanging or " " * cell_len(lead)
        lines = [text]
        # A pipe gets each sentence on one line, so that it can be searched.
        if self._console.is_terminal:
            room = min(self._console.width, _WIDEST_PROSE) - indent - cell_len(lead)
            lines = list(text.wrap(self._console, max(room, 20)))
        for number, line in enumerate(lines):
            self._line(line, margin + (hanging if number else lead))

    def _line(self, text: Text, prefix: str) -> None:
        line = Text.assemble(prefix, text)
        line.rstrip()
        self._console.print(line, soft_wrap=True)
        self._after_blank = False
