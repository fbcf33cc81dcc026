"""Checking that `stop_early` has a check to decide on, and arms to decide between."""

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.schema.plan import Plan

_PLACE = "stop_early.check"


def plan_stop_early(plan: Plan) -> None:
    """Settle the check, in place."""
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
        raise unknown("check", settings.check, top_level, _PLACE)
    if plan.is_pooled(settings.check):
        problem = f"{quoted(settings.check)} is one figure for a whole arm, so no case decides it"
        raise InputError(problem, place=_PLACE, fix="Name a check that scores each case.")


def cut_stop_early(plan: Plan) -> None:
    if plan.definition.stop_early and len(plan.live_arms) < 2:
        plan.definition.stop_early = None
        plan.warnings.append("This cut leaves no two live arms, so `stop_early` is not applied.")
