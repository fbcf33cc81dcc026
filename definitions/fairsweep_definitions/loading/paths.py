"""Reaching into a row with a dotted path, such as `answers.text`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, quoted
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.tables import TableRow, key_in, loose

_MOST_SUGGESTED_DEPTH = 3


class DottedPaths:
    """The chosen columns that may be paths. A column that has the whole name comes first."""

    def __init__(self, columns: Iterable[str]) -> None:
        self._paths = [column for column in columns if "." in column]
        self.first_parts = {loose(path.partition(".")[0]) for path in self._paths}
        # The columns that a path has gone into.
        self.entered: set[str] = set()

    def add_to(self, row: dict[str, Any]) -> None:
        """Give the row a column for each path that leads to a value."""
        for path in self._paths:
            if key_in(row, path) is None:
                steps = path.split(".")
                self.entered.add(loose(steps[0]))
                if (value := _follow(row, steps)) is not None:
                    row[path] = value


def value_at(row: Mapping[str, Any], column: str) -> Any:
    """What a column or a dotted path holds, with a list that a table's cell spells as a list."""
    key = key_in(row, column)
    value = _follow(row, column.split(".")) if key is None else row[key]
    return structure_in(value) if isinstance(row, TableRow) else value


def paths_in(value: Any, above: tuple[str, ...] = ()) -> Iterator[str]:
    """A row's columns and the paths into them, for a message to suggest."""
    if isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, Mapping) and len(above) < _MOST_SUGGESTED_DEPTH:
        for key, inner in value.items():
            yield ".".join((*above, str(key)))
            yield from paths_in(inner, (*above, str(key)))


def _follow(value: Any, steps: list[str]) -> Any:
    """A number takes one item of a list, and any other step goes into every item."""
    if not steps:
        return value
    value, step = structure_in(value), steps[0]
    if isinstance(value, Mapping):
        key = key_in(value, step)
        return None if key is None else _follow(value[key], steps[1:])
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if not isinstance(value, list | tuple):
        raise InputError(
            f"a path looks for {quoted(step)} in {describe(value)}, which is no record or list",
            fix="Correct the value, which in a table is JSON, or the path.",
        )
    if step.removeprefix("-").isdecimal() and len(step) < 10:
        inside = -len(value) <= int(step) < len(value)
        return _follow(value[int(step)], steps[1:]) if inside else None
    found = [_follow(item, steps) for item in value]
    return None if value and all(each is None for each in found) else found
