"""A run's history, laid out as small charts over time."""

import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from fairsweep.dashboard.runs import Status
from fairsweep.formats import money

# Tasks finish in bursts, so the throughput is taken over this many samples.
_SMOOTHING = 10
_FEWEST_SAMPLES = 5

Series = list[tuple[float, float]]


class Sample(NamedTuple):
    at: float
    finished: int
    spent: float
    in_flight: int
    queued: int


class Polyline(NamedTuple):
    """One series as an SVG polyline, in a box of 100 by 100 with zero at the bottom."""

    label: str
    points: str


class TrendChart(NamedTuple):
    """A chart over time. `ticks` label the top, the middle and the bottom; `times` the two ends."""

    title: str
    lines: list[Polyline]
    ticks: list[str]
    times: tuple[str, str]


def trends(status: Status) -> list[TrendChart]:
    """A run that took only a moment has no charts."""
    samples = [Sample(*row) for row in status["history"]]
    if len(samples) < _FEWEST_SAMPLES or samples[0].at >= samples[-1].at:
        return []

    def series(field: str) -> Series:
        return [(sample.at, getattr(sample, field)) for sample in samples]

    return [
        _trend("Finished tasks", {"finished": series("finished")}, _number),
        _trend("Tasks a second", {"throughput": _throughput(samples)}, _number),
        _trend("Spend", {"spent": series("spent")}, money),
        _trend("Load", {"in flight": series("in_flight"), "queued": series("queued")}, _number),
    ]


def _throughput(samples: Sequence[Sample]) -> Series:
    rates = []
    for index, sample in enumerate(samples):
        earlier = samples[max(index - _SMOOTHING, 0)]
        seconds, finished = sample.at - earlier.at, max(sample.finished - earlier.finished, 0)
        rates.append((sample.at, finished / seconds if seconds > 0 else 0))
    return rates


def _trend(title: str, named: dict[str, Series], write: Callable[[float], str]) -> TrendChart:
    times = [at for series in named.values() for at, _ in series]
    first, last = min(times), max(times)
    top = _round_up(max(value for series in named.values() for _, value in series))
    lines = []
    for label, series in named.items():
        places = [((at - first) / (last - first), 1 - value / top) for at, value in series]
        lines.append(Polyline(label, " ".join(f"{x * 100:.1f},{y * 100:.1f}" for x, y in places)))
    ticks = [write(top), write(top / 2), write(0)]
    return TrendChart(title, lines, ticks, (_clock(first), _clock(last)))


def _round_up(value: float) -> float:
    """The next round number whose half is round too."""
    if value <= 0:
        return 2
    unit: float = 10 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= value)


def _number(value: float) -> str:
    if value >= 1_000_000:
        return f"{value / 1_000_000:g}M"
    return f"{value / 1000:g}k" if value >= 1000 else f"{value:g}"


def _clock(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).strftime("%H:%M:%S")
