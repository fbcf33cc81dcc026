"""Parsing JSON so that numbers keep their spelling, no key repeats and each has a line."""

import json
import re
from collections import Counter
from typing import Any

import orjson

from fairsweep_definitions.data.values import read_float
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_NESTING
from fairsweep_definitions.files.parsed import Parsed, repeated_key, too_deep

_NOT_YAML = re.compile(r"\\u[dD][89a-fA-F]|[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff-\uffff]")
_SHORT_LINE = 500
_QUOTES = {str: 4, int: 2}  # around a key and its value
_FIX = "Check the commas, brackets and double quotes. JSON has no comments or trailing commas."


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


def _constant(word: str) -> float | None:
    # pandas writes NaN for an empty cell.
    return None if word == "NaN" else float(word)


_DECODER = json.JSONDecoder(
    object_pairs_hook=_mapping, parse_float=read_float, parse_constant=_constant, strict=False
)


def parse_json(text: str, line_depth: int = MAX_NESTING) -> Parsed:
    return Parsed(decode_json(text), _lines(text, line_depth))


def decode_json_line(text: str, number: int) -> Any:
    """As `decode_json`, but twice as quick on a short row of texts and whole numbers."""
    if len(text) < _SHORT_LINE:
        try:
            row = orjson.loads(text)
            values = row.values()
        except (ValueError, AttributeError):
            return decode_json(text, number)
        quotes = 0
        for value in values:
            quotes += _QUOTES.get(type(value), _SHORT_LINE)
        # A repeated key, which orjson passes over, would leave more quotes than these.
        if text.count('"') == quotes:
            return row
    return decode_json(text, number)


def decode_json(text: str, first_line: int = 1) -> Any:
    """The data alone, from text that starts on `first_line` of its file."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = first_line + min(error.lineno - 1, text.rstrip().count("\n"))
        problem = f"this is not valid JSON: {error.msg.removesuffix(' at')} (column {error.colno})"
        raise InputError(problem, place=f"line {line}", fix=_FIX) from None
    except KeyError as error:
        if "\n" in text.strip():
            _lines(text, 0)  # It names the two lines.
        raise repeated_key(error.args[0], "", first_line, first_line) from None
    except RecursionError:
        raise too_deep(first_line) from None
    except ValueError:
        problem = "a number has too many digits"
        raise InputError(problem, place=f"line {first_line}", fix="Put it in quotes.") from None


def _lines(text: str, line_depth: int) -> dict[str, int]:
    """The line of each key and item, from the YAML parser: JSON's keeps no positions."""
    from fairsweep_definitions.files.yaml_parser import parse_yaml

    try:
        return parse_yaml(_NOT_YAML.sub("_", text), line_depth).lines
    except InputError as error:
        if error.problem.startswith("this is not valid YAML"):  # Such as a very long key.
            return {}
        raise
