"""Reading a mapping from the definition into a model, or refusing it by its place."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.mistakes import explain

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], written: Mapping[str, Any], place: str) -> Model:
    try:
        return model.model_validate(written)
    except ValidationError as error:
        found = explain(error, model, written)
        inner = f"{place}.{found.place}".rstrip(".")
        raise InputError(found.problem, place=inner, fix=found.fix or "Correct it.") from None
