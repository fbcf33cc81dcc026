"""Each rule of a gate, decided on the worst and the best that the unmeasured reps could be."""

from collections.abc import Callable
from typing import NamedTuple

from fairsweep.formats import count, percent
from fairsweep.reducer import wording
from fairsweep.reducer.counting.column import (
    ERRORED,
    FAILED,
    JUDGE_FILTERED,
    NOT_APPLICABLE,
    PASSED,
    PENDING,
    SKIPPED,
    WARNED,
    Column,
)
from fairsweep.reducer.document import GateStatus
from fairsweep.reducer.measures.chance import luck, mean_floor
from fairsweep.reducer.measures.pairs import Pairing
from fairsweep.statistics.contrast import Contrast
from fairsweep.statistics.inference import ALPHA, TIE, Floats, Integers
from fairsweep.statistics.preference import EVEN, p_above_even
from fairsweep.statistics.terms import Interval

_DEPENDS = ", so it depends on the unmeasured reps"


class Decision(NamedTuple):
    status: GateStatus
    account: str
    required: float | None = None
    value: float | None = None
    range: Interval | None = None


NOTHING_TO_DECIDE = Decision("undecided", "the check applies to none of the gate's cases")
NO_PAIR = Decision("undecided", "there is no other live arm to pair it with")


def _status(holds_at_worst: bool, holds_at_best: bool) -> GateStatus:
    if holds_at_worst != holds_at_best:
        return "undecided"
    return "passed" if holds_at_worst else "failed"


def min_rate(
    column: Column, rates_by_k: Callable[[Integers, int], list[float]], k: int, required: float
) -> Decision:
    """`rates_by_k` is pass@k or pass^k. At k = 1, either is the pass rate."""
    if not column.applicable.any():
        return NOTHING_TO_DECIDE
    if k > column.reps:
        return Decision("undecided", f"it needs {k} reps, and the arm ran {column.reps}", required)

    def rate(passes: Integers) -> float:
        return rates_by_k(passes, column.reps)[k - 1]

    worst = rate(column.passes[column.applicable])
    best = rate(column.most_passes[column.applicable])
    value = rate(column.passes[column.measured]) if column.measured.any() else None
    status = _status(worst >= required - TIE, best >= required - TIE)
    found = percent(worst) if worst == best else f"between {percent(worst)} and {percent(best)}"
    account = f"it is {found}, and {percent(required)} is required"
    account += _DEPENDS if status == "undecided" else ""
    return Decision(status, account, required, value, (worst, best))


def above_floor(column: Column, floors: Floats | None, groups: Integers | None) -> Decision:
    if not column.applicable.any():
        return NOTHING_TO_DECIDE
    if floors is None:
        return Decision("undecided", "the check has no usable floor")
    floors = floors[column.positions[column.applicable]]
    first_reps = column.marks[column.applicable, 0]
    worst, best = first_reps == PASSED, (first_reps == PASSED) | (first_reps > NOT_APPLICABLE)
    fewest, most, floor = int(worst.sum()), int(best.sum()), mean_floor(floors)
    worst_p, best_p = luck(worst, floors, groups), luck(best, floors, groups)
    if floor is None or worst_p is None or best_p is None:
        return Decision("undecided", "no test can be made against a floor of 0 or 1", floor)
    status = _status(worst_p <= ALPHA, best_p <= ALPHA)
    found = f"{fewest:,}" if fewest == most else f"between {fewest:,} and {most:,}"
    p = f"{worst_p:.2g}" if fewest == most else f"{best_p:.2g} to {worst_p:.2g}"
    account = (
        f"{found} of {len(floors):,} first reps passed, and chance is {percent(floor)} (p = {p})"
    )
    account += _DEPENDS if status == "undecided" else ""
    known = len(floors) - (most - fewest)
    value = fewest / known if known else None
    return Decision(status, account, floor, value, (fewest / len(floors), most / len(floors)))


