"""Drawing the charts on a PDF page."""

from fairsweep.reports.view.blocks import Axis, Scatter, Span
from fairsweep.reports.writers.pdf_canvas import LINE, MUTED, TONES, Canvas, Colour

_CHANCE: Colour = (228, 231, 235)
_SCATTER_WIDTH = 110
_SCATTER_HEIGHT = 50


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
    for mark in plot.marks:
        canvas.stroke(at(mark.x, mark.low), at(mark.x, mark.high), TONES["plain"], 0.45)
        _dot(canvas, *at(mark.x, mark.y), TONES["plain"])
        x, y = at(mark.x, mark.label_y)
        if mark.x > 0.5:
            canvas.put(x - 2, y - 1.8, mark.label, align=1)
        else:
            canvas.put(x + 2, y - 1.8, mark.label)
    canvas.y = bottom + 11


def _dot(canvas: Canvas, x: float, y: float, colour: Colour) -> None:
    canvas.set_fill_color(*colour)
    canvas.circle(x, y, 0.9, style="F")
