"""What the YAML, JSON and TOML parsers have in common."""

from typing import Any, NamedTuple

from fairsweep_definitions.data.values import TOO_DEEP
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_NESTING
from fairsweep_definitions.errors.mistakes import quoted

# Lines are kept for keys down to this depth in a file of rows: `cases.17` is enough to find one.
ROW_DEPTH = 2


class Parsed(NamedTuple):
    """A file's data, and the line of each key and item by its dotted path."""

    data: Any
    lines: dict[str, int]


def repeated_key(key: str, path: str, line: int, first_line: int) -> InputError:
    return InputError(
        f"the key {quoted(key)} is repeated; it is first on line {first_line}",
        place=f"line {line}, {path or key}",
        fix="Remove one of them, or give it another name.",
    )


def too_deep(line: int | None) -> InputError:
    place = f"line {line}" if line else ""
    return InputError(TOO_DEEP, place=place, fix=f"Flatten it to {MAX_NESTING} levels or fewer.")
