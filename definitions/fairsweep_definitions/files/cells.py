"""The text of a spreadsheet cell into which a number, a date or a time was typed."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal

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
