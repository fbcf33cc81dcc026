"""Respelling the names and types of tools that providers refuse, such as BFCL's."""

import re
from itertools import count
from typing import Any

from fairsweep_workers.gateway.usage import as_mapping, mappings_in

Json = dict[str, Any]

_LONGEST_NAME = 64
_REFUSED = re.compile(r"[^a-zA-Z0-9_-]")
_TYPES = {
    "dict": "object", "float": "number", "tuple": "array", "list": "array", "int": "integer",
    "str": "string", "bool": "boolean",
}  # fmt: skip
# Only these keywords hold schemas. A `default` or an `enum` can have a `type` that is data.
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
_NAMED = ("properties", "patternProperties", "$defs", "definitions")


def portable(chat: Json) -> tuple[Json, dict[str, str]]:
    """The request as every provider takes it, and the real name of each tool that was renamed."""
    if not chat.get("tools") and not any(said.get("tool_calls") for said in chat["messages"]):
        return chat, {}
    calls = [call for said in chat["messages"] for call in mappings_in(said.get("tool_calls"))]
    functions = (as_mapping(each.get("function")) for each in [*chat.get("tools", ()), *calls])
    sent = _names_to_send([each["name"] for each in functions if isinstance(each.get("name"), str)])
    messages = [
        said | {"tool_calls": [_respelled(call, sent) for call in said["tool_calls"]]}
        if sent and said.get("tool_calls")
        else said
        for said in chat["messages"]
    ]
    request = chat | {"messages": messages}
    if "tools" in chat:
        request["tools"] = [_respelled(tool, sent) for tool in chat["tools"]]
    return request, {new: real for real, new in sent.items()}


def _names_to_send(names: list[str]) -> dict[str, str]:
    """`a.b` becomes `a_b`, or `a_b_2` if another tool has that name."""
    taken, sent = set(names), {}
    for name in dict.fromkeys(names):
        plain = _REFUSED.sub("_", name)[:_LONGEST_NAME]
        if plain != name:
            numbered = (plain[: _LONGEST_NAME - len(f"_{n}")] + f"_{n}" for n in count(2))
            while plain in taken:
                plain = next(numbered)
            taken.add(plain)
            sent[name] = plain
    return sent


def _respelled(holder: Json, sent: dict[str, str]) -> Json:
    """A tool's definition, or a call of it."""
    function = dict(as_mapping(holder.get("function")))
    if not isinstance(name := function.get("name"), str):
        return holder
    function["name"] = sent.get(name, name)
    if "parameters" in function:
        function["parameters"] = _json_schema(function["parameters"])
    return holder | {"function": function}


def _json_schema(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_json_schema, schema))
    if not isinstance(schema, dict):
        return schema
    written = schema | {key: _json_schema(schema[key]) for key in _NESTED if key in schema}
    for key in _NAMED:
        if isinstance(named := schema.get(key), dict):
            written[key] = {name: _json_schema(inner) for name, inner in named.items()}
    kind = schema.get("type")
    if kind == "any":
        del written["type"]
    elif isinstance(kind, str) and kind in _TYPES:
        written["type"] = _TYPES[kind]
        if written["type"] == "array":
            written.setdefault("items", {})  # OpenAI refuses an array without them.
    return written
