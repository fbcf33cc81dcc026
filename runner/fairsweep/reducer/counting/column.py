"""One arm's results on one check as arrays, and the collectors that fill them."""

import math
from array import array
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from fairsweep.ledger.labels import SETTLED_BY_RULE
from fairsweep.ledger.records import FinishedTask
from fairsweep.reducer.counting import column
from fairsweep.reducer.counting.completion import NOT_RUN, StoredResult
from fairsweep.reducer.document import AGENT_FAILURES, Severity
from fairsweep.statistics.inference import Flags, Floats, Integers
from fairsweep_definitions.schema.definition import Collapse
from fairsweep_definitions.schema.plan import PlannedCheck

# The mark of one result. The order matters: measured, not applicable, then not measured.
PASSED, WARNED, FAILED, NOT_APPLICABLE, SKIPPED, ERRORED, JUDGE_FILTERED, PENDING = range(8)

_AVERAGES: dict[Collapse, Callable[..., Floats]] = {"mean": np.mean, "median": np.median}

SEVERITIES: tuple[Severity, ...] = get_args(Severity)

_MEASURED_MARKS = {"PASS": column.PASSED, "WARN": column.WARNED, "FAIL": column.FAILED}
# After these, the agent's own answer never reached the checks.
_CRASHES = frozenset({"agent_error", "timeout", "limit", "filtered", "crashed"})
_MOST_REASONS = 50
_LONGEST_REASON = 300


