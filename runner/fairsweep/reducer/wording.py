"""Figures in plain words, for the sentences that the result document carries."""

from fairsweep.statistics.terms import Interval, PairOutcome


def percent(rate: float) -> str:
    """A rate that is not quite none or all is never rounded to look it."""
    if 0 < rate < 0.0005:
        return "under 0.1%"
    if 0.9995 <= rate < 1:
        return "over 99.9%"
    return f"{rate:.1%}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def points(delta: float, interval: Interval) -> str:
    low, high = interval
    return f"{delta * 100:+.1f} points ({low * 100:.1f} to {high * 100:.1f})"


def record(wins: int, losses: int, delta: float | None, interval: Interval | None) -> str:
    if delta is None or interval is None:
        return "no case was measured for both"
    tally = f"{counted(wins, 'win')}, {counted(losses, 'loss', 'losses')}"
    return f"{tally}, {points(delta, interval)}"


def claim(arm: str, reference: str, check: str, outcome: PairOutcome) -> str:
    return {
        "better": f"{arm} beats {reference} on {check}",
        "worse": f"{arm} is worse than {reference} on {check}",
        "underpowered": f"Too few cases differ to tell {arm} from {reference} on {check}",
        "inconclusive": f"No difference is shown between {arm} and {reference} on {check}",
    }[outcome]
