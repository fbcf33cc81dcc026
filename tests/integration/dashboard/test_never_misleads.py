"""What is said when a budget, a provider, Redis or a scheduler holds a run up."""

import contextlib
import fcntl
import os
import re
import signal
import socket
import subprocess
import termios
import time

import pytest
from playwright.sync_api import expect

import fairsweep as api
from fairsweep.dashboard.figures import figures
from fairsweep.watching.status import read_status
from tests.support.browsing import at_each_width, expect_state, offered, press
from tests.support.cli import (
    command,
    document,
    environment,
    fairsweep,
    sums,
    wait_until,
    write_definition,
)
from tests.support.provider import error
from tests.support.watching import CORRECT, Site, paid_definition, wait_for_status

FAR_FROM_UTC = {"TZ": "<+13>-13"}


def batched(folder, provider, cases, **settings):
    models = {"adder": provider.model(batch=True, max_output_tokens=1000)}
    arms = {"new": {"model": "adder"}}
    return write_definition(
        folder, cases=sums(cases), models=models, arms=arms, checks=CORRECT, **settings
    )


def test_a_budget_that_holds_batches_back_is_named_with_the_amount_that_sends_them_all(
    page, tmp_path, provider, spawn
):
    provider.batches.held, out = True, tmp_path / "out"
    scheduler = spawn("run", batched(tmp_path, provider, 100), "--out", out, "--budget", 0.01)
    needed = wait_for_status(out, waiting_on="batch")["needed_usd"]
    enough = f"A budget of ${needed:.2f} would send them all"
    (warning,) = re.findall("Warning: a budget.*", scheduler.stderr)
    assert enough in warning
    page.goto(Site(spawn("dashboard", out, "--port", 0)).url)
    expect_state(page, "waiting: batch", "The budget holds the other calls back", enough)
    expect(page.locator("main")).not_to_contain_text("Nothing is needed")

    words = offered(page, out, containing="--budget")
    pause, resume = words[1 : words.index("&&")], words[words.index("&&") + 2 :]
    assert fairsweep(*pause, cwd="/").returncode == 0
    resumed = spawn(*resume, cwd="/")
    wait_until(lambda: sum(provider.batches.sizes) == 100, "every call is in a batch")
    expect_state(page, "waiting: batch", "Nothing is needed")
    assert len(provider.batches.sizes) == 2
    assert "Warning: a budget" not in resumed.stderr

    press(page, "Pause")
    expect_state(page, "paused", "The batches are as they were", "was in progress")

    provider.batches.held = False
    press(page, "Resume")
    expect_state(page, "finished", "by batches")
    assert read_status(out)["saved_usd"]["batches"] == pytest.approx(provider.bill_usd)


@pytest.mark.parametrize("code", [503, 429])
def test_a_batch_api_that_takes_nothing_is_an_outage(page, tmp_path, provider, spawn, code):
    provider.batches.before = lambda name: error(code, "busy") if name == "create" else None
    out, began = tmp_path / "out", time.time()
    spawn("run", batched(tmp_path, provider, 3), "--out", out, env=FAR_FROM_UTC)
    status = wait_for_status(out, waiting_on="model down")
    site = Site(spawn("dashboard", out, "--port", 0))
    page.goto(site.url)

    expect_state(page, "waiting: model down", "adder's batch API has been down since")
    expect(page.locator("main")).not_to_contain_text("Open batches")
    run = status["run"]
    assert site.metric("fairsweep_waiting_on", run=run, cause="model down") == 1
    assert site.metric("fairsweep_outage_seconds", run=run, model="adder's batch API") > 0
    since = time.gmtime(status["outages"][0]["since"])
    assert time.strftime("%H:%M UTC", since) in status["waiting_detail"]
    assert run[:11] in {time.strftime("%Y%m%d-%H", time.gmtime(at)) for at in (began, time.time())}

    if code == 429:  # after a 503 the batch may exist, and is looked for for two minutes
        provider.batches.before = lambda name: None
        expect_state(page, "finished")


def test_a_suspended_scheduler_and_a_suspended_redis_are_told_apart(
    page, tmp_path, provider, redis_server, spawn
):
    out, broker = tmp_path / "out", ["--broker", redis_server.url]
    (afar := tmp_path / "afar").mkdir()
    scheduler = spawn("run", paid_definition(tmp_path, provider, 3), "--out", out, *broker)
    run = wait_for_status(out, waiting_on="no worker")["run"]
    remote = Site(spawn("dashboard", "--port", 0, *broker, cwd=afar))
    page.goto(f"{remote.url}runs/{run}")
    expect_state(page, "waiting: no worker")

    scheduler.send(signal.SIGSTOP)
    expect_state(page, "scheduler silent", "suspended or hung", "These figures are from")
    expect(page.locator("main")).not_to_contain_text("Throughput")
    scheduler.send(signal.SIGCONT)
    expect_state(page, "waiting: no worker")

    page.goto(Site(spawn("dashboard", out, "--port", 0)).url)
    redis_server.process.send_signal(signal.SIGSTOP)
    since, causes = wait_for_status(out, waiting_on="broker")["waiting_since"], set()
    expect_state(page, "waiting: broker", "Waiting for Redis")

    def has_outlasted_a_timeout():
        causes.add((status := read_status(out))["waiting_on"])
        return "broker_unreachable" in scheduler.stderr and status["updated_at"] > since + 9

    wait_until(has_outlasted_a_timeout, "a call to Redis has timed out")
    assert causes == {"broker"}
    redis_server.process.send_signal(signal.SIGCONT)
    expect_state(page, "waiting: no worker")

    press(page, "Pause")
    assert scheduler.wait() == 8
    assert run in fairsweep("runs", *broker, cwd=afar).stdout
    refused = fairsweep("report", run, cwd=afar)
    assert refused.returncode == 2
    assert f"on {socket.gethostname()}, in {out}" in refused.stderr


