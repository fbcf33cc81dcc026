"""Making users' text safe to print."""

import re

# Control characters, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: object) -> str:
    """The text, with all that a terminal would obey spelled out as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))
