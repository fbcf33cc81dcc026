"""Parsing TOML, with the line of each table and key."""

import datetime
import re
import tomllib
from collections import Counter
from typing import Any

from fairsweep_definitions.data.values import read_float
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_NESTING
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.parsed import Parsed, too_deep

_PART = r"""[\w-]++|"[^"]*+"|'[^']*+'"""
_KEY = rf"(?:{_PART})(?:\s*+\.\s*+(?:{_PART}))*+"
_TABLE = re.compile(rf"\s*+(\[\[?)\s*+({_KEY})\s*+\]\]?\s*+(?:#.*)?$")
_ASSIGNMENT = re.compile(rf"\s*+({_KEY})\s*+=")
_POSITION = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)")
_REPEATS = ("Cannot overwrite", "Cannot declare", "Duplicate")


def parse_toml(text: str) -> Parsed:
    lines = _lines(text)
    try:
        return Parsed(_dates_as_text(tomllib.loads(text, parse_float=read_float)), lines)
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


def _lines(text: str) -> dict[str, int]:
    """tomllib keeps no positions. A key in an inline table is left to the line of its parent."""
    lines: dict[str, int] = {}
    items: Counter[str] = Counter()
    table: list[str] = []
    for number, row in enumerate(text.split("\n"), 1):
        if header := _TABLE.match(row):
            path = table = _parts(header[2])
            if header[1] == "[[":
                items[header[2]] += 1
                table.append(str(items[header[2]] - 1))
        elif assignment := _ASSIGNMENT.match(row):
            path = table + _parts(assignment[1])
        else:
            continue
        if len(path) > MAX_NESTING:
            raise too_deep(number)
        for end in range(len(path)):
            lines.setdefault(".".join(path[: end + 1]), number)
    return lines


def _parts(key: str) -> list[str]:
    return [part.strip("\"'") for part in re.findall(_PART, key)]
