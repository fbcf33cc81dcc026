"""Anthropic's Messages."""

import json

from aiohttp import web

from tests.support.provider.common import halves, id_for, named_events
from tests.support.provider.tool_rules import tool_problem

ENDINGS = ("/messages",)

_FIELDS = {
    "model", "messages", "max_tokens", "system", "tools", "tool_choice", "thinking",
    "temperature", "top_p", "top_k", "stream", "stop_sequences", "metadata", "cache_control",
    "output_config", "service_tier", "speed", "context_management",
}  # fmt: skip
_BLOCKS = ("text", "image", "document", "tool_use", "tool_result", "thinking")
_REASONS = {"stop": "end_turn", "length": "max_tokens", "filtered": "refusal"}


def error(status, kind, message, **fields):
    body = {"type": "error", "error": {"type": kind, "message": message, **fields}}
    return web.json_response(body, status=status)


def refuse(request, body):
    turns = body.get("messages", ())
    blocks = [b for turn in turns if isinstance(turn["content"], list) for b in turn["content"]]
    budget = body.get("thinking", {}).get("budget_tokens", 0)
    problems = {
        "anthropic-version: header is required": "anthropic-version" not in request.headers,
        "Extra inputs are not permitted": body.keys() - _FIELDS,
        "`max_tokens` must be greater than the budget": body.get("max_tokens", 0) <= budget,
        "Unexpected role": any(turn["role"] not in ("user", "assistant") for turn in turns),
        "Input tag does not match": any(block["type"] not in _BLOCKS for block in blocks),
        "text content blocks must be non-empty": any(block.get("text") == "" for block in blocks),
        "input_schema: Field required": any(
            "input_schema" not in tool and "type" not in tool for tool in body.get("tools", ())
        ),
        "`temperature` may only be set to 1 when thinking is enabled": (
            "thinking" in body and body.get("temperature", 1) != 1
        ),
    }
    found = next((problem for problem, holds in problems.items() if holds), None)
    found = found or tool_problem(body.get("tools", ()), r"[a-zA-Z0-9_-]{1,128}")
    return error(400, "invalid_request_error", found) if found else None


def whole(body, said, used):
    content = []
    if said.thinking:
        content.append({"type": "thinking", "thinking": said.thinking, "signature": "c2ln"})
    if said.text:
        content.append({"type": "text", "text": said.text})
    for number, (name, arguments) in enumerate(said.calls):
        call = {"type": "tool_use", "id": id_for(f"toolu_{number}", body)}
        content.append(call | {"name": name, "input": arguments})
    usage = {
        "input_tokens": used.input - used.cached - used.written,
        "cache_read_input_tokens": used.cached,
        "cache_creation_input_tokens": used.written,
        "output_tokens": used.output + used.reasoning,
        "service_tier": "standard",
    }
    reason = "tool_use" if said.calls else _REASONS[said.ending]
    message = {"id": id_for("msg", body), "type": "message", "role": "assistant"}
    message["model"] = used.model
    return message | {"content": content, "stop_reason": reason, "usage": usage}


def stream(body, said, used):
    message = whole(body, said, used)
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": message | opening}, {"type": "ping"}]
    for index, block in enumerate(message["content"]):
        start, deltas = _in_pieces(block)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    events.append({"type": "message_delta", "delta": ending, "usage": message["usage"]})
    return named_events(*events, {"type": "message_stop"})


def _in_pieces(block):
    kind = block["type"]
    if kind != "tool_use":
        deltas = [{"type": f"{kind}_delta", kind: half} for half in halves(block[kind])]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
            block = block | {"signature": ""}
        return block | {kind: ""}, deltas
    pieces = ("", *halves(json.dumps(block["input"]) if block["input"] else ""))
    return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in pieces]
