"""Finding the rows in JSON data: in a list, inside other records, or under their ids."""

from collections.abc import Iterator, Sequence
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, quoted, suggest
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.parsed import Parsed
from fairsweep_definitions.files.reading import Reading, Row, RowKind
from fairsweep_definitions.files.tables import key_in, loose

_ROOTS = ("cases", "data", "examples", "samples", "test_cases")
_LOOSE_ROOTS = {loose(root) for root in _ROOTS}
_DEEPEST_ADVISED = 6


def rows_of(parsed: Parsed, reading: Reading) -> Iterator[Row]:
    """The rows of a whole document. With `rows` set, they are the records that it starts from."""
    rows, kind, prefix = parsed.data, reading.kind, ""
    if isinstance(rows, dict):
        if reading.rows:
            yield "", rows
            return
        root = _root_of(rows)
        if root is None and kind and _is_by_id(rows, kind):
            for key, row in _by_id(rows, kind):
                yield _place(parsed, key, f"key {quoted(key)}"), row
            return
        first = rows if root is None else next(iter(rows[root]), None)
        if kind and isinstance(first, dict) and not _is_marked(first, kind):
            refuse_nested(rows, kind)
        if root is None:
            if all(isinstance(value, list | dict) for value in rows.values()):
                fix = f"Make it a list, or put the list under one of: {', '.join(_ROOTS)}."
                raise InputError("the file holds no list of rows", fix=fix)
            yield "line 1", rows
            return
        rows, prefix = rows[root], f"{root}."
    if rows is not None and not isinstance(rows, list):
        raise InputError(f"expected a list of rows, found {describe(rows)}", fix="Write a list.")
    for index, row in enumerate(rows or []):
        place = _place(parsed, f"{prefix}{index}", f"item {index + 1}")
        yield place, as_row(row, place)


def as_row(row: Any, place: str) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise InputError(
            f"expected a mapping of keys to values, found {describe(row)}",
            place=place,
            fix='Write each row as an object, such as {"input": "..."}.',
        )
    return row


def refuse_nested(record: dict[str, Any], kind: RowKind) -> None:
    """If this is no row, but has rows inside it, say how to reach them."""
    if not _is_marked(record, kind) and (found := dict(_nested(record, kind, ()))):
        choices = (kind.advise({"rows": path}, row) for path, row in list(found.items())[:3])
        problem = f"the rows are nested, under {' and '.join(map(quoted, list(found)[:3]))}"
        raise InputError(problem, fix=f"Write {' or '.join(choices)}.")


def rows_at(records: Iterator[Row], path: str, kind: RowKind | None) -> Iterator[Row]:
    """The rows that a dotted path leads to, each with the keys of the records around it."""
    for place, record in records:
        try:
            for inner, row in _descend(record, path.split("."), {}, kind):
                yield ", ".join(filter(None, [place, inner])), row
        except InputError as error:
            raise error.in_row(None, place) from None


def _descend(
    record: dict[str, Any], steps: Sequence[str], around: dict[str, Any], kind: RowKind | None
) -> Iterator[Row]:
    key = key_in(record, steps[0])
    if key is None:
        problem = f"`rows` looks for {quoted(steps[0])}, and this record has no such key"
        raise InputError(problem, fix=suggest(steps[0], record))
    # Other lists of records, such as another split, would be copied into every row.
    around = around | {
        name: value for name, value in record.items() if name != key and not _has_records(value)
    }
    value = structure_in(record[key])
    items: list[tuple[str, Any]]
    if isinstance(value, list):
        items = [(f"{key}.{index}", item) for index, item in enumerate(value)]
    elif len(steps) == 1 and kind and isinstance(value, dict) and not _is_marked(value, kind):
        items = [(f"{key}.{name}", row) for name, row in _by_id(value, kind)]
    else:
        items = [] if value is None else [(key, value)]
    for place, item in items:
        inner = as_row(item, place)
        if len(steps) == 1:
            yield place, around | inner
            continue
        try:
            for below, row in _descend(inner, steps[1:], around, kind):
                yield f"{place}.{below}", row
        except InputError as error:
            inside = ".".join(filter(None, [place, error.place]))
            raise InputError(error.problem, place=inside, fix=error.fix) from None


def _has_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_records, value.values()))
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _nested(record: dict[str, Any], kind: RowKind, above: tuple[str, ...]) -> Iterator[Row]:
    """Each path to rows, with its first row."""
    for key, value in record.items():
        first = value[0] if isinstance(value, list) and value else value
        if not isinstance(first, dict) or len(above) >= _DEEPEST_ADVISED:
            continue
        if first is not value and _is_marked(first, kind):
            yield ".".join((*above, key)), first
        else:
            yield from _nested(first, kind, (*above, key))


def _is_marked(record: dict[str, Any], kind: RowKind) -> bool:
    return any(loose(str(key)) in kind.marks for key in record)


def _is_by_id(data: dict[str, Any], kind: RowKind) -> bool:
    if not data or _is_marked(data, kind):
        return False
    if kind.value_column is None:
        return all(isinstance(value, dict) and _is_marked(value, kind) for value in data.values())
    # A transcript's messages can have ids too, and are no rows.
    return all("role" in row for _, row in _nested(data, kind, ()))


def _by_id(data: dict[str, Any], kind: RowKind) -> Iterator[Row]:
    for key, value in data.items():
        if value is None:
            continue
        if kind.value_column and not isinstance(value, dict):
            value = {kind.value_column: value}
        yield key, {kind.id_column: key} | as_row(value, f"key {quoted(key)}")


def _root_of(data: dict[str, Any]) -> str | None:
    """The key that holds the rows, if it has a usual name."""
    lists = [key for key, value in data.items() if isinstance(value, list)]
    roots = [key for key in lists if loose(key) in _LOOSE_ROOTS]
    if len(roots) > 1:
        problem = f"both {quoted(roots[0])} and {quoted(roots[1])} hold a list of rows"
        raise InputError(problem, fix="Rename one of them, or choose with `rows` beside `path`.")
    return roots[0] if roots else None


def _place(parsed: Parsed, path: str, name: str) -> str:
    line = parsed.lines.get(path)
    return f"line {line}, {name}" if line else name
