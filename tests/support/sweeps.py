"""Paid sweeps against the test provider, in process or on a fleet."""

from fairsweep.api import run_to_end
from fairsweep.scheduler.launching.launch import Options, launch
from fairsweep.scheduler.launching.session import Observer
from fairsweep.watching.status import read_status
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_workers.coordinator.broker import WORKERS_KEY, run_key
from tests.support.cli import sums, wait_until, write_definition

RUN = ("run", "benchmark.yaml", "--out", "out", "--json")
NO_FLOOR = {"not_derivable": "Any number could be the answer."}
EXACT = {"type": "exact", "floor": NO_FLOOR}
RUBRIC = {"type": "rubric", "criteria": "The sum is right.", "floor": NO_FLOOR}


def write_sweep(folder, provider, cases, *, judged=False, agent=None, model=None, **limits):
    """One arm, which is a model unless `agent` holds the source of a Python agent."""
    arm = {"model": "adder"}
    if agent:
        (folder / "agent.py").write_text(agent)
        arm["python"] = "agent:answer"
    return write_definition(
        folder,
        cases=sums(cases),
        models={"adder": provider.model(**(model or {})), "judge": provider.model("judge")},
        judge="judge",
        arms={"solver": arm},
        checks={"correct": EXACT} | ({"sound": RUBRIC} if judged else {}),
        limits=limits,
    )


def held_run(definition):
    """The folder of a run that is stored beside its definition, and not started."""
    observer = Observer()
    holding = launch(prepare(definition), definition.parent / "out", Options(hold=True), observer)
    return run_to_end(holding, observer.interrupts)


def start_workers(spawn, server, count, *options, **settings):
    before = server.client.hlen(WORKERS_KEY)
    workers = [spawn("worker", "--broker", server.url, *options, **settings) for _ in range(count)]
    wait_until(lambda: server.client.hlen(WORKERS_KEY) >= before + count, "the workers are up")
    return workers


def supervise_worker(spawn, server, env=None, **settings):
    """Like `fairsweep worker`, with `WorkerSettings` that have no flag."""
    code = (
        "from fairsweep_workers.fleet.supervisor import Supervisor, WorkerSettings\n"
        "from fairsweep_workers.processes.logs import configure_logs\n"
        "configure_logs()\n"
        f"Supervisor(WorkerSettings({server.url!r}, 32, '.', **{settings!r}), 1).run()"
    )
    return spawn.python(code, env=env)


def resume_on_fleet(spawn, server, folder):
    """Returns once the new scheduler runs. Workers' calls are no sign: they go on without one."""
    published = run_key(status(folder)["run"], "status")
    server.client.delete(published)
    scheduler = spawn("resume", folder, "--json")
    wait_until(lambda: server.client.exists(published), "the new scheduler runs")
    return scheduler


def expire_leases(server, folder):
    """Skip the wait for a dead worker's leases to run out. Call it while no worker is alive."""
    expiry = run_key(status(folder)["run"], "expiry")
    server.client.zadd(expiry, dict.fromkeys(server.client.zrange(expiry, 0, -1), 0), xx=True)


def status(folder):
    """The run's status, or an empty one until it has started."""
    try:
        return read_status(folder)
    except InputError:
        return {}


def done(folder):
    return status(folder).get("tasks", {}).get("done", 0)


def all_done(count):
    return {"planned": count, "done": count, "errored": 0, "pending": 0, "spared": 0}
