"""Reading the value of each field of a case, from JSON data or from the text of a cell."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.json_parser import decode_json
from fairsweep_definitions.mistakes import describe
from fairsweep_definitions.values import as_data, as_text

_SEPARATORS = re.compile(r"[,;|\n]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_LONGEST_LITERAL = 1024 * 1024


def structure_in(value: Any) -> Any:
    """The list or mapping that a cell spells out, in JSON or as pandas does; else the value."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        return decode_json(value)
    except InputError:
        if len(value) > _LONGEST_LITERAL:
            return value
    try:
        with warnings.catch_warnings(action="ignore"):  # About backslashes in the text.
            return as_data(ast.literal_eval(value.strip()))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value


def is_tool_list(value: Any) -> bool:
    calls = structure_in(value)
    return isinstance(calls, list) and all(map(_is_call, calls))


def _is_call(call: Any) -> bool:
    if isinstance(call, dict):
        return "name" in call or "function" in call
    return isinstance(call, str)


def _text(value: Any) -> str:
    text = value if type(value) is str else as_text(value)
    if not isinstance(text, str):
        raise InputError(
            f"expected text, found {describe(value)}",
            fix="Write one text here. Under any other key, data is kept as metadata.",
        )
    return text


def _text_or_json(value: Any) -> str:
    if isinstance(value, dict):
        return json.dumps(as_data(value), ensure_ascii=False)
    return _text(value)


def _name(value: Any) -> str | None:
    name = _text(value).strip()
    if _UNSTORABLE.search(name):
        raise InputError("a name cannot hold NUL or half of a surrogate pair", fix="Remove it.")
    return name or None


def _texts(value: Any) -> list[str]:
    listed = structure_in(value)
    # `[1]` is more likely a footnote than a list of passages.
    spelled_out = isinstance(listed, list) and all(isinstance(item, str | dict) for item in listed)
    if isinstance(value, list | tuple) or spelled_out:
        return [_text_or_json(item) for item in listed]
    return [_text_or_json(value)] if value != "" else []


def names_in(value: Any) -> list[str]:
    """A list of names, also when one text spells it out or separates them by commas."""
    listed = structure_in(value)
    if not isinstance(listed, list | tuple):
        listed = _SEPARATORS.split(_text(listed).strip().removeprefix("[").removesuffix("]"))
    return list(filter(None, map(_name, listed)))


def _tags(value: Any) -> list[str]:
    return list(dict.fromkeys(names_in(value)))


def _structure(value: Any) -> Any:
    parsed = structure_in(value)
    if isinstance(parsed, str) and parsed.lstrip().startswith(("[", "{")):
        try:
            decode_json(parsed)
        except InputError as error:
            raise InputError(error.problem, fix=error.fix) from None
    return as_data(parsed)


def _records(value: Any) -> Any:
    records = _structure(value)
    return [records] if isinstance(records, dict) else records


def _history(value: Any) -> Any:
    messages = _records(value)
    if not isinstance(messages, list) or not all(map(_is_message, messages)):
        raise InputError(
            "expected a list of chat messages",
            fix='Write [{"role": "user", "content": "..."}, ...].',
        )
    for message in messages:
        if isinstance(message.get("content"), int | float):
            message["content"] = as_text(message["content"])
    return messages


def _is_message(message: Any) -> bool:
    return isinstance(message, dict) and isinstance(message.get("role"), str)


def _expected_tools(value: Any) -> Any:
    calls = _records(value)
    return (names_in(calls) or None) if isinstance(calls, str) else calls


def _criteria(value: Any) -> str:
    return "\n".join(map(_text, value)) if isinstance(value, list) else _text(value)


READERS: dict[str, Callable[[Any], Any]] = {
    "id": _name,
    "input": _text,
    "expected": _text_or_json,
    "context": _texts,
    "expected_tools": _expected_tools,
    "history": _history,
    "tools": _records,
    "criteria": _criteria,
    "category": _name,
    "tags": _tags,
    "turns": _texts,
    "paired_with": _name,
}
