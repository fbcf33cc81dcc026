"""Scales for the charts: round ticks, and positions from 0 to 1."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from fairsweep.reports.view import formats
from fairsweep.reports.view.blocks import Axis


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    axis: Axis

    def position(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low), 0.0), 1.0)


def rate_scale(title: str = "") -> Scale:
    return _scale(0, 1, lambda share: f"{share:.0%}", title)


def difference_scale(differences: Iterable[float]) -> Scale:
    """Centred on no difference, and no wider than a difference of scores can be."""
    reach = min(_round_up(max([0.01, *map(abs, differences)])), 1.0)
    scale = _scale(-reach, reach, lambda value: f"{value * 100:+g}" if value else "0")
    return Scale(scale.low, scale.high, Axis(scale.axis.ticks, origin=0.5))


def money_scale(dollars: Iterable[float], title: str) -> Scale:
    return _scale(0, _round_up(max(dollars)), formats.money, title, steps=2)


def spread(positions: Sequence[float], gap: float) -> list[float]:
    """The positions moved apart until their labels do not overlap, in the same order."""
    gap = min(gap, 1 / len(positions))
    moved = list(positions)
    ceiling = 1.0
    from_the_top = sorted(range(len(moved)), key=lambda index: -moved[index])
    for rank, index in enumerate(from_the_top):
        room_for_the_rest = gap * (len(moved) - 1 - rank)
        moved[index] = max(min(moved[index], ceiling), room_for_the_rest)
        ceiling = moved[index] - gap
    return moved


def _scale(
    low: float, high: float, label: Callable[[float], str], title: str = "", steps: int = 4
) -> Scale:
    positions = [step / steps for step in range(steps + 1)]
    ticks = [(position, label(low + (high - low) * position)) for position in positions]
    return Scale(low, high, Axis(ticks, title))


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * step for step in (1, 2, 3, 4, 5, 6, 8, 10, 20) if unit * step >= value)
