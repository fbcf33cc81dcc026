"""A machine that is short of room, or is being stopped, costs no agent its score."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from fairsweep_workers.coordinator.broker import WORKERS_KEY
from tests.support.cli import command, sums, wait_until, with_site
from tests.support.containers import IMAGE, PYTHON_MOUNTS, import_busybox, own_podman, podman
from tests.support.machines import on_small_disk, stop_service
from tests.support.processes import Background
from tests.support.sweeps import RUN, all_done, start_workers, status, write_sweep
from tests.support.workspaces import command_check, define, processes_with, reps, results, shell

both_ways = pytest.mark.parametrize("way", [(), ("--workers", 1)], ids=["in-process", "celery"])
ASKS_ONCE = """
async def answer(request):
    messages = [{"role": "user", "content": request.input}]
    reply = await request.openai.chat.completions.create(model=request.model, messages=messages)
    return reply.choices[0].message.content
"""
INTERRUPTED = 130


def writes(megabytes):
    return f"head -c {megabytes}000000 /dev/zero > /tmp/large"


def rates(result):
    return {(row["arm"], row["check"]): row["pass_rate"] for row in result["scores"]}


def run_on_disk(spawn, folder, megabytes, way):
    words = [*on_small_disk(folder / "disk", megabytes), *command(*RUN, *way)]
    spawn.started.append(running := Background(words, folder, folder / "small"))
    running.wait()
    return running.result(running.process.returncode)


@both_ways
def test_tasks_that_fill_the_disk_together_are_tried_again_with_fewer(tmp_path, spawn, way):
    # The first takes no notice of its failed write. Only one of the checks fits at a time.
    arms = {
        "heedless": shell(f"{writes(3)}; sleep 0.2; wc -c < /tmp/large"),
        "careful": shell(f"{writes(3)} && sleep 0.2 && wc -c < /tmp/large"),
    }
    check = command_check(f"{writes(6)} && sleep 0.1 && [ {{{{ output }}}} = 3000000 ]")
    define(tmp_path, arms, cases=sums(3), workspace={}, checks={"whole": check})
    result = run_on_disk(spawn, tmp_path, 10, way)
    assert (result["tasks"], set(rates(result).values())) == (all_done(6), {1})


@both_ways
def test_a_task_that_cannot_fit_even_alone_is_not_measured(tmp_path, spawn, way):
    arms = {"large": shell(f"{writes(6)} && echo done"), "small": shell("echo done")}
    checks = {"large": command_check("fallocate -l 6M /tmp/large")}
    define(tmp_path, arms, workspace={}, checks=checks)
    run_on_disk(spawn, tmp_path, 4, way)
    for rep in reps(tmp_path).values():
        assert results(rep)["large"]["status"] == "ERROR"
        assert "ran out of disk" in results(rep)["large"]["reason"]


@both_ways
def test_an_agent_that_passes_its_limits_or_kills_itself_is_at_fault(tmp_path, spawn, way):
    arms = {
        "fills the disk too": shell(f"{writes(2)}; cp /tmp/large a; cp a b; cp a c"),
        "memory": shell("x=$(yes | head -c 90000000); sleep 50"),
        "terminates": shell("kill -TERM $$"),
        "kills": shell("kill -KILL $$"),
        "pretends": shell("echo No space left on device >&2; exit 1"),
    }
    define(tmp_path, arms, workspace={"disk_mb": 3, "memory_mb": 48})
    result = run_on_disk(spawn, tmp_path, 6, way)
    assert (result["tasks"], set(rates(result).values())) == (all_done(5), {0})


WAITS = "[ -e {0}/go ] || {{ touch {0}/began-$$; sleep 200; }}"
PYTHON_AGENT = """
import subprocess

def answer(request):
    return subprocess.run({!r}, shell=True, check={}, capture_output=True, text=True).stdout
