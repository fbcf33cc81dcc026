"""One figure about a judge from the items of many answers, in constant memory."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import combinations
from statistics import fmean
from typing import Any, Protocol

from fairsweep_definitions.checks.core.bands import measured, reaches
from fairsweep_definitions.checks.core.check import Reading, Setup
from fairsweep_definitions.results import Result, not_measured


class Pool(Protocol):
    def add(self, item: Any) -> None: ...

    def result(self, setup: Setup) -> Result: ...


def cohens_kappa(pairs: Mapping[tuple[str, str], int]) -> float | None:
    """From the count of each pair of verdicts. None when both raters always say the same thing."""
    firsts: Counter[str] = Counter()
    seconds: Counter[str] = Counter()
    for (first, second), count in pairs.items():
        firsts[first] += count
        seconds[second] += count
    total = firsts.total()
    agreed = sum(count for (first, second), count in pairs.items() if first == second)
    by_chance = sum(firsts[verdict] * seconds[verdict] for verdict in firsts)
    if by_chance == total**2:
        return None
    return (agreed * total - by_chance) / (total**2 - by_chance)


class Agreement:
    def __init__(self) -> None:
        self._tables: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
        self._items = 0

    def add(self, item: dict[str, str]) -> None:
        self._items += 1
        for first, second in combinations(sorted(item), 2):
            self._tables[first, second][item[first], item[second]] += 1

    def result(self, setup: Setup) -> Result:
        kappas = [cohens_kappa(table) for table in self._tables.values()]
        defined = [kappa for kappa in kappas if kappa is not None]
        if not defined:
            return not_measured("Kappa is undefined: the judges gave one verdict to everything.")
        kappa = fmean(defined)
        reason = f"Kappa is {kappa:.4f} over {self._items:,} answers."
        return setup.result(Reading(max(kappa, 0), reason))


class Accuracy:
    def __init__(self) -> None:
        self._right = self._verdicts = 0

    def add(self, item: list[bool]) -> None:
        self._right += sum(item)
        self._verdicts += len(item)

    def result(self, setup: Setup) -> Result:
        reason = f"{self._right:,} of {self._verdicts:,} verdicts equal the label."
        return setup.result(Reading(self._right / self._verdicts, reason))


class Drift:
    def __init__(self) -> None:
        self._largest = 0.0

    def add(self, item: float) -> None:
        self._largest = max(self._largest, item)

    def result(self, setup: Setup) -> Result:
        score = 1 - self._largest
        reason = f"The largest change between two scorings is {self._largest:.2f}."
        # Unlike every other check, this one must be above its threshold.
        if self._largest and reaches(setup.threshold, score):
            return measured("FAIL", score, reason, severity=setup.card.severity)
        return measured("PASS", score, reason)


POOLS: dict[str, type[Pool]] = {
    "judge_agreement": Agreement,
    "calibration_accuracy": Accuracy,
    "judge_drift": Drift,
}