@dataclass(frozen=True)
class Column:
    """One arm's results on one check, with a row for each case.

    `positions` are the cases' places in the run, ascending. An unmeasured score is NaN.

    Every array that it gives has one value for each case.
    """

    positions: Integers
    marks: NDArray[np.uint8]
    scores: Floats
    collapse: Collapse = "mean"

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def reps(self) -> int:
        return int(self.marks.shape[1])

    @property
    def graded(self) -> bool:
        """Whether a score that counts lies between 0 and 1."""
        partial = (self.scores > 0) & (self.scores < 1)
        return self.collapse in _AVERAGES and bool(partial.any())

    def within(self, positions: Integers | None) -> "Column":
        """Its rows for these cases; None is all of them."""
        if positions is None or np.array_equal(positions, self.positions):
            return self
        rows = np.searchsorted(self.positions, positions)
        held = rows < len(self)
        rows = rows[held][self.positions[rows[held]] == positions[held]]
        return Column(self.positions[rows], self.marks[rows], self.scores[rows], self.collapse)

    def owing(self, due: Flags) -> "Column":
        """The same, but where a case is `due`, a rep that the check did not apply to is unmeasured.

        A check that applied for another arm could have for this one, which may have given up.
        """
        owed = due[:, None] & (self.marks == NOT_APPLICABLE)
        if not owed.any():
            return self
        marks = np.where(owed, SKIPPED, self.marks).astype(np.uint8)
        return Column(self.positions, marks, self.scores, self.collapse)

    def at_even_odds(self) -> "Column":
        """The other side of a preference: the same cases, each with a score of 0.5."""
        marks = np.where(self.marks == NOT_APPLICABLE, self.marks, FAILED).astype(np.uint8)
        return Column(self.positions, marks, np.full_like(self.scores, 0.5))

    def reps_marked(self, *marks: int) -> Integers:
        counts = np.zeros(len(self), dtype=np.int64)
        for mark in marks:
            counts += (self.marks == mark).sum(axis=1)
        return counts

    @cached_property
    def measured(self) -> Flags:
        return np.asarray((self.marks < NOT_APPLICABLE).all(axis=1))

    @cached_property
    def not_measured(self) -> Flags:
        return np.asarray((self.marks > NOT_APPLICABLE).any(axis=1))

    @cached_property
    def applicable(self) -> Flags:
        """Whether the case would be measured, had the instrument never failed."""
        return np.asarray((self.marks != NOT_APPLICABLE).all(axis=1))

    @property
    def passes(self) -> Integers:
        return self.reps_marked(PASSED)

    @property
    def most_passes(self) -> Integers:
        """The passes if every unmeasured rep had passed."""
        return self.reps_marked(PASSED, SKIPPED, ERRORED, JUDGE_FILTERED, PENDING)

    def case_scores(self, *, unmeasured_pass: bool = False) -> Floats:
        """The reps collapsed. For a measured case, `unmeasured_pass` makes no difference."""
        if average := _AVERAGES.get(self.collapse):
            scores = np.where(np.isnan(self.scores), float(unmeasured_pass), self.scores)
            return average(scores, axis=1)
        passes = self.most_passes if unmeasured_pass else self.passes
        needed = {"all": self.reps, "majority": self.reps // 2 + 1, "any": 1}[self.collapse]
        return (passes >= needed).astype(np.float64)

    def pass_rate(self) -> float | None:
        passes = self.passes[self.measured]
        return int(passes.sum()) / (len(passes) * self.reps) if len(passes) else None


def _count(reasons: Counter[str], reason: str) -> None:
    reason = reason[:_LONGEST_REASON]
    if reason in reasons or len(reasons) < _MOST_REASONS:
        reasons[reason] += 1


class TaskCollector:
    """One arm's tasks. Its arrays have a row for each case that the arm is planned on."""

    def __init__(self, reps: int) -> None:
        self.reps = reps
        self.failures: Counter[str] = Counter()
        self.failure_messages: Counter[str] = Counter()
        self.cut_off = 0
        self.answered_cases = 0
        self.answers_differ = False
        self._first_digest: int | None = None
        self._positions = array("q")
        self._crashed = bytearray()
        self._costs = array("d")
        self._latencies = array("d")

    def add(self, position: int, finished_tasks: list[FinishedTask | None]) -> None:
        crashed = answered = False
        for finished_task in finished_tasks:
            if finished_task is None:
                self._costs.append(math.nan)
                continue
            self._costs.append(
                math.nan if finished_task.cost_usd is None else finished_task.cost_usd
            )
            self.cut_off += finished_task.cut_off
            if finished_task.failure:
                self._add_failure(finished_task, finished_task.failure)
                crashed = crashed or finished_task.failure in _CRASHES
            else:
                answered = True
                self._add_answer(finished_task)
        self._positions.append(position)
        self._crashed.append(crashed)
        self.answered_cases += answered

    def _add_failure(self, finished_task: FinishedTask, kind: str) -> None:
        self.failures[kind] += 1
        for result in finished_task.results.values() if kind in AGENT_FAILURES else ():
            if result.get("details", {}).get("cause") == kind:
                _count(self.failure_messages, result.get("reason", "").removeprefix("Excluded: "))
                break

    def _add_answer(self, finished_task: FinishedTask) -> None:
        if finished_task.latency_ms is not None:
            self._latencies.append(finished_task.latency_ms)
        if self._first_digest is None:
            self._first_digest = finished_task.output_digest
        elif finished_task.output_digest != self._first_digest:
            self.answers_differ = True

    @property
    def positions(self) -> Integers:
        return np.frombuffer(self._positions, dtype=np.int64)

    @property
    def crashed(self) -> Flags:
        return np.frombuffer(self._crashed, dtype=np.bool_)

    @property
    def costs(self) -> Floats:
        """Dollars for each rep of each case; NaN where unknown."""
        return np.frombuffer(self._costs, dtype=np.float64).reshape(-1, self.reps)

    @property
    def latencies(self) -> Floats:
        return np.frombuffer(self._latencies, dtype=np.float64)


class ResultCollector:
    """One arm's results on one check."""

    def __init__(self, check: PlannedCheck) -> None:
        self._check = check
        self.unmeasured_reasons: Counter[str] = Counter()
        self.failure_causes: Counter[str] = Counter()
        self.worst_severity: Severity | None = None
        self.example_failure: str | None = None
        self.judged_by: set[str | None] = set()
        self.settled_by_rule: list[int] = []  # indexes into the flattened marks
        self._marks = bytearray()
        self._scores = array("d")

    def add(self, results: list[StoredResult]) -> None:
        for result in results:
            mark = _MEASURED_MARKS.get(result["status"])
            details = result.get("details", {})
            if mark is None:
                self._marks.append(self._add_unmeasured(result))
                self._scores.append(math.nan)
                continue
            if details and details.get("cause") in SETTLED_BY_RULE:
                self.settled_by_rule.append(len(self._marks))
            self._marks.append(mark)
            self._scores.append(result["score"])
            if mark != column.PASSED:
                self._add_failure(result.get("reason", ""), details.get("severity"))
            if mark == column.FAILED and "cause" in details:
                self.failure_causes[details["cause"]] += 1
            if "rubric" in details:
                self.judged_by.add(details.get("model"))

    def _add_unmeasured(self, result: StoredResult) -> int:
        if result["state"] == "not_applicable":
            return column.NOT_APPLICABLE
        _count(self.unmeasured_reasons, result.get("reason", ""))
        if result.get("reason") == NOT_RUN["reason"]:
            return column.PENDING
        if result["status"] != "ERROR":
            return column.SKIPPED
        filtered = result.get("details", {}).get("cause") == "judge_filtered"
        return column.JUDGE_FILTERED if filtered else column.ERRORED

    def _add_failure(self, reason: str, severity: Severity | None) -> None:
        if severity != self.worst_severity and severity in SEVERITIES:
            worst = self.worst_severity
            if worst is None or SEVERITIES.index(severity) < SEVERITIES.index(worst):
                self.worst_severity, self.example_failure = severity, None
        if self.example_failure is None and reason:
            self.example_failure = reason[:_LONGEST_REASON]

    def column(self, tasks: TaskCollector) -> Column:
        return Column(
            tasks.positions,
            np.frombuffer(self._marks, dtype=np.uint8).reshape(-1, tasks.reps),
            np.frombuffer(self._scores, dtype=np.float64).reshape(-1, tasks.reps),
            self._check.collapse,
        )
