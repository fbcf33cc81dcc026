"""One arm's figures on one check, and on the cases that `paired_with` joins."""

import math

import numpy as np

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
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import Counted, ScoreRow, Statuses, Twins
from fairsweep.reducer.measures.chance import floor_test
from fairsweep.statistics.anytime import rate_interval
from fairsweep.statistics.bounded import mean_interval
from fairsweep.statistics.groups import share_interval
from fairsweep.statistics.inference import (
    Floats,
    Integers,
    pass_at_k,
    pass_hat_k,
)
from fairsweep.statistics.preference import win_rate_interval
from fairsweep.statistics.terms import Interval
from fairsweep_definitions.schema.plan import PlannedCheck

_LISTED_REASONS = 3


def score_row(tally: Tally, arm: str, check: str, cases: Integers | None = None) -> ScoreRow:
    """The score on the cases at these positions; None is all of them."""
    column = tally.columns[arm, check].within(cases)
    planned = tally.plan.checks[check]
    passes = column.passes[column.measured]
    measured, not_measured = len(passes), int(column.not_measured.sum())
    flaky = (column.passes > 0) & (column.reps_marked(WARNED, FAILED) > 0)
    reasons = tally.results[arm, check].unmeasured_reasons.most_common(_LISTED_REASONS)
    spared = len(tally.spared(arm, check, cases))
    causes = tally.results[arm, check].failure_causes.most_common() if cases is None else []
    lacking, least_rate = _lacking(tally.owed(arm, check, cases), planned)
    groups = tally.groups(column.positions[column.measured], cases)
    return ScoreRow(
        arm=arm,
        check=check,
        cases=len(column),
        measured=measured,
        not_applicable=len(column) - measured - not_measured,
        not_measured=not_measured,
        mean=_mean(column.case_scores()[column.measured]) if measured else None,
        pass_rate=column.pass_rate(),
        interval=_interval(column, groups, anytime=spared > 0) if measured else None,
        pass_at_k=_by_k(pass_at_k(passes, column.reps)) if measured else None,
        pass_hat_k=_by_k(pass_hat_k(passes, column.reps)) if measured else None,
        floor=floor_test(tally, arm, check, column, groups, anytime=spared > 0),
        live=tally.plan.arms[arm].live,
        mean_range=_mean_range(column),
        pass_rate_range=_pass_rate_range(column),
        lacking=lacking,
        least_rate=least_rate,
        statuses=_statuses(column),
        parent=planned.parent,
        weight=planned.weight,
        effect=planned.effect,
        warned=tally.case_list(column.positions[column.reps_marked(WARNED) > 0]),
        flaky=tally.case_list(column.positions[flaky]),
        twins=both_passed(tally.twins, column),
        cost_per_pass_usd=_cost_per_pass(tally, arm, column),
        mean_interval=_mean_interval(column, planned, groups, anytime=spared > 0)
        if measured
        else None,
        against="all" if planned.ranks and tally.plan.arms[arm].live else planned.against,
        spared=spared,
        anytime=spared > 0,
        failure_causes=[Counted(text=cause, count=count) for cause, count in causes],
        unmeasured_reasons=[
            Counted(text=text, count=count) for text, count in reasons if cases is None
        ],
    )


def _lacking(owed: Column, check: PlannedCheck) -> tuple[int, float | None]:
    """How many finished cases the arm lacks, and its main rate if it failed what it lacks."""
    counted = owed.applicable & (owed.reps_marked(PENDING) == 0)
    least = owed.case_scores() if check.against else owed.passes / owed.reps
    return int((counted & ~owed.measured).sum()), _mean(least[counted]) if counted.any() else None


def _interval(column: Column, groups: Integers | None, *, anytime: bool) -> Interval:
    if anytime:
        worst, best = column.passes[column.applicable], column.most_passes[column.applicable]
        return rate_interval(worst / column.reps, best / column.reps)
    return share_interval(column.passes[column.measured] / column.reps, groups)


def _mean_interval(
    column: Column, check: PlannedCheck, groups: Integers | None, *, anytime: bool
) -> Interval | None:
    if anytime:
        ends = (column.case_scores(unmeasured_pass=won) for won in (False, True))
        return rate_interval(*(scores[column.applicable] for scores in ends))
    scores = column.case_scores()[column.measured]
    if check.against:
        return win_rate_interval(scores, groups)
    return mean_interval(scores, graded=column.graded, groups=groups)


def _mean(values: Floats) -> float:
    return math.fsum(values) / len(values)


def _by_k(rates: list[float]) -> dict[str, float]:
    return {str(k): rate for k, rate in enumerate(rates, start=1)}


def _mean_range(column: Column) -> Interval | None:
    if not column.applicable.any():
        return None
    worst = column.case_scores(unmeasured_pass=False)[column.applicable]
    best = column.case_scores(unmeasured_pass=True)[column.applicable]
    return _mean(worst), _mean(best)


def _pass_rate_range(column: Column) -> Interval | None:
    reps = int(column.applicable.sum()) * column.reps
    if not reps:
        return None
    worst, best = column.passes[column.applicable], column.most_passes[column.applicable]
    return int(worst.sum()) / reps, int(best.sum()) / reps


def _statuses(column: Column) -> Statuses:
    counts = np.bincount(column.marks.ravel(), minlength=PENDING + 1).tolist()
    return Statuses(
        passed=counts[PASSED],
        warned=counts[WARNED],
        failed=counts[FAILED],
        skipped=counts[NOT_APPLICABLE] + counts[SKIPPED],
        errored=counts[ERRORED] + counts[JUDGE_FILTERED],
        pending=counts[PENDING],
    )


def _cost_per_pass(tally: Tally, arm: str, column: Column) -> float | None:
    tasks = tally.tasks[arm]
    costs = tasks.costs[np.searchsorted(tasks.positions, column.positions[column.measured])]
    known = costs[~np.isnan(costs)]
    pass_rate = column.pass_rate()
    return _mean(known) / pass_rate if pass_rate and len(known) else None


def both_passed(twins: Integers, column: Column) -> Twins | None:
    """Each rep of a case is set beside the same rep of its partner."""
    if not len(twins):
        return None
    held = twins[np.isin(twins, column.positions).all(axis=1)]
    if not len(held):
        return None
    rows = np.searchsorted(column.positions, held)
    rows = rows[column.measured[rows].all(axis=1)]
    together = (column.marks[rows] == PASSED).all(axis=1)
    share = float(together.mean()) if len(rows) else None
    return Twins(pairs=len(held), measured=len(rows), both_passed=share)


def all_checks(columns: list[Column]) -> Column:
    """One arm's checks as one, since twins are often told apart by tags and scored by two."""
    marks = np.stack([column.marks for column in columns])
    combined = np.select(
        [
            (marks > NOT_APPLICABLE).any(axis=0),
            (marks == NOT_APPLICABLE).all(axis=0),
            ((marks == PASSED) | (marks == NOT_APPLICABLE)).all(axis=0),
        ],
        [SKIPPED, NOT_APPLICABLE, PASSED],
        default=FAILED,
    ).astype(np.uint8)
    return Column(columns[0].positions, combined, (combined == PASSED).astype(np.float64))
