"""Expanding an arm's `matrix` into one arm for each combination of its values."""

import math
import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from fairsweep_definitions.data.values import as_text
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_ARMS
from fairsweep_definitions.errors.mistakes import quoted, unknown, validated
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.schema.definition import Arm, Rephrase

_PARAMETER = "params."
_SHORT_WORD = re.compile(r"\S{1,40}")

Choice = tuple[str, Any]


def expand(name: str, arm: Arm) -> dict[str, Arm]:
    """The arms that this one stands for, by name. Without a matrix, that is itself."""
    if arm.matrix is None:
        return {name: arm}
    with at("matrix"):
        axes = _axes(arm, arm.matrix)
        arms = {}
        for choices in product(*axes.values()):
            full_name = "-".join([name, *(label for label, _ in choices)])
            if full_name in arms:
                problem = f"two combinations are named {quoted(full_name)}"
                raise InputError(problem, fix="Remove the repeated value, or name the values.")
            values = dict(zip(axes, (value for _, value in choices), strict=True))
            arms[full_name] = _combine(arm, values)
    return arms


def _axes(arm: Arm, matrix: Mapping[str, Any]) -> dict[str, list[Choice]]:
    settings = [key for key in Arm.model_fields if key != "matrix"]
    axes: dict[str, list[Choice]] = {}
    for key, values in matrix.items():
        if key not in settings and not key.startswith(_PARAMETER):
            raise unknown("key", key, [*settings, _PARAMETER + key], key)
        if key != "params" and getattr(arm, key, None) is not None:
            problem = f"{quoted(key)} is set both on the arm and in its matrix"
            raise InputError(problem, place=key, fix="Remove one of them.")
        if key == "params" and _lists_by_name(values):
            axes |= {_PARAMETER + name: _choices(each, key) for name, each in values.items()}
        elif key == "perturb":
            axes[key] = _perturbations(values)
        else:
            axes[key] = _choices(values, key)
    if not axes:
        raise InputError("the matrix is empty", fix="Give it a key, such as `model: [a, b]`.")
    count = math.prod(map(len, axes.values()))
    if count > MAX_ARMS:
        problem = f"the matrix makes {count:,} arms, past the limit of {MAX_ARMS:,}"
        raise InputError(problem, fix="Give it fewer values.")
    return axes


def _lists_by_name(values: Any) -> bool:
    is_mapping = isinstance(values, Mapping) and bool(values)
    return is_mapping and all(isinstance(each, list) for each in values.values())


def _choices(values: Any, key: str) -> list[Choice]:
    if isinstance(values, Mapping) and values and list(values) != ["file"]:
        return [(str(label), value) for label, value in values.items()]
    if isinstance(values, list | tuple) and values:
        return [(_label(value, number), value) for number, value in enumerate(values, 1)]
    raise InputError(
        "a matrix key needs one or more values",
        place=key,
        fix="Write a list, [a, b], or named values, {terse: ..., kind: ...}.",
    )


def _perturbations(values: Any) -> list[Choice]:
    """In a list, a rephrasing is named for its model, and null is `none`."""
    if isinstance(values, Mapping) and isinstance(values.get("rephrase"), str):
        values = [values]
    choices = _choices(values, "perturb")
    if isinstance(values, Mapping):
        return choices
    return [(_perturbation_label(value) or label, value) for label, value in choices]


def _perturbation_label(value: Any) -> str | None:
    if isinstance(value, Mapping | Rephrase):
        return f"rephrase-{dict(value).get('rephrase')}"
    return "none" if value is None else None


def _label(value: Any, number: int) -> str:
    text = as_text(getattr(value, "__name__", value))
    return text if isinstance(text, str) and _SHORT_WORD.fullmatch(text) else str(number)


def _combine(arm: Arm, values: Mapping[str, Any]) -> Arm:
    settings = arm.model_dump(exclude_defaults=True, exclude={"matrix"})
    params = dict(arm.params)
    for key, value in values.items():
        if key.startswith(_PARAMETER):
            params[key.removeprefix(_PARAMETER)] = value
        elif key == "params" and isinstance(value, Mapping):
            params |= value
        else:
            settings[key] = value
    if "params" not in values or isinstance(values["params"], Mapping):
        settings["params"] = params
    return validated(Arm, settings)
