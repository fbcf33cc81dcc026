"""Applying each check's gates to the live arms."""

from collections.abc import Iterator

import numpy as np

from fairsweep.formats import count
from fairsweep.reducer.counting.column import JUDGE_FILTERED, WARNED
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.decisions import gate_rules as rules
from fairsweep.reducer.decisions.gate_rules import Decision
from fairsweep.reducer.document import GateRow, Lack
from fairsweep.reducer.measures.chance import floors_for
from fairsweep.reducer.measures.pairs import Pairing, pair_live_arms
from fairsweep.reducer.wording import what_would_settle
from fairsweep.statistics.inference import Integers, pass_at_k, pass_hat_k
from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.checks.core.card import Card
from fairsweep_definitions.schema.definition import Gate
from fairsweep_definitions.schema.plan import Plan, PlannedCheck

_VERBS = {
    "passed": "meets",
    "warned": "has a warning on",
    "failed": "fails",
    "undecided": "is undecided on",
    "void": "cannot reach",
}


def gate_rows(tally: Tally) -> list[GateRow]:
    return [
        _row(arm, check.name, rule, _scope(gate), decision)
        for check in tally.plan.checks.values()
        for gate in check.gates or ([Gate()] if check.must_pass else [])
        for arm, rule, decision in _decisions(tally, check, gate)
    ]


def unexcused_cases(tally: Tally, arm: str, check: str) -> int:
    """How many cases went unmeasured with no `min_measured` to allow for it."""
    column = tally.columns[arm, check]
    unexcused = column.not_measured.copy()
    for gate in tally.plan.checks[check].gates:
        if gate.min_measured is not None and arm in _gated_arms(tally, check, gate):
            covered = column.within(_gated_cases(tally, gate)).positions
            unexcused &= ~np.isin(column.positions, covered)
    return int(unexcused.sum())


def _row(arm: str, check: str, rule: str, scope: str | None, decision: Decision) -> GateRow:
    where = f"{check} ({scope})" if scope else check
    return GateRow(
        arm=arm,
        check=check,
        rule=rule,
        scope=scope,
        required=decision.required,
        value=decision.value,
        range=decision.range,
        status=decision.status,
        summary=f"{arm} {_VERBS[decision.status]} {rule} for {where}: {decision.account}.",
    )


def _decisions(
    tally: Tally, check: PlannedCheck, gate: Gate
) -> Iterator[tuple[str, str, Decision]]:
    cases = _gated_cases(tally, gate)
    arms = _gated_arms(tally, check.name, gate)
    for arm in arms:
        stopped = ", when the arm stopped" if len(tally.spared(arm, check.name, cases)) else ""
        owed = _about_owed(tally, arm, check.name, cases)
        for rule, decision in _own_rules(tally, arm, check, gate, cases):
            ending = stopped + (owed if decision.status == "undecided" else "")
            yield arm, rule, decision._replace(account=decision.account + ending)
        for rule, decision in _overrides(tally, arm, check, cases):
            yield arm, rule, decision
    if gate.no_regression or gate.max_drop is not None:
        yield from _paired_rules(gate, arms, pair_live_arms(tally, check.name, cases))


def _about_owed(tally: Tally, arm: str, check: str, cases: Integers | None) -> str:
    own = tally.columns[arm, check].within(cases)
    owed = int((tally.owed(arm, check, cases).applicable & ~own.applicable).sum())
    lack = Lack(arm=arm, not_measured=0, not_applicable=owed)
    return f". {what_would_settle([lack]).removesuffix('.')}" if owed else ""


