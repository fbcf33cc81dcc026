"""Checking that each perturbed arm reads its input, and has an arm to be compared with."""

from collections.abc import Callable

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.schema.endpoints import check_model_name
from fairsweep_definitions.schema.plan import Plan


def check_perturbations(plan: Plan, place_of: Callable[[str], str]) -> None:
    paired = plan.unperturbed_arms()
    for name, arm in plan.arms.items():
        if arm.settings.perturb is None:
            continue
        place = f"{place_of(name)}.perturb"
        if not arm.paid:
            raise InputError(
                f"a `{arm.kind.key}` arm does not read its input, so `perturb` would test nothing",
                place=place,
                fix="Remove it, or move it to a model, python, http or command arm.",
            )
        check_model_name(arm.settings.rephraser, plan.definition, f"{place}.rephrase")
        if arm.live and name not in paired:
            plan.warnings.append(
                f"No arm is {quoted(name)} without its `perturb`, so its drop is not measured."
                " Add one, or add `none` to the matrix."
            )
