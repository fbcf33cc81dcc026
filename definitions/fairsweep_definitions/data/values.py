"""Values as users write them: text where text is expected, and JSON data elsewhere."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

from fairsweep_definitions.errors.limits import MAX_NESTING

TOO_DEEP = f"the data is nested deeper than the limit of {MAX_NESTING} levels"

# The settings and options of checks that hold text, however much it looks like a number.
_TEXT_OPTIONS = frozenset(
    {"value", "pattern", "extract", "extract_expected", "criteria", "field", "tags", "category"}
    | {"arms", "needs", "judge", "control", "not_derivable", "source"}
    | {"run"}
)


class Spelled(str):
    """A number or boolean whose spelling (`1.10`, `True`) its value would lose.

    A parser cannot know whether text is expected, so it keeps both for whoever does.
    """

    value: float | bool


class Binary(str):
    """Bytes from a file of rows. As text and as JSON data, it only says how many there are."""

    data: bytes

    @classmethod
    def of(cls, data: bytes) -> "Binary":
        binary = cls(f"<{len(data):,} bytes>")
        binary.data = data
        return binary


def spelled(text: str, value: float | bool) -> Spelled:
    result = Spelled(text)
    result.value = value
    return result


def read_float(text: str) -> float | Spelled:
    value = float(text)
    return value if repr(value) == text else spelled(text, value)


def one_or_more(value: Any) -> Any:
    """A lone text, where a list is expected, is a list of one."""
    return [value] if isinstance(value, str) else value


def as_text(value: Any) -> Any:
    """A number or boolean as it was written. Anything else is left for the caller to judge."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Spelled | int | float):
        return str(value)
    return value


def as_data(value: Any, depth: int = 0) -> Any:
    """A copy as plain JSON data, with NaN as null. Raises ValueError for anything else."""
    if isinstance(value, Spelled):
        value = value.value
    elif isinstance(value, Binary):
        value = str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if depth >= MAX_NESTING:
        raise ValueError(TOO_DEEP)
    if isinstance(value, list | tuple):
        return [as_data(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {_as_key(key): as_data(item, depth + 1) for key, item in value.items()}
    raise ValueError(f"a value of type {type(value).__name__} is not JSON data")


def as_settings(value: Any, text: bool = False, depth: int = 0) -> Any:
    """A check's settings as JSON data, with text kept as written in the options that hold it."""
    if depth >= MAX_NESTING:
        raise ValueError(TOO_DEEP)
    if isinstance(value, BaseModel):
        return value
    if isinstance(value, list | tuple):
        return [as_settings(item, text, depth + 1) for item in value]
    if not isinstance(value, Mapping):
        return as_data(as_text(value) if text else value)
    settings = {}
    for key, item in value.items():
        if key == "schema" or (key == "value" and value.get("type") == "state"):
            settings[key] = as_data(item, depth + 1)
        else:
            settings[_as_key(key)] = as_settings(item, key in _TEXT_OPTIONS, depth + 1)
    return settings


def _as_key(key: object) -> str:
    text = as_text(key)
    if not isinstance(text, str):
        raise ValueError(f"a key of type {type(key).__name__} is not JSON data")
    # pydantic keeps half of a surrogate pair in a value, and cannot write one in a key.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


Text = Annotated[str, BeforeValidator(as_text, json_schema_input_type=str | float)]
Data = Annotated[Any, BeforeValidator(as_data)]
Record = Annotated[dict[str, Any], BeforeValidator(as_data)]
