"""The runs' figures in Prometheus's text format."""

import time
from collections.abc import Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, generate_latest

from fairsweep.dashboard.runs import Run
from fairsweep.terminal import printable


def exposition(runs: Sequence[Run]) -> bytes:
    """The ledgers hold the figures, so each scrape fills a registry of its own."""
    registry = CollectorRegistry()
    for add in (_add_tasks, _add_states, _add_money, _add_faults):
        add(registry, runs)
    return generate_latest(registry)


def _gauge(registry: CollectorRegistry, name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(f"fairsweep_{name}", meaning, labels, registry=registry)


def _add_tasks(registry: CollectorRegistry, runs: Sequence[Run]) -> None:
    backlog = _gauge(registry, "backlog_tasks", "Pending tasks of the runs running on a broker.")
    tasks = _gauge(registry, "tasks", "Tasks that are in a state.", "run", "arm", "state")
    queued = _gauge(registry, "queued_tasks", "Tasks that are queued for a worker.", "run")
    in_flight = _gauge(registry, "in_flight_tasks", "Tasks that are under way.", "run")
    for run in runs:
        status, name = run.status, printable(run.id)
        if status["status"] == "running" and status["broker"]:
            backlog.inc(status["tasks"]["pending"])
        for arm in status["arms"]:
            for state in ("done", "errored", "pending", "spared"):
                tasks.labels(name, printable(arm["arm"]), state).set(arm[state])
        queued.labels(name).set(status["queued"])
        in_flight.labels(name).set(status["in_flight"])


def _add_states(registry: CollectorRegistry, runs: Sequence[Run]) -> None:
    states = _gauge(registry, "run_status", "1 for the status of the run.", "run", "status")
    waiting = _gauge(registry, "waiting_on", "1 for the cause of a stall.", "run", "cause")
    workers = _gauge(registry, "workers", "Live workers that accept the run.", "run")
    for run in runs:
        status, name = run.status, printable(run.id)
        for state in ("running", "stopped", "finished"):
            states.labels(name, state).set(status["status"] == state)
        if status["waiting_on"]:
            waiting.labels(name, status["waiting_on"]).set(1)
        serving = [each for each in status["workers"] if each["alive"] and not each["refusal"]]
        workers.labels(name).set(len(serving))


def _add_money(registry: CollectorRegistry, runs: Sequence[Run]) -> None:
    spent = _gauge(registry, "spent_usd", "What the run has bought.", "run", "purpose")
    wasted = _gauge(registry, "wasted_usd", "The spend that bought nothing usable.", "run")
    unconfirmed = _gauge(registry, "unconfirmed_usd", "The most that lost calls cost.", "run")
    budget = _gauge(registry, "budget_usd", "The budget, if the run has one.", "run")
    projected = _gauge(registry, "projected_usd", "The projected bill, once known.", "run")
    for run in runs:
        cost, name = run.status["cost"], printable(run.id)
        for purpose in ("agent", "judge", "user", "rephraser"):
            spent.labels(name, purpose).set(cost[f"{purpose}_usd"])
        wasted.labels(name).set(cost["wasted_usd"])
        unconfirmed.labels(name).set(cost["unconfirmed_usd"])
        for gauge, key in ((budget, "budget_usd"), (projected, "projected_usd")):
            if run.status[key] is not None:
                gauge.labels(name).set(run.status[key])


def _add_faults(registry: CollectorRegistry, runs: Sequence[Run]) -> None:
    errored = _gauge(registry, "errored_tasks", "Errored tasks by cause.", "run", "cause")
    down = _gauge(registry, "outage_seconds", "How long a model has been down.", "run", "model")
    failed = Counter(
        "fairsweep_failed_sends", "Sends that failed.", ("run", "cause"), registry=registry
    )
    for run in runs:
        name = printable(run.id)
        for outage in run.status["outages"]:
            down.labels(name, printable(outage["model"])).set(time.time() - outage["since"])
        for cause, number in run.status["errors"].items():
            errored.labels(name, cause).set(number)
        for cause, number in run.status["retries"].items():
            failed.labels(name, cause).inc(number)
