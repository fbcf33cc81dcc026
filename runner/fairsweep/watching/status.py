"""The status document: how far a run is, what it will cost, and why it is slow."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

from fairsweep.ledger.database import LEDGER_FILE, RUNS_FOLDER
from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.encoding import loads
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.stop_causes import StopCause
from fairsweep_workers.coordinator.broker import RUNS_KEY, Broker, run_key
from fairsweep_workers.coordinator.events import NANO, PROBE

# A scheduler reports every second. One that is silent for this long is hung or suspended.
_SILENT_SECONDS = 8

_AT_REST: dict[str, Any] = {
    "queued": 0,
    "in_flight": 0,
    "tasks_per_s": None,
    "waiting_on": None,
    "waiting_detail": "",
    "waiting_since": None,
    "workers": [],
    "outages": [],
}
_SCHEDULER_GONE = "The scheduler stopped without finishing. `fairsweep resume` goes on."


def read_status(run: str | Path, broker: str | None = None) -> dict[str, Any]:
    """A run's status, from its folder or, where that is not at hand, from the broker."""
    try:
        ledger = Ledger.open(run)
    except InputError:
        if broker is None:
            raise
        return _status_on_broker(Broker(broker), str(run))
    with ledger, ledger.snapshot():
        return status_of(ledger)


def list_runs(broker: str | None = None) -> list[dict[str, Any]]:
    """The status of each run on the broker, or else under `.fairsweep/runs`; newest first."""
    if broker:
        statuses = _statuses_on_broker(Broker(broker))
    else:
        statuses = []
        for file in RUNS_FOLDER.glob(f"*/{LEDGER_FILE}"):
            try:
                statuses.append(read_status(file.parent))
            except InputError:
                continue
    return sorted(statuses, key=lambda status: -status["created_at"])


def status_of(ledger: Ledger) -> dict[str, Any]:
    """Times are seconds since 1970.

    `workers` rows hold name, heartbeat_at, alive, concurrency, running and refusal (why it will
    not serve this run, or null). `history` rows are [time, finished tasks, total_usd, in_flight,
    queued]. `retries` counts failed sends by cause, and `errors` errored tasks.
    """
    state, live = ledger.state(), ledger.meta("live") or {}
    tasks, cost, spend = ledger.tasks(), ledger.cost(), ledger.spend()
    retries: Counter[str] = Counter()
    arm_cost: Counter[str] = Counter()
    for row in spend:
        arm_cost[row.arm] += row.cost
        if row.status not in ("ok", "reported", PROBE):
            retries[row.status] += row.sends
    arms = [
        {"arm": name, **counts._asdict(), "pending": counts.pending}
        | {"cost_usd": arm_cost[name] / NANO}
        for name, counts in ledger.progress().items()
    ]
    status = {
        "run": state.id,
        "name": state.name,
        "folder": str(ledger.folder),
        "status": state.status,
        "stop_cause": state.stop_cause,
        "broker": state.broker,
        "created_at": state.created_at,
        "updated_at": max(state.updated_at, live.get("at", 0)),
        "tasks": tasks,
        "cost": cost,
        "budget_usd": state.budget_usd,
        "projected_usd": _projected_cost(arms, cost),
        "projected_finish": None,
        "arms": arms,
        "retries": dict(retries),
        "errors": ledger.meta("errors") or {},
        "history": live.get("history", []),
    } | {name: live.get(name, at_rest) for name, at_rest in _AT_REST.items()}
    if state.status != "running":
        return _at_rest(status, state.stop_cause, state.stop_detail)
    if (silence := time.time() - status["updated_at"]) > _SILENT_SECONDS:
        return status | {
            "waiting_on": "scheduler gone",
            "waiting_detail": f"It has been silent for {silence:,.0f} s: it is suspended or hung.",
            "waiting_since": status["updated_at"],
        }
    if live.get("seconds_left") is not None and not status["outages"]:
        status["projected_finish"] = time.time() + live["seconds_left"]
    return status


def _at_rest(status: dict[str, Any], cause: str | None, detail: str) -> dict[str, Any]:
    return (
        status
        | _AT_REST
        | {"stop_cause": cause, "projected_finish": None}
        | {"waiting_on": cause.replace("_", " ") if cause else None}
        | {"waiting_since": status["updated_at"] if cause else None}
        | {"waiting_detail": _SCHEDULER_GONE if cause == StopCause.SCHEDULER_GONE else detail}
    )


def _projected_cost(arms: list[dict[str, Any]], cost: dict[str, Any]) -> float | None:
    """The bill so far plus each arm's pending tasks at its own mean. None until all have begun."""
    projected: float = cost["total_usd"]
    for arm in arms:
        finished = arm["done"] + arm["errored"]
        if arm["pending"] and not finished:
            return None
        projected += arm["pending"] * arm["cost_usd"] / max(finished, 1)
    return projected


def _status_on_broker(broker: Broker, run: str) -> dict[str, Any]:
    for status in sorted(_statuses_on_broker(broker), key=lambda status: -status["created_at"]):
        if run in (status["run"], Path(status["folder"]).name):
            return status
    raise InputError(
        f"there is no such run here or on {broker}",
        file=run,
        fix="Name an id from `fairsweep runs --broker URL`.",
    )


def _statuses_on_broker(broker: Broker) -> list[dict[str, Any]]:
    statuses = []
    with broker.session() as client:
        members: Any = client.smembers(RUNS_KEY)
        for run_id in map(bytes.decode, members):
            found: Any = client.mget(run_key(run_id, "status"), run_key(run_id, "scheduler"))
            body, scheduler = found
            if body is None:
                continue
            status = {"waiting_since": None} | loads(body)
            for counts in (status["tasks"], *status["arms"]):
                counts.setdefault("spared", 0)  # an earlier release's scheduler spares nothing
            if status["status"] == "running" and scheduler is None:
                status = _at_rest(status | {"status": "stopped"}, StopCause.SCHEDULER_GONE, "")
            statuses.append(status)
    return statuses
