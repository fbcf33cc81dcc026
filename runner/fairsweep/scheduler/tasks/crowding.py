"""How many tasks may be under way once a machine has run short of disk or memory."""

import math
from collections import Counter, deque
from collections.abc import Mapping

from fairsweep.ledger.writer import TaskKey
from fairsweep.scheduler.money.forecast import Offer

# The limit grows by one after this many rounds of tasks. Each shortage costs a whole round.
_ROUNDS_TO_GROW = 4
_MOST_SIGNALS = 5


class Crowding:
    """A shortage halves the run's window. A task that meets more of them ends up running alone."""

    def __init__(
        self, under_way: Mapping[str, Offer], next_up: deque[TaskKey], attempts: int
    ) -> None:
        self._under_way, self._next_up, self._attempts = under_way, next_up, attempts
        self._limit = math.inf
        self._before_the_cut: set[str] = set()
        self._most_with: dict[TaskKey, int] = {}
        self._shortages: Counter[TaskKey] = Counter()
        self._signals: Counter[TaskKey] = Counter()

    def has_room(self) -> bool:
        """Whether the next task may join those under way."""
        count = len(self._under_way)
        if count + 1 > self._limit:
            return False
        if not self._most_with:
            return True
        tasks = [offer.task for offer in self._under_way.values()]
        tasks += [self._next_up[0]] if self._next_up else []
        return all(count < self._most_with.get(task, math.inf) for task in tasks)

    def is_last_try(self, task: TaskKey) -> bool:
        is_alone = self._most_with.get(task) == 1 and self._shortages[task] + 1 >= self._attempts
        return is_alone or self._signals[task] >= _MOST_SIGNALS

    def note_shortage(self, offer: str, task: TaskKey) -> None:
        """The tasks that ran short together halve the window once."""
        if offer not in self._before_the_cut:
            self._limit = max(min(self._limit, len(self._under_way) + 1) // 2, 1)
            self._before_the_cut = set(self._under_way)
        halved = self._most_with[task] // 2 if task in self._most_with else self._limit
        self._most_with[task] = max(int(min(halved, self._limit)), 1)
        self._shortages[task] += 1

    def note_signal(self, task: TaskKey) -> None:
        self._signals[task] += 1

    def note_finish(self, task: TaskKey) -> None:
        self._most_with.pop(task, None)
        self._limit += 1 / (_ROUNDS_TO_GROW * self._limit)
