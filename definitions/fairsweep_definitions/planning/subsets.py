"""Cutting a whole plan down to some of its arms and cases, and saying what is lost with them."""

from collections.abc import Sequence
from typing import get_args

from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_REPS
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.files.decoding import Warn
from fairsweep_definitions.planning.arms import Arms
from fairsweep_definitions.planning.benchmark import Subset
from fairsweep_definitions.planning.controls import plan_control
from fairsweep_definitions.planning.gates import has_condition
from fairsweep_definitions.schema.definition import BudgetTier, Gate
from fairsweep_definitions.schema.plan import Plan, PlannedCheck


def check_cut(cut: Subset) -> None:
    if cut.limit is not None and cut.limit < 1:
        raise InputError("this leaves no case", place="--limit", fix="Give 1 or more.")
    if cut.reps is not None and not 1 <= cut.reps <= MAX_REPS:
        raise InputError("this is out of range", place="--reps", fix=f"Give 1 to {MAX_REPS:,}.")
    if cut.budget_tier is not None and cut.budget_tier not in get_args(BudgetTier):
        raise unknown("tier", cut.budget_tier, get_args(BudgetTier), "--budget-tier")


def cut_cases(ordered: list[Case], cut: Subset) -> list[Case]:
    """`--limit` takes from the seeded order, so that a few cases are a fair sample."""
    if cut.tags:
        tags = {tag for case in ordered for tag in case.tags}
        wanted = set(_separated(cut.tags, tags))
        if strangers := sorted(wanted - tags):
            raise unknown("tag", strangers[0], sorted(tags), "--tags")
        ordered = [case for case in ordered if wanted.intersection(case.tags)]
    return ordered[: cut.limit]


def cut_plan(plan: Plan, arms: Arms, ordered: Sequence[Case], cut: Subset) -> None:
    """Narrow the plan, in place, to the arms that `cut` keeps and to these cases."""
    ids = frozenset(case.id for case in ordered)
    for check in plan.checks.values():
        if check.sample is not None:
            check.sample &= ids
    if cut.only:
        _keep_only(plan, arms, cut.only)
    _replan_controls(plan, ordered)
    live = [name for name, arm in plan.arms.items() if arm.live]
    # A gate on a drop from the reference would mean something else against another arm.
    unpaired = live != arms.live() and (len(live) < 2 or plan.reference not in live)
    for check in plan.checks.values():
        _cut_gates(check, live, unpaired, ordered, plan.warnings.append)
    if plan.reference not in live:
        plan.reference = next(iter(live), None)
        if len(live) > 1:
            plan.warnings.append(f"The reference is {quoted(plan.reference)} in this cut.")
    definition = plan.definition
    definition.arms = {name: arm.settings for name, arm in plan.arms.items()}
    definition.reference = definition.reference if definition.reference in plan.arms else None
    definition.pairs = [pair for pair in definition.pairs if set(pair) <= set(plan.arms)]


def _separated(values: Sequence[str], names: set[str]) -> list[str]:
    """`a,b` is two names, unless it is one."""
    split = ([value] if value in names else value.split(",") for value in values)
    return [part if part in names else part.strip() for parts in split for part in parts]


def _keep_only(plan: Plan, arms: Arms, only: Sequence[str]) -> None:
    written = _separated(only, {*arms.planned, *arms.written_as.values()})
    kept = {name for each in written for name in arms.named(each, "--only")}
    floors = (check.floor for check in plan.checks.values())
    kept |= {floor.control for floor in floors if floor and floor.control}
    for name in list(kept):
        settings = plan.arms[name].settings
        if lender := plan.arms[name].kind.lender:
            kept.add(lender)
        if settings.control and settings.control.must == "lose" and plan.reference:
            kept.add(plan.reference)
    for check in plan.preferences:
        judged = [plan.arms[name] for name in kept if check.name in plan.arms[name].checks]
        if check.against and any(not (check.ranks and arm.live) for arm in judged):
            kept.add(check.against)
    for name, arm in plan.arms.items():
        if name not in kept and arm.settings.control and arm.settings.control.gating:
            plan.warnings.append(
                f"--only leaves out the gating control {quoted(name)}, so it vouches for nothing."
            )
    plan.arms = {name: arm for name, arm in plan.arms.items() if name in kept}


def _replan_controls(plan: Plan, ordered: Sequence[Case]) -> None:
    floors = {check.floor.control for check in plan.checks.values() if check.floor}
    graph = CheckGraph(plan.definition)
    for name, arm in list(plan.arms.items()):
        try:
            plan.arms[name] = plan_control(arm, plan.checks, graph, ordered)
        except InputError as error:
            if name in floors or len(plan.arms) == 1:
                problem = f"this cut is too small for {quoted(name)}: {error.problem}"
                raise InputError(problem, fix="Run more cases.") from None
            del plan.arms[name]
            plan.warnings.append(
                f"This cut leaves out the control {quoted(name)}: {error.problem}."
            )


def _cut_gates(
    check: PlannedCheck, live: list[str], unpaired: bool, cases: Sequence[Case], warn: Warn
) -> None:
    kept: list[Gate] = []
    for gate in check.gates:
        cut = gate.model_copy()
        if gate.arms is not None:
            cut.arms = [name for name in gate.arms if name in live]
        if unpaired:
            cut.no_regression, cut.max_drop = False, None
        has_cases = any(gate.covers(case) and check.covers(case) for case in cases)
        if live and cut.arms != [] and has_cases and has_condition(cut):
            kept.append(cut)
    if kept != check.gates:
        warn(
            f"This cut leaves out arms or cases that a gate on {quoted(check.name)} needs,"
            " so some or all of that gate is not applied."
        )
    check.gates = kept
