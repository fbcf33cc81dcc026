"""Parsing TOML. tomllib keeps no positions, so only a mistake of syntax has a line."""

import datetime
import re
import tomllib
from typing import Any

from fairsweep_definitions.data.values import read_float
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_NESTING
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.parsed import Parsed, too_deep

# tomllib's memory grows with the square of the parts of a dotted key.
_PART = r"""[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?m)^[ \t\[]*+{_PART}(?:\.{_PART}){{{MAX_NESTING},}}+[=\]]")
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")
_REPEATS = ("Cannot overwrite", "Cannot declare", "Duplicate")


def parse_toml(text: str) -> Parsed:
    if deep := _DEEP_KEY.search(text):
        raise too_deep(text.count("\n", 0, deep.start()) + 1)
    try:
        return Parsed(_dates_as_text(tomllib.loads(text, parse_float=read_float)), {})
    except RecursionError:
        raise too_deep(None) from None
    except ValueError as error:
        raise _syntax_error(str(error), text) from None


def _syntax_error(message: str, text: str) -> InputError:
    rows = text.rstrip().split("\n")
    position = _POSITION.search(message)
    line = min(int(position[1]), len(rows)) if position and position[1] else len(rows)
    problem, fix = f"this is not valid TOML: {_POSITION.sub('', message)}", "Correct this line."
    if message.startswith(_REPEATS):
        key = rows[line - 1].partition("=")[0].strip()
        problem = f"a key is repeated at {quoted(key)}: {_POSITION.sub('', message)}"
        fix = "Remove one of them, or give it another name."
    return InputError(problem, place=f"line {line}", fix=fix)


def _dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _dates_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_dates_as_text, value))
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value
