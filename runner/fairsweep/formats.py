"""How figures are written. An absent figure is a dash, never a zero."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

ABSENT = "-"


def count(number: int, noun: str = "", plural: str = "") -> str:
    """`1,200`, or with a noun `1 case` and `1,200 cases`."""
    if not noun:
        return f"{number:,}"
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def counts(numbers: Mapping[str, int]) -> list[str]:
    """`3 skipped` and the like, for each number that is not zero."""
    return [f"{number:,} {what}" for what, number in numbers.items() if number]


def percent(share: float | None) -> str:
    """A share as a percentage. Only none is 0.0% and only all is 100.0%."""
    if share is None:
        return ABSENT
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.1%}"


def percent_range(ends: Sequence[float] | None) -> str:
    return ABSENT if ends is None else f"{ends[0] * 100:.1f} to {ends[1] * 100:.1f}"


def score(value: float | None) -> str:
    return ABSENT if value is None else f"{value:.3f}"


def points(difference: float | None) -> str:
    """A difference of scores in signed hundredths."""
    return ABSENT if difference is None else f"{difference * 100:+z.1f}"


def points_range(ends: Sequence[float] | None) -> str:
    return ABSENT if ends is None else f"{points(ends[0])} to {points(ends[1])}"


def probability(value: float | None) -> str:
    if value is None:
        return ABSENT
    if value < 1e-300:
        return "<1e-300"
    return f"{value:.1e}" if value < 0.001 else f"{value:.3f}"


def money(dollars: float | None) -> str:
    """Cents from one dollar up; below that, enough places to show three digits."""
    if dollars is None:
        return ABSENT
    if dollars == 0 or dollars >= 1:
        return f"${dollars:,.2f}"
    exponent = int(f"{dollars:e}".partition("e")[2])
    whole, _, places = f"{dollars:.{2 - exponent}f}".partition(".")
    return f"${whole}.{places.rstrip('0'):0<2}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ABSENT
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s"
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min"


def age(seconds: float) -> str:
    """A wait, in whole seconds."""
    return f"{max(seconds, 0):.0f} s" if seconds < 59.5 else duration(max(seconds, 60))


def latency(milliseconds: float | None) -> str:
    return duration(None if milliseconds is None else milliseconds / 1000)


def moment(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).strftime("%Y-%m-%d %H:%M UTC")


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def shortened(text: str, limit: int | None) -> str:
    """The text cut to `limit` characters, with the cut disclosed."""
    if limit is None or len(text) <= limit:
        return text
    return f"{text[:limit]} [... {count(len(text) - limit, 'more character')}]"


def first_few(sentences: Sequence[str], limit: int) -> list[str]:
    """At most `limit` sentences, and then how many were left out."""
    if len(sentences) <= limit + 1:
        return list(sentences)
    return [*sentences[:limit], f"And {len(sentences) - limit:,} more, all in result.json."]