"""


def define_waiting(folder):
    """Four tasks, which wait in an agent or in a check until there is a file named `go`."""
    waits = WAITS.format(folder)
    (folder / "agent.py").write_text(PYTHON_AGENT.format(f"{waits} && echo done", False))
    arms = {
        "dies": shell(f"{waits} && echo done"),
        "leaves quietly": shell(f"trap 'exit 0' TERM; {waits} && echo done"),
        "has a child": {"python": "agent:answer"},
        "in its check": shell("echo done"),
    }
    define(folder, arms, workspace={"sandbox": "none"}, checks={"ok": command_check(waits)})


def wait_for_tasks(folder, count):
    wait_until(lambda: len(list(folder.glob("began-*"))) == count, "the tasks are under way")
    (folder / "go").touch()


@pytest.mark.parametrize(("way", "children_first"), [((), True), (("--workers", 1), False)])
def test_sigterm_to_a_run_and_its_children_leaves_tasks_pending(
    tmp_path, spawn, way, children_first
):
    define_waiting(tmp_path)
    running = spawn(*RUN, *way)
    wait_for_tasks(tmp_path, 4)
    stop_service(running, children_first=children_first)
    assert running.wait() == INTERRUPTED
    assert status(tmp_path / "out")["tasks"]["errored"] == 0
    result = spawn("resume", "out", "--json").result()
    assert (result["tasks"], set(rates(result).values())) == (all_done(4), {1})


def test_sigterm_to_a_task_that_runs_alone_loses_no_call_in_flight(tmp_path, provider, spawn):
    write_sweep(tmp_path, provider, 1, agent=ASKS_ONCE)
    provider.open.clear()
    # Two kills make it a suspect, which runs in a process of its own.
    for calls, words in enumerate([RUN, *[("resume", "out", "--json")] * 2], 1):
        running = spawn(*words)
        wait_until(lambda calls=calls: provider.billed == calls, "its call is in flight")
        if calls < 3:
            running.kill()
    stop_service(running)
    provider.open.set()
    running.wait()
    assert spawn("resume", "out", "--json").result()["tasks"] == all_done(1)
    assert provider.billed == 3


def test_sigterm_to_a_worker_and_its_sandboxes_leaves_tasks_to_another(
    tmp_path, spawn, redis_server
):
    (gate := tmp_path / "gate").mkdir()
    nap = f"200.{os.getpid()}"
    waits = f"[ -e {gate}/go ] || sleep {nap}"
    arms = {"agent": shell(f"{waits} && echo done"), "check": shell("echo done")}
    define(tmp_path, arms, workspace={"mounts": ["gate"]}, checks={"ok": command_check(waits)})
    (worker,) = start_workers(spawn, redis_server, 1)
    running = spawn(*RUN, "--broker", redis_server.url)
    wait_until(lambda: len(processes_with(nap)) == 2, "the tasks are under way")
    (gate / "go").touch()
    stop_service(worker)
    assert worker.wait() == 0
    assert status(tmp_path / "out")["tasks"]["pending"] == 2
    start_workers(spawn, redis_server, 1)
    result = running.result()
    assert (result["tasks"], set(rates(result).values())) == (all_done(2), {1})


def test_ctrl_c_that_ends_a_python_agents_child_leaves_its_task_pending(tmp_path, spawn):
    (tmp_path / "agent.py").write_text(PYTHON_AGENT.format(WAITS.format(tmp_path), True))
    define(tmp_path, {"has a child": {"python": "agent:answer"}})
    running = spawn(*RUN)
    wait_for_tasks(tmp_path, 1)
    os.killpg(running.process.pid, signal.SIGINT)
    assert running.wait() == INTERRUPTED
    assert status(tmp_path / "out")["tasks"]["pending"] == 1


TALKER = """
async def answer(request):
    for turn in range(100_000):
        said = [{"role": "user", "content": f"{request.input} ({turn})"}]
        await request.openai.chat.completions.create(model=request.model, messages=said)
"""
SHORT_DRAIN = """
from fairsweep_workers.coordinator import protocol
protocol.DRAIN_SECONDS = 1
"""


def test_a_worker_on_sigterm_stops_calling_when_its_drain_is_over(
    tmp_path, provider, spawn, redis_server
):
    provider.latency = 0.1
    write_sweep(tmp_path, provider, 1, agent=TALKER, max_calls=100_000, timeout_s=1000)
    (worker,) = start_workers(spawn, redis_server, 1, env=with_site(tmp_path, SHORT_DRAIN))
    spawn(*RUN, "--broker", redis_server.url)
    wait_until(lambda: provider.billed > 1, "the agent is calling")
    worker.send(signal.SIGTERM)
    wait_until(lambda: worker_is_leaving(redis_server) or worker.process.poll() == 0, "it leaves")
    before = provider.billed
    assert worker.wait() == 0
    assert provider.billed - before <= 11


def worker_is_leaving(server):
    return any(not json.loads(row)["concurrency"] for row in server.client.hvals(WORKERS_KEY))


# It offers itself to the kernel before fairsweep, as a sandbox does.
HUNGRY = """
import pathlib, time
pathlib.Path("/proc/self/oom_score_adj").write_text("1000")
pathlib.Path("tries").open("a").write("x")
held = b"x" * 200_000_000
time.sleep(1)
print("done")
"""


@both_ways
def test_tasks_that_the_kernel_ends_for_memory_are_tried_again_with_fewer(tmp_path, way):
    """The machine is a container with room for fairsweep and for only some of the agents."""
    define(tmp_path, {"hungry": {"command": [sys.executable, "-c", HUNGRY]}}, cases=sums(4))
    shown = {*PYTHON_MOUNTS, "/etc", sys.prefix, str(Path(__file__).parents[2])}
    memory = "700m" if way else "500m"
    options = ["--rm", "--network=none", f"--memory={memory}", f"--memory-swap={memory}"]
    options += [f"--volume={path}:{path}:ro" for path in shown]
    options += [f"--volume={tmp_path}:{tmp_path}", f"--workdir={tmp_path}"]
    options += [f"--env=PATH={os.environ['PATH']}"]
    with own_podman() as environment:
        import_busybox(environment, tmp_path)
        result = json.loads(podman(environment, "run", *options, IMAGE, *command(*RUN, *way)))
    assert (result["tasks"], set(rates(result).values())) == (all_done(4), {1})
    assert len((tmp_path / "tries").read_text()) > 4
