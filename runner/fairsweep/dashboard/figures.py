"""A status document in words, the same for the terminal and the page."""

import shlex
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from fairsweep.dashboard.runs import Status
from fairsweep.formats import ABSENT, age, count, duration, moment, money, percent
from fairsweep.reports.view.blocks import VERDICT_TONES, Cell
from fairsweep.watching.advice import has_open_batches, is_silent, is_stopping
from fairsweep.watching.status import STARTING
from fairsweep_workers.coordinator.stop_causes import StopCause

STARTING_LABEL = Cell(STARTING, "plain")
DAMAGED_LABEL = Cell("damaged", "bad")

_CHOSEN_STOPS = ("paused", "cancelled", "interrupted")
_WAITS = {
    STARTING: "Starting",
    "no worker": "Waiting for a worker",
    "other runs": "Waiting for room in a full fleet",
    "throttled": "Throttled",
    "model down": "Waiting for a model that is down",
    "service down": "Waiting for a service that is down",
    "provider": "Waiting for the provider's reply",
    "building": "Building an image",
    "waiting for the machine": "Waiting for the machine",
    "agent": "Waiting for an agent or a check",
    "batch": "Waiting for the provider's batches",
    "blocked": "Blocked by an agent or a check",
    "broker": "Waiting for Redis",
    "scheduler gone": "Its scheduler is silent",
}
_EARLY_STOPS = {
    "decided": "decided",
    "dropped": "dropped",
    "equivalent": "found equivalent",
    "last_left": "the last one left",
}


class Figure(NamedTuple):
    label: str
    value: str
    note: str = ""


class BarPart(NamedTuple):
    """The stretch of a progress bar for the tasks in one state."""

    state: str
    start: float
    share: float


class BatchRow(NamedTuple):
    """A batch at a provider, in words."""

    label: str
    name: str
    model: str
    state: Cell
    requests: str
    age: str
    held: str
    note: str


def state_label(status: Status) -> Cell:
    cause = status["waiting_on"]
    if status["status"] == "finished":
        return Cell("finished", "plain")
    if cause == STARTING:
        return STARTING_LABEL
    if is_stopping(status):
        return Cell(f"stopping: {cause}", "warn")
    if status["status"] == "running" and cause == "scheduler gone":
        return Cell("scheduler silent", "bad")
    if status["status"] == "running" and cause == "batch":
        return Cell("waiting: batch", "plain")  # hours of this are no fault
    if status["status"] == "running":
        return Cell(f"waiting: {cause}", "warn") if cause else Cell("running", "good")
    if cause in _CHOSEN_STOPS:
        return Cell(cause, "warn")
    return Cell(f"stopped: {cause}" if cause else "stopped", "bad")


def verdict_label(status: Status) -> Cell | None:
    verdict = status["verdict"]
    return Cell(verdict, VERDICT_TONES[verdict]) if verdict in VERDICT_TONES else None


def headline(status: Status) -> str:
    """For a run with a `waiting_on`."""
    cause: str = status["waiting_on"]
    if is_stopping(status):
        why = _explanation(cause)
        return f"Stopping once the calls in flight are stored: {why}"
    if status["status"] == "running":
        return _WAITS.get(cause, f"Waiting: {cause}")
    return cause.capitalize() if cause in _CHOSEN_STOPS else f"Stopped: {_explanation(cause)}"


def lasting(status: Status) -> str:
    """How long a run has been as it is, for a run with a `waiting_on`."""
    if not (since := status["waiting_since"]):
        return ""
    return f"for {age(time.time() - since)}" if status["status"] == "running" else ago(since)


def staleness(status: Status) -> str:
    """How old the figures are, if things may have moved on since."""
    when = ago(status["updated_at"])
    if is_silent(status):
        return f"These figures are from {when}, when the scheduler last reported."
    if status["status"] != "running" and has_open_batches(status):
        return f"The batches are as they were {when}. Nothing looks at them until it is resumed."
    return ""


def _explanation(cause: str) -> str:
    """A later release may have published a cause that this one lacks."""
    return next((each.explanation for each in StopCause if each == cause.replace(" ", "_")), cause)


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}".rstrip(".") + "."


def fleet(status: Status) -> str:
    workers, broker = status["launch"]["local_workers"], status["broker"]
    if workers:
        return f"on {count(workers, 'local worker')}" + (f" and {broker}" if broker else "")
    return f"on {broker}" if broker else "in one process"


def dashboard_command(status: Status) -> str:
    return shlex.join(["fairsweep", "dashboard", status["launch"]["folder"]])


def stop_note(arm: Mapping[str, Any]) -> str:
    """Why `stop_early` stopped an arm, if it did."""
    if not (stop := arm["stopped"]):
        return ""
    return f"{_EARLY_STOPS[stop['reason']]} after {count(stop['cases'], 'case')}"


def batch_rows(status: Status) -> list[BatchRow]:
    return [
        BatchRow(
            batch["label"],
            batch["id"] or batch["label"],
            batch["model"],
            _batch_state(batch, status),
            f"{count(batch['finished'])} of {count(batch['rows'])}",
            age((batch["ended_at"] or time.time()) - batch["submitted_at"]),
            money(batch["held_usd"] or None),
            batch["note"],
        )
        for batch in status["batches"]
    ]


