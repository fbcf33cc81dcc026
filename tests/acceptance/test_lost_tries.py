"""A lost terminal, a frozen worker, and what a dead scheduler leaves for the next command."""

import asyncio
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from fairsweep_workers.coordinator.broker import WORKERS_KEY
from fairsweep_workers.coordinator.scripts import LEASE_VARIABLE
from tests.support.cli import (
    command,
    document,
    environment,
    fairsweep,
    sums,
    wait_until,
    with_site,
    write_definition,
)
from tests.support.provider import error
from tests.support.sweeps import (
    EXACT,
    RUN,
    all_done,
    expire_leases,
    start_workers,
    status,
    supervise_worker,
    write_sweep,
)

RETRYING_AGENT = """
import fairsweep

tries = []

async def answer(request):
    said = [{"role": "user", "content": f"{request.input} ({request.session})"}]
    reply = await request.openai.chat.completions.create(model=request.model, messages=said)
    tries.append(reply)
    if len(tries) == 1:
        raise fairsweep.Retry("the sandbox was not ready")
    return reply.choices[0].message.content
"""
# A function called through PyDLL keeps the GIL, as a runaway regular expression does.
FREEZING_AGENT = "import ctypes\ndef answer(request):\n    ctypes.PyDLL(None).sleep(999)\n"
LOCKING_COMMAND = """
import fcntl, time
fcntl.flock(held := open("held", "a"), fcntl.LOCK_EX)
time.sleep(60)
"""
# Redis, holding for all its life a lock that is named after its parent.
LOCKING_REDIS = f"""#!{sys.executable}
import fcntl, os, sys
os.set_inheritable(held := os.open(f"keeper-{{os.getppid()}}", os.O_CREAT), True)
fcntl.flock(held, fcntl.LOCK_EX)
os.execv({shutil.which("redis-server")!r}, sys.argv)
"""
DEAF_AT_FIRST = """
import pathlib, sys
if "fairsweep_workers.fleet.process" in sys.orig_argv and not pathlib.Path("was-deaf").exists():
    from fairsweep_workers.fleet import worker
    pathlib.Path("was-deaf").touch()
    worker.Consumer.listen_to = lambda *_: None
"""
DYING_SCRIPT = """
import os, sys, fairsweep

def answer(request):
    return "1000" if sys.argv[1] == "live" else os._exit(1)

definition = fairsweep.load("benchmark.yaml").model_dump(exclude_defaults=True)
definition["arms"] = {"solver": {"python": "__main__:answer"}}
print(fairsweep.run(definition, out="out").result["tasks"])
"""


@pytest.mark.parametrize("victim", ["scheduler", "worker"])
def test_a_terminal_that_hangs_up_loses_no_call_in_flight(
    tmp_path, provider, spawn, redis_server, victim
):
    write_sweep(tmp_path, provider, 4)
    provider.open.clear()
    arguments = RUN
    if victim == "worker":
        spawn(*RUN, "--broker", redis_server.url)
        arguments = ("worker", "--broker", redis_server.url)
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    process = subprocess.Popen(
        command(*arguments),
        cwd=tmp_path,
        env=environment(),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
        **pipes,
    )
    try:
        wait_until(lambda: provider.in_flight == 4, "the calls are in flight")
        process.stderr.close()
        for _ in range(2):
            os.killpg(process.pid, signal.SIGHUP)
        stopping = "interrupted" if victim == "scheduler" else "no worker"
        wait_until(lambda: status(tmp_path / "out")["waiting_on"] == stopping, "it is stopping")
        provider.open.set()
        assert process.wait(90) == 0
    finally:
        process.kill()
    wait_until(lambda: status(tmp_path / "out")["tasks"] == all_done(4), "all four are stored")


