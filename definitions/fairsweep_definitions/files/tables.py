"""Turning the cells of a CSV file or a sheet into rows, under a header that may not come first."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.mistakes import quoted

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
        if count > most and (count > 1 or widest_above < filled(cells) or widest_above == 1):
            best, most = index, count
        widest_above = max(widest_above, filled(cells))
    if best is not None:
        return best, most
    least = max(min(widest_above, 2), widest_above // 2 + 1)
    wide = (index for index, cells in enumerate(records) if filled(cells) >= least)
    return next(wide, 0), 0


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
