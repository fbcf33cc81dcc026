"""Reading the output, the reasoning and the tool calls out of an OpenAI chat transcript."""

import json
import re
from collections.abc import Iterator
from typing import Any

Message = dict[str, Any]

CHAT_ROLES = ("system", "developer", "user", "assistant", "tool", "function")

_TEXT_TYPES = (None, "text", "input_text", "output_text")
_MEDIA_TYPES = (
    "image", "image_url", "input_image", "audio", "input_audio", "video", "video_url",
    "file", "input_file", "document", "search_result", "text-plain",
)  # fmt: skip
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_SAID_KEYS = ("content", "tool_calls", "function_call", "refusal", *_REASONING_KEYS)
_MIGHT_HOLD_CALLS = re.compile("tool|call|function|action|kwargs", re.IGNORECASE)
_CALL_WRAPPERS = ("function", "custom", "functionCall", "function_call")
_ARGUMENT_KEYS = ("arguments", "args", "input")
# What a provider's call holds beside its name and arguments.
_CALL_BOOKKEEPING = ("id", "type", "call_id", "tool_call_id", "caller", "cache_control")


def parts_of(message: Message) -> list[Any]:
    content = message.get("content")
    return content if isinstance(content, list) else [] if content is None else [content]


def is_text_part(part: dict[str, Any]) -> bool:
    return part.get("type") in _TEXT_TYPES and isinstance(part.get("text"), str)


def is_chat_part(part: Any) -> bool:
    return not isinstance(part, dict | list) or (
        isinstance(part, dict) and (is_text_part(part) or part.get("type") in _MEDIA_TYPES)
    )


def text_of(message: Message) -> str:
    """A message's text, whether its content is text or a list of parts."""
    parts = parts_of(message)
    texts = (p["text"] if isinstance(p, dict) and is_text_part(p) else p for p in parts)
    return "".join(text for text in texts if isinstance(text, str))


def last_reply(messages: list[Message]) -> str:
    """The last thing that the assistant said in words.

    There is none if it went on only to think, or if what it said last may not have been understood.
    """
    for message in reversed(messages):
        is_assistant = message.get("role") == "assistant"
        reply = is_assistant and (text_of(message) or message.get("refusal"))
        if reply and isinstance(reply, str):
            return reply
        if message.get("role") != "user" and any(_unread(message)):
            break
        thought = any(message.get(key) is not None for key in _REASONING_KEYS)
        if is_assistant and thought and not _requests(message):
            break
    return ""


def reasoning_in(messages: list[Message]) -> str | None:
    thoughts = []
    for message in messages:
        if message.get("role") == "assistant":
            written = (message.get(key) for key in _REASONING_KEYS)
            thoughts.append(next((text for text in written if text and type(text) is str), ""))
    return "\n\n".join(filter(None, thoughts)) or None


def unread_in(messages: list[Message]) -> str | None:
    """The first thing in the transcript that is not understood, and so may hide a call."""
    called: list[object] = []
    for message in messages:
        if unread := next(_unread(message), None):
            return unread
        if message["role"] == "assistant":
            requests = _requests(message)
            functions = (request.get("function") for request in requests)
            if any(isinstance(each, dict) and each.get("name") == "" for each in functions):
                return "a call with no name"
            called += [request.get("id") for request in requests]
        elif message["role"] in ("tool", "function"):
            answered = message.get("tool_call_id")
            if not called or not (answered is None or answered in called or None in called):
                return "a tool's result with no call before it"
    return None


def _unread(message: Message) -> Iterator[str]:
    role = message.get("role")
    if role not in CHAT_ROLES:
        yield _described("message", message, "role" if role else "type")
    elif role not in ("tool", "function"):
        for part in parts_of(message):
            if not is_chat_part(part):
                yield _described("part", part, "type") if type(part) is dict else "a nested list"
    if role == "assistant":
        others = {key: value for key, value in message.items() if key not in _SAID_KEYS}
        for key, value in others.items():
            if isinstance(value, list | dict) and value and _MIGHT_HOLD_CALLS.search(key):
                yield f"a message with the key `{key[:40]}`"
        if len(others) == len(message) > 1:
            yield _described("message", message, "content")


