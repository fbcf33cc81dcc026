"""The JSON Schema of a definition file, for editors and other tools."""

from typing import Any

from fairsweep_definitions.cases import Case
from fairsweep_definitions.checks.catalogue.json_schema import check_schema
from fairsweep_definitions.definition import Definition


def definition_schema() -> dict[str, Any]:
    schema = Definition.model_json_schema()
    check = check_schema()
    schema["$defs"] |= check.pop("$defs", {}) | {"CheckSettings": check}
    schema["$defs"]["Case"] = _inline_case()
    properties = schema["properties"]
    for form in properties["cases"]["anyOf"]:
        if form.get("type") == "array":
            form["items"] = {"$ref": "#/$defs/Case"}
    properties["$schema"] = {"type": "string", "description": "Where an editor finds this schema."}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _inline_case() -> dict[str, Any]:
    """Only hints: each field has aliases and several forms, and any other key is metadata."""
    hints = {name: {"description": field.description} for name, field in Case.model_fields.items()}
    return {"type": "object", "description": Case.__doc__, "properties": hints}
