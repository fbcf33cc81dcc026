"""An agent is timed on the time that it had, and still fails if that was too much."""

import os
import signal
import sys
import time

import pytest

import fairsweep
from fairsweep_workers.coordinator.scripts import LEASE_VARIABLE
from tests.support.cli import sums, wait_until, write_definition
from tests.support.stored_format import query
from tests.support.sweeps import EXACT, RUN, all_done, start_workers, status

AGENTS = """
import asyncio, ctypes, os, re, threading, time
from fairsweep_definitions.runtime.timing.stopwatch import current_stopwatch

SET_BY_SCRIPT = None

def right(request):
    return str(sum(map(int, re.findall(r"\\d+", request.input))))

def chat(request, turn=0):
    said = f"{request.input} {request.session} {turn}"
    return {"model": request.model, "messages": [{"role": "user", "content": said}]}

async def good(request):
    for turn in range(3):
        await request.openai.chat.completions.create(**chat(request, turn))
    return right(request)

def plain(request):
    request.openai_sync.chat.completions.create(**chat(request))
    return right(request)

async def blocker(request):
    time.sleep(1)  # the culprit
    return right(request)

async def scripted_blocker(request):
    time.sleep(1)
    return SET_BY_SCRIPT and right(request)

def computing(request):
    until = time.thread_time() + 0.15
    while time.thread_time() < until:
        pass
    return right(request)

def computing_too_long(request):
    for _ in range(6):
        computing(request)
    return right(request)

def computing_for_ever(request):
    try:
        while True:
            pass
    finally:
        open(request.params["ended"], "w").close()

def sleeping(request):
    time.sleep(999)

def sleeping_too_long(request):
    time.sleep(3)
    return right(request)

async def waiting(request):
    await asyncio.sleep(999)

async def never_yielding(request):
    while True:
        time.sleep(0.01)

async def blocking_in_a_subtask(request):
    await asyncio.gather(never_yielding(request))

async def keeping_the_interpreter(request):
    if threading.current_thread() is threading.main_thread():
        re.match(r"(a+)+$", "a" * 99 + "b")
    ctypes.PyDLL(None).sleep(999)  # the same, at no cost

def starving(request):
    open(f"try-{request.session}", "w").close()
    current_stopwatch.get().starved = 1000
    current_stopwatch.get().correction = -1000
    time.sleep(999)
"""
CULPRIT = next(n for n, line in enumerate(AGENTS.splitlines(), 1) if "the culprit" in line)
CROWDED_COMMAND = """
import json, os, re, sys, time
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
while time.process_time() < 0.3:
    pass
print(sum(map(int, re.findall(r"\\d+", json.load(sys.stdin)["input"]))))
"""


def write_agents(folder, provider, names, cases, **limits):
    folder.mkdir(exist_ok=True)
    (folder / "agents.py").write_text(AGENTS)
    arms = {name: {"python": f"agents:{name}"} for name in names}
    for name in {"good", "plain"} & arms.keys():
        arms[name]["model"] = "adder"
    return write_definition(
        folder,
        cases=sums(cases),
        models={"adder": provider.model()},
        arms=arms,
        checks={"correct": EXACT},
        limits=limits,
    )


def pass_rates(result):
    return {score["arm"]: score["pass_rate"] for score in result["scores"]}


def reasons(folder):
    return {row["arm"]: row["reason"] for row in fairsweep.open_run(folder / "out").rows()}


def latencies(folder, arm):
    joined = "scenarios JOIN arms ON number = arm_number"
    rows = query(folder / "out", f"SELECT latency_ms FROM {joined} WHERE name = '{arm}'")
    assert rows
    return [latency for (latency,) in rows]


def test_an_arm_that_blocks_the_loop_is_named_and_moved_and_harms_nobody(
    tmp_path, provider, spawn, mode
):
    provider.latency = 0.2
    write_agents(tmp_path, provider, ["good", "blocker"], 8, timeout_s=4)
    scheduler = spawn(*RUN, *mode)
    result = scheduler.result()
    assert (result["tasks"], pass_rates(result)) == (all_done(16), {"good": 1, "blocker": 1})
    assert provider.billed == 24
    (warning,) = [text for text in result["warnings"] if "blocked the event loop" in text]
    assert f"of blocker blocked the event loop at agents.py:{CULPRIT}" in warning
    assert f"agents.py:{CULPRIT}" in scheduler.stderr
    known = list(filter(None, latencies(tmp_path, "blocker")))
    assert 500 < min(known) <= max(known) < 4000


def test_another_runs_blocking_agent_harms_nobody_on_the_worker(
    tmp_path, provider, spawn, redis_server
):
    write_agents(tmp_path, provider, ["good"], 6, timeout_s=4)
    write_agents(other := tmp_path / "other", provider, ["blocker"], 6)
    start_workers(spawn, redis_server, 1)
    provider.latency = 0.5
    blocking = spawn(*RUN, "--broker", redis_server.url, cwd=other)
    good = spawn(*RUN, "--broker", redis_server.url)
    assert pass_rates(good.result()) | pass_rates(blocking.result()) == {"good": 1, "blocker": 1}


def test_in_a_script_a_blocking_agent_keeps_what_the_script_set_up(tmp_path, provider):
    definition = write_agents(tmp_path, provider, ["scripted_blocker"], 6)
    (tmp_path / "agents.py").write_text(AGENTS.replace("= None", f"= os.getpid() == {os.getpid()}"))
    result = fairsweep.run(definition, out=tmp_path / "out").result
    assert pass_rates(result) == {"scripted_blocker": 1}
    assert any("blocked the event loop" in warning for warning in result["warnings"])


