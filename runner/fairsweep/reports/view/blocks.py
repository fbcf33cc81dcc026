"""The view model: what a report says, in blocks that every format knows how to draw.

Every string here is plain text that may be a user's. Each format escapes all of it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

Tone = Literal["good", "warn", "bad", "plain"]
VERDICT_TONES: dict[str, Tone] = {
    "PASS": "good",
    "MEASURED": "plain",
    "WARN": "warn",
    "INDETERMINATE": "warn",
    "FAIL": "bad",
    "VOID": "bad",
}
OUTCOME_TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}

# A search of the run's cases, by the fields of a `CaseQuery`. The dashboard links to it.
Query = Mapping[str, str | None]

_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad"}


@dataclass(frozen=True)
class Paragraph:
    """Prose. A `legend` explains a chart, so formats that cannot draw leave it out."""

    text: str
    tone: Tone = "plain"
    aside: bool = False
    legend: bool = False
    query: Query | None = None


@dataclass(frozen=True)
class Points:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Labelled values. `prominent` ones are the few figures under the verdict."""

    items: Sequence[tuple[str, str]]
    prominent: bool = False


@dataclass(frozen=True)
class Quote:
    """Text shown as it was written, line breaks included."""

    label: str
    text: str
    is_diff: bool = False
    image: str = ""  # A data URL, which a page draws in place of the text.
    speaker: str = ""  # In a conversation: system, user, assistant, call or tool.

    def tone_of(self, line: str) -> Tone:
        """In a diff, added lines are good and removed ones bad."""
        return _DIFF_TONES.get(line[:1], "plain") if self.is_diff else "plain"


@dataclass(frozen=True)
class CaseList:
    """The first few of `total` cases, by id."""

    label: str
    ids: Sequence[str]
    total: int
    query: Query | None = None

    @property
    def rest(self) -> str:
        unlisted = self.total - len(self.ids)
        return f" and {unlisted:,} more" if unlisted > 0 else ""

    @property
    def text(self) -> str:
        return f"{self.label}: {', '.join(self.ids)}{self.rest}"


@dataclass(frozen=True)
class Axis:
    """A chart's axis. `ticks` are (position, label), and positions run from 0 to 1."""

    ticks: Sequence[tuple[float, str]]
    title: str = ""
    origin: float | None = None


@dataclass(frozen=True)
class Span:
    """An estimate, its interval and a bar to beat, as positions on a table's axis."""

    value: float
    low: float
    high: float
    bar: float | None = None
    tone: Tone = "plain"


@dataclass(frozen=True)
class Column:
    title: str
    numeric: bool = False


@dataclass(frozen=True)
class Cell:
    """A short text, as in a table. With a `tone` it is a status."""

    text: str
    tone: Tone | None = None
    order: float | None = None  # What it sorts by, where its first number would mislead.
    run: str = ""  # The id of a run that it names, which the dashboard links to.
    query: Query | None = None


class Row:
    """A table's row. `depth` indents its first cell, and `remarks` stay beside it."""

    def __init__(
        self,
        *cells: str | Cell,
        depth: int = 0,
        span: Span | None = None,
        remarks: Iterable[Paragraph] = (),
    ) -> None:
        self.cells = [Cell(cell) if isinstance(cell, str) else cell for cell in cells]
        self.depth, self.span, self.remarks = depth, span, list(remarks)


@dataclass(frozen=True)
class Table:
    """Rows under titles: first of `words`, then of `figures`, and then of any `statuses`.

    With an `axis`, formats that can draw plot each row's span after its first cell.
    """

    words: Sequence[str]
    figures: Sequence[str]
    rows: Sequence[Row]
    statuses: Sequence[str] = ()
    axis: Axis | None = None

    @cached_property
    def columns(self) -> list[Column]:
        figures = (Column(title, numeric=True) for title in self.figures)
        return [*map(Column, self.words), *figures, *map(Column, self.statuses)]


@dataclass(frozen=True)
class Mark:
    """A point of a scatter plot, with its vertical interval."""

    name: str
    x: float
    y: float
    low: float
    high: float
    on_frontier: bool


@dataclass(frozen=True)
class Label:
    """A point's label, which starts at (x, y) in pixels from the top left of the plot."""

    text: str
    x: float
    y: float
    to_the_left: bool


@dataclass(frozen=True)
class Drawing:
    """A plot at one size in pixels, with the labels that fit by the index of their marks."""

    width: int
    height: int
    labels: Mapping[int, Label]


@dataclass(frozen=True)
class Scatter:
    """A plot of figures that a table also gives, so formats that cannot draw leave it out."""

    across: Axis
    up: Axis
    marks: Sequence[Mark]
    wide: Drawing
    narrow: Drawing

    @property
    def frontier(self) -> list[tuple[float, float]]:
        """The corners of the steps that join the marks on the frontier, from the left."""
        corners: list[tuple[float, float]] = []
        for mark in self.marks:
            if mark.on_frontier:
                corners += [(mark.x, corners[-1][1])] if corners else []
                corners.append((mark.x, mark.y))
        return corners


@dataclass(frozen=True)
class LineChart:
    """Named series of heights, which a table also gives. No line leads to a step in `breaks`."""

    up: Axis
    series: Mapping[str, Sequence[float | None]]
    breaks: Sequence[int]

    @property
    def steps(self) -> int:
        return max(map(len, self.series.values()))

    def across(self, step: float) -> float:
        return (step + 0.5) / self.steps

    def pen(self, index: int) -> tuple[str, str]:
        """A series' colour and dashes. Many hues lie close, so dashes tell neighbours apart."""
        count = len(self.series)
        colour = f"oklch({(0.58, 0.7)[index % 2]} 0.15 {(255 + 360 * index / count) % 360:.0f})"
        return colour, ("none", "8 3", "2 3")[index % 3] if count > 5 else "none"

    def lines(self, name: str) -> list[tuple[int, int]]:
        """The pairs of steps that a series' line joins."""
        known = [step for step, height in enumerate(self.series[name]) if height is not None]
        return [
            (start, end)
            for start, end in pairwise(known)
            if not any(start < step <= end for step in self.breaks)
        ]


@dataclass(frozen=True)
class Notice:
    """Something that must be read before the figures."""

    tone: Tone
    title: str
    blocks: Sequence["Block"] = ()


@dataclass(frozen=True)
class Group:
    """Blocks under a title. A `folded` group is detail, closed at first where it can be."""

    title: str
    blocks: Sequence["Block"]
    note: str = ""
    status: Cell | None = None
    folded: bool = False


@dataclass(frozen=True)
class SideBySide:
    groups: Sequence[Group]


Chart = Scatter | LineChart
Block = Paragraph | Points | Facts | Quote | CaseList | Table | Chart | Notice | Group | SideBySide


@dataclass(frozen=True)
class Report:
    """A whole report. `verdict` stands first, then `alerts`, and only then any score."""

    title: str
    subtitle: str
    verdict: Notice
    alerts: Sequence[Notice]
    sections: Sequence[Group]
    closing: str


def points_if_any(sentences: Sequence[str]) -> list[Block]:
    return [Points(sentences)] if sentences else []
