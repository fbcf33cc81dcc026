"""Reading the rows of an xlsx workbook, with each typed cell as the text that the sheet shows."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from fairsweep_definitions.errors import FairsweepError, InputError, SetupError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.files.decoding import open_seekable, refuse_large_document
from fairsweep_definitions.files.reading import Reading
from fairsweep_definitions.files.tables import (
    HEADER_SEARCH,
    TableRow,
    check_rows_above,
    find_header,
    rows_under,
)

# The most rows that a sheet can have. A damaged file can claim billions of empty ones.
_LAST_ROW = 1_048_576


def read_workbook(path: Path, reading: Reading) -> Iterator[tuple[str, TableRow]]:
    try:
        with ExitStack() as stack:
            workbook = _Workbook(path, stack, reading)
            title, header = workbook.choose()
            records = islice(workbook.records(title), header, None)
            yield from rows_under(records, reading, ragged_ok=True)
            for doubt, cell in workbook.doubts.items():
                reading.warn(f"{path.name}: {cell} holds {doubt}. Format such cells as Text.")
    except FairsweepError:
        raise
    except Exception as error:  # openpyxl lets out whatever its zip and XML readers raise.
        raise InputError(
            f"this is not a readable xlsx workbook ({type(error).__name__}: {error})",
            fix="Save it again as .xlsx with no password, or as CSV.",
        ) from None


class _Workbook:
    def __init__(self, path: Path, stack: ExitStack, reading: Reading) -> None:
        self.doubts: dict[str, str] = {}
        self._path, self._stack, self._reading = path, stack, reading
        with open_seekable(path) as file, zipfile.ZipFile(file) as archive:
            refuse_large_document(path, sum(member.file_size for member in archive.infolist()))
        self._formulas = self._open(data_only=False)

    def choose(self) -> tuple[str, int]:
        """The title of the sheet to read, and the index of its header."""
        reading, sheet = self._reading, self._reading.sheet
        sheets = self._formulas.worksheets
        titles = [each.title for each in sheets if each.sheet_state == "visible"]
        if sheet is not None:
            if sheet not in self._formulas.sheetnames:
                raise unknown("sheet", sheet, titles, "")
            titles = [sheet]
        headers = {title: find_header(self._start(title), reading.known) for title in titles}
        if reading.columns:
            headers = {title: (0, any(map(any, self._start(title)))) for title in titles}
        most = max(count for _, count in headers.values())
        chosen, *others = [title for title, (_, count) in headers.items() if count == most]
        if others and most:
            raise InputError(
                f"the sheets {quoted(chosen)} and {quoted(others[0])} both hold rows",
                fix="Put the rows on one sheet."
                + "".join(
                    reading.offer(f"To read only {quoted(title)}", sheet=title)
                    for title in (chosen, others[0])
                ),
            )
        check_rows_above(self._start(chosen), headers[chosen][0], self._path, reading)
        return chosen, headers[chosen][0]

    def records(self, title: str) -> Iterator[tuple[str, list[str]]]:
        # A formula's stored value takes a second reading, which most sheets never start.
        stored: Iterator[tuple[int, Any]] | None = None
        for number, cells in _rows(self._formulas[title]):
            values = cells
            if any(cell.data_type == "f" for cell in cells):
                stored = stored or _rows(self._open(data_only=True)[title])
                values = next(row for index, row in stored if index == number)
            texts = [self._text(*pair) for pair in zip(cells, values, strict=True)]
            yield f"sheet {title}, row {number}", texts

    def _start(self, title: str) -> list[list[str]]:
        rows = islice(_rows(self._formulas[title]), HEADER_SEARCH)
        return [[cell_text(cell.value, "") for cell in cells] for _, cells in rows]

    def _text(self, cell: Any, stored: Any) -> str:
        is_formula = cell.data_type == "f"
        empty_text = stored.data_type in ("s", "str")
        if is_formula and (stored.data_type == "e" or (stored.value is None and not empty_text)):
            raise InputError(
                f"the formula {quoted(cell.value)} has no usable stored value",
                place=f"cell {cell.coordinate}",
                fix="Recalculate and save the workbook, or format the cell as Text.",
            )
        if stored.value is None or isinstance(stored.value, str):
            return cell_text(stored.value, "")
        if doubt := doubt_about(stored.value, stored.number_format):
            self.doubts.setdefault(doubt, f"cell {cell.coordinate}")
        return cell_text(stored.value, stored.number_format)

    def _open(self, data_only: bool) -> Any:
        try:
            import openpyxl
        except ImportError:
            raise SetupError(
                f"reading {self._path.name} needs openpyxl",
                fix="Run `pip install 'fairsweep[xlsx]'`, or save the sheet as CSV.",
            ) from None
        file = self._stack.enter_context(open_seekable(self._path))
        with warnings.catch_warnings(action="ignore"):  # About styles, which do not matter here.
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=data_only)
        return self._stack.enter_context(closing(workbook))


def _rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    # Some writers state a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    return enumerate(islice(sheet.iter_rows(), _LAST_ROW), 1)


# Excel keeps 15 digits, and stores any further ones as zeros.
_DIGITS = 15
_PLAIN_NUMBER = re.compile(r"(\$?)(#,##)?(0+)(?:\.(0{1,30}))?(%?)")
_DECORATION = re.compile(r'\[[^\]]*\]|_.|["\\]')
_DATE_PART = re.compile(r"y+|m+|d+")
_DATE_ONLY = re.compile(r"[ymd\s/.,-]+")
# Excel shows these built-in formats in the order of the reader's own country.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")


def cell_text(value: object, number_format: str) -> str:
    """What the sheet shows, where its format fixes that; else the plain number or ISO 8601."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value.replace("_x000D_", "\r").replace("\r\n", "\n")
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    pattern = _DECORATION.sub("", number_format.partition(";")[0]).strip().lower()
    if isinstance(value, int | float):
        return _number(value, pattern)
    if isinstance(value, datetime.datetime):
        return _moment(value, pattern)
    if isinstance(value, datetime.time):
        return value.isoformat("seconds" if value.second or "s" in pattern else "minutes")
    return str(value)