def _described(noun: str, thing: dict[str, Any], key: str) -> str:
    if kind := thing.get(key) or thing.get("part_kind"):
        return f"a {noun} of {key} `{str(kind)[:40]}`"
    filled = [f"`{name[:40]}`" for name, value in thing.items() if value is not None]
    return f"a {noun} with the keys {', '.join(filled[:6]) or 'empty'}"


def calls_in(messages: list[Message]) -> list[dict[str, Any]]:
    """Every call in order, with the result that the transcript gives for it."""
    calls: list[dict[str, Any]] = []
    unanswered: list[tuple[object, dict[str, Any]]] = []
    for message in messages:
        if message.get("role") == "assistant":
            asked = [(request.get("id"), flatten_call(request)) for request in _requests(message)]
            calls.extend(call for _, call in asked)
            # Ids can repeat, so a result belongs to the latest turn that used its id.
            unanswered[:0] = asked
        elif message.get("role") in ("tool", "function"):
            _attach_result(message, unanswered)
    return calls


def read_call(value: Any) -> Any:
    """A call's fields, from its name alone or from any provider's shape."""
    if isinstance(value, str):
        return {"name": value}
    return flatten_call(value) if isinstance(value, dict) else value


def flatten_call(call: dict[str, Any]) -> dict[str, Any]:
    """A call as `{name, arguments, ...}`, also when it is in a provider's own shape."""
    function = next((call[key] for key in _CALL_WRAPPERS if call.get(key) is not None), None)
    flat = _ending(call)
    if isinstance(function, dict):
        flat["name"] = function.get("name")
        flat["arguments"] = next((function[key] for key in _ARGUMENT_KEYS if key in function), None)
    else:
        flat = {key: value for key, value in call.items() if key not in _CALL_BOOKKEEPING}
        if call.get("type") == "function_call":
            flat = {key: call.get(key) for key in ("name", "arguments")} | _ending(call)
        if key := next((key for key in _ARGUMENT_KEYS if key in flat), None):
            flat["arguments"] = flat.pop(key)
    arguments = flat.pop("arguments", None)
    if arguments is not None and arguments != "":
        flat["arguments"] = _parsed(arguments)
    return flat


def _ending(call: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in call.items() if k in ("result", "error", "executed", "duration_ms")}


def _parsed(arguments: Any) -> Any:
    """Arguments that are not a JSON object stay text: the agent's mistake is for a check to see."""
    if not isinstance(arguments, str):
        return arguments
    try:
        parsed = json.loads(arguments)
    except (ValueError, RecursionError):
        return arguments
    return parsed if isinstance(parsed, dict) else arguments


def _requests(message: Message) -> list[dict[str, Any]]:
    requests = message.get("tool_calls") or []
    if not requests and message.get("function_call"):
        requests = [{"function": message["function_call"]}]
    if not isinstance(requests, list) or not all(isinstance(item, dict) for item in requests):
        raise ValueError("a message's `tool_calls` must be a list of calls")
    return requests


def _attach_result(message: Message, unanswered: list[tuple[object, dict[str, Any]]]) -> None:
    answered = message.get("tool_call_id")
    for index, (call_id, call) in enumerate(unanswered):
        by_name = answered is None and message.get("name") in (None, call.get("name"))
        if not by_name and call_id != answered:
            continue
        content = message.get("content")
        call["result"] = (text_of(message) or content) if isinstance(content, list) else content
        call["executed"] = True
        if message.get("is_error") is True or message.get("status") == "error":
            call["error"] = text_of(message) or content or "the tool failed"
        del unanswered[index]
        return
