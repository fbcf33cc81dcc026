"""Saying what is wrong with input: the place, the problem, and the nearest thing that is right."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.origin import at

Model = TypeVar("Model", bound=BaseModel)

_MOST_LISTED = 25
_LONGEST_QUOTE = 80
_WANTED = {
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "float_type": "a number",
    "float_parsing": "a plain number, such as 1200.5",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
}


def quoted(text: object) -> str:
    shown = str(text)
    if len(shown) > _LONGEST_QUOTE:
        shown = shown[:_LONGEST_QUOTE] + "..."
    return f"`{shown}`"


def nearest(name: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    lowered = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(name.lower()[:_LONGEST_QUOTE], lowered, 1, cutoff)
    return lowered[matches[0]] if matches else None


def suggest(name: str, choices: Iterable[str]) -> str:
    """The fix for a name that is not among the choices."""
    listed = list(choices)
    if match := nearest(name, listed):
        return f"Did you mean {quoted(match)}?"
    if not listed:
        return "Remove it; there is nothing that it could name."
    more = ", ..." if len(listed) > _MOST_LISTED else "."
    return "Use one of " + ", ".join(map(quoted, listed[:_MOST_LISTED])) + more


def unknown(what: str, name: str, choices: Iterable[str], place: str) -> InputError:
    return InputError(f"unknown {what} {quoted(name)}", place=place, fix=suggest(name, choices))


def describe(value: object) -> str:
    """A value as a message shows it. Containers are only named: they can hold anything."""
    if value is None:
        return "nothing"
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    return quoted(value)


def validated(model: type[Model], written: Mapping[str, Any], place: str = "") -> Model:
    """The mapping as a model, or an InputError for its most telling mistake, below `place`."""
    try:
        return model.model_validate(written)
    except ValidationError as error:
        with at(place):
            raise explain(error, model, written) from None


def explain(error: ValidationError, model: type[BaseModel], data: object) -> InputError:
    """The most telling of pydantic's errors, with its place as a dotted path of keys."""
    found = [(_path(details, data), details) for details in error.errors(include_url=False)]
    # A misspelt key also shows up as a missing one, and each arm of a union reports its own error.
    path, details = min(
        found,
        key=lambda entry: (
            entry[1]["type"] != "extra_forbidden",
            -len(entry[0]),
            entry[1]["type"] != "value_error",
        ),
    )
    place = ".".join(path)
    if details["type"] == "extra_forbidden":
        others = dict.fromkeys(key for key in _keys_at(model, path[:-1]) if key != path[-1])
        return unknown("key", path[-1], others, place)
    problem, fix = _problem_and_fix(details)
    return InputError(problem, place=place, fix=fix)


def _problem_and_fix(details: ErrorDetails) -> tuple[str, str]:
    kind, given = details["type"], describe(details["input"])
    if kind == "missing":
        key = details["loc"][-1]
        missing = f"item {key + 1}" if isinstance(key, int) else quoted(key)
        return f"{missing} is missing", "Add it."
    if kind == "value_error":
        cause = details["ctx"]["error"]
        if isinstance(cause, ValidationError):
            return _problem_and_fix(cause.errors()[0])
        if isinstance(cause, InputError):
            return cause.problem, cause.fix
        return str(cause), ""
    if kind == "string_too_short":
        return "this is empty", "Fill it in."
    if kind == "literal_error":
        return f"{given} is not allowed here", f"Write {details['ctx']['expected']}."
    if kind in _WANTED:
        return f"expected {_WANTED[kind]}, found {given}", f"Write {_WANTED[kind]}."
    return f"{given} is not allowed here", details["msg"].replace("Input should", "It must") + "."


def _path(details: ErrorDetails, data: Any) -> list[str]:
    """The error's location, less the parts that name a union's arms and are not in the data."""
    path = []
    for part in details["loc"]:
        in_list = isinstance(data, list | tuple) and isinstance(part, int) and part < len(data)
        if in_list or (isinstance(data, Mapping) and part in data):
            path.append(str(part))
            data = data[part]
    if details["type"] == "extra_forbidden" and path[-1:] != [str(details["loc"][-1])]:
        path.append(str(details["loc"][-1]))
    return path


def _keys_at(annotation: Any, path: list[str]) -> list[str]:
    """The keys that a value of this type allows at the end of the path."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (dict, list):
        return _keys_at(arguments[-1], path[1:]) if path else []
    if arguments:
        return [key for argument in arguments for key in _keys_at(argument, path)]
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return []
    if not path:
        return [field.alias or name for name, field in annotation.model_fields.items()]
    field = annotation.model_fields.get(path[0])
    return _keys_at(field.annotation, path[1:]) if field else []
