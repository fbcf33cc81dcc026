"""The control ledger: whether each control behaved as it was built to."""

from collections.abc import Collection
from typing import NamedTuple

from fairsweep.formats import percent
from fairsweep.reducer import wording
from fairsweep.reducer.counting.column import FAILED, PENDING, WARNED
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import ControlRow
from fairsweep.reducer.measures.chance import floors_for, mean_floor, validity
from fairsweep.reducer.measures.pairs import pair_arms
from fairsweep.statistics.inference import TIE, Integers
from fairsweep_definitions.schema.definition import Control
from fairsweep_definitions.schema.floors import luckiest_rate
from fairsweep_definitions.schema.plan import Plan

_DEFAULT_PASS_RATE = 0.95


class _ControlOutcome(NamedTuple):
    """What a control did. `fault` is a reason, of its own kind, why that shows nothing."""

    behaved: bool
    rate: float | None
    leaks: Integers
    account: str
    fault: str | None = None
    waiting: bool = False


def arms_behind(plan: Plan, controls: Collection[str]) -> set[str]:
    """These controls, and the arms whose results decide whether they tripped."""
    arms = set(controls)
    for name in controls:
        arm = plan.arms[name]
        if arm.settings.control and arm.settings.control.must == "lose" and plan.reference:
            arms.add(plan.reference)
        floors = (plan.checks[check].floor for check in arm.checks)
        arms.update(floor.control for floor in floors if floor and floor.control)
    return arms


def control_rows(tally: Tally, arms: Collection[str]) -> list[ControlRow]:
    return [
        _control_row(tally, name, check, arm.settings.control)
        for name, arm in tally.plan.arms.items()
        if name in arms and arm.settings.control
        for check in arm.checks
    ]


def _control_row(tally: Tally, arm: str, check: str, control: Control) -> ControlRow:
    outcome_of = {"fail": _must_fail, "pass": _must_pass, "lose": _must_lose}[control.must]
    outcome = outcome_of(tally, arm, check, control)
    census = validity(tally, arm, check)
    fault = census.fault or outcome.fault
    finished = census.finished and not outcome.waiting
    if not finished:
        state = "has not finished"
    elif fault:
        state = f"is invalid: {fault}"
    else:
        state = f"{'did, as expected' if outcome.behaved else 'did not trip'}: {outcome.account}"
    return ControlRow(
        arm=arm,
        check=check,
        pass_rate=tally.columns[arm, check].pass_rate(),
        valid=fault is None,
        tripped=fault is None and outcome.behaved,
        must=control.must,
        rate=outcome.rate,
        gating=control.gating,
        finished=finished,
        applicable=census.applicable,
        measured=census.measured,
        crashed=census.crashed,
        leaks=tally.case_list(outcome.leaks),
        why=control.why,
        summary=f"The control {arm} must {control.must} on {check} and {state}.",
    )


def _must_fail(tally: Tally, arm: str, check: str, control: Control) -> _ControlOutcome:
    column = tally.columns[arm, check]
    pass_rate = column.pass_rate()
    bar = _luckiest_rate(tally, arm, check) if control.rate is None else control.rate
    outcome = _ControlOutcome(
        behaved=pass_rate is not None and pass_rate <= bar + TIE,
        rate=bar,
        leaks=column.positions[column.passes > 0],
        account=_account(pass_rate, "at most", bar),
    )
    if bar >= 1:
        return outcome._replace(fault="its bar is 100%, so any arm would trip")
    floor = tally.plan.checks[check].floor
    if control.rate is None and floor and (floor.control, check) in tally.columns:
        return outcome._replace(waiting=not validity(tally, str(floor.control), check).finished)
    return outcome


def _luckiest_rate(tally: Tally, arm: str, check: str) -> float:
    column = tally.columns[arm, check]
    positions = column.positions[column.applicable]
    floors = floors_for(tally, arm, check)
    chance = 0.0 if floors is None else mean_floor(floors[positions]) or 0.0
    lent = positions if tally.plan.arms[arm].kind.lender else ()
    return luckiest_rate(len(positions), chance, (tally.golds[check][place] for place in lent))


def _must_pass(tally: Tally, arm: str, check: str, control: Control) -> _ControlOutcome:
    column = tally.columns[arm, check]
    pass_rate = column.pass_rate()
    bar = _DEFAULT_PASS_RATE if control.rate is None else control.rate
    return _ControlOutcome(
        behaved=pass_rate is not None and pass_rate >= bar - TIE,
        rate=bar,
        leaks=column.positions[column.reps_marked(WARNED, FAILED) > 0],
        account=_account(pass_rate, "at least", bar),
    )


def _account(pass_rate: float | None, side: str, bar: float) -> str:
    passed = "nothing" if pass_rate is None else percent(pass_rate)
    return f"it passed {passed}, and the bar is {side} {percent(bar)}"


def _must_lose(tally: Tally, arm: str, check: str, control: Control) -> _ControlOutcome:
    positions = tally.columns[arm, check].positions
    reference = tally.plan.checks[check].against or tally.plan.reference
    if reference is None or not tally.can_pair(arm, reference, check):
        return _ControlOutcome(
            False, None, positions[:0], "", fault="there is no reference to lose to"
        )
    pairing = pair_arms(tally, arm, reference, check)
    found, (_, theirs) = pairing.test, tally.sides(arm, reference, check)
    record = wording.record(found.wins, found.losses, found.delta, found.interval)
    is_unsettled = pairing.lacks and found.exclusions_matter()
    return _ControlOutcome(
        fault=wording.what_would_settle(pairing.lacks).removesuffix(".") if is_unsettled else None,
        behaved=pairing.outcome() == "worse",
        rate=None,
        leaks=pairing.not_lost(),
        account=f"its pair with {reference} is {pairing.outcome()}, with {record}",
        waiting=bool(theirs.within(positions).reps_marked(PENDING).any()),
    )
