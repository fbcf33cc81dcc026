"""The types of a definition's fields, each with the forms in which users may write it."""

import shlex
from collections.abc import Callable, Mapping
from os import PathLike, fspath
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from fairsweep_definitions.data.values import Spelled, Text, as_data, as_text
from fairsweep_definitions.errors.limits import MAX_REPS
from fairsweep_definitions.runtime.user_code import reference_to


class Settings(BaseModel):
    # A refused value can be a key that was put in the wrong place.
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


def about(description: str, default: Any = None) -> Any:
    """An optional field. A callable default is a factory."""
    if callable(default):
        return Field(default_factory=default, description=description)
    return Field(default=default, description=description)


def _number(value: Any) -> Any:
    value = value.value if isinstance(value, Spelled) else value
    if isinstance(value, bool):
        raise ValueError(f"expected a number, found `{as_text(value)}`")
    return value


def _names(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _one_or_more(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _path(value: Any) -> Any:
    return fspath(value) if isinstance(value, PathLike) else as_text(value)


def _function(value: str | Callable[..., Any]) -> str:
    return reference_to(value) if callable(value) else value


def _command(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _variables(value: Any) -> Any:
    """A name alone has no value here: it takes the one that it has where the task runs."""
    if not isinstance(value := _names(value), list):
        return value
    variables: dict[str, Any] = {}
    for item in value:
        name, is_set, text = str(item).partition("=")
        variables |= item if isinstance(item, Mapping) else {name: text if is_set else None}
    return variables


def _constant(value: Any) -> Any:
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_defaults=True)
    if not isinstance(value, Mapping):
        return as_text(value)
    return as_data({key: as_text(item) if key == "output" else item for key, item in value.items()})


def _oracle(value: Any) -> Any:
    return value.value if isinstance(value, Spelled) else value


_Value = str | float | bool | None
Rate = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
Margin = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Reps = Annotated[int, Field(ge=1, le=MAX_REPS), BeforeValidator(_number)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_number)]
Names = Annotated[list[Text], BeforeValidator(_names, json_schema_input_type=str | list[str])]
Values = Annotated[
    list[Text | None],
    Field(min_length=1),
    BeforeValidator(_one_or_more, json_schema_input_type=_Value | list[_Value]),
]
PathText = Annotated[str, BeforeValidator(_path)]
Function = Annotated[str, BeforeValidator(_function)]
Command = Annotated[
    list[PathText],
    Field(min_length=1),
    BeforeValidator(_command, json_schema_input_type=str | list[str]),
]
Variables = Annotated[
    dict[str, Text | None],
    BeforeValidator(_variables, json_schema_input_type=list[str] | dict[str, Text | None]),
]
Constant = Annotated[
    str | dict[str, Any],
    BeforeValidator(_constant, json_schema_input_type=str | float | dict[str, Any]),
]
ReadPath = BeforeValidator(_path)
ReadText = BeforeValidator(as_text)
ReadOracle = BeforeValidator(_oracle)
