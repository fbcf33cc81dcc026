"""Checking that the calls which a definition puts in batches can wait for their replies."""

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.plan import Plan

_SECOND_MODEL = "Remove `batch`, or declare the model a second time without it, and name that one."


def check_batches(plan: Plan) -> None:
    definition = plan.definition
    agents = [name for name, arm in plan.arms.items() if arm.paid and not arm.kind.fits_batches]
    for name, model in definition.models.items():
        if not model.batch:
            continue
        place = f"models.{name}.batch"
        if not definition.store_calls:
            problem = "a batch's replies come through the journal, which `store_calls` turns off"
            raise InputError(problem, place=place, fix="Remove `store_calls: false`, or `batch`.")
        for agent in agents:
            if plan.arms[agent].settings.model == name:
                problem = f"arm {agent} makes its own calls, which cannot wait hours for a batch"
                raise InputError(problem, place=place, fix=_SECOND_MODEL)
        if any(arm.settings.rephraser == name for arm in plan.arms.values()):
            problem = "it is a rephraser, whose replies several tasks share"
            raise InputError(problem, place=place, fix=_SECOND_MODEL)
        if agents and definition.user and definition.user.model == name:
            problem = f"arm {agents[0]} cannot wait hours for the simulated user's next message"
            raise InputError(problem, place=place, fix=_SECOND_MODEL)
