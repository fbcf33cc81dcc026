"""OpenAI's Responses."""

import json

from tests.support.provider.common import error, halves, id_for, named_events
from tests.support.provider.tool_rules import tool_problem

ENDINGS = ("/responses",)


def refuse(request, body):
    if problem := tool_problem(body.get("tools") or (), needs_items=True):
        return error(400, "invalid_function_parameters", message=problem)
    items = body["input"] if isinstance(body.get("input"), list) else ()
    thoughts = (item for item in items if item.get("type") == "reasoning")
    if body.get("store") is False and not all(each.get("encrypted_content") for each in thoughts):
        return error(404, "not_found", message="Items are not persisted when `store` is false.")
    for name in ("messages", "max_tokens", "max_completion_tokens", "reasoning_effort"):
        if name in body:
            return error(400, "unsupported_parameter", message=f"Unsupported parameter: '{name}'.")
    if any(tool["type"] == "function" and "name" not in tool for tool in body.get("tools", ())):
        return error(400, "missing_required_parameter", message="Missing: 'tools[0].name'.")
    return None


def whole(body, said, used):
    output = []
    if said.thinking:
        summary = [{"type": "summary_text", "text": said.thinking}]
        output.append({"type": "reasoning", "id": "rs", "summary": summary})
        if "reasoning.encrypted_content" in body.get("include", ()):
            output[-1]["encrypted_content"] = "c2ln"
    content = [{"type": "output_text", "text": said.text, "annotations": []}]
    message = {"type": "message", "id": id_for("m", body), "role": "assistant"}
    output.append(message | {"status": "completed", "content": content})
    for number, (name, arguments) in enumerate(said.calls):
        call = {"type": "function_call", "call_id": id_for(f"call_{number}", body), "name": name}
        output.append(call | {"arguments": json.dumps(arguments)})
    usage = {
        "input_tokens": used.input,
        "output_tokens": used.output + used.reasoning,
        "total_tokens": used.input + used.output + used.reasoning,
        "input_tokens_details": {"cached_tokens": used.cached, "cache_write_tokens": used.written},
        "output_tokens_details": {"reasoning_tokens": used.reasoning},
    }
    response = {"id": "reply", "model": used.model, "object": "response", "created_at": 1}
    response |= {"status": "completed", "error": None, "output": output, "usage": usage}
    if reason := {"length": "max_output_tokens", "filtered": "content_filter"}.get(said.ending):
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    return response | {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}


def stream(body, said, used):
    response = whole(body, said, used)
    begun = response | {"status": "in_progress", "output": [], "usage": None}
    delta = {"type": "response.output_text.delta", "output_index": 0, "content_index": 0}
    return named_events(
        {"type": "response.created", "response": begun},
        *(delta | {"delta": half} for half in halves(said.text)),
        *(
            {"type": "response.output_item.done", "output_index": index, "item": item}
            for index, item in enumerate(response["output"])
        ),
        {"type": f"response.{response['status']}", "response": response},
    )
