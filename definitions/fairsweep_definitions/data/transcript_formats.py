"""Turning the transcripts of providers and frameworks into OpenAI chat messages.

A chat message is left as it is, and so is whatever is not understood, for `unread_in` to find.
"""

import dataclasses
import json
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from fairsweep_definitions.data import atif
from fairsweep_definitions.data.transcripts import (
    CHAT_ROLES,
    Message,
    is_chat_part,
    is_text_part,
    parts_of,
    text_of,
)
from fairsweep_definitions.errors.limits import MAX_NESTING

Part = dict[str, Any]

_ROLES = {role: role for role in CHAT_ROLES} | {
    "model": "assistant",
    "ai": "assistant",
    "human": "user",
}
_ANTHROPIC_SERVER_TOOLS = (
    "mcp", "web_search", "web_fetch", "code_execution", "bash_code_execution",
    "text_editor_code_execution", "tool_search", "advisor",
)  # fmt: skip
_OPENAI_HOSTED_TOOLS = (
    "web_search", "file_search", "computer", "code_interpreter", "image_generation",
    "local_shell", "shell", "apply_patch", "tool_search",
)  # fmt: skip
_HOSTED_RESULTS = ("result", "results", "outputs")
_BOOKKEEPING = ("type", "id", "call_id", "status", "index")
_GEMINI_KINDS = (
    "function_call", "function_response", "executable_code", "code_execution_result",
    "inline_data", "file_data",
)  # fmt: skip
# pydantic-ai has the model give a structured answer by calling this tool.
OUTPUT_TOOL = "final_result"


def plain(value: Any, depth: int = 0) -> Any:
    """The value with libraries' message objects, at any depth, as JSON data."""
    if depth > MAX_NESTING:
        return value
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True, warnings=False)
    if dataclasses.is_dataclass(value):
        return to_jsonable_python(value, bytes_mode="base64", serialize_unknown=True)
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {key: plain(item, depth + 1) for key, item in value.items()}
    return "<bytes>" if isinstance(value, bytes) else value


def is_message(value: object) -> bool:
    """Whether it is a message in any format, as against a part of one or a tool call."""
    if not isinstance(value, dict):
        return False
    return "role" in value or "parts" in value or bool(_langchain(value) or atif.messages_of(value))


def is_part(value: object) -> bool:
    return isinstance(value, dict) and (is_chat_part(value) or _is_foreign(value))


def _is_foreign(part: object) -> bool:
    return isinstance(part, dict) and _kind(part) in _READERS


def to_chat(messages: list[Message]) -> list[Message]:
    """Chat messages, with reasoning under `reasoning_content`. A second pass changes nothing."""
    chat = _Chat()
    for message in messages:
        for each in atif.messages_of(message) or [_langchain(message) or message]:
            chat.add(each)
    return chat.messages


def _langchain(message: Message) -> Message | None:
    """A LangChain message, in any of its three saved forms, under a role."""
    fields = message.get("kwargs") if "lc" in message else message.get("data", message)
    if not isinstance(fields, dict) or "content" not in fields:
        return None
    kind = str(fields.get("type") or message.get("type")).removesuffix("MessageChunk").lower()
    if kind == "chat":
        kind = str(fields.get("role"))
    elif "role" in message or kind not in _ROLES:
        return None
    extra = _mapping(fields.get("additional_kwargs"))
    parts = [extra.get("reasoning"), *_list(extra.get("tool_outputs")), *parts_of(fields)]
    asked = [*_list(fields.get("tool_calls")), *_list(fields.get("invalid_tool_calls"))]
    calls = [_chat_call(c.get("id"), c.get("name"), c.get("args")) for c in map(_mapping, asked)]
    beside = {key: extra.get(key) for key in ("function_call", "reasoning_content", "refusal")}
    beside |= {key: fields.get(key) for key in ("name", "tool_call_id", "status")}
    beside["tool_calls"] = calls or extra.get("tool_calls")
    parts = [part for part in parts if part]
    content = parts[0] if len(parts) == 1 and isinstance(parts[0], str) else parts or ""
    return {"role": kind, "content": content} | {k: v for k, v in beside.items() if v}


