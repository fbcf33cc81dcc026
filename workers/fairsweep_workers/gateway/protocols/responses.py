"""OpenAI's Responses."""

from collections.abc import Iterator
from typing import ClassVar

from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.gateway.protocols.base import (
    Json,
    TokenCount,
    ToolResult,
    as_text,
    calls_of,
    image_address,
    parts_of,
    system_text,
)
from fairsweep_workers.gateway.protocols.openai_shapes import REASONING_MODEL, OpenAIProtocol
from fairsweep_workers.gateway.replies import UNFINISHED, Reply, ToolUse, events_in, text_of
from fairsweep_workers.gateway.usage import as_mapping, mappings_in

_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_CALLS = ("function_call", "custom_tool_call")
# A call of one of OpenAI's own tools has no name. Each has its arguments in one of these fields.
_UNNAMED_CALLS = {
    "shell_call": "action",
    "local_shell_call": "action",
    "computer_call": "action",
    "apply_patch_call": "operation",
    "tool_search_call": "arguments",
}
# Pro mode works in several hidden passes: 218 bytes have been billed as 1,549 tokens.
_PRO_PASSES = 4
_PRO_PROMPT = 2_048


class Responses(OpenAIProtocol):
    name = "responses"
    endings = ("responses",)
    cap_names: ClassVar[tuple[str, ...]] = ("max_output_tokens",)
    stored_input = ("previous_response_id", "conversation", "prompt")

    def write(self, neutral: Json) -> Json:
        request: Json = {"input": [item for said in neutral["messages"] for item in _items(said)]}
        if neutral.get("tools"):
            request["tools"] = [_tool(tool) for tool in neutral["tools"]]
        return request

    def loop_options(self, model: PlannedModel) -> Json:
        """Nothing is stored, so thinking must travel. A model with none refuses to be asked."""
        is_asked = any(name.startswith("reasoning") for name in model.options)
        thinks = is_asked or REASONING_MODEL.search(model.model)
        return {"include": ["reasoning.encrypted_content"]} if thinks else {}

    def write_back(self, document: Json, results: list[ToolResult]) -> list[Json]:
        items = mappings_in(document.get("output"))
        if kept_there := [item for item in items if _is_only_a_reference(item)]:
            # The provider would look in vain for it, and for what the others' ids tie to it.
            items = [item for item in items if item not in kept_there]
            items = [{key: item[key] for key in item if key != "id"} for item in items]
        calls = [item for item in items if _tool_use(item)]
        answers = [
            {"type": f"{call['type']}_output", "call_id": call.get("call_id"), "output": text}
            for call, (text, _) in zip(calls, results, strict=True)
        ]
        return [{"role": "assistant", "native": items}, {"role": "tool", "native": answers}]

    def with_options(self, request: Json, options: Json) -> Json:
        """`reasoning_effort` is moved, so that `api: responses` is the only change to make."""
        merged = {**options, **request}
        if "reasoning_effort" in options:
            effort = merged.pop("reasoning_effort")
            merged["reasoning"] = {"effort": effort, **as_mapping(merged.get("reasoning"))}
        return merged

    def finish(self, request: Json, *, own: bool) -> None:
        if not own:
            # Chat keeps nothing at the provider unless asked, and neither does this.
            request.setdefault("store", False)

    def hidden_input(self, request: Json, tokens: int) -> int:
        is_pro = as_mapping(request.get("reasoning")).get("mode") == "pro"
        return tokens * _PRO_PASSES + _PRO_PROMPT if is_pro else 0

    def system_prompt(self, request: Json) -> str | None:
        texts = (text_of(request.get("instructions")), system_text(request.get("input")))
        return "\n\n".join(filter(None, texts)) or None

    def join_stream(self, body: bytes) -> Json:
        whole: Json = {}
        for _, event in events_in(body):
            if event.get("type") in _FINAL_EVENTS and isinstance(event.get("response"), dict):
                return dict(event["response"])
            if event.get("type") == "error" or event.get("error"):
                whole["error"] = event.get("error") or event
        return whole

    def read_result(self, document: Json, reply: Reply) -> bool:
        if not isinstance(document.get("output"), list) or document.get("status") == "failed":
            return False
        items = mappings_in(document["output"])
        messages = [item for item in items if item.get("type") == "message"]
        # A model may comment on its work before it gives the answer.
        answers = [item for item in messages if item.get("phase") != "commentary"] or messages
        parts = [part for item in answers for part in mappings_in(item.get("content"))]
        reply.text = text_of(parts) or "".join(text_of(part.get("refusal")) for part in parts)
        reply.reasoning = "".join(
            text_of(item.get("content")) or text_of(item.get("summary"))
            for item in items
            if item.get("type") == "reasoning"
        )
        reply.tool_calls = [use for item in items if (use := _tool_use(item))]
        reason = text_of(as_mapping(document.get("incomplete_details")).get("reason"))
        if reason in ("max_output_tokens", "max_tokens"):
            reason = "length"
        elif reason != "content_filter" and (reason or document.get("status") == "incomplete"):
            reason = UNFINISHED
        reply.finish_reason = reason or ("tool_calls" if reply.tool_calls else "stop")
        return True


class Compaction(Responses):
    """A request to shorten a conversation. It is billed as a reply is, and takes no cap."""

    name = "responses_compact"
    endings = ("responses/compact",)
    cap_names = ()
    uncapped_output = 128_000

    def read_result(self, document: Json, reply: Reply) -> bool:
        """Its output repeats earlier messages and calls, which the model did not make now."""
        reply.finish_reason = "stop"
        return isinstance(document.get("output"), list)


class ResponsesCount(TokenCount):
    name = "responses_count"
    family = "openai"
    endings = ("responses/input_tokens",)
    count_field = "input_tokens"


def _is_only_a_reference(item: Json) -> bool:
    is_whole = item.get("encrypted_content") or item.get("content")
    return item.get("type") == "reasoning" and not is_whole


def _tool_use(item: Json) -> ToolUse | None:
    kind = str(item.get("type"))
    if kind in _CALLS:
        return ToolUse(str(item.get("name")), item.get("arguments", item.get("input")))
    if kind in _UNNAMED_CALLS and item.get("execution") != "server":
        return ToolUse(kind.removesuffix("_call"), item.get(_UNNAMED_CALLS[kind]))
    return None


def _items(message: Json) -> Iterator[Json]:
    role, content = message.get("role"), message.get("content")
    if "native" in message:
        yield from message["native"]
    elif role == "tool":
        call_id = message.get("tool_call_id")
        yield {"type": "function_call_output", "call_id": call_id, "output": as_text(content)}
    elif role != "assistant" and isinstance(content, list):
        yield {"role": role, "content": [_part(part) for part in parts_of(message)]}
    elif content or not message.get("tool_calls"):
        yield {"role": role, "content": as_text(content)}
    for call_id, name, arguments in calls_of(message):
        spelled = dumps(arguments).decode()
        yield {"type": "function_call", "call_id": call_id, "name": name, "arguments": spelled}


def _part(part: Json) -> Json:
    if part.get("type") == "image_url":
        detail = as_mapping(part.get("image_url")).get("detail", "auto")
        return {"type": "input_image", "image_url": image_address(part), "detail": detail}
    return {**part, "type": "input_text"} if part.get("type") == "text" else part


def _tool(tool: Json) -> Json:
    """Responses makes a schema strict unless told otherwise, which Chat does not."""
    if "function" not in tool:
        return tool
    return {"type": "function", "strict": False, "parameters": None, **as_mapping(tool["function"])}
