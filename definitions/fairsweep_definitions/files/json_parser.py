"""Parsing JSON so that numbers keep their spelling, no key repeats and each has a line."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.parsed import Parsed, repeated_key, too_deep
from fairsweep_definitions.limits import MAX_NESTING
from fairsweep_definitions.values import read_float

_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[{}\[\],\n]|[^\s"{}\[\],:]++')
_FIX = "Check the commas, brackets and double quotes. JSON has no comments or trailing commas."


class _RepeatedKeyError(Exception):
    """The decoder cannot say where; `_scan` does."""


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _RepeatedKeyError
    return mapping


def _constant(word: str) -> float | None:
    # pandas writes NaN for an empty cell.
    return None if word == "NaN" else float(word)


_DECODER = json.JSONDecoder(
    object_pairs_hook=_mapping, parse_float=read_float, parse_constant=_constant, strict=False
)


def parse_json(text: str, line_depth: int = MAX_NESTING) -> Parsed:
    return Parsed(decode_json(text), _scan(text, 1, line_depth))


def decode_json(text: str, first_line: int = 1) -> Any:
    """The data alone, from text that starts on `first_line` of its file."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = first_line + min(error.lineno - 1, text.rstrip().count("\n"))
        problem = f"this is not valid JSON: {error.msg.removesuffix(' at')} (column {error.colno})"
        raise InputError(problem, place=f"line {line}", fix=_FIX) from None
    except (_RepeatedKeyError, RecursionError):
        _scan(text, first_line, 0)
        raise too_deep(first_line) from None
    except ValueError:
        problem = "a number has too many digits"
        raise InputError(problem, place=f"line {first_line}", fix="Put it in quotes.") from None


@dataclass(slots=True)
class _Open:
    """An array or object that has not ended. `key` is None where a key or an item is due."""

    is_object: bool
    key: str | None = None
    key_lines: dict[str, int] = field(default_factory=dict)
    items: int = 0


def _scan(text: str, line: int, line_depth: int) -> dict[str, int]:
    """The line of each key and item in valid JSON. Refuses repeated keys and deep nesting."""
    lines: dict[str, int] = {}
    stack: list[_Open] = []
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token == ",":
            stack[-1].key = None
        elif token in "]}":
            stack.pop()
        else:
            if stack and stack[-1].key is None:
                _enter(stack, token, line)
                if len(stack) <= line_depth:
                    lines[_path(stack)] = line
            if token in "[{":
                stack.append(_Open(is_object=token == "{"))
            if len(stack) > MAX_NESTING:
                raise too_deep(line)
    return lines


def _enter(stack: list[_Open], token: str, line: int) -> None:
    top = stack[-1]
    if not top.is_object:
        top.key = str(top.items)
        top.items += 1
        return
    key = top.key = _DECODER.decode(token) if "\\" in token else token[1:-1]
    if key in top.key_lines:
        raise repeated_key(key, _path(stack), line, top.key_lines[key])
    top.key_lines[key] = line


def _path(stack: list[_Open]) -> str:
    return ".".join([str(level.key) for level in stack])
