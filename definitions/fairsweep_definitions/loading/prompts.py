"""Checking an arm's templates before anything is spent on them."""

from collections.abc import Sequence
from typing import Any

from fairsweep_definitions.cases import GOLD, Case, visible
from fairsweep_definitions.definition import Arm
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.mistakes import quoted, unknown
from fairsweep_definitions.templates import names_in, render

_GIVEN = (
    "id", "input", "context", "history", "tools", "rep", "session", "system", "params", "metadata",
)  # fmt: skip
_MOST_TRIALS = 200


def check_prompt(template: str, arm: Arm, cases: Sequence[Case], expose: Sequence[str]) -> None:
    names = names_in(template)
    if gold := sorted(names.intersection(GOLD)):
        raise InputError(
            f"the template names `{gold[0]}`, which is gold that an arm is never given",
            fix="Remove it. Only an `oracle` arm sees the gold.",
        )
    _refuse_unknown(names, _GIVEN)
    for case in _one_of_each_shape(cases):
        _try(template, case, _values(arm, case, expose))


def check_oracle(template: str, arm: Arm, cases: Sequence[Case], expose: Sequence[str]) -> None:
    names = names_in(template)
    if not names:
        raise InputError(
            "this oracle uses nothing from the case",
            fix='Write `oracle: true`, or a template such as "The answer is {{ expected }}".',
        )
    _refuse_unknown(names, (*_GIVEN, *GOLD))
    for case in _one_of_each_shape(cases):
        _try(
            template,
            case,
            _values(arm, case, expose) | case.model_dump(include={*GOLD, "metadata"}),
        )


def _refuse_unknown(names: set[str], given: Sequence[str]) -> None:
    if strangers := sorted(names.difference(given)):
        raise unknown("template variable", strangers[0], given, "")


def _values(arm: Arm, case: Case, expose: Sequence[str]) -> dict[str, Any]:
    task = {"rep": 1, "session": case.id, "system": arm.system, "params": arm.params}
    return visible(case, expose) | task


def _try(template: str, case: Case, values: dict[str, Any]) -> None:
    try:
        render(template, values)
    except ValueError as error:
        raise InputError(
            f"for case {quoted(case.id)}, {error}",
            fix="Use only what every case has. An arm sees the metadata listed under `expose`.",
        ) from None


def _one_of_each_shape(cases: Sequence[Case]) -> list[Case]:
    """Rendering every case would be slow, and what a case lacks is what breaks a template."""
    shapes: dict[object, Case] = {}
    for case in cases:
        shape = (len(case.context), len(case.history), len(case.tools), *case.metadata)
        shapes.setdefault(shape, case)
    return list(shapes.values())[:_MOST_TRIALS]
