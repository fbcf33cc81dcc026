"""Checking that every gate, and every pair, refers to something that the run will have."""

from collections.abc import Sequence

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.files.decoding import Warn
from fairsweep_definitions.planning.arms import Arms
from fairsweep_definitions.schema.definition import Definition, Gate
from fairsweep_definitions.schema.plan import Plan, PlannedCheck

_SCOPE = {"arms", "tags", "category"}


def plan_gates(plan: Plan, arms: Arms, cases: Sequence[Case]) -> None:
    """Check every gate, and replace in it the name of a matrix by those of its arms."""
    definition, live = plan.definition, set(plan.live_arms)
    further = {arm for arm, other in definition.pairs if {arm, other} <= live}
    paired = (live - {plan.reference}) | further
    for check in plan.checks.values():
        listed = isinstance(definition.checks[check.root].gate, list)
        # A preference pairs arms with the one that it is against, which may not be the reference.
        own = live if check.scope == "arms" and paired else paired
        gates = []
        for index, gate in enumerate(check.gates):
            with at(f"checks.{check.root}.gate" + (f".{index}" if listed else "")):
                _check_conditions(gate, definition.reps)
                _check_cases(gate, check, cases)
                gate = gate.model_copy(update={"arms": _arms_of(gate, arms)})
            gates.append(_without_idle_rules(gate, check.name, own, plan.warnings.append))
        check.gates = gates


def _without_idle_rules(gate: Gate, check: str, paired: set[str], warn: Warn) -> Gate:
    """With no pair, a gate's other rules decide. One with no others stays, and is undecided."""
    rest = gate.model_copy(update={"no_regression": False, "max_drop": None})
    if rest == gate or paired.intersection(gate.arms or paired):
        return gate
    warn(
        f"A gate on {quoted(check)} has no pair of live arms, so `no_regression` and `max_drop`"
        " test nothing. To test against an earlier run, use `fairsweep compare`."
    )
    return rest if has_condition(rest) else gate


def has_condition(gate: Gate) -> bool:
    conditions = gate.model_dump(exclude_defaults=True, exclude=_SCOPE)
    return any(value != {} for value in conditions.values())


def find_reference(definition: Definition, arms: Arms) -> str | None:
    """The reference arm, once it and the further pairs have been checked."""
    for index, (arm, other) in enumerate(definition.pairs):
        for name in (arm, other):
            arms.one(name, f"pairs.{index}")
        if arm == other:
            problem = f"{quoted(arm)} is paired with itself"
            raise InputError(problem, place=f"pairs.{index}", fix="Name two arms.")
    reference = definition.reference
    if reference is not None and not arms.one(reference, "reference").live:
        problem = f"{quoted(reference)} is a control, so it cannot be the reference"
        raise InputError(problem, place="reference", fix="Name a live arm.")
    unperturbed = [name for name in arms.live() if not arms.planned[name].settings.perturb]
    reference = reference or next(iter(unperturbed or arms.live()), None)
    for name, planned in arms.planned.items():
        control = planned.settings.control
        if reference is None and control and control.must == "lose":
            problem = "there is no live arm for this control to lose to"
            raise InputError(problem, place=f"{arms.place(name)}.control", fix="Add a live arm.")
    return reference


def _check_conditions(gate: Gate, reps: int) -> None:
    if not has_condition(gate):
        raise InputError(
            "the gate sets no condition, so it could never fail",
            fix="Add one, such as `min_pass_rate: 0.8`, or remove the gate.",
        )
    for key, rates in (("min_pass_at", gate.min_pass_at), ("min_pass_hat", gate.min_pass_hat)):
        if rates and max(rates) > reps:
            problem = f"k = {max(rates)} needs {max(rates)} reps, and the run has {reps}"
            raise InputError(problem, place=key, fix="Raise `reps`, or lower k.")


def _check_cases(gate: Gate, check: PlannedCheck, cases: Sequence[Case]) -> None:
    if gate.tags:
        tags = {tag for case in cases for tag in case.tags}
        for tag in gate.tags:
            if tag not in tags:
                raise unknown("tag", tag, sorted(tags), "tags")
    if gate.category is not None:
        categories = {case.category for case in cases if case.category is not None}
        if gate.category not in categories:
            raise unknown("category", gate.category, sorted(categories), "category")
    if not any(gate.covers(case) and check.covers(case) for case in cases):
        raise InputError(
            "no case is inside both the gate's and the check's tags, category and sample",
            fix="Widen one of them.",
        )


def _arms_of(gate: Gate, arms: Arms) -> list[str] | None:
    if gate.arms is None:
        return None
    if not gate.arms:
        raise InputError(
            "the gate applies to no arm", place="arms", fix="Name one, or omit `arms`."
        )
    names = [name for written in gate.arms for name in arms.named(written, "arms")]
    for name in names:
        if not arms.planned[name].live:
            problem = f"{quoted(name)} is a control, and gates apply to live arms"
            raise InputError(problem, place="arms", fix="Remove it from the gate.")
    return list(dict.fromkeys(names))