def _batch_state(batch: Mapping[str, Any], status: Status) -> Cell:
    words = batch["state"].lower().removeprefix("batch_state_").replace("_", " ")
    if staleness(status) and not batch["ended_at"]:
        return Cell(f"was {words}", "plain")
    if batch["note"]:
        return Cell(words, "warn")
    return Cell(words, "plain" if batch["ended_at"] else "good")


def worker_label(worker: Mapping[str, Any]) -> Cell:
    if not worker["alive"]:
        return Cell("silent", "bad")
    if worker["refusal"]:
        return Cell("refuses", "bad")
    return Cell("serving", "good")


def finished_tasks(counts: Mapping[str, int]) -> int:
    return counts["done"] + counts["errored"] + counts["spared"]


def finished_share(counts: Mapping[str, int]) -> float:
    return finished_tasks(counts) / counts["planned"] if counts["planned"] else 1.0


def bar_parts(counts: Mapping[str, int]) -> list[BarPart]:
    parts, start = [], 0.0
    for state in ("done", "errored", "spared"):
        if counts[state]:
            parts.append(BarPart(state, start, counts[state] / counts["planned"]))
            start += parts[-1].share
    return parts


def progress_note(status: Status) -> str:
    tasks = status["tasks"]
    spared = f", {count(tasks['spared'])} spared" if tasks["spared"] else ""
    return percent(finished_share(tasks)) + spared


def ago(timestamp: float) -> str:
    return f"{age(time.time() - timestamp)} ago"


def rate(per_second: float | None) -> str:
    if per_second is None:
        return ABSENT
    if 0 < per_second < 1:
        return f"{per_second * 60:.1f}/min"
    return f"{per_second:,.0f}/s" if per_second >= 100 else f"{per_second:.1f}/s"


def figures(status: Status) -> list[Figure]:
    """The figures that apply: a run at rest has no throughput, and a finished one no forecast."""
    shown = [_spend(status), *_saved(status)]
    if status["status"] != "finished":
        shown.append(_projected_bill(status))
    if is_silent(status):
        shown.append(Figure("In flight", count(status["in_flight"]), ago(status["updated_at"])))
    elif status["status"] == "running":
        shown += [
            _finish(status),
            Figure("Throughput", rate(status["tasks_per_s"]), "finished tasks"),
            Figure("In flight", count(status["in_flight"]), f"{count(status['queued'])} queued"),
        ]
    return [
        *shown,
        _by_cause("Failed sends", status["retries"]),
        _by_cause("Errored tasks", status["errors"]),
    ]


def _spend(status: Status) -> Figure:
    cost, budget = status["cost"], status["budget_usd"]
    notes = ["no budget" if budget is None else f"of a {money(budget)} budget"]
    if cost["wasted_usd"]:
        notes.append(f"{money(cost['wasted_usd'])} wasted")
    if cost["unconfirmed_usd"]:
        notes.append(f"up to {money(cost['unconfirmed_usd'])} more unconfirmed")
        if (likely := cost["unconfirmed_likely_usd"]) is not None:
            notes[-1] += f" (likely {money(likely)})"
    if held := sum(batch["held_usd"] for batch in status["batches"]):
        notes.append(f"up to {money(held)} held for batches")
    if cost["unpriced_calls"]:
        notes.append(count(cost["unpriced_calls"], "unpriced call"))
    return Figure("Spent", money(cost["total_usd"]), ", ".join(notes))


def _saved(status: Status) -> list[Figure]:
    saved = status.get("saved_usd", {})  # an earlier release may have published the status
    ways = {"stop_early": "stopping early", "batches": "batches"}
    amounts = {words: saved[way] for way, words in ways.items() if saved.get(way)}
    if len(amounts) > 1:
        note = ", ".join(f"{money(usd)} by {words}" for words, usd in amounts.items())
    else:
        note = "".join(f"by {words}" for words in amounts)
    return [Figure("Saved", money(sum(amounts.values())), note)] if amounts else []


def _projected_bill(status: Status) -> Figure:
    projected, budget = status["projected_usd"], status["budget_usd"]
    if projected is None:
        note = "known once every arm has done a task"
    elif budget is not None and projected > budget:
        note = f"{money(projected - budget)} more than the budget"
        note += ", if no more arms stop early" if status["stops_early"] else ""
    elif status["stops_early"]:
        note = "if no more arms stop early"
    else:
        note = "at each arm's cost so far"
    return Figure("Projected bill", money(projected), note)


def _finish(status: Status) -> Figure:
    if has_open_batches(status):
        return Figure("Time left", ABSENT, "a batch can take up to a day")
    if (timestamp := status["projected_finish"]) is None:
        return Figure("Time left", ABSENT, "known once tasks are finishing")
    note = "if no more arms stop early" if status["stops_early"] else moment(timestamp)
    return Figure("Time left", duration(max(timestamp - time.time(), 1)), note)


def _by_cause(label: str, causes: Mapping[str, int]) -> Figure:
    commonest_first = sorted(causes.items(), key=lambda cause: -cause[1])
    parts = [f"{count(number)} {cause.replace('_', ' ')}" for cause, number in commonest_first]
    return Figure(label, count(sum(causes.values())), ", ".join(parts))
