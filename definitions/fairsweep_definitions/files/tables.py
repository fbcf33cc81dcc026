"""What tables and sheets share: finding the header, and putting each record under it."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.reading import Reading

# How far down a header is looked for.
HEADER_SEARCH = 30

_IGNORED = re.compile(r"[\s_\-\ufeff\u200b]+")


class TableRow(dict[str, Any]):
    """A row whose values are all text, in which an empty cell stands for a missing value."""


@lru_cache(maxsize=4096)
def loose(name: str) -> str:
    """A header or key, without the differences that matching ignores."""
    return _IGNORED.sub("", name).casefold()


def spelling(value: str) -> str:
    """The same for values that people would take for one."""
    return loose(unicodedata.normalize("NFKC", value)).rstrip(".")


def key_in(record: Mapping[str, Any], name: str) -> str | None:
    if name in record:
        return name
    return next((key for key in record if loose(str(key)) == loose(name)), None)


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


def check_rows_above(
    records: Sequence[Sequence[str]], header: int, path: Path, reading: Reading
) -> None:
    """Titles are skipped. Rows as wide as the header may be data, so they never go in silence."""
    if not header:
        return
    width = filled(records[header])
    wide = [cells for cells in records[:header] if filled(cells) >= width]
    adjoins = filled(records[header - 1]) >= width
    names = quoted(", ".join(filter(None, records[header])))
    if adjoins and width > 1:
        raise InputError(
            f"the file has no header at its top: {names} could be one, but"
            f" {quoted(', '.join(wide[-1]))} above it looks like data",
            fix="If that is a title, leave an empty row below it. If the first row is the header,"
            " say which column is which under `fields`. If there is no header, add one."
            + offer_columns(len(records[header]), reading),
        )
    if adjoins or len(wide) > 1:
        reading.warn(
            f"{path.name}: the header was taken to be {names}, and all above it was skipped,"
            f" such as {quoted(', '.join(wide[0]))}. If that is data, add a header at the top."
        )


def offer_columns(width: int, reading: Reading) -> str:
    """Advice for a table whose first row may be data."""
    if reading.columns or reading.kind is None:
        return ""
    first, last = ("input", "expected")
    if reading.kind.value_column:
        first, last = reading.kind.id_column, reading.kind.value_column
    between = [chr(ord("A") + n) if n < 26 else f"column_{n + 2}" for n in range(width - 2)]
    when = "If the first row is data, name the columns in their order. For example"
    return reading.offer(when, columns=[first, *between, last][:width])


def rows_under(
    records: Iterator[tuple[str, list[str]]], reading: Reading, ragged_ok: bool
) -> Iterator[tuple[str, TableRow]]:
    """Each record as a row. `ragged_ok` is for sheets, which store no empty cells at the end."""
    first = next((record for record in records if filled(record[1])), None)
    if first is None:
        return
    place, titles = first
    if reading.columns:
        if sum(loose(cell[:200]) in reading.known for cell in titles) > len(titles) / 2:
            problem = f"{quoted(', '.join(titles))} looks like a header, and would be read as data"
            raise InputError(problem, place=place, fix="Remove `columns`, and use `fields`.")
        if filled(titles) == 1 and len(reading.columns) > 2:
            problem = f"{quoted(''.join(titles))} looks like a title, and would be read as data"
            raise InputError(problem, place=place, fix="Remove the row, or fill in its cells.")
        records, titles = chain([first], records), list(reading.columns)
    names = _column_names(place, titles, reading)
    least = max((index + 1 for index, name in enumerate(names) if name), default=0)
    all_named = all(names)
    for place, cells in records:
        if not any(map(str.strip, cells)) or (cells == titles and len(titles) > 1):
            continue
        if all_named and len(cells) == len(names):
            yield place, TableRow(zip(names, cells, strict=True))
            continue
        if not ragged_ok and (len(cells) < least or filled(cells[len(names) :])):
            fix = "Give each column one cell, and quote text that holds the delimiter."
            if any("\t" in cell or "\n" in cell for cell in cells):
                fix += reading.offer("If the file's quotes are all part of the text", quoted=False)
            raise InputError(
                f"the row is ragged: it has {len(cells)} cells for {len(names)} columns",
                place=place,
                fix=fix,
            )
        row = TableRow()
        for number, (name, cell) in enumerate(zip_longest(names, cells, fillvalue=""), 1):
            if name or cell.strip():
                row[name or f"column {number}"] = cell
        yield place, row


def _column_names(place: str, titles: Sequence[str], reading: Reading) -> list[str]:
    names = [title.strip() for title in titles]
    seen: set[str] = set()
    for name in filter(None, names):
        if name in seen:
            problem = f"two columns are named {quoted(name)}"
            fix = "Rename or remove one of them." + offer_columns(len(names), reading)
            raise InputError(problem, place=place, fix=fix)
        seen.add(name)
    return names
