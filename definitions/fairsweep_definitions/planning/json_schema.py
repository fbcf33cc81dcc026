"""The JSON Schema of a definition file, for editors and other tools."""

from typing import Any

from fairsweep_definitions.checks.catalogue.lookup import Catalogue, implementation_of
from fairsweep_definitions.checks.catalogue.options import REFERENCE
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.schema.definition import CheckSettings, Definition
from fairsweep_definitions.schema.recipes import recipe_names
from fairsweep_definitions.schema.suite import MemberEntry


def definition_schema() -> dict[str, Any]:
    schema = Definition.model_json_schema()
    check = check_schema()
    schema["$defs"] |= check.pop("$defs", {}) | {"CheckSettings": check}
    schema["$defs"]["Case"] = _inline_case()
    properties = schema["properties"]
    rows, tasks = properties["cases"].pop("oneOf")
    properties["cases"]["anyOf"] = [*rows["anyOf"], tasks]
    for form in properties["cases"]["anyOf"]:
        if form.get("type") == "array":
            form["items"] = {"$ref": "#/$defs/Case"}
    properties["recipe"]["examples"] = recipe_names()
    properties["benchmarks"] = {
        "type": "object",
        "description": "Makes it a suite: by name, the benchmarks that its arms answer.",
        "additionalProperties": {"anyOf": [{"type": "string"}, MemberEntry.model_json_schema()]},
    }
    # A recipe brings all but the cases, and a suite's benchmarks bring those too.
    forms = (schema.pop("required"), ["recipe", "cases"], ["name", "benchmarks", "arms"])
    schema["anyOf"] = [{"required": keys} for keys in forms]
    properties["$schema"] = {"type": "string", "description": "Where an editor finds this schema."}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _inline_case() -> dict[str, Any]:
    """Only hints: each field has aliases and several forms, and any other key is metadata."""
    hints = {name: {"description": field.description} for name, field in Case.model_fields.items()}
    return {"type": "object", "description": Case.__doc__, "properties": hints}


FROM_THE_CASE = {"type": "string", "pattern": "^" + REFERENCE.replace("$", r"\$")}


def check_schema() -> dict[str, Any]:
    """The shared settings, and each built-in type's options. Other types may be users' own."""
    schema = CheckSettings.model_json_schema()
    cards = [card for card in Catalogue().shipped() if not card.part]
    schema["properties"]["type"]["examples"] = [c.key for c in cards if c.kind != "preset"]
    schema["properties"]["preset"]["examples"] = [c.key for c in cards if c.kind == "preset"]
    schema["properties"]["parts"] = {
        "type": "object",
        "description": "Changes to a composite's parts, by name or path.",
        "additionalProperties": {"type": "object"},
    }
    keys_by_kind: dict[Any, list[str]] = {}
    for card in cards:
        if not card.parts:
            keys_by_kind.setdefault(implementation_of(card), []).append(card.key)
    schema["allOf"] = [
        {
            "if": {"properties": {"type": {"enum": keys}}, "required": ["type"]},
            "then": _options(kind.model_json_schema(), list(schema["properties"])),
        }
        for kind, keys in keys_by_kind.items()
    ]
    return schema


def _options(own: dict[str, Any], shared: list[str]) -> dict[str, Any]:
    properties = {
        name: {"anyOf": [option, *_shorthands(option), FROM_THE_CASE]}
        for name, option in own["properties"].items()
    }
    return {
        "properties": properties,
        "required": own.get("required", []),
        "propertyNames": {"enum": [*shared, *properties]},
    }


def _shorthands(option: dict[str, Any]) -> list[dict[str, Any]]:
    """One name can stand for a list, a file for a schema, and a number for its text."""
    types = {choice.get("type") for choice in option.get("anyOf", [option])}
    if "string" in types:
        return [{"type": "number"}]
    return [{"type": "string"}] if types & {"array", "object"} else []
