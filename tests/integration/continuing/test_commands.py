"""Starting, stopping and examining a run from the command line."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from fairsweep.doctor import examine
from fairsweep.ledger.lock import has_scheduler
from fairsweep.watching.status import read_status
from tests.support.cli import document, fairsweep, sums, wait_until
from tests.support.processes import free_port
from tests.support.sweeps import EXACT, all_done

NOISY = """
import atexit, os, subprocess

print("noise at import")
atexit.register(print, "noise at exit")

def answer(request):
    print("noise from print")
    os.write(1, b"noise from a file descriptor")
    subprocess.run(["echo", "noise from a child"])
    return "1000"
"""

TWO_CALLS = """
async def answer(request):
    said = [{"role": "user", "content": request.input}]
    for _ in range(2):
        reply = await request.openai.chat.completions.create(model=request.model, messages=said)
    return reply.choices[0].message.content
"""


def with_agent(sweep, source):
    (sweep.folder / "agent.py").write_text(source)
    sweep["arms"]["solver"]["python"] = "agent:answer"
    sweep["checks"] = {"correct": EXACT}


def test_stdout_is_one_document_whatever_an_agent_prints(sweep):
    with_agent(sweep, NOISY)
    sweep["models"], sweep["judge"], sweep["arms"]["solver"]["model"] = {}, None, None
    done = fairsweep("run", sweep.write(), "--json", cwd=sweep.folder)
    result = document(done)
    assert (done.returncode, result["tasks"], done.stderr.count("noise")) == (0, all_done(2), 8)
    assert (sweep.folder / ".fairsweep" / "runs" / result["run"] / "result.json").is_file()


def test_json_logs_are_json_on_every_line_of_a_run_that_stops(sweep):
    done = fairsweep("run", sweep.write(), "--budget", 0, "--json", "--log-json", cwd=sweep.folder)
    events = [json.loads(line) for line in done.stderr.splitlines()]
    assert (done.returncode, document(done)["status"], sweep.provider.billed) == (8, "stopped", 0)
    assert {"notice", "run_stopping"} <= {event["event"] for event in events}


@pytest.mark.parametrize(("command", "done", "billed"), [("pause", 2, 4), ("cancel", 0, 2)])
def test_a_detached_run_is_stopped_by_command_and_goes_on(sweep, command, done, billed):
    with_agent(sweep, TWO_CALLS)
    sweep.definition |= {"cases": sums(5), "limits": {"concurrency": 2}}
    sweep.provider.open.clear()
    try:
        started = fairsweep("run", sweep.write(), "--out", "run", "--detach", cwd=sweep.folder)
        assert (started.returncode, started.stdout) == (0, "run\n")
        wait_until(lambda: sweep.provider.in_flight == 2, "two calls are in flight")
        assert fairsweep(command, "run", cwd=sweep.folder).returncode == 0
        wait_until(lambda: read_status(sweep.out)["waiting_on"], "the scheduler has heard")
    finally:
        sweep.provider.open.set()
    wait_until((sweep.out / "result.json").exists, "the run has stopped")
    assert (read_status(sweep.out)["tasks"]["done"], sweep.provider.billed) == (done, billed)
    wait_until(lambda: not has_scheduler(sweep.out), "the scheduler has left")
    assert sweep.buy() == {"adder": 2 * 5 - billed}


def test_resuming_a_finished_run_needs_no_provider_and_repeats_its_result(sweep):
    sweep.buy()
    sweep.provider.stop()
    try:
        done = fairsweep("resume", "run", "--json", "--retry-errors", cwd=sweep.folder)
    finally:
        sweep.provider.start()
    assert (done.returncode, document(done)) == (0, sweep.run.result)


def test_resuming_a_void_run_buys_nothing(sweep):
    sweep["cases"] = sums(10)
    sweep["arms"]["silent"] = {"constant": "", "control": {"must": "fail", "checks": ["sound"]}}
    sweep.buy()
    done = fairsweep("resume", "run", "--json", cwd=sweep.folder)
    assert (done.returncode, sweep.provider.by_model) == (12, {"judge": 10})


def test_a_run_resumes_after_moving_with_its_code_or_when_told_where_that_is(sweep, tmp_path):
    sweep.folder = tmp_path / "project"
    sweep.folder.mkdir()
    (sweep.folder / "rules.py").write_text("def accept(case, answer): return True")
    sweep["checks"] = {"mine": EXACT | {"type": "python", "function": "rules:accept"}}
    sweep.buy(out=sweep.folder / "run", budget_usd=0)
    moved = sweep.folder.rename(tmp_path / "moved")
    shutil.copytree(moved / "run", tmp_path / "alone")

    def resume(*arguments):
        return fairsweep("resume", *arguments, "--budget", 1, cwd=tmp_path)

    assert resume("moved/run").returncode == 0
    lost = resume("alone")
    assert (lost.returncode, "--app-dir" in lost.stderr) == (2, True)
    assert resume("alone", "--app-dir", "moved").returncode == 0


def unpriced(sweep):
    del sweep["models"]["adder"]["price"]


def keyless(sweep):
    sweep["models"]["adder"] = {"model": "gpt-5-mini", "provider": "openai"}


def unreachable(sweep):
    sweep["models"]["judge"]["base_url"] = f"http://127.0.0.1:{free_port()}/v1"


@pytest.mark.parametrize(
    ("spoil", "arguments", "code", "said"),
    [
        (lambda sweep: sweep["checks"]["correct"].update(type="exakt"), [], 2, "exact"),
        (unpriced, ["--budget", 5], 2, "no known price"),
        (None, ["--out", "benchmark.yaml/run"], 2, "not a folder"),
        (None, ["--redo-changed", "--keep-answers"], 2, "contradict"),
        (None, ["--broker", "localhost"], 2, "not a Redis URL"),
        (keyless, [], 3, "OPENAI_API_KEY"),
        (unreachable, ["--detach"], 3, "cannot be reached"),
    ],
)
def test_bad_input_spends_nothing_and_leaves_nothing(sweep, spoil, arguments, code, said):
    if spoil:
        spoil(sweep)
    done = fairsweep("run", sweep.write(), *arguments, cwd=sweep.folder)
    assert (done.returncode, said in done.stderr, "Fix:" in done.stderr) == (code, True, True)
    assert [file.name for file in sweep.folder.iterdir()] == ["benchmark.yaml"]
    assert not sweep.provider.requests


def examined(target, broker=None):
    findings = asyncio.run(examine(target, broker))
    return {finding.subject: (finding.state, finding.detail) for finding in findings}


def test_doctor_checks_the_provider_the_broker_and_the_workers_for_free(sweep, redis_server):
    arguments = "doctor", sweep.write(), "--broker", redis_server.url, "--json"
    done = fairsweep(*arguments, cwd=sweep.folder)
    found = {(row["subject"], row["state"]) for row in document(done)["findings"]}
    assert (done.returncode, sweep.provider.billed) == (0, 0)
    assert {("provider of adder", "ok"), ("broker", "warning"), ("workers", "warning")} <= found
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    unreachable(sweep)
    found = examined(sweep.write(), redis_server.url)
    assert (found["broker"][0], found["provider of judge"][0]) == ("problem", "problem")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        ("DELETE FROM answers", "2 scored tasks have no stored answer"),
        ("UPDATE spend SET cost = 0", "not the sum of the receipts"),
        ("DELETE FROM scenarios", "solver's finished tasks is wrong"),
        ("DROP TABLE meta", "no such table"),
    ],
)
def test_doctor_finds_a_ledger_that_disagrees_with_itself(sweep, damage, said):
    sweep.buy()
    assert examined(sweep.out)["ledger"][0] == "ok"
    with closing(sqlite3.connect(sweep.out / "ledger.sqlite")) as ledger, ledger:
        ledger.execute(damage)
    state, detail = examined(sweep.out)["ledger"]
    assert (state, said in detail) == ("problem", True)


def test_a_ledger_with_overwritten_pages_is_a_message(sweep):
    sweep.buy(budget_usd=0)
    ledger = sweep.out / "ledger.sqlite"
    whole = ledger.read_bytes()
    ledger.write_bytes(whole[:16384] + b"\xff" * (len(whole) - 16384))
    assert fairsweep("doctor", "run", cwd=sweep.folder).returncode == 3
    assert fairsweep("resume", "run", cwd=sweep.folder).returncode == 3
