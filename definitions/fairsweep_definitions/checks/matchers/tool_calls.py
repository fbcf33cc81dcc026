"""Reading a tool call: its arguments, and how it ended."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from fairsweep_definitions.data.answers import ToolCall

Ending = Literal["not executed", "failed", "succeeded", "unknown"]
_NULL = {"type": "null"}
# References can go round in a circle.
_MOST_REFERENCES = 10


def arguments_of(call: ToolCall) -> Any:
    """Providers send arguments as a string of JSON, and agents often pass that on."""
    if not isinstance(call.arguments, str):
        return {} if call.arguments is None else call.arguments
    try:
        return json.loads(call.arguments or "{}")
    except (ValueError, RecursionError):
        return call.arguments


def ending_of(call: ToolCall) -> Ending:
    if call.executed is False:
        return "not executed"
    if call.error:
        return "failed"
    return "succeeded" if call.executed or call.result is not None else "unknown"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def texts_in(value: object) -> Iterator[str]:
    """Every key and value in JSON data, free of JSON's escapes."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield key
            yield from texts_in(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from texts_in(inner)
    else:
        yield as_text(value)


def argument_texts(call: ToolCall) -> list[str]:
    """The JSON itself too, since only there does a value sit beside a key like `password`."""
    arguments = arguments_of(call)
    return [*texts_in(arguments), as_text(arguments)]


def same_json(left: object, right: object) -> bool:
    """Equal as JSON data: 1 is 1.0, but unlike in Python it is not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(left[k], right[k]) for k in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and left == right


def schemas_of(definitions: list[dict[str, Any]]) -> dict[str, Any]:
    """Each tool's parameters, from a definition in the Chat, Responses, Anthropic or MCP form."""
    schemas: dict[str, Any] = {}
    for definition in definitions:
        tool = definition.get("function", definition)
        tool = tool if isinstance(tool, dict) else definition
        names = ("parameters", "input_schema", "inputSchema")
        schemas[tool.get("name")] = next((tool[name] for name in names if tool.get(name)), {})
    return schemas


def without_defaults(value: Any, schema: Any, root: Any = None) -> Any:
    """The arguments less those that spell out an optional parameter's default, at any depth."""
    root = schema if root is None else root
    schema = _resolved(schema, root)
    if isinstance(value, list):
        return [without_defaults(item, schema.get("items"), root) for item in value]
    properties = schema.get("properties")
    if not (isinstance(value, dict) and isinstance(properties, dict)):
        return value
    required = schema["required"] if isinstance(schema.get("required"), list) else []
    kept = {}
    for name, given in value.items():
        declared = _resolved(properties.get(name), root)
        kept[name] = without_defaults(given, declared, root)
        is_optional = "default" in declared and name not in required
        if is_optional and any(same_json(declared["default"], v) for v in (given, kept[name])):
            del kept[name]
    return kept


def _resolved(schema: Any, root: Any) -> dict[str, Any]:
    """The schema joined to the one that it refers to, or wraps as pydantic does an optional."""
    found: dict[str, Any] = {}
    for _ in range(_MOST_REFERENCES):
        if not isinstance(schema, dict):
            break
        found = schema | found
        if isinstance(reference := schema.get("$ref"), str):
            schema = root
            for step in reference.split("/")[1:]:
                schema = schema.get(step) if isinstance(schema, dict) else None
        else:
            listed = (schema.get(key) for key in ("anyOf", "oneOf", "allOf"))
            options = [o for each in listed if isinstance(each, list) for o in each if o != _NULL]
            schema = options[0] if len(options) == 1 else None
    return found
