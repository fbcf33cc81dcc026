"""The comparisons behind preference checks, for each arm against each of its rivals."""

from collections import Counter
from collections.abc import Mapping
from itertools import permutations
from typing import Any

from fairsweep.reducer.counting.column import Column, ResultCollector, TaskCollector
from fairsweep.reducer.counting.completion import StoredResult
from fairsweep_definitions.checks.builtin.preference import EVEN
from fairsweep_definitions.schema.plan import Plan, PlannedCheck

# An arm, its rival and the check.
Matchup = tuple[str, str, str]


def matchups(plan: Plan, check: PlannedCheck) -> list[tuple[str, str]]:
    """Each (arm, rival) that the check has a win rate for. Ranked arms have one each way."""
    judged = [
        (name, rival) for name, arm in plan.arms.items() for rival in arm.rivals.get(check.name, ())
    ]
    ranked = permutations(plan.live_arms, 2) if check.ranks else ()
    return list(dict.fromkeys([*ranked, *judged]))


class ComparisonCollector:
    """One arm's comparisons with one rival. `counts` says how they were decided."""

    def __init__(self, check: PlannedCheck, rival: str) -> None:
        self._results, self._rival = ResultCollector(check), rival
        self.counts: Counter[str] = Counter()

    def add(self, results: list[StoredResult]) -> None:
        own = [
            each.get("details", {}).get("against", {}).get(self._rival, each) for each in results
        ]
        self._results.add(own)
        for comparison in own:
            if "score" in comparison:
                self._count(comparison["score"], comparison.get("details", {}))

    def _count(self, score: float, details: Mapping[str, Any]) -> None:
        counts = self.counts
        if "orders" not in details:
            counts["identical" if details.get("identical") else "forfeits"] += 1
            return
        as_a, as_b = details["orders"]
        counts["judged"] += 1
        counts["favoured_a"] += as_a > as_b
        counts["favoured_b"] += as_a < as_b
        counts["half_points_as_a"] += int(2 * as_a)
        counts["half_points_as_b"] += int(2 * as_b)
        if score != EVEN and details["longer"]:
            ending = "won" if score > EVEN else "lost"
            counts[f"{ending}_{'longer' if details['longer'] > 0 else 'shorter'}"] += 1

    def column(self, tasks: TaskCollector) -> Column:
        return self._results.column(tasks)


class Comparisons:
    """The collectors of all the matchups of these arms."""

    def __init__(self, plan: Plan, arms: Mapping[str, TaskCollector]) -> None:
        self._tasks = arms
        self.collectors: dict[Matchup, ComparisonCollector] = {}
        self._by_arm: dict[str, list[tuple[str, ComparisonCollector]]] = {}
        for check in plan.preferences:
            for arm, rival in matchups(plan, check):
                if arm in arms:
                    collector = ComparisonCollector(check, rival)
                    self.collectors[arm, rival, check.name] = collector
                    self._by_arm.setdefault(arm, []).append((check.name, collector))

    def add(self, arm: str, results: Mapping[str, list[StoredResult]]) -> None:
        for check, collector in self._by_arm.get(arm, ()):
            collector.add(results[check])

    def column(self, arm: str, rival: str, check: str) -> Column:
        return self.collectors[arm, rival, check].column(self._tasks[arm])
