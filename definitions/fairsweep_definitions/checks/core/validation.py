"""Reading a mapping from the definition into a model, or refusing it by its place."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fairsweep_definitions.mistakes import explain
from fairsweep_definitions.origin import at

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], written: Mapping[str, Any], place: str) -> Model:
    try:
        return model.model_validate(written)
    except ValidationError as error:
        with at(place):
            raise explain(error, model, written) from None