def doubt_about(value: object, number_format: str) -> str | None:
    """Why the text of this cell may not be what was typed, if it may not."""
    if isinstance(value, datetime.datetime) and number_format in _LOCAL_DATES:
        return "a date whose spelling the file does not keep, so it was read as YYYY-MM-DD"
    if isinstance(value, int | float) and abs(value) >= 10**_DIGITS:
        return f"a number of more than {_DIGITS} digits, which a spreadsheet rounds"
    return None


def _number(value: float, pattern: str) -> str:
    number = Decimal(value if isinstance(value, int) else f"{value:.{_DIGITS}g}")
    match = _PLAIN_NUMBER.fullmatch(pattern)
    if match is None or not number.is_finite():
        return f"{number:f}"
    currency, grouped, whole, decimals, percent = match.groups("")
    exact = Context(prec=400, rounding=ROUND_HALF_UP)
    shown = exact.quantize(abs(number) * (100 if percent else 1), Decimal(1).scaleb(-len(decimals)))
    width = len(whole) + (len(decimals) + 1 if decimals else 0)
    digits = f"{shown:,f}" if grouped else f"{shown:f}".zfill(width)
    return f"{'-' if number < 0 else ''}{currency}{digits}{percent}"


def _moment(value: datetime.datetime, pattern: str) -> str:
    if pattern in _LOCAL_DATES or not _DATE_ONLY.fullmatch(pattern):
        at_midnight = value.time() == datetime.time()
        return value.date().isoformat() if at_midnight else value.isoformat(" ", "seconds")
    parts = {
        "d": str(value.day), "dd": f"{value:%d}", "ddd": f"{value:%a}", "dddd": f"{value:%A}",
        "m": str(value.month), "mm": f"{value:%m}", "mmm": f"{value:%b}", "mmmm": f"{value:%B}",
        "y": f"{value:%y}", "yy": f"{value:%y}", "yyy": f"{value:%Y}", "yyyy": f"{value:%Y}",
    }  # fmt: skip
    return _DATE_PART.sub(lambda part: parts[part[0][:4]], pattern)
