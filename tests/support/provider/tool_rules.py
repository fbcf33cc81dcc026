"""What providers refuse in a tool: its name, and types that JSON Schema does not have."""

import re

_TYPES = {"object", "array", "string", "number", "integer", "boolean", "null"}
_SCHEMAS = ("parameters", "input_schema", "parametersJsonSchema")


def tool_problem(functions, names=r"[a-zA-Z0-9_-]{1,64}", needs_items=False):
    for function in functions:
        if "name" in function and not re.fullmatch(names, function["name"]):
            return f"Invalid tool name {function['name']!r}: it must match '^{names}$'."
        for schema in (each for key in _SCHEMAS for each in _within(function.get(key))):
            kind = schema.get("type")
            # Google's own schemas spell their types in capitals.
            if isinstance(kind, str) and kind.lower() not in _TYPES:
                return f"Invalid schema: {kind!r} is not valid under any of the given schemas."
            if needs_items and kind == "array" and "items" not in schema:
                return "Invalid schema: array schema missing items."
    return None


def _within(schema):
    if isinstance(schema, dict):
        yield schema
        properties = schema.get("properties", {}).values()
        for inner in (*properties, schema.get("items"), *schema.get("anyOf", ())):
            yield from _within(inner)
