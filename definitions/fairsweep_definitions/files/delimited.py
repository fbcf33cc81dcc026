"""Reading CSV and TSV: finding the delimiter, and whether quotes are text or enclose cells."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_CASE_BYTES, megabytes
from fairsweep_definitions.files.decoding import format_of, read_lines
from fairsweep_definitions.files.reading import Reading
from fairsweep_definitions.files.tables import (
    HEADER_SEARCH,
    TableRow,
    check_rows_above,
    filled,
    find_header,
    rows_under,
)

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?\s*$', re.IGNORECASE)
# Only a program that quotes cells writes one like `"say ""hi"""`.
_ESCAPED_CELL = re.compile(r'(?:^|\t)"[^"\t]*+(?:""[^"\t]*+)++"(?:\t|$)')


class _Layout(NamedTuple):
    """One reading of the file's start."""

    rank: tuple[int, int]
    delimiter: str
    first_line: int  # Of the header, or of the data when there is none.
    names: Sequence[str]
    records: list[list[str]]  # Down to the header.

    def split(self, line: str) -> list[str]:
        return line.removesuffix("\n").split(self.delimiter)

    def fits(self, cells: list[str]) -> bool:
        width = len(self.names)
        while width and not self.names[width - 1].strip():
            width -= 1
        return not filled(cells) or (len(cells) >= width and not filled(cells[width:]))


def read_delimited(path: Path, reading: Reading) -> Iterator[tuple[str, TableRow]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CASE_BYTES))
    lines = read_lines(path, reading.warn)
    start = list(islice(lines, HEADER_SEARCH))
    if not any(line.strip() for line in start):
        return
    delimiters = "\t" + _DELIMITERS if format_of(path) == ".tsv" else _DELIMITERS
    if hint := _EXCEL_HINT.match(start[0]):
        delimiters, start[0] = hint[1], "\n"
    layouts = [_try(delimiter, start, reading) for delimiter in delimiters]
    layout = max(layouts, key=lambda layout: layout.rank)
    check_rows_above(layout.records, max(len(layout.records) - 1, 0), path, reading)
    body = start[layout.first_line - 1 :]
    # A header written as `a, b` shows that the spaces belong to the delimiter.
    padded = f"{layout.delimiter} " in body[0]
    if reading.columns:
        padded = padded and body[0].count(layout.delimiter) == body[0].count(f"{layout.delimiter} ")
    records = _records(path, chain(body, lines), layout, padded, reading)
    yield from rows_under(records, reading, ragged_ok=False)


def _try(delimiter: str, start: list[str], reading: Reading) -> _Layout:
    reader = csv.reader(
        start,
        delimiter=delimiter,
        skipinitialspace=True,
        quoting=csv.QUOTE_NONE if reading.quoted is False else csv.QUOTE_MINIMAL,
    )
    records, first_lines = [], [1]
    with suppress(csv.Error):  # The real reading reports it, with its line.
        for cells in reader:
            records.append(cells)
            first_lines.append(reader.line_num + 1)
    if names := reading.columns:
        fitting = sum(len(cells) == len(names) for cells in records)
        first = next(number for number, line in enumerate(start, 1) if line.strip())
        return _Layout((fitting, start[first - 1].count(delimiter)), delimiter, first, names, [])
    index, count = find_header(records, reading.known)
    names = records[index] if records else []
    rank = count, filled(names)
    return _Layout(rank, delimiter, first_lines[index], names, records[: index + 1])


def _records(
    path: Path, lines: Iterator[str], layout: _Layout, padded: bool, reading: Reading
) -> Iterator[tuple[str, list[str]]]:
    quoted = reading.quoted
    for number, line in enumerate(lines, layout.first_line):
        if quoted is None and '"' in line:
            quoted = _is_quoted(path, number, layout, padded, reading)
        if quoted:
            for first, _, cells in _unquoted(chain([line], lines), number, layout, padded, reading):
                yield f"line {first}", cells
            return
        cells = layout.split(line)
        yield f"line {number}", [cell.lstrip(" ") for cell in cells] if padded else cells


def _is_quoted(path: Path, first: int, layout: _Layout, padded: bool, reading: Reading) -> bool:
    """Whether quotes enclose cells, from the line of the first quote on.

    A spreadsheet quotes a TSV and most programs do not, so the reading that gives a table wins.
    """
    is_tsv, is_escaped = layout.delimiter == "\t", False
    for number, line in enumerate(islice(read_lines(path), first - 1, None), first):
        if not layout.fits(layout.split(line)):
            return True
        is_quoted_header = number == layout.first_line and not reading.columns
        is_escaped = is_escaped or is_quoted_header or bool(_ESCAPED_CELL.search(line))
    lines = islice(read_lines(path), first - 1, None)
    joined = None
    try:
        for start, end, cells in _unquoted(lines, first, layout, padded, reading):
            if not layout.fits(cells):
                return is_escaped or not is_tsv
            # Commas are common in text, so in a CSV it takes a whole row inside the cell.
            if end > start and (is_tsv or (end > start + 1 and len(layout.names) > 1)):
                joined = joined or (start, end)
    except InputError:
        return is_escaped or not is_tsv
    if joined:
        raise InputError(
            f"quotes join lines {joined[0]} to {joined[1]}, though each is a whole row",
            place=f"line {joined[0]}",
            fix="Remove the quotes if they are stray."
            + reading.offer("If they are part of the text", quoted=False)
            + reading.offer("If it is one row", quoted=True),
        )
    return True


def _unquoted(
    lines: Iterable[str], first: int, layout: _Layout, padded: bool, reading: Reading
) -> Iterator[tuple[int, int, list[str]]]:
    """Each record, after its first line and its last."""
    reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=padded, strict=True)
    line = first
    try:
        for cells in reader:
            yield line, first + reader.line_num - 1, cells
            line = first + reader.line_num
    except csv.Error as error:
        problem = "a quoted cell is not closed, or has text after its closing quote"
        fix = 'Put the whole cell in quotes, and double each quote inside it: "say ""hi""".'
        fix += reading.offer("If the file's quotes are all part of the text", quoted=False)
        if "field limit" in str(error):
            problem = f"a cell is larger than the limit of {megabytes(MAX_CASE_BYTES)}"
            fix = "Look for a quote that is never closed."
        raise InputError(problem, place=f"line {line}", fix=fix) from None
