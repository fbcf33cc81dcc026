"""Reading tables: CSV and TSV with any delimiter, and the header of any table or sheet."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_CASE_BYTES, megabytes
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.decoding import Warn, format_of, read_lines

# How far down a header is looked for.
HEADER_SEARCH = 30

_IGNORED = re.compile(r"[\s_\-\ufeff\u200b]+")


class TableRow(dict[str, Any]):
    """A row whose values are all text, in which an empty cell stands for a missing value."""


@lru_cache(maxsize=4096)
def loose(name: str) -> str:
    """A header or key, without the differences that matching ignores."""
    return _IGNORED.sub("", name).casefold()


def filled(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def find_header(records: Sequence[Sequence[str]], known: Collection[str]) -> tuple[int, int]:
    """The index of the header among the first records, and how many known names it has."""
    best, most, widest_above = None, 0, 0
    for index, cells in enumerate(records):
        count = len({loose(cell[:200]) for cell in cells}.intersection(known))
        # One known word can be a value, so it counts only under rows narrow enough to be titles.
        is_header = count > 1 or widest_above < filled(cells) or widest_above == 1
        # Under a header, a row of the same width is data, whatever words it holds.
        if best is not None and filled(cells) <= filled(records[best]):
            is_header = is_header and not filled(records[index - 1])
        if count > most and is_header:
            best, most = index, count
        widest_above = max(widest_above, filled(cells))
    if best is not None:
        return best, most
    least = max(min(widest_above, 2), widest_above // 2 + 1)
    wide = (index for index, cells in enumerate(records) if filled(cells) >= least)
    return next(wide, 0), 0


def check_rows_above(records: Sequence[Sequence[str]], header: int, path: Path, warn: Warn) -> None:
    """Titles are skipped. Rows as wide as the header may be data, so they never go in silence."""
    if not header:
        return
    width = filled(records[header])
    wide = [cells for cells in records[:header] if filled(cells) >= width]
    adjoins = filled(records[header - 1]) >= width
    names = quoted(", ".join(filter(None, records[header])))
    if adjoins and len(wide) > 1 and width > 1:
        raise InputError(
            f"the file has no header at its top: {names} could be one, but the {len(wide)} rows"
            " above it look like data",
            fix="Add a first row that names the columns. If there is one, say which column is"
            " which under `fields`; if those rows are a title, leave an empty row below them.",
        )
    if adjoins or len(wide) > 1:
        warn(
            f"{path.name}: the header was taken to be {names}, and all above it was skipped,"
            f" such as {quoted(', '.join(wide[0]))}. If that is data, add a header at the top."
        )


def rows_under(
    header: tuple[str, Sequence[str]], records: Iterator[tuple[str, Sequence[str]]], ragged_ok: bool
) -> Iterator[tuple[str, TableRow]]:
    """Each record as a row. `ragged_ok` is for sheets, which store no empty cells at the end."""
    place, titles = header
    names = _column_names(place, titles)
    least = max((index + 1 for index, name in enumerate(names) if name), default=0)
    all_named = all(names)
    for place, cells in records:
        if not any(map(str.strip, cells)) or (cells == titles and len(titles) > 1):
            continue
        if all_named and len(cells) == len(names):
            yield place, TableRow(zip(names, cells, strict=True))
            continue
        if not ragged_ok and (len(cells) < least or filled(cells[len(names) :])):
            raise InputError(
                f"the row is ragged: it has {len(cells)} cells and the header has {len(names)}",
                place=place,
                fix="Give each column one cell, and quote text that holds the delimiter.",
            )
        row = TableRow()
        for number, (name, cell) in enumerate(zip_longest(names, cells, fillvalue=""), 1):
            if name or cell.strip():
                row[name or f"column {number}"] = cell
        yield place, row


def _column_names(place: str, titles: Sequence[str]) -> list[str]:
    names = [title.strip() for title in titles]
    seen: set[str] = set()
    for name in filter(None, names):
        if name in seen:
            problem = f"two columns are named {quoted(name)}"
            raise InputError(problem, place=place, fix="Rename or remove one of them.")
        seen.add(name)
    return names


_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?\s*$', re.IGNORECASE)


class _Layout(NamedTuple):
    """One reading of the file's start. The first two fields rank it against the others."""

    known_names: int
    width: int
    delimiter: str
    header_line: int
    records: list[list[str]]  # Down to the header.


def read_delimited(
    path: Path, known: Collection[str], warn: Warn
) -> Iterator[tuple[str, TableRow]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CASE_BYTES))
    lines = read_lines(path, warn)
    start = list(islice(lines, HEADER_SEARCH))
    if not any(line.strip() for line in start):
        return
    delimiters = "\t" + _DELIMITERS if format_of(path) == ".tsv" else _DELIMITERS
    if hint := _EXCEL_HINT.match(start[0]):
        delimiters, start[0] = hint[1], "\n"
    layouts = [_try(delimiter, start, known) for delimiter in delimiters]
    layout = max(layouts, key=lambda layout: (layout.known_names, layout.width))
    check_rows_above(layout.records, max(len(layout.records) - 1, 0), path, warn)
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
    width = filled(records[index]) if records else 0
    return _Layout(count, width, delimiter, first_lines[index], records[: index + 1])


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
