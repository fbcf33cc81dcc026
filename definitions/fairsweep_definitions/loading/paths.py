"""Reaching into a row with a dotted path, such as `answers.text`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.paths import follow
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
                if (value := follow(row, steps)) is not None:
                    row[path] = value


def value_at(row: Mapping[str, Any], column: str) -> Any:
    """What a column or a dotted path holds, with a list that a table's cell spells as a list."""
    key = key_in(row, column)
    value = follow(row, column.split(".")) if key is None else row[key]
    return structure_in(value) if isinstance(row, TableRow) else value


def paths_in(value: Any, above: tuple[str, ...] = ()) -> Iterator[str]:
    """A row's columns and the paths into them, for a message to suggest."""
    if isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, Mapping) and len(above) < _MOST_SUGGESTED_DEPTH:
        for key, inner in value.items():
            yield ".".join((*above, str(key)))
            yield from paths_in(inner, (*above, str(key)))