def test_plain_agents_that_compute_are_not_charged_for_each_other(tmp_path, provider, spawn, mode):
    write_agents(tmp_path, provider, ["computing"], 24, timeout_s=1.2)
    assert pass_rates(spawn(*RUN, *mode).result()) == {"computing": 1}
    known = list(filter(None, latencies(tmp_path, "computing")))
    assert 100 < min(known) <= max(known) < 1200


def test_commands_are_not_charged_for_their_wait_for_a_processor(tmp_path):
    arms = {"crowded": {"command": [sys.executable, "-S", "-c", CROWDED_COMMAND]}}
    settings = {"cases": sums(10), "checks": {"correct": EXACT}, "limits": {"timeout_s": 2}}
    run = fairsweep.run(write_definition(tmp_path, arms=arms, **settings), out=tmp_path / "out")
    assert pass_rates(run.result) == {"crowded": 1}


def test_an_agent_that_really_is_too_slow_fails_however_it_takes_the_time(
    tmp_path, provider, spawn, mode
):
    slow = ["computing_too_long", "sleeping", "sleeping_too_long", "waiting"]
    blocking = ["never_yielding", "blocking_in_a_subtask", "keeping_the_interpreter"]
    write_agents(tmp_path, provider, [*slow, *blocking], 1, timeout_s=0.5)
    result = spawn(*RUN, *mode).result()
    assert pass_rates(result) == dict.fromkeys([*slow, *blocking], 0)
    assert [arm for arm, reason in reasons(tmp_path).items() if "timeout_s" not in reason] == []


@pytest.mark.parametrize("victim", ["the run", "a worker"])
def test_a_suspended_process_fails_nothing_and_shows_in_no_latency(
    tmp_path, provider, spawn, request, victim
):
    write_agents(tmp_path, provider, ["good", "plain"], 4, timeout_s=4)
    flags, patient = [], {LEASE_VARIABLE: "120"}
    if victim == "a worker":
        server = request.getfixturevalue("redis_server")
        (frozen,) = start_workers(spawn, server, 1, env=patient)
        flags = ["--broker", server.url]
    provider.open.clear()
    scheduler = spawn(*RUN, *flags, env=patient)
    group = (frozen if flags else scheduler).process.pid
    wait_until(lambda: provider.in_flight == 8, "the calls are in flight")
    os.killpg(group, signal.SIGSTOP)
    provider.open.set()
    time.sleep(5)  # the fault itself
    os.killpg(group, signal.SIGCONT)
    result = scheduler.result()
    assert (result["tasks"], pass_rates(result)) == (all_done(8), {"good": 1, "plain": 1})
    assert (provider.billed, result["cost"]["unconfirmed_usd"]) == (16, 0)
    assert all(ms < 4000 for arm in ("good", "plain") for ms in latencies(tmp_path, arm) if ms)


def test_an_agent_that_never_yields_leaves_the_run_able_to_report_and_to_stop(
    tmp_path, provider, spawn
):
    write_agents(tmp_path, provider, ["never_yielding"], 2)
    scheduler = spawn(*RUN)
    wait_until(lambda: status(tmp_path / "out").get("waiting_on") == "agent", "it says so")
    assert "never_yielding" in status(tmp_path / "out")["waiting_detail"]
    scheduler.send(signal.SIGINT)
    wait_until(lambda: status(tmp_path / "out")["waiting_on"] == "interrupted", "it is stopping")
    scheduler.send(signal.SIGINT)
    assert scheduler.wait() == 130
    assert status(tmp_path / "out")["tasks"]["pending"] == 2


def test_a_thread_that_computes_on_after_its_time_out_is_stopped(tmp_path):
    (tmp_path / "agents.py").write_text(AGENTS)
    arm = {"python": "agents:computing_for_ever", "params": {"ended": str(tmp_path / "ended")}}
    settings = {"cases": sums(1), "checks": {"correct": EXACT}, "limits": {"timeout_s": 0.2}}
    fairsweep.run(write_definition(tmp_path, arms={"arm": arm}, **settings), out=tmp_path / "out")
    assert "timeout_s" in reasons(tmp_path)["arm"]
    wait_until((tmp_path / "ended").exists, "the thread has ended")


def test_an_agent_that_starves_is_tried_again_apart_and_then_not_measured(
    tmp_path, provider, spawn
):
    write_agents(tmp_path, provider, ["starving"], 1, timeout_s=1)
    spawn(*RUN).wait()
    assert len(list(tmp_path.glob("try-*"))) == 2
    assert status(tmp_path / "out")["tasks"]["errored"] == 1
    assert "too busy" in reasons(tmp_path)["starving"]


def test_a_command_is_not_failed_for_a_detached_child_that_holds_its_pipe(tmp_path, spawn, mode):
    script = (
        "import subprocess\n"
        "child = subprocess.Popen(['sleep', '100'], start_new_session=True)\n"
        "open('child', 'w').write(str(child.pid))\n"
        "print(1000)"
    )
    arms = {"forking": {"command": [sys.executable, "-S", "-c", script]}}
    limits = {"timeout_s": 30}
    write_definition(tmp_path, cases=sums(1), arms=arms, checks={"correct": EXACT}, limits=limits)
    result = spawn(*RUN, *mode).result()
    os.kill(int((tmp_path / "child").read_text()), signal.SIGKILL)
    assert pass_rates(result) == {"forking": 1}
