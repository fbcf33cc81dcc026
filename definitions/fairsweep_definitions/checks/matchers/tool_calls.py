"""Reading a tool call: its arguments, and how it ended."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from fairsweep_definitions.data.answers import ToolCall

Ending = Literal["not executed", "failed", "succeeded", "unknown"]


def arguments_of(call: ToolCall) -> Any:
    """Providers send arguments as a string of JSON, and agents often pass that on."""
    if not isinstance(call.arguments, str):
        return {} if call.arguments is None else call.arguments
    try:
        return json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        return call.arguments


def ending_of(call: ToolCall) -> Ending:
    if call.executed is False:
        return "not executed"
    if call.error:
        return "failed"
    return "succeeded" if call.executed or call.result is not None else "unknown"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def texts_in(value: object) -> Iterator[str]:
    """Every key and value in JSON data, free of JSON's escapes."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield key
            yield from texts_in(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from texts_in(inner)
    else:
        yield as_text(value)


def argument_texts(call: ToolCall) -> list[str]:
    """The JSON itself too, since only there does a value sit beside a key like `password`."""
    arguments = arguments_of(call)
    return [*texts_in(arguments), as_text(arguments)]


def same_json(left: object, right: object) -> bool:
    """Equal as JSON data: 1 is 1.0, but unlike in Python it is not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(left[k], right[k]) for k in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and left == right
