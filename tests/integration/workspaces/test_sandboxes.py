"""What both sandboxes keep from an agent, tried on files and servers that each test sets up."""

import random
import sys
from pathlib import Path

import pytest

import fairsweep
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_workers.sandboxes.bubblewrap import Bubblewrap
from tests.support.cli import fairsweep as command_line
from tests.support.cli import wait_until
from tests.support.containers import PYTHON_MOUNTS, podman
from tests.support.workspaces import (
    changed,
    command_check,
    define,
    processes_with,
    results,
    run,
    said,
    shell,
    write_files,
)

ASK = """
import json, os, sys, urllib.request

def ask(url):
    chat = {"model": "adder", "messages": [{"role": "user", "content": "What is 2 + 3?"}]}
    key = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    try:
        sent = urllib.request.Request(url + "/chat/completions", json.dumps(chat).encode(), key)
        return json.load(urllib.request.urlopen(sent))["choices"][0]["message"]["content"]
    except OSError:
        return "unreachable"

print(ask(os.environ["OPENAI_BASE_URL"]), ask(sys.argv[1]))
"""

FORGETFUL_ENGINE = """#!/bin/sh
case $* in
    *lost*) podman rm --all --force --time=0 ;;
    *) podman "$@" || [ "$1" = exec ] || exit ;;
esac
[ "$1" != exec ] || {ending}
"""


def long_sleep():
    """An argument for `sleep` that no other process has."""
    return str(random.randrange(10**8, 10**9))


def test_an_agent_has_its_workspace_and_sources_and_nothing_else(tmp_path, sandbox, monkeypatch):
    home, out, nap = tmp_path / "home", tmp_path / "out", long_sleep()
    private = [tmp_path / "cases.jsonl", out / "ledger.sqlite", home / "notes.txt"]
    script = f"""
        echo "here: $(ls | xargs) / $(cat task.md)"
        for file in cases.jsonl {" ".join(map(str, private))} ~/notes.txt; do
            test -e $file && echo "found $file"
        done
        (echo more >> "$0") 2>/dev/null && echo "changed its source"
        echo "variables: $LISTED $FIXED ${{UNLISTED:-none}}"
        touch mine ~/mine /tmp/mine
        setsid sleep {nap} &
    """
    files = {"cases.jsonl": '{"id": "one", "input": "Mend it.", "expected": "gold"}'}
    write_files(tmp_path, files | {"home/notes.txt": "", "agent.sh": script, "repo/a.txt": "a"})
    for name, value in {"HOME": home, "LISTED": "listed", "UNLISTED": "unlisted"}.items():
        monkeypatch.setenv(name, str(value))
    arm = {"command": ["sh", "agent.sh"], "sources": ["agent.sh"]}
    start = {"copy": "repo", "files": {"task.md": "{{ input }}"}, "env": ["LISTED", "FIXED=fixed"]}
    found = run(
        tmp_path,
        {"first": arm, "second": shell("ls -A . ~ /tmp | grep -c mine || true")},
        cases="cases.jsonl",
        workspace=sandbox | start,
        limits={"concurrency": 1},
    )
    assert all(file.exists() for file in private)
    assert said(found["first"]) == "here: a.txt task.md / Mend it.\nvariables: listed fixed none"
    assert said(found["second"]) == "0"
    assert list(changed(found["first"])) == ["mine"]
    assert not processes_with(nap)


def test_the_only_way_out_is_the_metering_proxy(tmp_path, sandbox, provider):
    write_files(tmp_path, {"ask.py": ASK})
    arm = {"command": ["python3", "ask.py", provider.url], "sources": ["ask.py"], "model": "adder"}
    workspace = sandbox | {"mounts": PYTHON_MOUNTS} if sandbox else {}
    found = run(tmp_path, {"asks": arm}, workspace=workspace, models={"adder": provider.model()})
    assert said(found["asks"]) == "5 unreachable"
    assert provider.billed == 1
    assert found["asks"]["cost_usd"] == pytest.approx(provider.bill_usd)


@pytest.mark.parametrize("workspace", [{"network": True}, {"sandbox": "none"}])
def test_the_network_can_be_opened(tmp_path, provider, workspace):
    write_files(tmp_path, {"ask.py": ASK})
    arm = {"command": ["python3", "ask.py", provider.url], "sources": ["ask.py"], "model": "adder"}
    found = run(tmp_path, {"asks": arm}, workspace=workspace, models={"adder": provider.model()})
    assert said(found["asks"]) == "5 5"


def test_time_memory_processes_and_disk_are_limited(tmp_path, sandbox):
    nap = long_sleep()
    # Each would end by itself far below what this machine has.
    checks = {
        "within": command_check("head -c 1000000 /dev/zero > small"),
        "time": command_check(f"setsid sleep {nap} & sleep {nap}", timeout_s=0.3),
        "memory": command_check("x=$(yes | head -c 90000000); sleep 50"),
        "processes": command_check(f"for n in $(seq 60); do sleep {nap} & done; sleep 50"),
        "one-file": command_check("head -c 30000000 /dev/zero > /tmp/large"),
        "many-files": command_check("for n in $(seq 9); do head -c 1000000 /dev/zero > $n; done"),
    }
    workspace = sandbox | {"memory_mb": 48, "processes": 30, "disk_mb": 4}
    found = results(
        run(tmp_path, {"a": {"constant": "x"}}, workspace=workspace, checks=checks)["a"]
    )
    assert [name for name, result in found.items() if result["status"] != "FAIL"] == ["within"]
    assert "took more than 0.3 s" in found["time"]["reason"]
    assert "48 MB of memory" in found["memory"]["reason"]
    assert any(word in found["processes"]["reason"] for word in ("workspace.processes", "fork"))
    assert "4 MB of disk" in found["one-file"]["reason"]
    assert "4 MB of disk" in found["many-files"]["reason"]
    assert not processes_with(nap)


