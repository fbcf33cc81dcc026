"""OpenAI's Chat Completions."""

import re

from fairsweep_definitions.data.encoding import loads_or_none
from fairsweep_workers.gateway.protocols.base import (
    Json,
    ToolResult,
    as_text,
    count_of,
    system_text,
)
from fairsweep_workers.gateway.protocols.openai_shapes import OpenAIProtocol
from fairsweep_workers.gateway.replies import Reply, ToolUse, events_in, is_stream, text_of
from fairsweep_workers.gateway.usage import as_mapping, mappings_in

_END = re.compile(rb"^data: ?\[DONE\]", re.MULTILINE)
_WHOLE_FIELDS = ("model", "usage", "error", "service_tier")
# Where compatible servers put the thinking that they want back.
_THINKING = ("reasoning_content", "reasoning_details", "extra_content")
_ENDINGS = {
    **dict.fromkeys(("max_output_tokens", "max_tokens", "model_length"), "length"),
    "function_call": "tool_calls",
}


class Chat(OpenAIProtocol):
    name = "chat"
    endings = ("chat/completions",)
    cap_names = ("max_completion_tokens", "max_tokens")

    def write_back(self, document: Json, results: list[ToolResult]) -> list[Json]:
        message = as_mapping(_first_choice(document).get("message"))
        said = {"role": "assistant", "content": message.get("content") or ""}
        said |= {key: message[key] for key in _THINKING if message.get(key)}
        asked = mappings_in(message.get("tool_calls")) or [
            {"function": message.get("function_call")}
        ]
        calls = [_call_again(call, number) for number, call in enumerate(asked[: len(results)])]
        answers = [
            {"role": "tool", "tool_call_id": call["id"], "content": result.text}
            for call, result in zip(calls, results, strict=True)
        ]
        return [said | {"tool_calls": calls} if calls else said, *answers]

    def finish(self, request: Json, *, own: bool) -> None:
        if request.get("stream"):
            asked = as_mapping(request.get("stream_options"))
            request["stream_options"] = {**asked, "include_usage": True}

    def replies_wanted(self, request: Json) -> int:
        return (count_of(request["n"]) or 1) if "n" in request else 1

    def system_prompt(self, request: Json) -> str | None:
        return system_text(request.get("messages"))

    def for_agent(self, request: Json, reply: Reply) -> bytes:
        """The usage chunk has no choices, which breaks an agent that did not ask for it."""
        wants_usage = as_mapping(request.get("stream_options")).get("include_usage")
        if wants_usage or not is_stream(reply.content_type):
            return reply.body
        return b"".join(
            raw + b"\n\n"
            for raw, chunk in events_in(reply.body)
            if chunk.get("choices") or chunk.get("error") or not chunk.get("usage")
        )

    def join_stream(self, body: bytes) -> Json:
        whole: Json = {}
        pieces: list[Json] = []
        for _, chunk in events_in(body):
            if chunk.get("type") == "error":
                whole["error"] = chunk
            whole |= {key: chunk[key] for key in _WHOLE_FIELDS if chunk.get(key)}
            pieces += [
                piece for piece in mappings_in(chunk.get("choices")) if not piece.get("index")
            ]
        reasons = [piece["finish_reason"] for piece in pieces if piece.get("finish_reason")]
        if reasons or (pieces and _END.search(body)):
            message = _message([as_mapping(piece.get("delta")) for piece in pieces])
            whole["choices"] = [{"message": message, "finish_reason": (reasons or [None])[-1]}]
        return whole

    def error_in(self, document: Json) -> Json | None:
        if document.get("error"):
            return document
        choice = _first_choice(document)
        if choice.get("finish_reason") == "insufficient_system_resource":
            return {"error": {"code": 529, "message": "insufficient_system_resource"}}
        return choice if choice.get("error") else None

    def read_result(self, document: Json, reply: Reply) -> bool:
        choice = _first_choice(document)
        reason, message = choice.get("finish_reason"), choice.get("message")
        if reason == "error" or not (isinstance(message, dict) or reason == "content_filter"):
            return False
        message = as_mapping(message)
        reply.text = _said(message.get("content")) or text_of(message.get("refusal"))
        reply.reasoning = _reasoning(message)
        if calls := message.get("tool_calls"):
            reply.tool_calls = [_tool_use(call) for call in mappings_in(calls)]
        elif function := message.get("function_call"):
            reply.tool_calls = [_tool_use({"function": function})]
        if isinstance(reason, str):
            reply.finish_reason = _ENDINGS.get(reason, reason)
        return True


class Embeddings(OpenAIProtocol):
    name = "embeddings"
    endings = ("embeddings",)
    has_output = False

    def read_result(self, document: Json, reply: Reply) -> bool:
        reply.finish_reason = "stop"
        return isinstance(document.get("data"), list)


def _first_choice(document: Json) -> Json:
    choices = document.get("choices")
    return as_mapping(choices[0]) if isinstance(choices, list) and choices else {}


def _is_thought(part: Json) -> bool:
    return (
        str(part.get("type")).startswith(("reasoning", "thinking")) or part.get("thought") is True
    )


def _said(content: object) -> str:
    if isinstance(content, list):
        content = [part for part in mappings_in(content) if not _is_thought(part)]
    return text_of(content)


def _reasoning(message: Json) -> str:
    """Some providers give it as parts of the content."""
    beside = text_of(message.get("reasoning_content") or message.get("reasoning"))
    if beside or not isinstance(content := message.get("content"), list):
        return beside
    parts = filter(_is_thought, mappings_in(content))
    keys = ("thinking", "reasoning", "text", "summary")
    return "".join(text_of(part.get(key)) for part in parts for key in keys)


def _tool_use(call: Json) -> ToolUse:
    function = as_mapping(call.get("function") or call.get("custom"))
    return ToolUse(str(function.get("name")), function.get("arguments", function.get("input")))


def _call_again(call: Json, number: int) -> Json:
    """Some servers refuse a conversation that holds arguments which are not JSON."""
    name, arguments = _tool_use(call)
    text = as_text(arguments)
    function = {"name": name, "arguments": text if isinstance(loads_or_none(text), dict) else "{}"}
    again = {"id": call.get("id") or f"call_{number}", "type": "function", "function": function}
    return again | {key: call[key] for key in _THINKING if call.get(key)}


def _message(deltas: list[Json]) -> Json:
    functions: dict[str, list[Json]] = {}
    for delta in deltas:
        for call in mappings_in(delta.get("tool_calls")):
            pieces = functions.setdefault(str(call.get("index")), [])
            pieces.append(as_mapping(call.get("function")))
        if function := as_mapping(delta.get("function_call")):
            functions.setdefault("function_call", []).append(function)
    calls = [{"function": _joined(pieces, "name", "arguments")} for pieces in functions.values()]
    reasoning = "".join(map(_reasoning, deltas))
    return {**_joined(deltas, "content", "refusal"), "reasoning": reasoning, "tool_calls": calls}


def _joined(pieces: list[Json], *keys: str) -> dict[str, str]:
    return {key: "".join(_said(piece.get(key)) for piece in pieces) for key in keys}
