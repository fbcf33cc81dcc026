"""Reading the output and the tool calls out of an OpenAI chat transcript."""

import json
from typing import Any

Message = dict[str, Any]


def text_of(message: Message) -> str:
    """A message's text, whether its content is text or a list of parts."""
    content = message.get("content")
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def last_reply(messages: list[Message]) -> str:
    """The last thing that the assistant said in words."""
    for message in reversed(messages):
        if message.get("role") == "assistant":
            reply = text_of(message) or message.get("refusal")
            if reply and isinstance(reply, str):
                return reply
    return ""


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


def flatten_call(call: dict[str, Any]) -> dict[str, Any]:
    """A call as `{name, arguments, ...}`, also when it is in a provider's own shape."""
    function = call.get("function", call.get("custom"))
    flat = {k: v for k, v in call.items() if k in ("result", "error", "executed", "duration_ms")}
    if isinstance(function, dict):
        flat["name"] = function.get("name")
        flat["arguments"] = function.get("arguments", function.get("input"))
    else:
        flat = {key: value for key, value in call.items() if key not in ("id", "type")}
        if "args" in flat and "arguments" not in flat:
            flat["arguments"] = flat.pop("args")
    arguments = flat.pop("arguments", None)
    if arguments is not None and arguments != "":
        flat["arguments"] = _parsed(arguments)
    return flat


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
            call["error"] = text_of(message) or "the tool failed"
        del unanswered[index]
        return
