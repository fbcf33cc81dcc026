"""Planning the simulated user: its model known, and its instructions tried on every case."""

from collections.abc import Sequence
from pathlib import Path

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.endpoints import check_model_name
from fairsweep_definitions.schema.prompts import for_case, inlined


def plan_user(definition: Definition, cases: Sequence[Case], folder: Path) -> None:
    user = definition.user
    if user is None:
        return
    check_model_name(user.model, definition, "user.model")
    with at("user.instructions"):
        user.instructions = inlined(user.instructions, folder)
        for case in cases:
            with for_case(case):
                instructions = user.instructions_for(case)
            if not instructions.strip():
                problem = f"for case {quoted(case.id)}, the instructions are empty"
                raise InputError(problem, fix="Say who the user is, and what they want.")
