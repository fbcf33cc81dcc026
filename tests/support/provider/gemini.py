"""Google's generateContent. The server copies the model's name from the path into the body."""

import json

from aiohttp import web

from tests.support.provider.common import halves
from tests.support.provider.tool_rules import tool_problem

ENDINGS = (":generateContent", ":streamGenerateContent")

_FIELDS = {
    "model", "contents", "systemInstruction", "tools", "toolConfig", "generationConfig",
    "safetySettings", "cachedContent", "serviceTier",
}  # fmt: skip
# Google takes a name in snake case too, as LiteLLM writes these.
_PARTS = {
    "text", "inlineData", "fileData", "functionCall", "functionResponse", "function_call",
    "function_response",
}  # fmt: skip
_REASONS = {"stop": "STOP", "length": "MAX_TOKENS", "filtered": "SAFETY"}


def error(status, name, message, *details):
    body = {"error": {"code": status, "message": message, "status": name, "details": details}}
    return web.json_response(body, status=status)


def refuse(request, body):
    turns = body.get("contents", ())
    declared = [f for tool in body.get("tools", ()) for f in tool.get("functionDeclarations", ())]
    problems = {
        "Invalid JSON payload received. Unknown name": body.keys() - _FIELDS,
        "Please use a valid role": any(
            t.get("role", "user") not in ("user", "model") for t in turns
        ),
        "required oneof field 'data'": any(
            not _PARTS & p.keys() for t in turns for p in t["parts"]
        ),
        'Unknown name "additionalProperties"': any(
            "additionalProperties" in function.get("parameters", {}) for function in declared
        ),
    }
    found = next((problem for problem, holds in problems.items() if holds), None)
    found = found or tool_problem(declared, r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}")
    return error(400, "INVALID_ARGUMENT", found) if found else None


def whole(body, said, used):
    parts = [{"text": said.thinking, "thought": True}] if said.thinking else []
    parts += [{"text": half} for half in halves(said.text) if half]
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in said.calls]
    if said.thinking and said.calls:
        parts[-len(said.calls)]["thoughtSignature"] = "c2ln"
    content = {"role": "model", "parts": parts} if parts else {}
    counts = {
        "promptTokenCount": used.input,
        "candidatesTokenCount": used.output,
        "thoughtsTokenCount": used.reasoning,
        "cachedContentTokenCount": used.cached,
        "totalTokenCount": used.input + used.output + used.reasoning,
    }
    return {
        "candidates": [{"content": content, "finishReason": _REASONS[said.ending], "index": 0}],
        "usageMetadata": {name: count for name, count in counts.items() if count},
        "modelVersion": used.model,
    }


def stream(body, said, used):
    """Only the last chunk's usage is right."""
    last = whole(body, said, used)
    parts = last["candidates"][0]["content"].get("parts", [])
    early = {"usageMetadata": {"promptTokenCount": used.input + 2}, "modelVersion": used.model}
    chunks = [
        early | {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
        for part in parts[:-1]
    ]
    del parts[:-1]
    return "".join(f"data: {json.dumps(chunk)}\r\n\r\n" for chunk in (*chunks, last))
