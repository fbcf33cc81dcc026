"""Planning preference checks: which arm's task judges which pair, and what they cannot take."""

from fairsweep_definitions.checks.catalogue.options import LOOKALIKES
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.schema.definition import CheckSettings
from fairsweep_definitions.schema.plan import Plan, PlannedCheck

ALL = "all"

_EVEN = 0.5
_REFUSED = {
    "floor": "a preference derives its own floor, which is even odds",
    "needs": "a preference reads two arms' answers, and `needs` would hold back only one",
    "votes": "a preference is asked once in each order, and takes no further votes",
    "collapse": "a win rate is the mean of the reps",
}


def plan_preferences(plan: Plan) -> None:
    """Settle, in place, whom each preference check is against."""
    for check in plan.checks.values():
        if check.scope == "arms":
            with at(f"checks.{check.root}"):
                settings = plan.definition.checks[check.root]
                _check_settings(check, settings)
                _settle_opponent(plan, check, (settings.model_extra or {}).get("against"))
                _check_gates(check)
            _check_stop_early(plan, check)
            check.collapse = "mean"
            _assign_rivals(plan, check)


def cut_preferences(plan: Plan) -> None:
    """Pair up again the arms that a cut has left."""
    for check in plan.preferences:
        if check.ranks:
            check.against = plan.reference
        _assign_rivals(plan, check)
        if len(plan.live_arms) < 2:
            plan.warnings.append(
                f"This cut leaves no two live arms, so {quoted(check.name)} compares none."
            )


def _check_settings(check: PlannedCheck, settings: CheckSettings) -> None:
    if check.parent is not None:
        problem = "a preference compares arms, so it cannot be a part of a composite"
        raise InputError(problem, fix="Make it a check of its own.")
    written = settings.model_dump(exclude_defaults=True)
    for key, problem in _REFUSED.items():
        if written.get(key, "mean") != "mean":
            raise InputError(problem, place=key, fix=f"Remove `{key}`.")
    if check.threshold < _EVEN:
        fix = "Give 0.5 to let a tie pass, or more."
        raise InputError("under 0.5, a loss would pass", place="threshold", fix=fix)


def _settle_opponent(plan: Plan, check: PlannedCheck, written: object) -> None:
    name = plan.reference if written in (None, ALL) else str(written)
    check.ranks = written == ALL
    if check.ranks and ALL in plan.arms:
        problem = "`all` means every pair of arms, and is also the name of an arm"
        raise InputError(problem, place="against", fix="Rename the arm.")
    if name is not None and name.startswith(LOOKALIKES):
        problem = "`against` cannot be read from a case"
        raise InputError(problem, place="against", fix="Write the arm's name out.")
    if name is not None and name not in plan.arms:
        raise unknown("arm", name, [*plan.live_arms, ALL], "against")
    scored = plan.live_arms if check.ranks else _scored_arms(plan, check)
    if name is None or not set(scored) - {name}:
        problem = "a preference compares two arms' answers, and there is no second arm"
        raise InputError(problem, fix="Add a live arm, such as a `replay` of earlier answers.")
    if not plan.arms[name].live or plan.arms[name].kind.lender:
        problem = f"{quoted(name)} is a control or a shuffle, so no arm can be judged against it"
        raise InputError(problem, place="against", fix="Name a live arm with answers of its own.")
    check.against = name


def _check_gates(check: PlannedCheck) -> None:
    for gate in check.gates:
        if not check.ranks and check.against in (gate.arms or ()):
            problem = f"the others are judged against {quoted(check.against)}, so it has no score"
            raise InputError(problem, place="gate", fix="Remove it from the gate's `arms`.")


def _check_stop_early(plan: Plan, check: PlannedCheck) -> None:
    """No arm may stop while another still needs its answers."""
    early = plan.definition.stop_early
    pairs = [*plan.definition.pairs, *plan.unperturbed_arms().items()]
    further = any(plan.reference not in pair for pair in pairs)
    is_plain = check.against == plan.reference and not check.ranks and not further
    if early and not (early.goal == "pairs" and is_plain):
        raise InputError(
            f"an arm could stop while {quoted(check.name)} still needs its answers. With a"
            " preference, a run stops early only where every pair is with the reference",
            place="stop_early",
            fix="Use `goal: pairs`, with no `against` and no `pairs`, or remove `stop_early`.",
        )


def _scored_arms(plan: Plan, check: PlannedCheck) -> list[str]:
    return [name for name, arm in plan.arms.items() if check.name in arm.checks]


def _assign_rivals(plan: Plan, check: PlannedCheck) -> None:
    """Of two ranked arms, the later in this order judges. A shuffle's answers come last."""
    order = sorted(
        plan.live_arms,
        key=lambda name: (bool(plan.arms[name].kind.lender), name != plan.reference, name),
    )
    for name in _scored_arms(plan, check):
        arm = plan.arms[name]
        if check.ranks and arm.live and len(order) > 1:
            arm.rivals[check.name] = order[: order.index(name)]
        elif check.against is not None and check.against != name:
            arm.rivals[check.name] = [check.against]
        else:
            arm.rivals.pop(check.name, None)
            arm.checks = [other for other in arm.checks if other != check.name]
