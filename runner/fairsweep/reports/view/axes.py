"""Scales for the charts: round ticks, and positions from 0 to 1."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from fairsweep import formats
from fairsweep.reports.view.blocks import Axis

_FREE_PLACE = 0.04
_MOST_TICKS = 4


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


def zoomed_rate_scale(
    rates: Sequence[float], title: str, label: Callable[[float], str] = "{:.0%}".format
) -> Scale:
    """The round part of 0 to 1 that holds the rates."""
    step = next(step for step in (2, 5, 10, 20) if (max(rates) - min(rates)) * 100 <= step * 5)
    low = min(math.floor(min(rates) * 100 / step), 100 // step - 2)
    high = max(math.ceil(max(rates) * 100 / step), low + 2)
    return _scale(low * step / 100, high * step / 100, label, title, steps=high - low)


@dataclass(frozen=True)
class LogScale:
    """A scale of ratios, from `low` at `start` to `high`. Zero has its own place, at the left."""

    low: float
    high: float
    start: float
    axis: Axis

    def position(self, value: float) -> float:
        if value == 0:
            return _FREE_PLACE
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return self.start + share * (1 - self.start)


def money_scale(dollars: Sequence[float], title: str) -> LogScale:
    """At least one of the amounts must be above zero."""
    paid = [amount for amount in dollars if amount]
    # A margin keeps the outermost points off the edges, and a round amount between them.
    low, high = min(paid) / 1.6, max(paid) * 1.6
    has_free = len(paid) < len(dollars)
    scale = LogScale(low, high, 0.22 if has_free else 0, Axis(()))
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for digits in ((1, 2, 5), (1, 3), (1,)):
        amounts = [float(f"{digit}e{power}") for power in powers for digit in digits]
        amounts = [amount for amount in amounts if low <= amount <= high]
        if len(amounts) <= _MOST_TICKS:
            break
    amounts = [0.0] * has_free + amounts[:: math.ceil(len(amounts) / _MOST_TICKS)]
    ticks = [(scale.position(usd), formats.money(usd) if usd else "free") for usd in amounts]
    return replace(scale, axis=Axis(ticks, title))


def _scale(
    low: float, high: float, label: Callable[[float], str], title: str = "", steps: int = 4
) -> Scale:
    positions = [step / steps for step in range(steps + 1)]
    ticks = [(position, label(low + (high - low) * position)) for position in positions]
    return Scale(low, high, Axis(ticks, title))


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * step for step in (1, 2, 3, 4, 5, 6, 8, 10, 20) if unit * step >= value)
