"""Planning what a definition can turn on: a simulated user, perturbations, stopping, batches."""

from collections.abc import Callable

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.schema.endpoints import check_model_name
from fairsweep_definitions.schema.kinds.kind import Draft
from fairsweep_definitions.schema.plan import Plan
from fairsweep_definitions.schema.prompts import for_case, inlined

_SECOND_MODEL = "Remove `batch`, or declare the model a second time without it, and name that one."


def plan_user(draft: Draft) -> None:
    user = draft.definition.user
    if user is None:
        return
    check_model_name(user.model, draft.definition, "user.model")
    if user.opens and (case := next((case for case in draft.cases if case.turns), None)):
        problem = f"case {quoted(case.id)} has `turns`, which would come before the user opens"
        raise InputError(problem, place="user.opens", fix="Remove one or the other.")
    with at("user.instructions"):
        user.instructions = inlined(user.instructions, draft.folder)
        for case in draft.cases:
            with for_case(case):
                instructions = user.instructions_for(case)
            if not instructions.strip():
                problem = f"for case {quoted(case.id)}, the instructions are empty"
                raise InputError(problem, fix="Say who the user is, and what they want.")


def check_perturbations(plan: Plan, place_of: Callable[[str], str]) -> None:
    """Each perturbed arm must read its input, and should have an arm to be compared with."""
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
        if plan.definition.user and plan.definition.user.opens:
            problem = "the user opens, so no arm sees the input that `perturb` changes"
            raise InputError(problem, place=place, fix="Remove it, or `user.opens`.")
        check_model_name(arm.settings.rephraser, plan.definition, f"{place}.rephrase")
        if arm.live and name not in paired:
            plan.warnings.append(
                f"No arm is {quoted(name)} without its `perturb`, so its drop is not measured."
                " Add one, or add `none` to the matrix."
            )


def plan_stop_early(plan: Plan) -> None:
    """Settle, in place, the check that decides between the live arms."""
    settings = plan.definition.stop_early
    if settings is None:
        return
    if len(plan.live_arms) < 2:
        problem = "stopping early decides between live arms, and there are not two"
        raise InputError(problem, place="stop_early", fix="Add a live arm, or remove `stop_early`.")
    top_level = [name for name, check in plan.checks.items() if check.parent is None]
    if settings.check is None and len(top_level) > 1:
        problem = "there are several checks, and `stop_early` does not name the one that decides"
        fix = f"Add `check:` with one of: {', '.join(top_level)}."
        raise InputError(problem, place="stop_early", fix=fix)
    settings.check = settings.check or top_level[0]
    if settings.check not in top_level:
        raise unknown("check", settings.check, top_level, "stop_early.check")
    if plan.is_pooled(settings.check):
        problem = f"{quoted(settings.check)} is one figure for a whole arm, so no case decides it"
        fix = "Name a check that scores each case."
        raise InputError(problem, place="stop_early.check", fix=fix)


def cut_stop_early(plan: Plan) -> None:
    if plan.definition.stop_early and len(plan.live_arms) < 2:
        plan.definition.stop_early = None
        plan.warnings.append("This cut leaves no two live arms, so `stop_early` is not applied.")


def check_batches(plan: Plan) -> None:
    """The calls that go in batches must be able to wait for their replies."""
    definition = plan.definition
    # An environment is not kept for hours, and a new one may not give the same results.
    agents = [
        name
        for name, arm in plan.arms.items()
        if arm.paid and (definition.environment or not arm.kind.fits_batches)
    ]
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