def above_even(column: Column, groups: Integers | None) -> Decision:
    """`above_floor` for a preference, whose floor is a win rate."""
    if not column.applicable.any():
        return NOTHING_TO_DECIDE
    worst, best = (
        column.case_scores(unmeasured_pass=won)[column.applicable] for won in (False, True)
    )
    least, most = float(worst.mean()), float(best.mean())
    worst_p, best_p = p_above_even(worst, groups), p_above_even(best, groups)
    status = _status(worst_p <= ALPHA, best_p <= ALPHA)
    found = percent(least) if least == most else f"between {percent(least)} and {percent(most)}"
    p = f"{worst_p:.2g}" if least == most else f"{best_p:.2g} to {worst_p:.2g}"
    account = f"its win rate is {found}, and chance is {percent(EVEN)} (p = {p})"
    account += _DEPENDS if status == "undecided" else ""
    value = float(column.case_scores()[column.measured].mean()) if column.measured.any() else None
    return Decision(status, account, EVEN, value, (least, most))


def min_measured(column: Column, required: float) -> Decision:
    if not len(column):
        return NOTHING_TO_DECIDE
    share = int(column.measured.sum()) / len(column)
    beyond_reach = column.reps_marked(NOT_APPLICABLE, SKIPPED, ERRORED, JUDGE_FILTERED) > 0
    reachable = int((~beyond_reach).sum()) / len(column)
    status = _status(share >= required - TIE, reachable >= required - TIE)
    found = percent(share) if share == reachable else f"at most {percent(reachable)}"
    account = (
        f"{found} of {count(len(column), 'case')} can be measured,"
        f" and {percent(required)} is required"
    )
    status = "void" if status == "failed" else status
    return Decision(status, account, required, share, (share, reachable))


def no_regression(pairing: Pairing) -> Decision:
    if pairing.stopped:
        return _at_stop(pairing, pairing.claim() != "worse", None)
    decision = _paired_rule(pairing, lambda found: pairing.outcome(found) != "worse", None)
    found = pairing.test
    unproven_loss = pairing.outcome() == "underpowered" and found.losses > found.wins
    if decision.status == "passed" and unproven_loss:
        account = f"{decision.account}, and too few cases differ to rule out a regression"
        return decision._replace(status="warned", account=account)
    return decision


def max_drop(pairing: Pairing, drop: float) -> Decision:
    limit = f"; the interval must stay above {-drop * 100:.1f} points"
    if pairing.stopped:
        holds = pairing.interval is not None and pairing.interval[0] > -drop
        return _at_stop(pairing, holds, -drop, limit)
    return _paired_rule(pairing, lambda found: found.rules_out(drop), -drop, limit)


def _at_stop(pairing: Pairing, holds: bool, required: float | None, limit: str = "") -> Decision:
    """Neither arm of a gated pair stops until the rule is decided, whatever went unmeasured."""
    return _paired_rule(pairing, lambda _: holds, required, f", when the pair stopped{limit}")


def _paired_rule(
    pairing: Pairing, holds: Callable[[Contrast], bool], required: float | None, ending: str = ""
) -> Decision:
    found = pairing.test
    record = wording.record(found.wins, found.losses, found.delta, pairing.interval)
    account = f"against {pairing.reference}, {record}{ending}"
    status = _status(holds(found.at_worst), holds(found.at_best)) if found.paired else "undecided"
    if status == "undecided" and pairing.lacks:
        account += f". {wording.what_would_settle(pairing.lacks).removesuffix('.')}"
    ends = (float(found.least.mean()), float(found.most.mean())) if found.paired else None
    return Decision(status, account, required, found.delta, ends)


def every_task(column: Column) -> Decision:
    """A preset's default gate."""
    passed = int(column.passes.sum())
    warned = int(column.reps_marked(WARNED).sum())
    failed = int(column.reps_marked(FAILED).sum())
    unknown = int(column.reps_marked(SKIPPED, ERRORED, JUDGE_FILTERED, PENDING).sum())
    measured = passed + warned + failed
    total = measured + unknown
    if not total:
        return NOTHING_TO_DECIDE
    outcomes: list[tuple[GateStatus, int, str]] = [
        ("failed", failed, "failed"),
        ("undecided", unknown, "went unmeasured"),
        ("warned", warned, "warned"),
        ("passed", passed, "passed"),
    ]
    status, number, verb = next(outcome for outcome in outcomes if outcome[1])
    account = f"{number:,} of {count(total, 'scenario')} {verb}"
    value = passed / measured if measured else None
    return Decision(status, account, 1.0, value, (passed / total, (passed + unknown) / total))
