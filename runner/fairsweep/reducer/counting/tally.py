"""The tally: a whole ledger, read once into compact arrays."""

import hashlib
import math
from array import array
from collections import defaultdict
from collections.abc import Collection

import numpy as np

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord
from fairsweep.reducer.counting.column import PENDING, Column, ResultCollector, TaskCollector
from fairsweep.reducer.counting.comparisons import Comparisons
from fairsweep.reducer.counting.completion import Completer
from fairsweep.reducer.document import CaseList
from fairsweep.statistics.inference import Flags, Floats, Integers
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.planning.clusters import group_of
from fairsweep_definitions.planning.controls import gold_as_read
from fairsweep_definitions.schema.definition import CheckSettings
from fairsweep_definitions.schema.floors import Floor

LISTED_CASES = 20


class Tally:
    """A run's results in arrays. Cases are indexed by position, and keys are (arm, check)."""

    def __init__(self, ledger: Ledger, arms: Collection[str] | None = None) -> None:
        self.plan = plan = ledger.plan
        self.decisions = ledger.decisions()
        self.ids: list[str] = []
        ranks = array("q")
        # For each top-level check, the cases that it covers and that some arm stopped before.
        self._late = {name: array("q") for name, check in plan.checks.items() if not check.parent}
        self.contents: list[str] = []
        self.golds: dict[str, list[str | None]] = {
            check: [] for arm in plan.arms.values() if arm.kind.lender for check in arm.checks
        }
        self.categories: dict[str, list[int]] = defaultdict(list)
        self.tags: dict[str, list[int]] = defaultdict(list)
        self._partners: dict[int, str] = {}
        self._group_numbers: dict[str | None, int] = {}
        self._groups = array("q")
        self._floors = {
            name: (check.floor, array("d"))
            for name, check in plan.checks.items()
            if check.floor and check.floor.derived
        }

        completer = Completer(ledger, arms)
        self.tasks = {
            name: TaskCollector(arm.reps)
            for name, arm in plan.arms.items()
            if arms is None or name in arms
        }
        self.results = {
            (arm, check.name): ResultCollector(check)
            for arm in self.tasks
            for check in completer.checks[arm]
        }
        self.comparisons = Comparisons(plan, self.tasks)
        for position, record in enumerate(ledger.records(arms=arms)):
            self._add_case(position, record)
            ranks.append(record.rank)
            for name, late in self._late.items() if record.stopped else ():
                if completer.covers(plan.checks[name], record.case):
                    late.append(position)
            for arm, finished_tasks, results, _ in completer.complete(_before_stops(record)):
                self.tasks[arm].add(position, finished_tasks)
                self.comparisons.add(arm, results)
                for check, reps in results.items():
                    self.results[arm, check].add(reps)
        self.columns = {
            (arm, check): collector.column(self.tasks[arm])
            for (arm, check), collector in self.results.items()
        }
        self.twins, self.group_count = self._twins(), len(self._group_numbers)
        self.ranks: Integers = np.frombuffer(ranks, dtype=np.int64)

    def can_pair(self, arm: str, reference: str, check: str) -> bool:
        if self.plan.checks[check].against:
            return (arm, reference, check) in self.comparisons.collectors
        return (arm, check) in self.columns and (reference, check) in self.columns

    def sides(self, arm: str, reference: str, check: str) -> tuple[Column, Column]:
        """The two columns of a pair. A preference is tested against even odds."""
        if not self.plan.checks[check].against:
            return self.columns[arm, check], self.columns[reference, check]
        ours = self.comparisons.column(arm, reference, check)
        return ours, ours.at_even_odds()

    def owed(self, arm: str, check: str, cases: Integers | None = None) -> Column:
        """An arm's column for a claim about it alone: it owes each case that any measured."""
        column = self.columns[arm, check].within(cases)
        if column.applicable.all() or self.plan.is_pooled(self.plan.checks[check].root):
            return column
        due = np.zeros(len(self.ranks), dtype=np.bool_)
        for name in self.live_arms():
            if other := self.columns.get((name, check)):
                due[other.positions[other.measured]] = True
        return column.owing(due[column.positions])

    def groups(self, positions: Integers, scope: Integers | None = None) -> Integers | None:
        """The group of each of these cases, under `cluster`.

        A slice or gate whose `scope` lies in one group speaks of that group, so has cases as units.
        """
        if self.plan.definition.cluster is None:
            return None
        groups = np.frombuffer(self._groups, dtype=np.int64)
        if scope is not None and len(np.unique(groups[scope])) < 2:
            return None
        return groups[positions]

    def spared(self, arm: str, check: str, cases: Integers | None = None) -> Integers:
        """Of these cases (None is all), those that the check covers and the arm stopped before."""
        late = np.frombuffer(self._late[self.plan.checks[check].root], dtype=np.int64)
        if arm not in self.decisions.stops:
            return late[:0]
        late = late if cases is None else cases[np.isin(cases, late)]
        return late[self.ranks[late] >= self.decisions.stops[arm].cases]

    def unbroken_start(self, *columns: Column) -> Flags:
        """Which cases of these aligned columns come, in the seeded order, before any gap."""
        ranks = self.ranks[columns[0].positions]
        pending = np.any([column.reps_marked(PENDING) for column in columns], axis=0)
        return np.asarray(ranks < ranks[pending].min(initial=len(self.ranks)))

    def _add_case(self, position: int, record: CaseRecord) -> None:
        case = record.case
        self.ids.append(case.id)
        self.contents.append(record.content)
        for check, golds in self.golds.items():
            golds.append(_gold_digest(case, self.plan.definition.checks[check]))
        if case.category is not None:
            self.categories[case.category].append(position)
        if cluster := self.plan.definition.cluster:
            numbers = self._group_numbers
            self._groups.append(numbers.setdefault(group_of(case, cluster), len(numbers)))
        for tag in set(case.tags):
            self.tags[tag].append(position)
        if case.paired_with is not None:
            self._partners[position] = case.paired_with
        for floor, chances in self._floors.values():
            chances.append(chance_of(floor, case))

    def _twins(self) -> Integers:
        """A row of two positions for each pair of cases, though each may name the other."""
        wanted = set(self._partners.values())
        places = {case: position for position, case in enumerate(self.ids) if case in wanted}
        pairs = {
            tuple(sorted((position, places[partner])))
            for position, partner in self._partners.items()
            if partner in places
        }
        return np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2)

    def chances(self, check: str) -> Floats | None:
        """Each case's floor, when the check derives one from the case."""
        if check not in self._floors:
            return None
        _, chances = self._floors[check]
        return np.frombuffer(chances, dtype=np.float64)

    def live_arms(self) -> list[str]:
        return [name for name in self.tasks if self.plan.arms[name].live]

    def judged_by(self, check: str) -> set[str | None]:
        """The models that answered as this check's judge; None for one that gave no name."""
        collectors = (found for (_, name), found in self.results.items() if name == check)
        return {model for collector in collectors for model in collector.judged_by}

    def case_list(self, positions: Integers) -> CaseList:
        ids = [self.ids[position] for position in positions[:LISTED_CASES]]
        return CaseList(count=len(positions), ids=ids)


def _before_stops(record: CaseRecord) -> CaseRecord:
    """What was in flight at a stop counts in no figure, since it differs from run to run."""
    if not record.stopped:
        return record
    going = {arm: reps for arm, reps in record.finished_tasks.items() if arm not in record.stopped}
    return record._replace(finished_tasks=going)


def chance_of(floor: Floor, case: Case) -> float:
    try:
        chance = floor.chance(case)
    except ValueError:
        # Only the cases that a check applies to must hold its floor's inputs.
        return math.nan
    return math.nan if chance is None else chance


def _gold_digest(case: Case, check: CheckSettings) -> str | None:
    """A digest, so that a million long golds need little memory."""
    gold = gold_as_read(case, check.model_extra or {})
    if gold is None:
        return None
    return hashlib.blake2b(gold.encode(errors="surrogatepass"), digest_size=8).hexdigest()
