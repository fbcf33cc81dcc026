"""An A4 page that accepts any text, and the charts that are drawn on it."""

from itertools import pairwise
from pathlib import Path
from typing import cast

from fpdf import FPDF
from fpdf.fonts import TTFFont

from fairsweep.reports.view.blocks import Axis, Scatter, Span
from fairsweep.reports.writers.escaping import one_line

Colour = tuple[int, int, int]

INK: Colour = (27, 32, 39)
MUTED: Colour = (92, 102, 115)
LINE: Colour = (213, 218, 225)
TONES: dict[str, Colour] = {
    "plain": (43, 95, 180),
    "good": (23, 115, 63),
    "warn": (143, 91, 0),
    "bad": (180, 43, 43),
}

_MARGIN = 18
_FONT_FOLDERS = ("/usr/share/fonts", "/System/Library/Fonts/Supplemental")
_FONT_FILES = (
    ("LiberationSans-Regular.ttf", "LiberationSans-Bold.ttf"),
    ("Arial.ttf", "Arial Bold.ttf"),
    ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"),
)

_CHANCE: Colour = (228, 231, 235)
_SCATTER_WIDTH = 150
_SCATTER_HEIGHT = 73


def installed_font() -> tuple[Path, Path] | None:
    """The regular and bold files of a font that covers more than Latin-1, if there is one."""
    for regular, bold in _FONT_FILES:
        for folder in _FONT_FOLDERS:
            for file in Path(folder).rglob(regular):
                if file.with_name(bold).is_file():
                    return file, file.with_name(bold)
    return None


class Canvas(FPDF):
    """A PDF being drawn. Lengths are millimetres, and font sizes points."""

    def __init__(self, footer: str) -> None:
        super().__init__(format="A4")
        self._footer = footer
        self._family = "helvetica"
        self._glyphs = set(range(0x20, 0x100))
        if files := installed_font():
            self._family = "text"
            self.add_font(self._family, "", files[0])
            self.add_font(self._family, "B", files[1])
            regular, bold = cast(list[TTFFont], list(self.fonts.values()))
            self._glyphs = set(regular.cmap) & set(bold.cmap)
        self.set_margins(_MARGIN, _MARGIN)
        self.set_auto_page_break(False)
        # Otherwise fpdf2 replaces `{nb}` in users' text with the number of pages.
        self.alias_nb_pages("")
        self.add_page()

    def footer(self) -> None:
        self.style(7.5, MUTED)
        self.put(self.l_margin, self.h - 13, self.wrap(self._footer, self.epw - 15)[0])
        self.put(self.w - self.r_margin, self.h - 13, str(self.page_no()), align=1)

    def style(self, size: float, colour: Colour = INK, bold: bool = False) -> None:
        self.set_font(self._family, "B" if bold else "", size)
        self.set_text_color(*colour)

    @property
    def leading(self) -> float:
        return self.font_size * 1.4

    def make_room(self, height: float) -> bool:
        """Turn the page unless `height` fits on this one, and say whether it was turned."""
        full = self.y + height > self.h - _MARGIN and self.y > self.t_margin
        if full:
            self.add_page()
        return full

    def put(self, x: float, top: float, text: str, align: float = 0) -> None:
        """One line. `align` is the share of it that lies left of `x`."""
        self.text(x - align * self.measure(text), top + self.font_size, self._legible(text))

    def stroke(
        self,
        start: tuple[float, float],
        end: tuple[float, float],
        colour: Colour,
        width: float = 0.15,
    ) -> None:
        self.set_draw_color(*colour)
        self.set_line_width(width)
        self.line(*start, *end)

    def measure(self, text: str) -> float:
        return self.get_string_width(self._legible(text))

    def wrap(self, text: str, width: float) -> list[str]:
        lines = self.multi_cell(
            width + 2 * self.c_margin, text=self._legible(text), dry_run=True, output="LINES"
        )
        return cast(list[str], lines) or [""]

    def _legible(self, text: str) -> str:
        """The text with each character that the font lacks spelled out as an escape."""
        return "".join(
            character if ord(character) in self._glyphs else ascii(character)[1:-1]
            for character in one_line(text)
        )


def draw_axis(canvas: Canvas, axis: Axis, left: float, width: float, top: float) -> None:
    canvas.style(6.5, MUTED)
    for position, label in axis.ticks:
        canvas.put(left + position * width, top, label, align=0.5)


def draw_span(
    canvas: Canvas, axis: Axis, span: Span | None, left: float, width: float, height: float
) -> None:
    top = canvas.y
    middle = top + height / 2
    if span and span.bar is not None:
        canvas.set_fill_color(*_CHANCE)
        canvas.rect(left, middle - 1.6, span.bar * width, 3.2, style="F")
        bar = left + span.bar * width
        canvas.stroke((bar, middle - 1.9), (bar, middle + 1.9), MUTED, 0.35)
    for position, _ in axis.ticks:
        x = left + position * width
        canvas.stroke((x, top), (x, top + height), MUTED if position == axis.origin else LINE)
    if span:
        low, value, high = (
            left + position * width for position in (span.low, span.value, span.high)
        )
        canvas.stroke((low, middle), (high, middle), TONES[span.tone], 0.45)
        _dot(canvas, value, middle, TONES[span.tone])


def draw_scatter(canvas: Canvas, plot: Scatter) -> None:
    canvas.make_room(_SCATTER_HEIGHT + 22)
    canvas.style(8, MUTED)
    canvas.put(canvas.l_margin, canvas.y + 2, plot.up.title)
    left, bottom = canvas.l_margin + 9, canvas.y + 9 + _SCATTER_HEIGHT

    def at(x: float, y: float) -> tuple[float, float]:
        return left + x * _SCATTER_WIDTH, bottom - y * _SCATTER_HEIGHT

    draw_axis(canvas, plot.across, left, _SCATTER_WIDTH, bottom + 1)
    canvas.put(left + _SCATTER_WIDTH / 2, bottom + 5, plot.across.title, align=0.5)
    for position, _ in plot.across.ticks:
        canvas.stroke(at(position, 0), at(position, 1), LINE)
    for position, label in plot.up.ticks:
        canvas.stroke(at(0, position), at(1, position), LINE)
        canvas.put(left - 1.5, at(0, position)[1] - 1.5, label, align=1)
    canvas.style(7.5)
    for start, end in pairwise(plot.frontier):
        canvas.stroke(at(*start), at(*end), TONES["good"], 0.3)
    for index, mark in enumerate(plot.marks):
        colour = TONES["good"] if mark.on_frontier else MUTED
        canvas.stroke(at(mark.x, mark.low), at(mark.x, mark.high), LINE, 0.45)
        if placed := plot.wide.labels.get(index):
            x, y = at(placed.x / plot.wide.width, 1 - placed.y / plot.wide.height)
            canvas.stroke(at(mark.x, mark.y), (x, y), MUTED)
            canvas.put(x, y - 1.8, placed.text, align=placed.to_the_left)
        _dot(canvas, *at(mark.x, mark.y), colour)
    canvas.y = bottom + 11


def _dot(canvas: Canvas, x: float, y: float, colour: Colour) -> None:
    canvas.set_fill_color(*colour)
    canvas.circle(x, y, 0.9, style="F")
