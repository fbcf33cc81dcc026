"""The results of a range of cases as columns, read without the cases: quick enough to search."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.search import cases_between, results_between
from fairsweep.reducer.counting import column as marks
from fairsweep.reducer.counting.column import Column
from fairsweep.reducer.counting.completion import Completer, StoredResult
from fairsweep.statistics.inference import Flags, Integers
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.schema.plan import PlannedCheck

Results = dict[str, StoredResult]
# Each finished task as (row, rep from 0, whether it has no answer, index), and what is indexed.
_Tasks = tuple[list[tuple[int, int, bool, int]], list[Results]]

_MARKS = {"PASS": marks.PASSED, "WARN": marks.WARNED, "FAIL": marks.FAILED, "ERROR": marks.ERRORED}


@dataclass(frozen=True)
class ArmResults:
    """One arm's tasks, with a row for each case. `grid` indexes `results`, or is past them."""

    checks: dict[str, PlannedCheck]
    results: Sequence[Results]
    grid: Integers
    unanswered: Flags
    spared: Flags

    def column(self, check: str, rival: str | None = None) -> Column | None:
        """None if the check does not score the arm. `rival` picks one of a preference's."""
        if check not in self.checks:
            return None
        found = [result.get(check, {}) for result in self.results]
        if rival is not None:
            found = [each.get("details", {}).get("against", {}).get(rival, each) for each in found]
        return Column(
            np.arange(len(self.grid)),
            np.array([*map(_mark, found), marks.PENDING], dtype=np.uint8)[self.grid],
            np.array([each.get("score") for each in (*found, {})], dtype=np.float64)[self.grid],
            self.checks[check].collapse,
        )


class ResultReader:
    """A reader of ranges. As in a tally, what an arm answered after its stop is left out."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._plan = ledger, ledger.plan
        self._completer = Completer(ledger, pool=False)
        self._stops = ledger.decisions().stops
        checks = self._plan.checks.values()
        self._spans_tasks = any(
            check.scope != "answer" or check.ranks or check.reward for check in checks
        )

    def read(self, arms: Collection[str], start: int, end: int) -> dict[str, ArmResults]:
        cases = cases_between(self._ledger, start, end)
        tasks = self._completed(start, end) if self._spans_tasks else self._stored(arms, start, end)
        return {arm: self._arranged(arm, cases, tasks[arm]) for arm in arms}

    def _stored(self, arms: Collection[str], start: int, end: int) -> dict[str, _Tasks]:
        numbers = self._ledger.arm_numbers
        tasks: dict[int, list[tuple[int, int, bool, int]]] = {numbers[arm]: [] for arm in arms}
        # Most tasks have the same few results, which are then decoded once.
        seen: dict[int, dict[bytes, int]] = {number: {} for number in tasks}
        for arm, row, rep, failed, body in results_between(self._ledger, arms, start, end):
            tasks[arm].append((row, rep, failed, seen[arm].setdefault(body, len(seen[arm]))))
        return {arm: (tasks[numbers[arm]], list(map(loads, seen[numbers[arm]]))) for arm in arms}

    def _completed(self, start: int, end: int) -> dict[str, _Tasks]:
        found: dict[str, _Tasks] = {arm: ([], []) for arm in self._plan.arms}
        for row, record in enumerate(islice(self._ledger.records(start), end - start)):
            for reps in self._completer.complete(record):
                tasks, results = found[reps.arm]
                for rep, finished_task in enumerate(reps.finished_tasks):
                    if finished_task is not None:
                        tasks.append((row, rep, bool(finished_task.failure), len(results)))
                        results.append({check: each[rep] for check, each in reps.results.items()})
        return found

    def _arranged(self, name: str, cases: list[tuple[str, int]], found: _Tasks) -> ArmResults:
        arm, stop, (tasks, results) = self._plan.arms[name], self._stops.get(name), found
        table = np.array(tasks, dtype=np.int64).reshape(-1, 4)
        rows, reps, failed, indices = table[table[:, 1] < arm.reps].T
        grid = np.full((len(cases), arm.reps), len(results))
        grid[rows, reps] = indices
        spared = np.array([rank for _, rank in cases]) >= (stop.cases if stop else math.inf)
        counts = ~spared
        if arm.sample is not None:
            counts &= np.array([case in arm.sample for case, _ in cases])
        grid[~counts] = len(results)
        unanswered = np.isin(np.arange(len(cases)), rows[failed > 0]) & counts
        checks = {check.name: check for check in self._completer.checks[name]}
        return ArmResults(checks, results, grid, unanswered, spared)


def _mark(result: StoredResult) -> int:
    if result.get("state") == "not_applicable":
        return marks.NOT_APPLICABLE
    return _MARKS.get(result.get("status", ""), marks.SKIPPED)
