"""Placing a chart's labels so that none covers another, or a point."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from fairsweep.reports.view.blocks import Label

Point = tuple[float, float]

# In pixels, for text of 12 pixels in a wide font.
_CHARACTER_WIDTH = 7.2
_LINE_HEIGHT = 15
_DOT_RADIUS = 6
_DISTANCES = (10, 18, 28, 40, 54, 70, 90, 115)
_DIRECTIONS = ((1, 0), (-1, 0), (0.7, -0.7), (-0.7, -0.7), (0.7, 0.7), (-0.7, 0.7))
_STEEP_DIRECTIONS = ((0.3, -1), (-0.3, -1), (0.3, 1), (-0.3, 1))
_MARGIN = 10


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "_Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


def place_labels(
    texts: Sequence[str], points: Sequence[Point], width: float, height: float
) -> list[Label] | None:
    """A label for each point, in pixels from the top left, or None if they do not all fit."""
    dots = [_around(point, _DOT_RADIUS) for point in points]
    boxes: list[_Box] = []
    lines: list[_Box] = []
    placed: dict[int, Label] = {}
    # Points in a crowd have the fewest places for a label, so they choose first.
    crowding = [sum(map(_around(point, 40).meets, dots)) for point in points]
    for index in sorted(range(len(points)), key=lambda index: -crowding[index]):
        for label, box in _candidates(texts[index], points[index]):
            inside = box.left >= 2 and box.right <= width + _MARGIN
            inside = inside and box.top >= -_MARGIN and box.bottom <= height
            line = list(_line(points[index], label))
            is_clear = inside and not any(map(box.meets, [*dots, *boxes, *lines]))
            if is_clear and not any(part.meets(other) for part in line for other in boxes):
                placed[index] = label
                boxes.append(box)
                lines += line
                break
        else:
            return None
    return [placed[index] for index in range(len(points))]


def _candidates(text: str, point: Point) -> Iterator[tuple[Label, _Box]]:
    length = cell_len(text) * _CHARACTER_WIDTH + 4
    for distance in _DISTANCES:
        for across, down in (*_DIRECTIONS, *_STEEP_DIRECTIONS):
            x, y = point[0] + across * distance, point[1] + down * distance
            left = x if across > 0 else x - length
            box = _Box(left, y - _LINE_HEIGHT / 2, left + length, y + _LINE_HEIGHT / 2)
            yield Label(text, round(x, 1), round(y, 1), to_the_left=across < 0), box


def _line(point: Point, label: Label) -> Iterator[_Box]:
    """The line from a point to its label, as a few specks."""
    x, y = point
    for share in (0.2, 0.4, 0.6, 0.8):
        yield _around((x + (label.x - x) * share, y + (label.y - y) * share), 1)


def _around(point: Point, radius: float) -> _Box:
    return _Box(point[0] - radius, point[1] - radius, point[0] + radius, point[1] + radius)
