"""Signals, kills and a failing disk: nothing paid for is lost, and little is bought again."""

import signal

import pytest

from fairsweep_workers.coordinator.broker import run_key
from tests.support.cli import document, fairsweep, wait_until, with_site
from tests.support.sweeps import RUN, all_done, start_workers, status, write_sweep


def hold_calls(provider, count):
    provider.open.clear()
    wait_until(lambda: provider.in_flight == count, f"{count} calls are in flight")


def resume(folder):
    return document(fairsweep("resume", "out", "--json", cwd=folder))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_drains_the_calls_in_flight(tmp_path, provider, spawn, mode, number):
    write_sweep(tmp_path, provider, 40, judged=True, concurrency=8)
    provider.open.clear()
    scheduler = spawn(*RUN, *mode)
    hold_calls(provider, 8)
    scheduler.send(number)
    wait_until(lambda: status(tmp_path / "out")["waiting_on"] == "interrupted", "it is stopping")
    provider.open.set()
    stopped = scheduler.result(130)
    assert stopped["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    assert stopped["cost"]["unconfirmed_usd"] == 0
    assert resume(tmp_path)["tasks"] == all_done(40)
    assert provider.billed == 80


def test_a_second_ctrl_c_leaves_at_once_and_the_bill_admits_it(tmp_path, provider, spawn, mode):
    write_sweep(tmp_path, provider, 40, concurrency=8)
    provider.open.clear()
    scheduler = spawn(*RUN, *mode)
    hold_calls(provider, 8)
    scheduler.send(signal.SIGINT)
    wait_until(lambda: status(tmp_path / "out")["waiting_on"] == "interrupted", "it is stopping")
    scheduler.send(signal.SIGINT)
    assert scheduler.result(130)["cost"]["unconfirmed_usd"] >= provider.bill_usd
    provider.open.set()
    assert resume(tmp_path)["tasks"] == all_done(40)
    # Workers outlive the scheduler and store those answers; a single process cannot.
    assert provider.counts["repeats"] == (0 if mode else 8)


def test_a_resume_that_is_itself_killed_buys_no_finished_call_again(
    tmp_path, provider, spawn, mode
):
    provider.latency = 0.05
    write_sweep(tmp_path, provider, 120, judged=True, concurrency=4, budget_usd=1)
    for arguments in ((*RUN, *mode), ("resume", "out")):
        before, scheduler = provider.billed, spawn(*arguments)
        wait_until(lambda before=before: provider.billed > before + 30, "it is under way")
        hold_calls(provider, 4)
        scheduler.kill()
        provider.open.set()
        assert status(tmp_path / "out")["waiting_on"] == "scheduler gone"
    result = resume(tmp_path)
    assert result["tasks"] == all_done(120)
    assert provider.counts["repeats"] == (0 if mode else 8)
    cost = result["cost"]
    assert cost["total_usd"] - 1e-9 <= provider.bill_usd
    assert provider.bill_usd <= cost["total_usd"] + cost["unconfirmed_usd"] + 1e-9


def test_a_private_fleet_drains_when_its_scheduler_is_killed(tmp_path, provider, spawn):
    write_sweep(tmp_path, provider, 40, judged=True, concurrency=8)
    provider.open.clear()
    scheduler = spawn(*RUN, "--workers", 2)
    hold_calls(provider, 8)
    scheduler.kill()
    provider.open.set()
    assert resume(tmp_path)["tasks"] == all_done(40)
    assert provider.billed == 80
    assert not (tmp_path / "out" / "private-redis").exists()


def test_a_changed_plan_first_collects_what_a_dead_scheduler_left(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 20, concurrency=8)
    start_workers(spawn, redis_server, 1)
    provider.open.clear()
    scheduler = spawn(*RUN, "--broker", redis_server.url)
    hold_calls(provider, 8)
    scheduler.kill()
    provider.open.set()
    write_sweep(tmp_path, provider, 20, judged=True)
    result = document(fairsweep(*RUN, cwd=tmp_path))
    assert [score["measured"] for score in result["scores"]] == [20, 20]
    assert provider.by_model == {"adder": 20, "judge": 20}


def test_a_second_scheduler_is_refused(tmp_path, provider, spawn):
    write_sweep(tmp_path, provider, 4)
    provider.open.clear()
    first = spawn(*RUN)
    hold_calls(provider, 4)
    for arguments in (RUN, ("resume", "out")):
        second = fairsweep(*arguments, cwd=tmp_path)
        assert (second.returncode, "another scheduler" in second.stderr) == (2, True)
    provider.open.set()
    assert first.result()["tasks"] == all_done(4)
    assert provider.billed == 4


def test_a_ledger_that_cannot_be_written_stops_the_spending(tmp_path, provider, spawn, mode):
    provider.latency = 0.05
    write_sweep(tmp_path, provider, 1000, concurrency=16)
    small_disk = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))\n"
    scheduler = spawn(*RUN, *mode, env=with_site(tmp_path, small_disk))
    assert scheduler.wait() == 3
    assert "cannot be written" in scheduler.stderr
    assert 0 < provider.billed < 1000
    provider.latency = 0
    assert resume(tmp_path)["tasks"] == all_done(1000)
    assert provider.counts["repeats"] <= (0 if mode else 32)


def test_a_finished_run_leaves_only_expiring_keys_on_the_broker(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 50, judged=True)
    start_workers(spawn, redis_server, 1)
    result = document(fairsweep(*RUN, "--broker", redis_server.url, cwd=tmp_path))
    client = redis_server.client
    left = client.keys(run_key(result["run"], "*"))
    assert left
    assert [key for key in left if client.ttl(key) < 0] == []
    assert client.xlen(run_key(result["run"], "events")) == 0


def test_agents_stuck_in_threads_hold_neither_the_run_nor_the_exit(tmp_path, provider):
    stuck = (
        "import asyncio, time\nasync def answer(_):\n    await asyncio.to_thread(time.sleep, 999)"
    )
    write_sweep(tmp_path, provider, 50, agent=stuck, timeout_s=0.3)
    result = document(fairsweep(*RUN, cwd=tmp_path, timeout=90))
    assert (result["tasks"], result["scores"][0]["pass_rate"]) == (all_done(50), 0)
