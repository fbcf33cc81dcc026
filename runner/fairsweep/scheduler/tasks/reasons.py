"""The reasons for which a task waits, one class each. That for a rival's answer is in `rivals`."""

import time
from collections.abc import Collection, Container, Iterable

from fairsweep.ledger.backlog import StoredWork
from fairsweep.ledger.writer import TaskKey
from fairsweep.scheduler.batches.batcher import Batcher
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Stall
from fairsweep.scheduler.tasks.waiting import Reason
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.events import (
    ACCEPTED,
    PROBE,
    Assignment,
    Receipt,
    ReleaseCause,
    model_use,
)
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.tasks.perturbation import lacks_rephrasing


class ModelDown(Reason):
    """Other models go on meanwhile. Only a send can find that this one is back."""

    cause, ends_unaided = ReleaseCause.MODEL_DOWN, True
    most_waiting, probe_every_s = 10_000, 1.0

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> str | None:
        model = self._plan.arms[assignment["arm"]].settings.model
        return model if model in gauges.outages and len(self._plan.models) > 1 else None

    def over(self, subjects: Collection[str], gauges: Gauges) -> Iterable[str]:
        return (model for model in subjects if model not in gauges.outages)

    def stall(self, gauges: Gauges, *, is_busy: bool) -> Stall | None:
        if not gauges.outages:
            return None
        details = [
            f"{model} has been down since {time.strftime('%H:%M:%S', time.localtime(since))}, for"
            f" {time.time() - since:,.0f} s, and calls to it are held. The latest: {error}"
            for model, (since, error) in gauges.outages.items()
        ]
        return Stall("model_down", " ".join(details), min(gauges.outages.values()).since)


class UseRejected(Reason):
    """A request got an error that nobody recognises, and that may not be its task's fault.

    A use is an arm's, or a judge's, calls to one model. Tasks are tried again if another task got
    through on the same use, and otherwise the run stops.
    """

    cause, most_waiting = ReleaseCause.USE_REJECTED, 50

    def __init__(self, stored: StoredWork) -> None:
        self._accepted = {model_use(*row[:3]) for row in stored.sends() if row[3] in ACCEPTED}
        self._details: dict[str, str] = {}
        self.got_through: set[str] = set()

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

    def worth_another_try(self, subjects: Collection[str]) -> Iterable[str]:
        uses = self.got_through.intersection(subjects)
        self.got_through -= uses
        return uses

    def give_up(self, subjects: Collection[str]) -> tuple[StopCause, str]:
        return StopCause.REJECTED, " ".join(self._details.get(use, "") for use in subjects)


class RephrasingBeingBought(Reason):
    """One task buys a case's rephrasing for all. If it buys nothing, the next of them tries."""

    def __init__(self, open_offers: Container[str]) -> None:
        self._open, self._buyers = open_offers, dict[str, str]()

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> str | None:
        stored = assignment.get("rephrasings")
        if not (stored and lacks_rephrasing(stored)):
            return None
        if (buyer := self._buyers.get(max(stored))) in self._open and buyer != assignment["offer"]:
            return buyer
        self._buyers[max(stored)] = assignment["offer"]
        return None

    def over(self, subjects: Collection[str], gauges: Gauges) -> Iterable[str]:
        self._buyers = {key: offer for key, offer in self._buyers.items() if offer in self._open}
        return (offer for offer in subjects if offer not in self._open)


class InBatch(Reason):
    """The task's calls are rows that wait for a batch, or are in one."""

    cause, ends_unaided, is_long = ReleaseCause.BATCHED, True, True

    def __init__(self, batcher: Batcher) -> None:
        self._batcher = batcher

    def holds(self, task: TaskKey, assignment: Assignment, gauges: Gauges) -> TaskKey | None:
        return self.after_release(task, "")

    def after_release(self, task: TaskKey, subject: str) -> TaskKey | None:
        return task if self._batcher.queue.await_rows(task) else None

    def over(self, subjects: Collection[TaskKey], gauges: Gauges) -> Iterable[TaskKey]:
        return self._batcher.queue.take_replied()

    def stall(self, gauges: Gauges, *, is_busy: bool) -> Stall | None:
        detail = "" if is_busy else self._batcher.describe_wait()
        return Stall("batch", detail) if detail else None
