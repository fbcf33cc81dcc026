"""Adding to each row the columns that a second file has for it, such as its gold."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.values import as_text
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, suggest
from fairsweep_definitions.files.reading import Reading, Row
from fairsweep_definitions.files.rows import read_rows_as
from fairsweep_definitions.files.tables import TableRow, key_in, loose
from fairsweep_definitions.loading.paths import paths_in, value_at


class Joined:
    """The second file's rows, by their value under `key`. Those that no case needs are left."""

    def __init__(self, files: Sequence[Path], key: str, reading: Reading) -> None:
        self._key, self._name = key, " or ".join(map(str, files[:3]))
        self._rows: dict[str, tuple[str, dict[str, Any]]] = {}
        for file in files:
            for place, row in read_rows_as(
                file, Reading({*reading.known, loose(key)}, reading.warn)
            ):
                try:
                    self._keep(row, f"{place} of {file}")
                except InputError as error:
                    raise error.in_row(file, place) from None

    def added_to(self, rows: Iterator[Row], file: Path) -> Iterator[Row]:
        for place, row in rows:
            try:
                yield place, self._whole(row)
            except InputError as error:
                raise error.in_row(file, place) from None

    def _keep(self, row: dict[str, Any], place: str) -> None:
        value = self._value_in(row)
        if value in self._rows:
            raise InputError(
                f"{quoted(value)} is repeated; it is first at {self._rows[value][0]}",
                fix=f"Keep one row for each {quoted(self._key)}.",
            )
        self._rows[value] = place, row

    def _value_in(self, row: dict[str, Any]) -> str:
        value = as_text(value_at(row, self._key))
        if not isinstance(value, str) or not value.strip():
            problem = f"the row has no {quoted(self._key)} to be joined by"
            is_absent = key_in(row, self._key) is None
            fix = suggest(self._key, paths_in(row)) if is_absent else "Give it a text or a number."
            raise InputError(problem, fix=fix)
        return value.strip()

    def _whole(self, row: dict[str, Any]) -> dict[str, Any]:
        value = self._value_in(row)
        if value not in self._rows:
            raise InputError(
                f"no row of {self._name} has {quoted(value)} under {quoted(self._key)}",
                fix="Add that row, or leave the case out with `where`.",
            )
        place, other = self._rows[value]
        # A table's cells are still read as cells, in which a list is spelled out.
        whole = TableRow(row) if TableRow in (type(row), type(other)) else dict(row)
        for column, held in other.items():
            own = key_in(row, str(column))
            if own is None:
                whole[column] = held
            elif loose(own) != loose(self._key) and as_text(row[own]) != as_text(held):
                problem = f"{quoted(own)} has another value at {place}"
                raise InputError(problem, fix="Rename that column in one of the files.")
        return whole