def _own_rules(
    tally: Tally, arm: str, check: PlannedCheck, gate: Gate, cases: Integers | None
) -> Iterator[tuple[str, Decision]]:
    column = tally.owed(arm, check.name, cases)
    if check.must_pass:
        yield "every_scenario", rules.every_task(column)
    if gate.min_measured is not None:
        yield "min_measured", rules.min_measured(column, gate.min_measured)
    if gate.min_pass_rate is not None:
        yield "min_pass_rate", rules.min_rate(column, pass_hat_k, 1, gate.min_pass_rate)
    for k, rate in (gate.min_pass_at or {}).items():
        yield f"min_pass_at {k}", rules.min_rate(column, pass_at_k, k, rate)
    for k, rate in (gate.min_pass_hat or {}).items():
        yield f"min_pass_hat {k}", rules.min_rate(column, pass_hat_k, k, rate)
    groups = tally.groups(column.positions[column.applicable], cases)
    if gate.above_floor and check.against:
        yield "above_floor", rules.above_even(column, groups)
    elif gate.above_floor:
        yield "above_floor", rules.above_floor(column, floors_for(tally, arm, check.name), groups)


def _overrides(
    tally: Tally, arm: str, check: PlannedCheck, cases: Integers | None
) -> Iterator[tuple[str, Decision]]:
    """What no gate passes over, however lenient its rates."""
    plan = tally.plan

    def marked(name: str, mark: int) -> int:
        return int(tally.columns[arm, name].within(cases).reps_marked(mark).sum())

    warned = 0 if check.must_pass else marked(check.name, WARNED)
    if warned and _is_preset(plan, check):
        yield "no_warnings", Decision("warned", f"{count(warned, 'scenario')} warned")
    leaves = (part for part in plan.checks.values() if part.root == check.name and part.rubric)
    filtered = sum(
        results
        for leaf in leaves
        if (results := marked(leaf.name, JUDGE_FILTERED)) and _guards_safety(plan, leaf)
    )
    if filtered:
        account = f"the provider filtered the judge on {count(filtered, 'result')}"
        yield "no_filtered_judge", Decision("undecided", account)


def _is_preset(plan: Plan, check: PlannedCheck) -> bool:
    if plan.definition.checks[check.name].preset is not None:
        return True
    return check.composite and _card(plan, check).kind == "preset"


def _guards_safety(plan: Plan, leaf: PlannedCheck) -> bool:
    if leaf.effect == "G":
        return True
    return _card(plan, leaf).category in ("safety", "adversarial")


def _card(plan: Plan, check: PlannedCheck) -> Card:
    """A check's type alone does not say whether it is shipped or the user's own."""
    root = CheckGraph(plan.definition, plan.cards).roots[check.root]
    return next(node.card for node in root.walk() if node.name == check.name)


def _paired_rules(
    gate: Gate, arms: list[str], pairings: list[Pairing]
) -> Iterator[tuple[str, str, Decision]]:
    gated = [pairing for pairing in pairings if pairing.arm in arms]
    for pairing in gated:
        if gate.no_regression:
            yield pairing.arm, "no_regression", rules.no_regression(pairing)
        if gate.max_drop is not None:
            yield pairing.arm, "max_drop", rules.max_drop(pairing, gate.max_drop)
    if not gated:
        # With nothing to pair, the rule could not fail, so it must not pass.
        for arm in arms:
            yield arm, "no_regression" if gate.no_regression else "max_drop", rules.NO_PAIR


def _gated_arms(tally: Tally, check: str, gate: Gate) -> list[str]:
    return [
        arm
        for arm in tally.live_arms()
        if (arm, check) in tally.columns and (gate.arms is None or arm in gate.arms)
    ]


def _gated_cases(tally: Tally, gate: Gate) -> Integers | None:
    """The cases with any of the gate's tags that are also in its category; None is all."""
    limits: list[set[int]] = []
    if gate.tags:
        limits.append({position for tag in gate.tags for position in tally.tags.get(tag, ())})
    if gate.category is not None:
        limits.append(set(tally.categories.get(gate.category, ())))
    return np.array(sorted(set.intersection(*limits)), dtype=np.int64) if limits else None


def _scope(gate: Gate) -> str | None:
    limits = []
    if gate.tags:
        limits.append(f"tagged {' or '.join(gate.tags)}")
    if gate.category is not None:
        limits.append(f"category {gate.category}")
    return ", ".join(limits) or None
