"""Tasks that are set aside because of a model: it is down, or has rejected all that it was sent."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection

from fairsweep.ledger.writer import LedgerWriter, TaskKey
from fairsweep_workers.coordinator.events import ACCEPTED, PROBE, Receipt, model_use

# Other models go on until this many tasks wait for one that is down.
_MOST_WAITING = 10_000
_PROBE_EVERY_S = 1.0
# With this many rejected, no new case starts until it is clear why.
_MOST_REJECTED = 50


class Outages:
    """The tasks that wait for a model to come back, without holding a place in the window."""

    def __init__(self) -> None:
        self.down: Collection[str] = ()
        self.by_arm: Counter[str] = Counter()
        self._waiting: defaultdict[str, deque[tuple[TaskKey, str]]] = defaultdict(deque)
        self._probed_at: dict[str, float] = {}

    @property
    def is_full(self) -> bool:
        return self.by_arm.total() >= _MOST_WAITING

    def park(self, task: TaskKey, arm: str, model: str) -> None:
        self._waiting[model].append((task, arm))
        self.by_arm[arm] += 1

    def forget(self, arms: Collection[str]) -> None:
        """These arms have stopped early, so nothing waits for their tasks."""
        for model, waiting in self._waiting.items():
            self._waiting[model] = deque(each for each in waiting if each[1] not in arms)
        for arm in arms:
            del self.by_arm[arm]

    def take_recovered(self) -> list[TaskKey]:
        if not self._waiting:
            return []
        recovered = [model for model in self._waiting if model not in self.down]
        waiting = [each for model in recovered for each in self._waiting.pop(model)]
        self.by_arm -= Counter(arm for _, arm in waiting)
        return [task for task, _ in waiting]

    def take_probe(self) -> TaskKey | None:
        """Now and then one task goes, since only a send can find that its model is back."""
        for model, waiting in self._waiting.items():
            if waiting and time.monotonic() - self._probed_at.get(model, 0) > _PROBE_EVERY_S:
                self._probed_at[model] = time.monotonic()
                task, arm = waiting.popleft()
                self.by_arm -= Counter([arm])
                return task
        return None


class Rejections:
    """The tasks whose requests got an error that nobody recognises, and that may not be theirs.

    A use is an arm's, or a judge's, calls to one model. Tasks are tried again if another task got
    through on the same use, and otherwise the run stops.
    """

    def __init__(self, ledger: LedgerWriter) -> None:
        rows = ledger.connection.execute(
            "SELECT name, purpose, model, status FROM spend JOIN arms ON number = arm_number"
            " WHERE planned >= 0 AND sends > 0"
        )
        self._accepted = {model_use(*row[:3]) for row in rows if row[3] in ACCEPTED}
        self._waiting: defaultdict[str, list[TaskKey]] = defaultdict(list)
        self._got_through: set[str] = set()
        self._details: dict[str, str] = {}

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    @property
    def is_full(self) -> bool:
        return len(self) >= _MOST_REJECTED

    def accepted_for(self, arm: str) -> list[str]:
        return [use for use in self._accepted if use.endswith((f"\n{arm}", "\n"))]

    def note_receipt(self, arm: str, receipt: Receipt) -> str | None:
        """Returns the receipt's use, if the model accepted the request."""
        use = model_use(arm, receipt["purpose"], receipt["model"])
        if receipt["status"] in ACCEPTED:
            self._accepted.add(use)
            return use
        if receipt["status"] != PROBE and (error := receipt["body"].get("error")):
            sender = f"arm {arm}" if receipt["purpose"] == "agent" else f"the {receipt['purpose']}"
            self._details[use] = (
                f"{receipt['model']} rejects every request of {sender}, so none of those tasks is"
                f" scored. The latest: {error}"
            )
        return None

    def note_finish(self, accepted: set[str]) -> None:
        self._got_through |= accepted

    def park(self, task: TaskKey, use: str) -> None:
        self._waiting[use].append(task)

    def forget(self, is_spared: Callable[[TaskKey], bool]) -> None:
        for use in list(self._waiting):
            if kept := [task for task in self._waiting.pop(use) if not is_spared(task)]:
                self._waiting[use] = kept

    def take_for_another_try(self) -> list[TaskKey]:
        uses = self._got_through & self._waiting.keys()
        self._got_through -= uses
        return [task for use in uses for task in self._waiting.pop(use)]

    def explain(self) -> str:
        return " ".join(self._details.get(use, "") for use in self._waiting)
