"""The status document: how far a run is, what it will cost, and why it is slow."""

import os
import time
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

from fairsweep.ledger.batches import batch_statuses, saved_by_batches
from fairsweep.ledger.database import RESULT_FILE
from fairsweep.ledger.lock import Holder, lock_holder
from fairsweep.ledger.projection import cost_to_finish
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import RunState
from fairsweep.statistics.terms import METHOD_VERSION
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.runtime.timing.thread_time import state_of
from fairsweep_workers.coordinator.broker import RUNS_KEY, Broker, run_key
from fairsweep_workers.coordinator.events import NANO, PROBE
from fairsweep_workers.coordinator.stop_causes import VOIDING, StopCause

# A scheduler reports every second. One that is silent for this long is hung or suspended.
_SILENT_SECONDS = 8
# How long a scheduler or its own workers may take to start before that counts as a stall.
STARTING_SECONDS = 60
STARTING = "starting"
# The ledger's note of the definition's file, and of the flags that cut it.
ARGUMENTS_KEY = "arguments"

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
_SCHEDULER_GONE = "The scheduler stopped without finishing."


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


def status_of(ledger: Ledger) -> dict[str, Any]:
    """Times are seconds since 1970.

    `workers` rows hold name, heartbeat_at, alive, concurrency, running and refusal (why it will
    not serve this run, or null). `history` rows are [time, finished tasks, total_usd, in_flight,
    queued]. `retries` counts failed sends by cause, and `errors` errored tasks.
    """
    state, live = ledger.state(), ledger.meta("live") or {}
    tasks, cost, spend = ledger.tasks(), ledger.cost(), ledger.spend()
    holder = lock_holder(ledger.run_folder) if state.status == "running" else None
    decisions, to_finish = ledger.decisions(), cost_to_finish(ledger)
    retries: Counter[str] = Counter()
    arm_cost: Counter[str] = Counter()
    for row in spend:
        arm_cost[row.arm] += row.cost
        if row.status not in ("ok", "reported", PROBE):
            retries[row.status] += row.sends
    arms = [
        {"arm": name, **counts._asdict(), "pending": counts.pending}
        | {"cost_usd": arm_cost[name] / NANO}
        | {"stopped": decisions.stops[name]._asdict() if name in decisions.stops else None}
        for name, counts in ledger.progress().items()
    ]
    status = {
        "run": state.id,
        "name": state.name,
        "folder": str(ledger.folder),
        "status": state.status,
        "stop_cause": state.stop_cause,
        "verdict": _stored_verdict(ledger.folder, state),
        "launch": {
            "folder": str(ledger.folder.resolve()),
            "arguments": ledger.meta(ARGUMENTS_KEY),
            "app_dir": state.app_dir,
            "local_workers": state.workers,
            "host": holder and holder.host,
            "pid": holder and holder.pid,
        },
        "stops_early": decisions.cases > 0,
        "broker": state.broker,
        "created_at": state.created_at,
        "updated_at": max(state.updated_at, live.get("at", 0)),
        "tasks": tasks,
        "cost": cost,
        "budget_usd": state.budget_usd,
        "needed_usd": _needed_usd(state, live),
        "saved_usd": {
            "stop_early": _saved_by_stops(ledger),
            "batches": saved_by_batches(ledger) / NANO,
        },
        "projected_usd": None if to_finish is None else cost["total_usd"] + to_finish,
        "projected_finish": None,
        "benchmarks": ledger.benchmarks,
        "arms": arms,
        "batches": batch_statuses(ledger),
        "retries": dict(retries),
        "errors": ledger.meta("errors") or {},
        "history": live.get("history", []),
    } | {name: live.get(name, at_rest) for name, at_rest in _AT_REST.items()}
    if state.status != "running":
        return _at_rest(status, state.stop_cause, state.stop_detail)
    if holder and live.get("at", 0) < holder.since:
        # The live figures are an earlier scheduler's.
        status |= _AT_REST
        if time.time() - max(holder.since, state.updated_at) < STARTING_SECONDS:
            detail = "Its scheduler is starting."
            return status | _waiting(STARTING, detail, holder.since)
    if (silence := time.time() - status["updated_at"]) > _SILENT_SECONDS:
        is_in_process = state.broker is None and state.workers is None
        if is_in_process and ledger.plan.runs_users_code and _is_awake(holder):
            detail = f"An agent's or a check's code has held its process for {silence:,.0f} s."
            return status | _waiting("blocked", detail, status["updated_at"])
        return _as_silent(status)
    is_open_ended = status["outages"] or any(not row["ended_at"] for row in status["batches"])
    if live.get("seconds_left") is not None and not is_open_ended:
        status["projected_finish"] = time.time() + live["seconds_left"]
    return status


