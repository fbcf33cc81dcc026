"""Reading the rows of a case, replay or label file, in any format that holds rows."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_CASE_BYTES
from fairsweep_definitions.errors.mistakes import describe, quoted
from fairsweep_definitions.errors.origin import Origin
from fairsweep_definitions.files.decoding import (
    Warn,
    format_of,
    ignore,
    read_lines,
    read_start,
    read_text,
    refuse_code_fence,
)
from fairsweep_definitions.files.json_parser import decode_json_line, parse_json
from fairsweep_definitions.files.parquet import read_parquet
from fairsweep_definitions.files.parsed import ROW_DEPTH, Parsed
from fairsweep_definitions.files.tables import TableRow, loose, read_delimited
from fairsweep_definitions.files.workbooks import read_workbook

Row = tuple[str, dict[str, Any]]

_ROOTS = ("cases", "data", "examples", "samples", "test_cases")
_LOOSE_ROOTS = {loose(root) for root in _ROOTS}
_NEXT_OBJECT = re.compile(r"\}[ \t]*\n\s*\{")


def read_rows(path: str | Path, columns: Collection[str] = ()) -> Iterator[Row]:
    """Each row as JSON data, with its place. `columns` helps to find a header under a title."""
    path = Path(path)
    for place, row in read_written_rows(path, {loose(column) for column in columns}):
        try:
            data = row if isinstance(row, TableRow) else as_data(row)
        except ValueError as error:
            raise InputError(str(error), file=path, place=place) from None
        yield place, data


def read_written_rows(
    path: Path, known: Collection[str], sheet: str | None = None, warn: Warn = ignore
) -> Iterator[Row]:
    """Each row with its numbers still as they were spelled, for fields that want them as text."""
    reader = READERS.get(format_of(path))
    with Origin(path).locating():
        if reader not in (read_workbook, read_parquet):
            refuse_code_fence(path)  # It also names a binary file that has a wrong name.
        if reader is None:
            fix = f"Use one of {', '.join(READERS)}."
            raise InputError("the file's name does not give its format", fix=fix)
        if sheet is None:
            yield from reader(path, known, warn)
        elif reader is read_workbook:
            yield from read_workbook(path, known, warn, sheet)
        else:
            raise InputError("only an xlsx file has sheets", fix="Remove `sheet`.")


def _read_yaml(path: Path, known: Collection[str], warn: Warn) -> Iterator[Row]:
    from fairsweep_definitions.files.yaml_parser import parse_yaml

    return _rows_of(parse_yaml(read_text(path, warn), ROW_DEPTH))


def _read_json(path: Path, known: Collection[str], warn: Warn) -> Iterator[Row]:
    if not _is_json_lines(path):
        yield from _rows_of(parse_json(read_text(path, warn), ROW_DEPTH))
        return
    for number, line in enumerate(read_lines(path, warn), 1):
        # Files that were joined together have a byte-order mark at each seam.
        if text := line.strip().lstrip("\ufeff"):
            place, row = f"line {number}", decode_json_line(text, number)
            yield place, row if type(row) is dict else _as_row(row, place)


def _is_json_lines(path: Path) -> bool:
    """By content, since people give either name to either format."""
    start = read_start(path, MAX_CASE_BYTES).lstrip()
    first, _, rest = start.partition("\n")
    if not start.startswith(("{", "[")):
        return True
    if start.startswith("[") or first.strip() == "{":
        return False
    if rest.strip():
        # In one document, a comma would stand between two objects.
        return format_of(path) != ".json" or _NEXT_OBJECT.search(start) is not None
    return format_of(path) != ".json"


def _rows_of(parsed: Parsed) -> Iterator[Row]:
    rows, prefix = parsed.data, ""
    if isinstance(rows, dict):
        root = _root_of(rows)
        if root is None:
            yield "line 1", rows
            return
        rows, prefix = rows[root], f"{root}."
    if rows is not None and not isinstance(rows, list):
        raise InputError(f"expected a list of rows, found {describe(rows)}", fix="Write a list.")
    for index, row in enumerate(rows or []):
        line = parsed.lines.get(f"{prefix}{index}")
        place = f"line {line}, item {index + 1}" if line else f"item {index + 1}"
        yield place, _as_row(row, place)


def _root_of(data: dict[str, Any]) -> str | None:
    """The key that holds the rows, or None if this is a single row: JSON Lines of one line."""
    lists = [key for key, value in data.items() if isinstance(value, list)]
    roots = [key for key in lists if loose(key) in _LOOSE_ROOTS]
    if len(roots) > 1:
        problem = f"both {quoted(roots[0])} and {quoted(roots[1])} hold a list of rows"
        raise InputError(problem, fix="Rename one of them.")
    if not roots and all(isinstance(value, list | dict) for value in data.values()):
        raise InputError(
            "the file holds no list of rows",
            fix=f"Make it a list, or put the list under one of: {', '.join(_ROOTS)}.",
        )
    return roots[0] if roots else None


def _as_row(row: Any, place: str) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise InputError(
            f"expected a mapping of keys to values, found {describe(row)}",
            place=place,
            fix='Write each row as an object, such as {"input": "..."}.',
        )
    return row


# A format is one entry here. A reader is given the names that a header is likely to hold.
READERS: dict[str, Callable[[Path, Collection[str], Warn], Iterator[Row]]] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _read_json),
    **dict.fromkeys((".yaml", ".yml"), _read_yaml),
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
    ".parquet": read_parquet,
}
