"""Users' JSON Schemas: nothing is fetched, and their patterns have the usual time limit."""

import json
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from fairsweep_definitions.checks.core.wording import clipped
from fairsweep_definitions.checks.matchers.patterns import first_match, search_here

MESSAGE_LENGTH = 300

Errors = Iterator[ValidationError]


def _matches(pattern: str, text: str) -> bool:
    return search_here(first_match, pattern, text) is not None


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Errors:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Any, value: Any, schema: Any) -> Errors:
    if not isinstance(value, dict):
        return
    for pattern, subschema in patterns.items():
        for key in value:
            if _matches(pattern, key):
                yield from validator.descend(value[key], subschema, path=key)


def _additional_properties(validator: Any, allowed: Any, value: Any, schema: Any) -> Errors:
    if not isinstance(value, dict):
        return
    patterns = schema.get("patternProperties", {})
    for key in value:
        if key in schema.get("properties", {}) or any(_matches(each, key) for each in patterns):
            continue
        if allowed is False:
            yield ValidationError(f"the property {key!r} is not allowed")
        else:
            yield from validator.descend(value[key], allowed, path=key)


@cache
def _time_limited(draft: Any) -> Any:
    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
    }
    return validators.extend(draft, keywords)  # type: ignore[no-untyped-call]


def _subschemas(resource: Resource[Any], resolver: Any) -> Iterator[dict[str, Any]]:
    """Every schema within this one, having checked that its reference stays inside."""
    if not isinstance(resource.contents, dict):
        return
    resolver = resolver.in_subresource(resource)
    if reference := resource.contents.get("$ref"):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise ValueError(
                f"$ref {reference!r} is not inside this schema, and nothing is fetched:"
                " copy what it names under $defs"
            ) from None
    yield resource.contents
    for inner in resource.subresources():
        yield from _subschemas(inner, resolver)


@lru_cache(maxsize=512)
def _validator(text: str) -> Any:
    schema = json.loads(text)
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise ValueError("not a JSON Schema: it must be a mapping, and its $schema must be text")
    draft = validators.validator_for(schema, default=Draft202012Validator)
    try:
        draft.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"not a JSON Schema: {clipped(error.message, MESSAGE_LENGTH)}") from None
    resource = specification_with(draft.META_SCHEMA["$schema"]).create_resource(schema)
    keywords: set[str] = set()
    for subschema in list(_subschemas(resource, Registry().resolver_with_root(resource))):
        # On meeting `$schema`, jsonschema would go back to its own class, which has no limit.
        subschema.pop("$schema", None)
        keywords.update(subschema)
    if {"patternProperties", "unevaluatedProperties"} <= keywords:
        raise ValueError(
            "patternProperties cannot be given a time limit beside unevaluatedProperties:"
            " use additionalProperties"
        )
    return _time_limited(draft)(schema, registry=Registry())


def check_usable(schema: object) -> None:
    """Raises ValueError when the schema is wrong or reaches outside itself."""
    _validator(json.dumps(schema))


def violation(schema: object, value: object) -> str | None:
    """The clearest way in which the value breaks the schema, if it does."""
    error = best_match(_validator(json.dumps(schema)).iter_errors(value))
    return clipped(f"{error.json_path}: {error.message}", MESSAGE_LENGTH) if error else None
