"""Reading the value of each field of a case, from JSON data or from the text of a cell."""

import json
import re
from collections.abc import Callable
from typing import Any

from fairsweep_definitions.data.values import Binary, as_data, as_text
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.json_parser import decode_json

_SEPARATORS = re.compile(r"[,;|\n]")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def is_tool_list(value: Any) -> bool:
    calls = structure_in(value)
    return isinstance(calls, list) and all(map(_is_call, calls))


def _is_call(call: Any) -> bool:
    if isinstance(call, dict):
        return "name" in call or "function" in call
    return isinstance(call, str)


def _text(value: Any) -> str:
    text = value if type(value) is str else as_text(value)
    if not isinstance(text, str) or isinstance(text, Binary):
        raise InputError(
            f"expected text, found {describe(value)}",
            fix="Write one text here, or reach one with a dotted path under `fields`.",
        )
    return text


def _text_or_json(value: Any) -> str:
    if isinstance(value, dict):
        return json.dumps(as_data(value), ensure_ascii=False)
    return _text(value)


def read_gold(value: Any) -> str | list[str] | None:
    if is_span_record(value):
        value = value["text"]
    if not isinstance(value, list | tuple):
        return _text_or_json(value)
    items = [item["text"] if is_span_record(item) else item for item in value]
    if any(isinstance(item, list | tuple | dict) for item in items):
        raise InputError(
            "a list of right answers holds texts, and this one holds lists or mappings",
            fix="Reach the texts with a dotted path under `fields`. If the list itself is the"
            " answer, set `expected_lists: whole` beside `path`.",
        )
    texts = [_text(item) for item in items if item is not None]
    return [text for text in dict.fromkeys(texts) if text.strip()] or None


def is_span_record(value: Any) -> bool:
    """Whether it is an answer in SQuAD's shape: texts, with where in the passage they start."""
    return isinstance(value, dict) and {"text", "answer_start"} <= value.keys()


def split_chat(messages: Any) -> tuple[list[dict[str, Any]], str, list[Any]]:
    """The history, and the text and the images of the last user message."""
    messages = _history(messages)
    roles = [message["role"] for message in messages]
    if "user" not in roles:
        raise InputError("none of the messages is the user's", fix="Add the user's message.")
    last = len(roles) - 1 - roles[::-1].index("user")
    if not set(roles[last + 1 :]) <= {"system", "developer"}:
        raise InputError(
            "the chat goes on after the last user message, and an arm would be shown the reply",
            fix="End it with the user's message, and put the right answer under `expected`.",
        )
    content = messages.pop(last).get("content")
    if not isinstance(content, list):
        return messages, _text(content or ""), []
    texts, images = [], []
    for part in content:
        kind = part.get("type") if isinstance(part, dict) else None
        if kind in ("image_url", "input_image"):
            images.append(part.get("image_url"))
        elif kind in ("text", "input_text") or isinstance(part, str):
            texts.append(_text(part.get("text") if kind else part))
        else:
            problem = f"the last user message has a part of type {describe(kind)}"
            raise InputError(problem, fix="Use parts of type `text` and `image_url`.")
    return messages, "\n".join(texts), images


def is_chat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_message, value))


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
    "expected": read_gold,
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
