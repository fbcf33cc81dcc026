"""Chat Completions and embeddings. A `grok` model counts its reasoning as xAI does."""

import json

from tests.support.provider.common import error
from tests.support.provider.tool_rules import tool_problem

ENDINGS = ("/chat/completions", "/embeddings")

_REASONS = {"stop": "stop", "length": "length", "filtered": "content_filter"}


def refuse(request, body):
    functions = [tool.get("function", {}) for tool in body.get("tools") or ()]
    if problem := tool_problem(functions, needs_items=True):
        return error(400, "invalid_function_parameters", message=problem)
    return None


def whole(body, said, used):
    shared = {"id": "reply", "model": used.model, "created": 1}
    if "messages" not in body:
        data = [{"object": "embedding", "index": 0, "embedding": [0.6, 0.8]}]
        tokens = {"prompt_tokens": used.input, "total_tokens": used.input}
        return {**shared, "object": "list", "data": data, "usage": tokens}
    message = {"role": "assistant", "content": said.text}
    if said.thinking:
        message["reasoning_content"] = said.thinking
    if said.calls:
        message["tool_calls"] = [_call(number, *call) for number, call in enumerate(said.calls)]
    reason = "tool_calls" if said.calls else _REASONS[said.ending]
    choice = {"index": 0, "message": message, "finish_reason": reason} | said.choice
    return shared | {"object": "chat.completion", "choices": [choice], "usage": _usage(used)}


def stream(body, said, used):
    reply = whole(body, said, used) | {"object": "chat.completion.chunk"}
    [choice], usage = reply.pop("choices"), reply.pop("usage")
    chunks = [
        {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
    ]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    return "".join(f"data: {json.dumps(reply | each)}\n\n" for each in chunks) + "data: [DONE]\n\n"


def _call(number, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"index": number, "id": f"call_{number}", "type": "function", "function": function}


def _usage(used):
    shown = used.output + (0 if "grok" in used.model else used.reasoning)
    usage = {"prompt_tokens": used.input, "completion_tokens": shown}
    usage["total_tokens"] = used.input + used.output + used.reasoning
    if used.reasoning:
        usage["completion_tokens_details"] = {"reasoning_tokens": used.reasoning}
    if used.cached or used.written:
        cache = {"cached_tokens": used.cached, "cache_write_tokens": used.written}
        usage["prompt_tokens_details"] = cache
    return usage
