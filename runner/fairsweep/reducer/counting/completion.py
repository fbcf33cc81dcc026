"""Completing a case's stored results, so that every planned one is there to count."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord, FinishedTask
from fairsweep_definitions.checks.builtin.preference import overall, reversed_comparison
from fairsweep_definitions.checks.core.bands import band, measured
from fairsweep_definitions.checks.scoring.across_reps import AcrossReps
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.results import Result, not_applicable, not_measured
from fairsweep_definitions.schema.plan import PlannedCheck

StoredResult = dict[str, Any]

NOT_RUN = not_measured("The task has not run.").stored()
SPARED = not_measured("The arm stopped early, before this case.").stored() | {"state": "spared"}
_NOT_REPORTED = not_measured("The task reported nothing for this check.").stored()
_OUT_OF_SCOPE = not_applicable("The case is outside this check's tags or sample.").stored()


class Reps(NamedTuple):
    """One arm's planned reps of one case, in order. A pending task is None."""

    arm: str
    finished_tasks: list[FinishedTask | None]
    results: dict[str, list[StoredResult]]
    stopped: bool  # the arm stopped before this case, so an unfinished task was spared


class Completer:
    """A filler of gaps: it adds the checks over several reps, and each result that never came.

    Without `pool` it never reads the whole ledger, and leaves checks over a whole arm unmeasured.
    """

    def __init__(
        self, ledger: Ledger, arms: Collection[str] | None = None, *, pool: bool = True
    ) -> None:
        self._plan = plan = ledger.plan
        self._across = AcrossReps(plan)
        self._ranked = [check for check in plan.preferences if check.ranks]
        # A check over all of an arm's answers must see them before any case can be completed.
        for record in ledger.records(arms=arms) if pool and self._across.pooled else ():
            for name, finished in record.finished_tasks.items():
                if name not in record.stopped:
                    self._across.observe(name, _results_by_rep(finished))
        self.checks = {
            name: [check for check in plan.checks.values() if check.root in arm.checks]
            for name, arm in plan.arms.items()
        }

    def complete(self, record: CaseRecord) -> Iterator[Reps]:
        completed = list(self._own_results(record))
        for check in self._ranked:
            live = [reps for reps in completed if self._plan.arms[reps.arm].live]
            ranked = {reps.arm: reps.results[check.name] for reps in live if len(live) > 1}
            for rep in range(self._plan.definition.reps):
                self._share_comparisons(check, ranked, rep)
        return iter(completed)

    def _share_comparisons(
        self, check: PlannedCheck, results: dict[str, list[StoredResult]], rep: int
    ) -> None:
        """A ranked pair is judged in one arm's task, and counts for both."""
        shared: dict[str, dict[str, Result]] = {arm: {} for arm in results}
        for arm, reps in results.items():
            stored = reps[rep].get("details", {}).get("against", {})
            for rival in shared.keys() & self._plan.arms[arm].rivals[check.name]:
                shared[arm][rival] = found = Result(**stored.get(rival, reps[rep]))
                shared[rival][arm] = reversed_comparison(found, check.threshold)
        for arm, reps in results.items():
            if reps[rep]["state"] != "not_applicable":
                own = {rival: shared[arm][rival] for rival in results if rival in shared[arm]}
                reps[rep] = overall(own, check.threshold).stored()

    def _own_results(self, record: CaseRecord) -> Iterator[Reps]:
        for arm, finished in record.finished_tasks.items():
            if finished and self._across.needed:
                self._across.complete(arm, _results_by_rep(finished))
            finished_tasks = [finished.get(rep) for rep in range(1, self._plan.arms[arm].reps + 1)]
            unfinished = SPARED if arm in record.stopped else NOT_RUN
            results = {
                check.name: self._results(check, record.case, finished_tasks, unfinished)
                for check in self.checks[arm]
            }
            yield Reps(arm, finished_tasks, results, arm in record.stopped)

    def _results(
        self,
        check: PlannedCheck,
        case: Case,
        finished_tasks: list[FinishedTask | None],
        unfinished: StoredResult,
    ) -> list[StoredResult]:
        absent = unfinished if self.covers(check, case) else _OUT_OF_SCOPE
        if check.reward and check.parent:
            wholes = self._results(
                self._plan.checks[check.parent], case, finished_tasks, unfinished
            )
            return [_reward_part(check, whole) for whole in wholes]
        return [
            finished_task.results.get(check.name, _NOT_REPORTED) if finished_task else absent
            for finished_task in finished_tasks
        ]

    def covers(self, check: PlannedCheck, case: Case) -> bool:
        if not check.covers(case):
            return False
        return check.parent is None or self.covers(self._plan.checks[check.parent], case)


def _reward_part(check: PlannedCheck, whole: StoredResult) -> StoredResult:
    """An answer that got no rewards at all fares on each part as it does on the whole."""
    details = whole.get("details", {})
    if (rewards := details.get("rewards")) is None:
        return whole
    if not 0 <= (reward := rewards.get(check.reward, -1)) <= 1:
        return not_applicable("The task's tests give no such reward.").stored()
    return measured(band(reward, check.threshold, None), reward, "").stored()


def _results_by_rep(finished: dict[int, FinishedTask]) -> dict[int, dict[str, StoredResult]]:
    return {rep: finished_task.results for rep, finished_task in finished.items()}
