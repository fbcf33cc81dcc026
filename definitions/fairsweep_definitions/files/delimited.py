"""Reading CSV and TSV files, whichever delimiter they were saved with."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.tables import (
    HEADER_SEARCH,
    TableRow,
    filled,
    find_header,
    rows_under,
)
from fairsweep_definitions.files.text import Warn, read_lines
from fairsweep_definitions.limits import MAX_CASE_BYTES, megabytes

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?\s*$', re.IGNORECASE)


class _Layout(NamedTuple):
    """One reading of the file's start. The first two fields rank it against the others."""

    known_names: int
    width: int
    delimiter: str
    header_line: int


def read_delimited(
    path: Path, known: Collection[str], warn: Warn
) -> Iterator[tuple[str, TableRow]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CASE_BYTES))
    lines = read_lines(path, warn)
    start = list(islice(lines, HEADER_SEARCH))
    if not any(line.strip() for line in start):
        return
    delimiters = "\t" + _DELIMITERS if path.suffix.lower() == ".tsv" else _DELIMITERS
    if hint := _EXCEL_HINT.match(start[0]):
        delimiters, start[0] = hint[1], "\n"
    layouts = [_try(delimiter, start, known) for delimiter in delimiters]
    layout = max(layouts, key=lambda layout: (layout.known_names, layout.width))
    body = start[layout.header_line - 1 :]
    # A header written as `a, b` shows that the spaces belong to the delimiter.
    padded = f"{layout.delimiter} " in body[0]
    records = _records(chain(body, lines), layout, padded)
    yield from rows_under(next(records), records, ragged_ok=False)


def _try(delimiter: str, start: list[str], known: Collection[str]) -> _Layout:
    reader = csv.reader(start, delimiter=delimiter, skipinitialspace=True)
    records, first_lines = [], [1]
    with suppress(csv.Error):  # The real reading reports it, with its line.
        for cells in reader:
            records.append(cells)
            first_lines.append(reader.line_num + 1)
    index, count = find_header(records, known)
    return _Layout(count, filled(records[index]) if records else 0, delimiter, first_lines[index])


def _records(
    lines: Iterable[str], layout: _Layout, padded: bool
) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=padded, strict=True)
    line = layout.header_line
    try:
        for cells in reader:
            yield f"line {line}", cells
            line = layout.header_line + reader.line_num
    except csv.Error as error:
        problem = "a quoted cell is not closed, or has text after its closing quote"
        fix = 'Put the whole cell in quotes, and double each quote inside it: "say ""hi""".'
        if "field limit" in str(error):
            problem = f"a cell is larger than the limit of {megabytes(MAX_CASE_BYTES)}"
            fix = "Look for a quote that is never closed."
        raise InputError(problem, place=f"line {line}", fix=fix) from None
