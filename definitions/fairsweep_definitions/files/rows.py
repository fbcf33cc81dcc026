"""Reading the rows of a case, replay or label file, in any format that holds rows."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_CASE_BYTES
from fairsweep_definitions.errors.origin import Origin
from fairsweep_definitions.files.decoding import (
    format_of,
    read_lines,
    read_start,
    read_text,
    refuse_code_fence,
)
from fairsweep_definitions.files.delimited import read_delimited
from fairsweep_definitions.files.inspect_logs import read_inspect_log
from fairsweep_definitions.files.json_parser import decode_json_line, parse_json
from fairsweep_definitions.files.nesting import as_row, refuse_nested, rows_at, rows_of
from fairsweep_definitions.files.parquet import read_parquet
from fairsweep_definitions.files.parsed import ROW_DEPTH
from fairsweep_definitions.files.reading import Reading, Row
from fairsweep_definitions.files.tables import TableRow, loose
from fairsweep_definitions.files.workbooks import read_workbook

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


def read_written_rows(path: Path, known: Collection[str]) -> Iterator[Row]:
    """Each row with its numbers still as they were spelled, for fields that want them as text."""
    return read_rows_as(path, Reading(known))


def read_rows_as(path: Path, reading: Reading) -> Iterator[Row]:
    """The same, for a file that has settings."""
    reader = READERS.get(format_of(path))
    with Origin(path).locating():
        if reader not in (read_workbook, read_parquet, read_inspect_log):
            refuse_code_fence(path)  # It also names a binary file that has a wrong name.
        if reader is None:
            fix = f"Use one of {', '.join(READERS)}."
            raise InputError("the file's name does not give its format", fix=fix)
        if reading.sheet is not None and reader is not read_workbook:
            raise InputError("only an xlsx file has sheets", fix="Remove `sheet`.")
        if reading.columns and reader not in (read_delimited, read_workbook):
            raise InputError("this format names its own columns", fix="Remove `columns`.")
        rows = reader(path, reading)
        if reading.rows:
            rows = rows_at(rows, reading.rows, reading.kind)
        elif reading.kind and (first := next(rows, None)):
            refuse_nested(first[1], reading.kind)
            yield first
        yield from rows


def _read_yaml(path: Path, reading: Reading) -> Iterator[Row]:
    from fairsweep_definitions.files.yaml_parser import parse_yaml

    return rows_of(parse_yaml(read_text(path, reading.warn), ROW_DEPTH), reading)


def _read_json(path: Path, reading: Reading) -> Iterator[Row]:
    if not _is_json_lines(path):
        yield from rows_of(parse_json(read_text(path, reading.warn), ROW_DEPTH), reading)
        return
    for number, line in enumerate(read_lines(path, reading.warn), 1):
        # Files that were joined together have a byte-order mark at each seam.
        if text := line.strip().lstrip("\ufeff"):
            place, row = f"line {number}", decode_json_line(text, number)
            yield place, row if type(row) is dict else as_row(row, place)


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


# A format is one entry here.
READERS: dict[str, Callable[[Path, Reading], Iterator[Row]]] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _read_json),
    **dict.fromkeys((".yaml", ".yml"), _read_yaml),
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
    ".parquet": read_parquet,
    ".eval": read_inspect_log,
}