def test_a_pause_behind_a_hung_call_has_a_cause_and_a_way_out_and_a_resume_waits_for_it(
    page, tmp_path, provider, spawn
):
    provider.open.clear()
    out = tmp_path / "out"
    scheduler = spawn("run", paid_definition(tmp_path, provider, 2), "--out", out)
    wait_until(lambda: provider.in_flight == 2, "the calls hang")
    page.goto(Site(spawn("dashboard", out, "--port", 0)).url)
    press(page, "Pause")
    expect_state(page, "stopping: paused", "A call to adder has had no reply", "given up after")
    assert offered(page, out, containing="cancel")[-1] == "--now"
    resumed = spawn("resume", out)
    wait_until(lambda: "Waiting for the run to stop" in resumed.stderr, "the resume waits")

    press(page, "Cancel")
    assert scheduler.wait() == 8
    assert "cancelled" in scheduler.stdout
    provider.open.set()
    assert resumed.wait() == 0
    expect_state(page, "finished", "more unconfirmed")


def test_a_damaged_run_is_listed_as_such(page, tmp_path, spawn, monkeypatch):
    monkeypatch.chdir(tmp_path)
    definition = {"name": "n", "cases": sums(2), "arms": {"a": {"constant": "1"}}}
    folders = {".fairsweep/runs/overwritten": 0, "results/cut": 4096}
    for folder, kept in folders.items():
        api.run(definition | {"checks": CORRECT}, out=folder, quiet=True)
        ledger = tmp_path / folder / "ledger.sqlite"
        ledger.write_bytes(ledger.read_bytes()[:kept] + b"not a database" * 500)

    listed = document(fairsweep("runs", "--json", cwd=tmp_path))
    assert (listed["runs"], [each["folder"] for each in listed["damaged"]]) == ([], list(folders))
    assert "results/cut  damaged" in fairsweep("runs", cwd=tmp_path).stdout
    page.goto(Site(spawn("dashboard", "--port", 0)).url)
    for _ in at_each_width(page):
        for folder in folders:
            expect(page.get_by_text(f"{folder} is damaged")).to_be_visible()


def test_what_stopping_early_saved_is_beside_spent(page, tmp_path, provider, spawn):
    arms = {"new": {"model": "adder"}, "wrong": {"constant": "7"}}
    settings = {"arms": arms, "stop_early": {"check": "correct"}, "limits": {"concurrency": 4}}
    file = paid_definition(tmp_path, provider, 150, **settings)
    result = document(fairsweep("run", file, "--out", "out", "--json", cwd=tmp_path))
    status = read_status(tmp_path / "out")

    assert 0 < status["saved_usd"]["stop_early"] == pytest.approx(result["stop_early"]["saved_usd"])
    page.goto(Site(spawn("dashboard", "out", "--port", 0)).url)
    expect_state(page, "finished", "by stopping early")
    expect(page.locator("#progress .tiles dt")).to_contain_text(["Spent", "Saved"])
    over = figures(status | {"status": "stopped", "projected_usd": 3, "budget_usd": 1})
    assert over[2].note == "$2.00 more than the budget, if no more arms stop early"


def test_closing_the_terminal_under_workers_exits_as_an_interrupt(tmp_path, provider):
    provider.open.clear()
    file = paid_definition(tmp_path, provider, 20, limits={"concurrency": 2})
    window, terminal = os.openpty()

    def in_the_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    process = subprocess.Popen(
        command("run", file, "--out", "out", "--workers", 1),
        cwd=tmp_path,
        env=environment(),
        start_new_session=True,
        preexec_fn=in_the_terminal,
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
    )
    try:
        os.close(terminal)
        os.set_blocking(window, False)

        def is_calling():
            with contextlib.suppress(BlockingIOError):
                os.read(window, 65536)
            return provider.in_flight

        wait_until(is_calling, "a call is in flight")
        os.close(window)
        wait_for_status(tmp_path / "out", waiting_on="interrupted")
        provider.open.set()
        assert process.wait(90) == 130
    finally:
        process.kill()
