"""Choosing among the rows of a file, by the values of their columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.values import Spelled, as_text
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, suggest, unknown
from fairsweep_definitions.files.decoding import Warn
from fairsweep_definitions.files.reading import Row
from fairsweep_definitions.files.tables import key_in, spelling
from fairsweep_definitions.loading.paths import paths_in, value_at

_MOST_REMEMBERED = 200


class Where:
    """Keeps the rows in which every column, or dotted path, has one of its values.

    A list in a row has each of its items, and None stands for a missing or empty value.
    """

    def __init__(self, conditions: Mapping[str, Sequence[str | None]]) -> None:
        self._conditions = conditions
        self._seen: dict[str, dict[str, None]] = {column: {} for column in conditions}
        self._met: set[tuple[str, str | None]] = set()
        self._first_row: Mapping[str, Any] | None = None
        self._kept_any = False

    def kept(self, rows: Iterator[Row], file: Path) -> Iterator[Row]:
        return self._kept(rows, file) if self._conditions else rows

    def _kept(self, rows: Iterator[Row], file: Path) -> Iterator[Row]:
        for place, row in rows:
            try:
                if self.keeps(row):
                    yield place, row
            except InputError as error:
                raise error.in_row(file, place) from None

    def keeps(self, row: Mapping[str, Any]) -> bool:
        self._first_row = self._first_row or row
        is_kept = True
        for column, wanted in self._conditions.items():
            values = list(_items(value_at(row, column))) or [None]
            if len(self._seen[column]) < _MOST_REMEMBERED:
                self._seen[column] |= {as_text(each): None for each in values if each is not None}
            met = {(column, one) for one in wanted if any(_is(each, one) for each in values)}
            self._met |= met
            is_kept = is_kept and bool(met)
        self._kept_any = self._kept_any or is_kept
        return is_kept

    def check(self, place: str, warn: Warn) -> None:
        """After the last row: a misspelt column or value would leave rows out in silence."""
        if self._first_row is None:
            return
        for column, wanted in self._conditions.items():
            seen, at = self._seen[column], f"{place}.{column}"
            unmet = [one for one in wanted if one is not None and (column, one) not in self._met]
            if not seen and key_in(self._first_row, column) is None:
                if None not in wanted:
                    raise unknown("column", column, paths_in(self._first_row), at)
                warn(f"No row has {quoted(column)}, so `where` leaves none out by it.")
            elif unmet:
                problem = f"no row has {quoted(unmet[0])} under {quoted(column)}"
                raise InputError(problem, place=at, fix=suggest(unmet[0], seen))
            near = {spelling(one) for one in wanted if one is not None}
            for text in seen:
                if spelling(text) in near and not any(_is(text, one) for one in wanted):
                    warn(f"`where` leaves out {quoted(text)}. If it is a misspelling, list it too.")
        if not self._kept_any:
            raise InputError("no row meets all the conditions", place=place, fix="Loosen one.")


def _items(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _items(item)
    elif isinstance(value, Mapping):
        # A record is there or not, and equals no text.
        yield from ["{...}"] if value else []
    elif value is not None and str(value).strip():
        yield value


def _is(value: Any, wanted: str | None) -> bool:
    if value is None or wanted is None:
        return value is wanted
    text, wanted = str(as_text(value)).strip(), wanted.strip()
    if text.lower() in ("true", "false"):
        return text.lower() == wanted.lower()
    if text != wanted and isinstance(value, float | Spelled | int) and "." in text + wanted:
        with suppress(ValueError):
            return float(text) == float(wanted)
    return text == wanted


class Mixture:
    """Finds rows that pass for repeats of a case, but are for different filters, say, or models."""

    def __init__(self, columns: Collection[str], where: Collection[str]) -> None:
        # A column that `where` names has the values that were asked for.
        self._columns = [name for name in columns if key_in(dict.fromkeys(where), name) is None]
        self._keys: dict[tuple[str, ...], list[str]] = {}
        self._first: dict[tuple[str, str], str] = {}

    def found_in(self, case: str, row: Mapping[str, Any]) -> tuple[str, str, str] | None:
        """The column, its value in the case's first row, and its other value in this one."""
        if (keys := tuple(row)) not in self._keys:
            self._keys[keys] = [key for name in self._columns if (key := key_in(row, name))]
        for key in self._keys[keys]:
            value = row[key]
            is_named = isinstance(value, str) and value
            if is_named and (first := self._first.setdefault((case, key), value)) != value:
                return key, first, value
        return None
