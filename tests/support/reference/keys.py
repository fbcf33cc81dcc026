"""The keys of a definition and the options of its checks, as lines of the manual."""

import json
from collections import Counter
from functools import cache

from fairsweep.catalogue.listing import listing
from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.loading.columns import ALIASES
from fairsweep_definitions.planning.json_schema import definition_schema
from fairsweep_definitions.schema.suite import MemberEntry


@cache
def parts():
    schema = definition_schema()
    others = {model.__name__: model.model_json_schema() for model in (Answer, MemberEntry)}
    return {"Definition": schema, **schema["$defs"], **others}


def either(names):
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} or {last}" if others else last


def spelled(default):
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def listed(part):
    """A line for each key. A key with no description is an error."""
    lines = []
    for key, field in parts()[part]["properties"].items():
        text = field["description"]
        choices = [c for form in field.get("anyOf", [field]) for c in form.get("enum", [])]
        if not all(f"`{choice}`" in text for choice in choices):
            text += f" Write {either(choices)}."
        if part == "Case" and key in ALIASES:
            text += f" Also read from {either(ALIASES[key])}."
        if field.get("default") not in (None, "") and field["default"] is not False:
            text += f" Default: {spelled(field['default'])}."
        required = " (required)" if key in parts()[part].get("required", []) else ""
        lines.append(f"- `{key}`{required}: {text}")
    return "\n".join(lines)


def _option(option):
    default = f" Default: {spelled(option['default'])}." if option["default"] else ""
    return f"`{option['name']}`: {option['description']}{default}"


@cache
def shared_options():
    counts = Counter(_option(option) for check in listing()["basic"] for option in check["options"])
    return [line for line, count in counts.items() if count > 1]


def options(check):
    """The check's own options, less the required ones that its summary explains."""
    lines = [
        _option(option)
        for option in check["options"]
        if not (option["required"] and option["name"] in check["summary"])
    ]
    return "".join(f"\n  - {line}" for line in lines if line not in shared_options())
