"""Values as users write them: text where text is expected, and JSON data elsewhere."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from fairsweep_definitions.limits import MAX_NESTING

TOO_DEEP = f"the data is nested deeper than the limit of {MAX_NESTING} levels"


class Spelled(str):
    """A number or boolean whose spelling (`1.10`, `True`) its value would lose.

    A parser cannot know whether text is expected, so it keeps both for whoever does.
    """

    value: float | bool


def spelled(text: str, value: float | bool) -> Spelled:
    result = Spelled(text)
    result.value = value
    return result


def read_float(text: str) -> float | Spelled:
    value = float(text)
    return value if repr(value) == text else spelled(text, value)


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


def _as_key(key: object) -> str:
    text = as_text(key)
    if not isinstance(text, str):
        raise ValueError(f"a key of type {type(key).__name__} is not JSON data")
    return text


Text = Annotated[str, BeforeValidator(as_text)]
Data = Annotated[Any, BeforeValidator(as_data)]
Record = Annotated[dict[str, Any], BeforeValidator(as_data)]