def test_a_refused_change_after_a_crash_leaves_the_run_its_workers_and_its_waste(
    tmp_path, provider, spawn
):
    write_sweep(tmp_path, provider, 1, agent=RETRYING_AGENT)
    provider.script = lambda _: provider.open.clear() if provider.billed else None
    scheduler = spawn(*RUN, "--workers", 1)
    wait_until(lambda: provider.billed == 2, "the second try is in flight")
    scheduler.kill()
    provider.open.set()
    write_sweep(tmp_path, provider, 1, agent=RETRYING_AGENT, model={"name": "another"})
    assert fairsweep(*RUN, cwd=tmp_path).returncode == 2
    result = document(fairsweep("resume", "out", "--json", cwd=tmp_path, timeout=60))
    assert (result["tasks"], provider.billed) == (all_done(1), 2)
    assert result["cost"]["wasted_usd"] == pytest.approx(provider.bill_usd / 2)


def test_collecting_from_a_broker_does_not_wait_for_workers_that_are_gone(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 4)
    (worker,) = start_workers(spawn, redis_server, 1)
    provider.open.clear()
    scheduler = spawn(*RUN, "--broker", redis_server.url)
    wait_until(lambda: provider.in_flight == 4, "the calls are in flight")
    scheduler.kill()
    worker.kill()
    provider.open.set()
    expire_leases(redis_server, tmp_path / "out")
    assert document(fairsweep(*RUN, cwd=tmp_path, timeout=60))["tasks"] == all_done(4)


def test_a_worker_that_an_agent_freezes_says_where_and_is_restarted(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 1, agent=FREEZING_AGENT, timeout_s=1)
    worker = supervise_worker(spawn, redis_server, frozen_grace_s=1)
    spawn(*RUN, "--broker", redis_server.url)
    wait_until(lambda: 'agent.py", line 3' in worker.stderr, "it says where")
    wait_until(lambda: "process_restarted" in worker.stderr, "it is restarted")


def test_a_worker_that_hears_nothing_beside_a_full_queue_starts_afresh(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 4)
    worker = supervise_worker(spawn, redis_server, with_site(tmp_path, DEAF_AT_FIRST), deaf_s=1)
    assert spawn(*RUN, "--broker", redis_server.url).result()["tasks"] == all_done(4)
    assert "worker_deaf" in worker.stderr


def test_a_slow_call_is_awaited_after_redis_restarts_empty(tmp_path, provider, spawn, redis_server):
    write_sweep(tmp_path, provider, 1)
    provider.latency = 5
    start_workers(spawn, redis_server, 1)
    hasty = (
        "import fairsweep.scheduler.dispatching.on_broker as module\nmodule._LEAST_CATCH_UP_S = 0\n"
    )
    scheduler = spawn(*RUN, "--broker", redis_server.url, env=with_site(tmp_path, hasty))
    wait_until(lambda: provider.in_flight, "the call is in flight")
    redis_server.kill()
    redis_server.start()
    assert (scheduler.result()["tasks"], provider.billed) == (all_done(1), 1)


def test_a_worker_that_takes_over_a_lease_to_find_a_restarted_redis_is_awaited(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 1)
    provider.open.clear()
    brief = {LEASE_VARIABLE: "4"}
    start_workers(spawn, redis_server, 1, env=brief)
    (name,) = redis_server.client.hkeys(WORKERS_KEY)
    scheduler = spawn(*RUN, "--broker", redis_server.url, env=brief)
    wait_until(lambda: provider.in_flight, "the call is in flight")
    start_workers(spawn, redis_server, 1, env=brief)
    os.kill(late := int(name.rpartition(b":")[2]), signal.SIGSTOP)
    try:
        redis_server.kill()
        redis_server.start()
        wait_until(lambda: "broker_restarted" in scheduler.stderr, "it notices")
        overdue = time.time() + 6
        wait_until(lambda: status(tmp_path / "out")["updated_at"] > overdue, "a lease has passed")
    finally:
        os.kill(late, signal.SIGCONT)
    provider.open.set()
    assert (scheduler.result()["tasks"], provider.billed) == (all_done(1), 1)


