"""Refusing to buy answers that no check could score."""

from collections.abc import Sequence

from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.checks.catalogue.tree import Node
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.plan import Plan


def require_a_score(plan: Plan, cases: Sequence[Case]) -> None:
    """`cases` are those that will run."""
    if not any(arm.paid for arm in plan.arms.values()):
        return
    reasons: dict[str, str] = {}
    for leaf in CheckGraph(plan.definition).leaves:
        for case in cases if leaf.name in plan.checks else ():
            if (reason := _obstacle(plan, leaf, case)) is None:
                return
            reasons.setdefault(plan.checks[leaf.name].root, reason)
    if reasons:
        why = " ".join(f"{name}: {reason}" for name, reason in reasons.items()).rstrip(".")
        raise InputError(
            f"no check can score any of these cases, so no answer is worth buying. {why}",
            place="checks",
            fix="Give the cases what a check needs, or add a check that fits them.",
        )


def _obstacle(plan: Plan, leaf: Node, case: Case) -> str | None:
    if leaf.skip:
        return f"Skipped: {leaf.skip}"
    if not plan.checks[leaf.name].covers(case):
        return "Its `tags` or `sample` leave the case out."
    check = leaf.options.for_case(case)
    return check if isinstance(check, str) else check.foreseen_gap(case, leaf.card)
