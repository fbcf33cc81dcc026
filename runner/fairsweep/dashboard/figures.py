"""A status document in words, the same for the terminal and the page."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from fairsweep.dashboard.runs import Status
from fairsweep.reports.view.blocks import Cell
from fairsweep.reports.view.formats import ABSENT, count, duration, moment, money


class Figure(NamedTuple):
    label: str
    value: str
    note: str = ""


def state_label(status: Status) -> Cell:
    cause = status["waiting_on"]
    if status["status"] == "finished":
        return Cell("finished", "plain")
    if status["status"] == "running":
        return Cell(f"waiting: {cause}", "warn") if cause else Cell("running", "good")
    if cause in ("paused", "cancelled", "interrupted"):
        return Cell(cause, "warn")
    return Cell(f"stopped: {cause}" if cause else "stopped", "bad")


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


def ago(timestamp: float) -> str:
    seconds = max(time.time() - timestamp, 0)
    return f"{seconds:.0f} s ago" if seconds < 59.5 else f"{duration(seconds)} ago"


def rate(per_second: float | None) -> str:
    if per_second is None:
        return ABSENT
    if 0 < per_second < 1:
        return f"{per_second * 60:.1f}/min"
    return f"{per_second:,.0f}/s" if per_second >= 100 else f"{per_second:.1f}/s"


def figures(status: Status) -> list[Figure]:
    """The figures that apply: a run at rest has no throughput, and a finished one no forecast."""
    shown = [_spend(status)]
    if status["status"] != "finished":
        shown.append(_projected_bill(status))
    if status["status"] == "running":
        shown += [
            _finish(status["projected_finish"]),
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
        if (likely := cost.get("unconfirmed_likely_usd")) is not None:
            notes[-1] += f" (likely {money(likely)})"
    if cost["unpriced_calls"]:
        notes.append(count(cost["unpriced_calls"], "unpriced call"))
    return Figure("Spent", money(cost["total_usd"]), ", ".join(notes))


def _projected_bill(status: Status) -> Figure:
    projected, budget = status["projected_usd"], status["budget_usd"]
    if projected is None:
        note = "known once every arm has begun"
    elif budget is not None and projected > budget:
        note = f"{money(projected - budget)} more than the budget"
    else:
        note = "at each arm's cost so far"
    return Figure("Projected bill", money(projected), note)


def _finish(timestamp: float | None) -> Figure:
    if timestamp is None:
        return Figure("Time left", ABSENT, "known once tasks are finishing")
    return Figure("Time left", duration(max(timestamp - time.time(), 1)), moment(timestamp))


def _by_cause(label: str, causes: Mapping[str, int]) -> Figure:
    commonest_first = sorted(causes.items(), key=lambda cause: -cause[1])
    parts = [f"{count(number)} {cause.replace('_', ' ')}" for cause, number in commonest_first]
    return Figure(label, count(sum(causes.values())), ", ".join(parts))