def test_retry_errors_reaches_the_errors_that_a_dead_scheduler_never_heard_of(
    tmp_path, provider, spawn, redis_server
):
    provider.spares_canaries = True

    async def fail_once_open(_):
        await asyncio.to_thread(provider.open.wait)
        return error(503, "overloaded")

    write_sweep(tmp_path, provider, 2, attempts=1)
    provider.open.clear()
    provider.script = fail_once_open
    start_workers(spawn, redis_server, 1)
    scheduler = spawn(*RUN, "--broker", redis_server.url)
    wait_until(lambda: len(provider.requests) == 2, "the calls are in flight")
    scheduler.kill()
    provider.script = None
    provider.open.set()
    resumed = fairsweep("resume", "out", "--retry-errors", "--json", cwd=tmp_path)
    assert document(resumed)["tasks"] == all_done(2)


def is_held(file):
    """Whether some live process has a lock on the file."""
    with file.open("a") as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_a_command_ends_when_the_process_that_ran_it_is_killed(tmp_path, spawn, mode):
    arms = {"slow": {"command": [sys.executable, "-c", LOCKING_COMMAND]}}
    write_definition(tmp_path, cases=sums(1), arms=arms, checks={"correct": EXACT})
    spawn(*RUN, *mode)
    wait_until(lambda: is_held(tmp_path / "held"), "the command runs")
    spawn.close()
    wait_until(lambda: not is_held(tmp_path / "held"), "the command has ended", seconds=20)


@pytest.mark.parametrize("with_scheduler", [False, True], ids=["alone", "with its scheduler"])
def test_a_private_fleet_whose_keeper_is_killed_leaves_no_redis_and_starts_again(
    tmp_path, provider, spawn, with_scheduler
):
    write_sweep(tmp_path, provider, 20, concurrency=4)
    provider.script = lambda _: provider.open.clear() if provider.billed == 10 else None
    (tmp_path / "redis-server").write_text(LOCKING_REDIS)
    (tmp_path / "redis-server").chmod(0o755)
    scheduler = spawn(*RUN, "--workers", 1, env={"PATH": str(tmp_path)})
    wait_until(lambda: provider.in_flight == 4 and provider.billed > 10, "it is under way")
    (lock,) = tmp_path.glob("keeper-*")
    assert is_held(lock)
    os.kill(int(lock.name.removeprefix("keeper-")), signal.SIGKILL)
    if with_scheduler:
        scheduler.kill()
        scheduler = spawn("resume", "out", "--json")
    wait_until(lambda: not is_held(lock), "its Redis has ended", seconds=20)
    provider.open.set()
    assert scheduler.result()["tasks"] == all_done(20)
    assert provider.counts["repeats"] == 4


def test_a_scripts_own_agent_goes_on_after_two_crashes(tmp_path, provider):
    write_sweep(tmp_path, provider, 1)
    (tmp_path / "script.py").write_text(DYING_SCRIPT)
    for fate in ("die", "die", "live"):
        done = subprocess.run(
            [sys.executable, "script.py", fate], cwd=tmp_path, capture_output=True, text=True
        )
    assert done.stdout.strip() == str(all_done(1)), done.stderr


def test_more_calls_can_be_in_flight_than_the_shell_allows_open_files(tmp_path, provider, spawn):
    write_sweep(tmp_path, provider, 100, concurrency=100)
    few_files = (
        "from resource import *\nsetrlimit(RLIMIT_NOFILE, (64, getrlimit(RLIMIT_NOFILE)[1]))\n"
    )
    provider.open.clear()
    scheduler = spawn(*RUN, env=with_site(tmp_path, few_files))
    wait_until(lambda: provider.in_flight == 100, "all the calls are in flight")
    provider.open.set()
    assert scheduler.result()["tasks"] == all_done(100)
