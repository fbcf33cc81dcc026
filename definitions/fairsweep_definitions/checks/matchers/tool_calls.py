"""Reading a tool call: its arguments, and how it ended."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from fairsweep_definitions.data.accepted import ONE_OF, OPTIONAL, is_choice, is_optional
from fairsweep_definitions.data.answers import ToolCall

Ending = Literal["not executed", "failed", "succeeded", "unknown"]
_NULL = {"type": "null"}
_IGNORED_BY_BFCL = re.compile(r"[-_ ,./*^]")
# References can go round in a circle.
_MOST_REFERENCES = 10
ABSENT = object()


class Difference(NamedTuple):
    """A place in a call's arguments. Either side is `ABSENT` if it has nothing there."""

    path: str
    accepted: list[Any]
    given: Any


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


def accepts(expected: Any, value: Any, *, bfcl: bool = False) -> bool:
    """Whether a value is one that the expected value, with its choices, stands for."""
    return next(differences(expected, value, bfcl), None) is None


def differences(expected: Any, given: Any, bfcl: bool, path: str = "") -> Iterator[Difference]:
    if is_choice(expected):
        options = expected.get(ONE_OF, [])
        if given is ABSENT:
            is_met = is_optional(expected)
        else:
            is_met = not options or any(accepts(each, given, bfcl=bfcl) for each in options)
        if not is_met:
            yield Difference(path, options, given)
    elif isinstance(expected, dict) and isinstance(given, dict):
        for name in expected | given:
            inner = f"{path}.{name}" if path else name
            yield from differences(expected.get(name, ABSENT), given.get(name, ABSENT), bfcl, inner)
    elif isinstance(expected, list) and isinstance(given, list):
        for index, (ours, theirs) in enumerate(zip_longest(expected, given, fillvalue=ABSENT)):
            yield from differences(ours, theirs, bfcl, f"{path}[{index}]")
    elif not (same_json(expected, given) or (bfcl and _same_to_bfcl(expected, given))):
        yield Difference(path, [expected], given)


def _same_to_bfcl(expected: object, given: object) -> bool:
    if isinstance(expected, str) and isinstance(given, str):
        return _as_bfcl_reads(expected) == _as_bfcl_reads(given)
    # It also takes an empty list for an argument that may be left out.
    return expected == "" and given == []


def _as_bfcl_reads(text: str) -> str:
    return _IGNORED_BY_BFCL.sub("", text).lower().replace("'", '"')


def schemas_of(definitions: list[dict[str, Any]]) -> dict[str, Any]:
    """Each tool's parameters, from a definition in the Chat, Responses, Anthropic or MCP form."""
    schemas: dict[str, Any] = {}
    for definition in definitions:
        tool = definition.get("function", definition)
        tool = tool if isinstance(tool, dict) else definition
        names = ("parameters", "input_schema", "inputSchema")
        schemas[tool.get("name", "")] = next((tool[name] for name in names if tool.get(name)), {})
    return schemas


def without_defaults(value: Any, schema: Any, root: Any = None) -> Any:
    """The arguments less those that spell out an optional parameter's default, at any depth."""
    root = schema if root is None else root
    schema = _resolved(schema, root)
    if isinstance(value, dict) and isinstance(options := value.get(ONE_OF), list):
        return value | {ONE_OF: [without_defaults(each, schema, root) for each in options]}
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
        if "default" not in declared or name in required:
            continue
        if any(same_json(declared["default"], each) for each in (given, kept[name])):
            del kept[name]
        elif is_choice(given) and any(
            accepts(each, declared["default"]) for each in (given, kept[name])
        ):
            kept[name] = kept[name] | {OPTIONAL: True}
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