def _needed_usd(state: RunState, live: dict[str, Any]) -> float | None:
    if state.status == "running":
        return live.get("needed_usd")
    return state.needed_usd if state.stop_cause == StopCause.BUDGET else None


def _saved_by_stops(ledger: Ledger) -> float | None:
    """The spared tasks, at each arm's mean cost. None if one of those arms has unpriced calls."""
    saved = 0.0
    for name, counts in ledger.progress().items():
        if counts.spared:
            spend = ledger.spend(ledger.arm_numbers[name])
            if any(row.unpriced for row in spend):
                return None
            cost = sum(row.cost for row in spend if row.purpose in ("agent", "judge"))
            saved += counts.spared * cost / max(counts.done + counts.errored, 1)
    return saved / NANO


def _as_silent(status: dict[str, Any]) -> dict[str, Any]:
    since = status["updated_at"]
    detail = f"It has been silent for {time.time() - since:,.0f} s: it is suspended or hung."
    return status | {"projected_finish": None} | _waiting("scheduler gone", detail, since)


def _is_awake(holder: Holder | None) -> bool:
    """Whether it is known to be running or asleep, as against suspended or waiting for a disk."""
    if holder is None or holder.host != os.uname().nodename:
        return False
    return state_of(Path(f"/proc/{holder.pid}"))[:1] in (["R"], ["S"])


def _waiting(cause: str, detail: str, since: float) -> dict[str, Any]:
    return {"waiting_on": cause, "waiting_detail": detail, "waiting_since": since}


def _at_rest(status: dict[str, Any], cause: str | None, detail: str) -> dict[str, Any]:
    return (
        status
        | _AT_REST
        | {"stop_cause": cause, "projected_finish": None}
        | {"waiting_on": cause.replace("_", " ") if cause else None}
        | {"waiting_since": status["updated_at"] if cause else None}
        | {"waiting_detail": _SCHEDULER_GONE if cause == StopCause.SCHEDULER_GONE else detail}
    )


def as_abandoned(status: dict[str, Any]) -> dict[str, Any]:
    """What a running run's status becomes when its scheduler goes without a word."""
    return _at_rest(status | {"status": "stopped"}, StopCause.SCHEDULER_GONE, "")


def _status_on_broker(broker: Broker, run: str) -> dict[str, Any]:
    for status in sorted(statuses_on(broker), key=lambda status: -status["created_at"]):
        if run in (status["run"], Path(status["folder"]).name):
            return status
    raise InputError(
        f"there is no such run here or on {broker}",
        file=run,
        fix=f"Name an id from `fairsweep runs --broker {broker}`.",
    )


def statuses_on(broker: Broker) -> list[dict[str, Any]]:
    """The status of each run that a scheduler has published there."""
    statuses = []
    with broker.session() as client:
        members: Any = client.smembers(RUNS_KEY)
        for run_id in map(bytes.decode, members):
            found: Any = client.mget(run_key(run_id, "status"), run_key(run_id, "scheduler"))
            body, scheduler = found
            # It has expired, or it is not the document that this release reads.
            if body is None or "launch" not in (status := loads(body)):
                continue
            if status["status"] == "running" and scheduler is None:
                is_there = _is_connected(client, run_id)
                status = _as_silent(status) if is_there else as_abandoned(status)
            statuses.append(status)
    return statuses


def _is_connected(client: Any, run_id: str) -> bool:
    """Whether the run's scheduler still holds its connection, as one that is suspended does."""
    import redis

    try:
        return bool(client.pubsub_numsub(run_key(run_id, "present"))[0][1])
    except redis.ResponseError:  # this user may not ask
        return False


def _stored_verdict(folder: Path, state: RunState) -> str | None:
    """Lists cannot wait for the reducer. None if the run has not ended, or its result is stale."""
    if state.status != "finished" and state.stop_cause not in VOIDING:
        return None
    file = folder.resolve() / RESULT_FILE
    try:
        run, updated_at, verdict = _read_result(file, file.stat().st_mtime_ns)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return verdict if (run, updated_at) == (state.id, state.updated_at) else None


@lru_cache(maxsize=4096)
def _read_result(file: Path, _version: int) -> tuple[str, float, str | None]:
    result = loads(file.read_bytes())
    verdict = str(result["verdict"]) if result["method_version"] == METHOD_VERSION else None
    return result["run"], result["provenance"]["updated_at"], verdict
