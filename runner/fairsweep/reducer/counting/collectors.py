"""What is kept of each task and result as a ledger streams past: a few bytes, and no text."""

import math
from array import array
from collections import Counter
from typing import get_args

import numpy as np

from fairsweep.ledger.records import Scenario
from fairsweep.reducer.counting import column
from fairsweep.reducer.counting.column import Column
from fairsweep.reducer.counting.completion import NOT_RUN, StoredResult
from fairsweep.reducer.document import Severity
from fairsweep.statistics.inference import Flags, Floats, Integers
from fairsweep_definitions.plan import PlannedCheck

SEVERITIES: tuple[Severity, ...] = get_args(Severity)

_MEASURED_MARKS = {"PASS": column.PASSED, "WARN": column.WARNED, "FAIL": column.FAILED}
# After these, the agent's own answer never reached the checks.
_CRASHES = frozenset({"agent_error", "timeout", "filtered", "crashed"})
_MOST_REASONS = 50
_LONGEST_REASON = 300


class TaskCollector:
    """One arm's tasks. Its arrays have a row for each case that the arm is planned on."""

    def __init__(self, reps: int) -> None:
        self.reps = reps
        self.failures: Counter[str] = Counter()
        self.cut_off = 0
        self.answered_cases = 0
        self.answers_differ = False
        self._first_digest: int | None = None
        self._positions = array("q")
        self._crashed = bytearray()
        self._costs = array("d")
        self._latencies = array("d")

    def add(self, position: int, scenarios: list[Scenario | None]) -> None:
        crashed = answered = False
        for scenario in scenarios:
            if scenario is None:
                self._costs.append(math.nan)
                continue
            self._costs.append(math.nan if scenario.cost_usd is None else scenario.cost_usd)
            self.cut_off += scenario.cut_off
            if scenario.failure:
                self.failures[scenario.failure] += 1
                crashed = crashed or scenario.failure in _CRASHES
            else:
                answered = True
                self._add_answer(scenario)
        self._positions.append(position)
        self._crashed.append(crashed)
        self.answered_cases += answered

    def _add_answer(self, scenario: Scenario) -> None:
        if scenario.latency_ms is not None:
            self._latencies.append(scenario.latency_ms)
        if self._first_digest is None:
            self._first_digest = scenario.output_digest
        elif scenario.output_digest != self._first_digest:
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
        self.worst_severity: Severity | None = None
        self.example_failure: str | None = None
        self.judged_by: set[str | None] = set()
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
            self._marks.append(mark)
            self._scores.append(result["score"])
            if mark != column.PASSED:
                self._add_failure(result.get("reason", ""), details.get("severity"))
            if "rubric" in details:
                self.judged_by.add(details.get("model"))

    def _add_unmeasured(self, result: StoredResult) -> int:
        if result["state"] == "not_applicable":
            return column.NOT_APPLICABLE
        reason = result.get("reason", "")[:_LONGEST_REASON]
        if reason in self.unmeasured_reasons or len(self.unmeasured_reasons) < _MOST_REASONS:
            self.unmeasured_reasons[reason] += 1
        if result is NOT_RUN:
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