def test_nothing_outlives_a_killed_run(tmp_path, sandbox, spawn):
    nap, scratch = long_sleep(), tmp_path / "t"
    scratch.mkdir()
    define(tmp_path, {"slow": shell(f"setsid sleep {nap} & sleep {nap}")}, workspace=sandbox)
    engine = {"FAIRSWEEP_CONTAINER_ENGINE": "podman", "TMPDIR": str(scratch)}
    running = spawn("run", "benchmark.yaml", "--out", "out", env=engine)
    wait_until(lambda: len(processes_with(nap)) == 2, "the agent is running")
    assert list(scratch.glob("fairsweep-*/*/workspace"))
    running.process.kill()
    wait_until(lambda: not processes_with(nap), "its processes have ended")
    wait_until(lambda: not list(scratch.glob("fairsweep-*/")), "its folders are gone")
    assert not sandbox or not podman({}, "ps", "--all", "--quiet")


@pytest.mark.parametrize(
    ("ending", "script", "status"),
    [
        ("exit 0", "exit 3", "FAIL"),
        ("exit 0", "echo lost", "ERROR"),
    ],
)
def test_an_engines_own_exit_code_is_never_the_verdict(
    tmp_path, container, monkeypatch, ending, script, status
):
    """Docker's client says 0 for any container of Podman's service."""
    engine = tmp_path / "engine"
    engine.write_text(FORGETFUL_ENGINE.format(ending=ending))
    engine.chmod(0o755)
    monkeypatch.setenv("FAIRSWEEP_CONTAINER_ENGINE", str(engine))
    found = run(
        tmp_path, {"a": {"constant": "x"}}, checks={"c": command_check(script)}, workspace=container
    )
    assert results(found["a"])["c"]["status"] == status


def test_a_definition_inside_a_shown_folder_is_covered(tmp_path, monkeypatch):
    """As when an image keeps the benchmark in /usr/src/app."""
    write_files(tmp_path, {"tool.txt": "shown", "app/gold.txt": "gold"})
    arm = shell(f"cat {tmp_path}/tool.txt {tmp_path}/app/gold.txt || true")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert said(run(tmp_path / "app", {"reads": arm}, workspace={})["reads"]) == "shown"


def test_a_project_that_lives_in_slash_workspace_stays_out_of_the_task(tmp_path):
    usual, moved = (Bubblewrap(WorkspaceSettings(), f) for f in (tmp_path, Path("/workspace/app")))
    assert (usual.workspace_path, moved.workspace_path) == ("/workspace", "/task")


@pytest.mark.parametrize(
    ("workspace", "program", "problem"),
    [
        ({}, "no-such-agent", "the sandbox has no program 'no-such-agent'"),
        ({"env": ["NEVER_SET"]}, "true", "NEVER_SET, which is not set"),
        ({"mounts": ["."]}, "true", "could read the gold"),
        ({"mounts": ["absent"]}, "true", "absent, which does not exist"),
        ({"sandbox": "container", "image": "localhost/absent"}, "true", "did not start.*absent"),
    ],
)
def test_a_sandbox_that_cannot_serve_stops_the_run_before_it_spends(
    tmp_path, provider, request, workspace, program, problem
):
    if "sandbox" in workspace:
        workspace = request.getfixturevalue("container") | workspace
    arms = {"model": {"model": "adder"}, "agent": {"command": [program], "model": "adder"}}
    with pytest.raises(fairsweep.SetupError, match=problem):
        run(tmp_path, arms, workspace=workspace, models={"adder": provider.model()})
    assert not provider.requests
    assert not (tmp_path / "out").exists()


def test_without_bubblewrap_nothing_falls_back_and_the_doctor_says_why(tmp_path):
    define(tmp_path, {"a": {"constant": "x"}}, checks={"tests": command_check("true")})
    assert (
        "bubblewrap sandbox starts" in command_line("doctor", "benchmark.yaml", cwd=tmp_path).stdout
    )
    for words in (("run", "benchmark.yaml"), ("doctor", "benchmark.yaml")):
        done = command_line(
            *words, cwd=tmp_path, env=dict.fromkeys(("PATH", "TMPDIR"), str(tmp_path))
        )
        assert done.returncode == 3
        assert "bubblewrap is not installed" in " ".join((done.stdout + done.stderr).split())
    wait_until(lambda: not list(tmp_path.glob("fairsweep-*/")), "its folders are gone")


def test_of_the_machines_etc_bubblewrap_shows_what_programs_need_and_the_mounts(tmp_path):
    script = "whoami; cat /etc/os-release /etc/shells; ls /etc/shadow /etc/fstab; touch /etc/new"
    arms = {"looks": {"command": ["sh", "-c", f"{script} || echo read-only"]}}
    found = run(tmp_path, arms, workspace={"mounts": ["/etc/shells"]})
    shown = Path("/etc/os-release").read_text() + Path("/etc/shells").read_text()
    assert said(found["looks"]) == f"agent\n{shown}read-only"