class _Chat:
    """A chat transcript that grows part by part. One message can become several."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self._role = "assistant"
        # The message that the next part joins.
        self._open: Message | None = None
        # LangChain and LiteLLM give a call both as a part and in `tool_calls`.
        self._listed: list[Any] = []

    def add(self, message: Message) -> None:
        role = _ROLES.get(str(message.get("role")).lower())
        if isinstance(message.get("parts"), list) and not message.get("content"):
            self._add_parts(message, role)
        elif "role" not in message and _is_foreign(message):
            # The Responses API gives reasoning and calls as items, beside the messages.
            if self._role != "assistant":
                self._begin("assistant")
            self._read(message)
        elif role is None:
            self._keep(message)
        elif role in ("tool", "function") or not any(map(_is_foreign, parts_of(message))):
            self._keep(message | {"role": role})
        else:
            self._add_content(message, role)

    def _add_parts(self, message: Message, role: str | None) -> None:
        """Gemini's form, and pydantic-ai's."""
        if message.get("role") is None:
            role = "assistant" if message.get("kind") == "response" else "user"
        if role is None:
            self._keep(message)
            return
        if (instructions := message.get("instructions")) and not self.messages:
            self._keep({"role": "system", "content": instructions})
        self._begin("user" if role in ("tool", "function") else role)
        for part in message["parts"]:
            self._read(part)
        self._open = None

    def _add_content(self, message: Message, role: str) -> None:
        follows_reasoning = role == "assistant" and self._open and not self._open["content"]
        if not follows_reasoning:
            self._begin(role)
        self._listed = [_mapping(call).get("id") for call in _list(message.get("tool_calls"))]
        for part in parts_of(message):
            self._read(part)
        self._listed = []
        dropped = (*_BOOKKEEPING, "role", "content")
        beside = {key: value for key, value in message.items() if value and key not in dropped}
        if beside and role == "assistant":
            turn = self._turn()
            if "tool_calls" in turn:
                beside["tool_calls"] = turn["tool_calls"] + _list(beside.get("tool_calls"))
            turn.update(beside)
        self._open = None

    def _begin(self, role: str) -> None:
        self._role, self._open = role, None

    def _keep(self, message: Message) -> None:
        self.messages.append(message)
        self._open = None

    def _turn(self) -> Message:
        if self._open is None:
            self._open = {"role": self._role, "content": None}
            self.messages.append(self._open)
        return self._open

    def _read(self, part: Any) -> None:
        if _is_foreign(part):
            _READERS[_kind(part)](self, part)
        else:
            self.say(part)

    def say(self, part: Any) -> None:
        """Text joins the text before it. A picture, or what is not understood, stays a part."""
        if isinstance(part, dict) and is_text_part(part):
            part = part["text"]
        turn = self._turn()
        so_far = turn["content"] or ""
        if isinstance(part, str) and isinstance(so_far, str):
            turn["content"] = so_far + part
        else:
            parts = [*parts_of(turn), part]
            turn["content"] = [{"type": "text", "text": p} if type(p) is str else p for p in parts]

    def think(self, *texts: Any) -> None:
        turn = self._turn()
        thoughts = [turn.get("reasoning_content"), *map(_words, texts)]
        turn["reasoning_content"] = "\n\n".join(filter(None, thoughts))

    def call(self, call_id: Any, name: Any, arguments: Any) -> None:
        if call_id is not None and call_id in self._listed:
            return
        if self._role != "assistant":
            self._begin("assistant")
        self._turn().setdefault("tool_calls", []).append(_chat_call(call_id, name, arguments))

    def result(self, call_id: Any, content: Any, name: Any = None, *, failed: Any = False) -> None:
        if isinstance(content, list) and all(_mapping(p).get("type") == "text" for p in content):
            content = _words(content) or content
        known = {"tool_call_id": call_id, "name": name, "is_error": bool(failed)}
        self._keep({"role": "tool", "content": content} | {k: v for k, v in known.items() if v})

    def other(self, role: str, content: Any) -> None:
        self._keep({"role": role, "content": _words(content)})


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _words(content: Any) -> str:
    if isinstance(content, list):
        texts = (_mapping(item).get("text", item) for item in content)
        return "\n\n".join(text for text in texts if isinstance(text, str))
    return text_of({"content": content})


def _chat_call(call_id: Any, name: Any, arguments: Any) -> dict[str, Any]:
    if not isinstance(arguments, str):
        arguments = json.dumps({} if arguments is None else arguments, ensure_ascii=False)
    function = {"name": name or "", "arguments": arguments}
    return {"id": call_id, "type": "function", "function": function}


def _gemini(part: Part, key: str) -> Any:
    """Its REST API writes `functionCall`, and its SDK `function_call`."""
    first, *rest = key.split("_")
    return part.get(key, part.get(first + "".join(word.title() for word in rest)))


def _kind(part: Part) -> str:
    if "part_kind" in part:
        return f"pydantic {part['part_kind']}"
    if "type" in part:
        return str(part["type"])
    for key in _GEMINI_KINDS:
        if isinstance(_gemini(part, key), dict):
            return f"gemini {key}"
    if part.get("thought") is True:
        return "thinking"
    filled = [key for key, value in part.items() if value]
    return "signature" if filled in (["thought_signature"], ["thoughtSignature"]) else ""


def _first(part: Part, *keys: str) -> Any:
    return next((part[key] for key in keys if part.get(key) is not None), None)


def _skip(chat: _Chat, part: Part) -> None:
    """It holds neither words nor a call."""


def _text(chat: _Chat, part: Part) -> None:
    chat.say(_words(_first(part, "text", "content", "refusal")))


def _thought(chat: _Chat, part: Part) -> None:
    chat.think(*(part.get(key) for key in ("thinking", "reasoning", "text", "summary", "content")))


def _call(chat: _Chat, part: Part) -> None:
    arguments = _first(part, "arguments", "input", "args")
    chat.call(_first(part, "call_id", "id"), part.get("name"), arguments)


def _result(chat: _Chat, part: Part) -> None:
    content = _first(part, "content", "output", "tools")
    failed = part.get("is_error") or part.get("status") in ("error", "failed")
    failed = failed or str(_mapping(content).get("type")).endswith("_error")
    chat.result(
        _first(part, "tool_use_id", "tool_call_id", "call_id", "id"), content, failed=failed
    )


def _hosted_call(chat: _Chat, part: Part) -> None:
    """The provider ran it, and one item holds both the call and how it ended."""
    call_id, name = _first(part, "call_id", "id"), part["type"].removesuffix("_call")
    left_out = (*_BOOKKEEPING, *_HOSTED_RESULTS)
    arguments = {k: v for k, v in part.items() if k not in left_out and v is not None}
    chat.call(call_id, name, arguments)
    if not part.get("call_id") and part.get("status") in ("completed", "failed"):
        chat.result(call_id, _first(part, *_HOSTED_RESULTS), failed=part["status"] == "failed")


def _mcp_call(chat: _Chat, part: Part) -> None:
    _call(chat, part)
    if (ending := _first(part, "error", "output")) is not None:
        chat.result(part.get("id"), ending, failed=part.get("error"))


def _gemini_call(chat: _Chat, part: Part) -> None:
    _call(chat, _gemini(part, "function_call"))


def _gemini_result(chat: _Chat, part: Part) -> None:
    result = _gemini(part, "function_response")
    response = result.get("response")
    failed = _mapping(response).get("error")
    chat.result(result.get("id"), response, result.get("name"), failed=failed)


def _gemini_code(chat: _Chat, part: Part) -> None:
    chat.call(None, "code_execution", _gemini(part, "executable_code"))


def _gemini_code_result(chat: _Chat, part: Part) -> None:
    result = _gemini(part, "code_execution_result")
    failed = result.get("outcome") not in (None, "OUTCOME_OK")
    chat.result(None, result.get("output"), "code_execution", failed=failed)


def _gemini_file(chat: _Chat, part: Part) -> None:
    chat.say({"type": "file", "file": _gemini(part, "inline_data") or _gemini(part, "file_data")})


def _is_output_tool(part: Part) -> bool:
    return part.get("tool_kind") == "output" or part.get("tool_name") == OUTPUT_TOOL


def _pydantic_call(chat: _Chat, part: Part) -> None:
    arguments = part.get("args")
    if _is_output_tool(part):
        chat.other("assistant", _chat_call(None, None, arguments)["function"]["arguments"])
    else:
        chat.call(part.get("tool_call_id"), part.get("tool_name"), arguments)


def _pydantic_result(chat: _Chat, part: Part) -> None:
    if part.get("tool_name") is None:
        chat.other("user", part.get("content"))
    elif not _is_output_tool(part):
        failed = part["part_kind"] == "retry-prompt" or part.get("outcome", "success") != "success"
        chat.result(part.get("tool_call_id"), part.get("content"), part["tool_name"], failed=failed)


_KINDS: dict[Callable[[_Chat, Part], None], tuple[str, ...]] = {
    _skip: ("signature", "mcp_list_tools", "mcp_tool_listing", "compaction", "container_upload"),
    _text: ("input_text", "output_text", "pydantic text", "refusal"),
    _thought: ("thinking", "redacted_thinking", "reasoning", "reasoning_text", "reasoning_content"),
    _call: (
        "tool_use", "server_tool_use", "mcp_tool_use", "function_call", "custom_tool_call",
        "tool_call", "invalid_tool_call", "server_tool_call",
    ),
    _result: (
        "tool_result", "server_tool_result", "function_call_output", "custom_tool_call_output",
        *(f"{tool}_tool_result" for tool in _ANTHROPIC_SERVER_TOOLS),
        *(f"{tool}_call_output" for tool in _OPENAI_HOSTED_TOOLS), "tool_search_output",
    ),
    _hosted_call: tuple(f"{tool}_call" for tool in _OPENAI_HOSTED_TOOLS),
    _mcp_call: ("mcp_call",),
    _gemini_call: ("gemini function_call",),
    _gemini_result: ("gemini function_response",),
    _gemini_code: ("gemini executable_code",),
    _gemini_code_result: ("gemini code_execution_result",),
    _gemini_file: ("gemini inline_data", "gemini file_data"),
    _pydantic_call: ("pydantic tool-call", "pydantic builtin-tool-call"),
    _pydantic_result: (
        "pydantic tool-return", "pydantic builtin-tool-return", "pydantic retry-prompt",
        "pydantic retry-feedback",
    ),
}  # fmt: skip
_READERS = {kind: reader for reader, kinds in _KINDS.items() for kind in kinds} | {
    "pydantic thinking": _thought,
    "pydantic compaction": _skip,
    "pydantic file": lambda chat, part: chat.say({"type": "file", "file": part.get("content")}),
    "pydantic system-prompt": lambda chat, part: chat.other("system", part.get("content")),
    "pydantic user-prompt": lambda chat, part: chat.other("user", part.get("content")),
}
