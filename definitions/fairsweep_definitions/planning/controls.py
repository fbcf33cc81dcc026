"""Planning controls: which checks and cases each one tests, and whether it could ever trip."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.checks.catalogue.tree import Node
from fairsweep_definitions.checks.core.check import Check
from fairsweep_definitions.checks.matchers.patterns import PatternTooSlow, last_capture, search_here
from fairsweep_definitions.checks.scoring.suite import check_for
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.planning.arms import Arms
from fairsweep_definitions.schema.definition import Control
from fairsweep_definitions.schema.floors import default_control_rate, gold_of
from fairsweep_definitions.schema.plan import PlannedArm, PlannedCheck

_DEFAULT_SAMPLE = 100
# With fewer untied cases, the sign test cannot reach 0.05.
_FEWEST_TO_LOSE = 6


def gold_as_read(case: Case, options: Mapping[str, Any]) -> str | None:
    """Equal for cases whose gold is the same as a check with these options reads it."""
    gold = gold_of(case)
    if case.expected and (pattern := options.get("extract_expected")):
        # A pattern that times out, or comes from the case, leaves the whole text as the gold.
        with suppress(PatternTooSlow, ValueError):
            parts = [search_here(last_capture, pattern, each) for each in case.golds]
            gold = "\n".join(sorted(set(filter(None, parts)))) or gold
    return gold


def plan_control(
    arm: PlannedArm, checks: Mapping[str, PlannedCheck], graph: CheckGraph, ordered: Sequence[Case]
) -> PlannedArm:
    """The arm narrowed to its checks, reps and sample. `ordered` is in the seeded order."""
    control = arm.settings.control
    if control is None:
        return arm
    with at("control"):
        names = _checks_of(control, [name for name, check in checks.items() if not check.parent])
        if control.must == "lose" and control.rate is not None:
            problem = "`must: lose` is judged by its pair with the reference, not by a rate"
            raise InputError(problem, place="rate", fix="Remove `rate`.")
        needs_live_arm = bool(arm.kind.lender) or control.must == "lose"
        needs_live_arm |= any(checks[name].scope == "arms" for name in names)
        size = control.sample or (_DEFAULT_SAMPLE if needs_live_arm else None)
        leaves = {name: graph.roots[name].leaves() for name in names}
        can_test = {name: partial(_can_test, checks[name], leaves[name]) for name in names}
        cases, sample = ordered, None
        if size is not None:
            useful = (case for case in ordered if any(can_test[name](case) for name in names))
            cases = list(islice(useful, size))
            sample = frozenset(case.id for case in cases) if len(cases) < len(ordered) else None
        for name in names:
            tested = [case for case in cases if can_test[name](case)]
            _refuse_if_meaningless(control, arm, checks[name], graph.roots[name].values, tested)
    reps = arm.reps if arm.kind.varies_by_rep else 1
    return arm.model_copy(update={"checks": names, "reps": reps, "sample": sample})


def check_control_floors(checks: Mapping[str, PlannedCheck], arms: Arms) -> None:
    for check in checks.values():
        name = check.floor.control if check.floor else None
        if name is None:
            continue
        place = f"checks.{check.root}.{'floors' if check.parent else 'floor.control'}"
        arm = arms.one(name, place)
        control = arm.settings.control
        if control is None or control.must == "pass" or check.root not in arm.checks:
            raise InputError(
                f"{quoted(name)} is not a control that is built to do badly on this check",
                place=place,
                fix=f"Give it `control: {{must: fail, rate: RATE, checks: [{check.root}]}}`.",
            )
        if control.must == "fail" and control.rate is None:
            raise InputError(
                f"this control is the floor of {quoted(check.name)}, so its default rate would"
                " come from its own score",
                place=f"{arms.place(name)}.control",
                fix="Give it an explicit `rate`.",
            )


def _can_test(check: PlannedCheck, leaves: list[Node], case: Case) -> bool:
    """A case with no gold is not applicable, so it must not count toward a sample or a rate."""
    return check.covers(case) and any(isinstance(check_for(leaf, case), Check) for leaf in leaves)


def _checks_of(control: Control, top_level: Collection[str]) -> list[str]:
    if not control.checks and len(top_level) > 1:
        raise InputError(
            "there are several checks, and the control does not name those that it tests",
            fix=f"Add `checks: [...]` with some of: {', '.join(top_level)}.",
        )
    for index, name in enumerate(control.checks or ()):
        if name not in top_level:
            raise unknown("check", name, top_level, f"checks.{index}")
    return list(dict.fromkeys(control.checks or top_level))


def _refuse_if_meaningless(
    control: Control,
    arm: PlannedArm,
    check: PlannedCheck,
    options: Mapping[str, Any],
    cases: list[Case],
) -> None:
    fewest = 2 if arm.kind.lender else 1
    if control.must == "lose" and control.gating:
        fewest = _FEWEST_TO_LOSE
    if len(cases) < fewest:
        raise InputError(
            f"it needs {fewest} cases on {quoted(check.name)} to trip, and has {len(cases)}",
            fix="Add cases that the check applies to, or raise its `sample`.",
        )
    if control.must != "fail" or control.rate is not None:
        return
    gold = partial(gold_as_read, options=options)
    if default_control_rate(check.floor, cases, bool(arm.kind.lender), gold) >= 1:
        raise InputError(
            f"luck alone could pass all {len(cases)} cases on {quoted(check.name)}, so the default"
            " `rate` is 1 and any arm would trip this control",
            fix="Add cases, or give the control an explicit `rate`.",
        )
