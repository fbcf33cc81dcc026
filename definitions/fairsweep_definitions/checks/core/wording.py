"""Short phrases for the reasons that results carry."""

from collections.abc import Iterable

QUOTE_LENGTH = 80
REASON_LENGTH = 2000
MOST_LISTED = 12


def clipped(text: str, length: int = REASON_LENGTH) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def quoted(text: str) -> str:
    return repr(clipped(text, QUOTE_LENGTH))


def listed(names: Iterable[str]) -> str:
    """The distinct names in order, and a count in place of a long tail."""
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(clipped(name, QUOTE_LENGTH) for name in distinct[:MOST_LISTED])
    hidden = len(distinct) - MOST_LISTED
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def any_of(texts: Iterable[str]) -> str:
    shown = [quoted(text) for text in dict.fromkeys(texts)]
    hidden = len(shown) - MOST_LISTED
    return " or ".join(shown[:MOST_LISTED]) + (f" or {hidden} more" if hidden > 0 else "")
