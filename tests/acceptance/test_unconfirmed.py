"""What a crash leaves unconfirmed, and how that is released."""

from contextlib import closing

import pytest
from aiohttp import web

import fairsweep as api
from fairsweep.ledger.database import LEDGER_FILE, open_for_reading
from fairsweep_workers.coordinator.events import NANO
from tests.support.cli import document, fairsweep, wait_until
from tests.support.sweeps import RUN, all_done, done, start_workers, status, write_sweep
from tests.support.trials import in_turn

# Each call reserves a little over this, and costs a fiftieth of it.
RESERVED_USD = 0.004
ROOMY = {"max_output_tokens": 1000}


def hold_calls_after(provider, billed, count):
    provider.script = lambda _: provider.open.clear() if provider.billed >= billed else None
    wait_until(lambda: provider.billed > billed and provider.in_flight == count, "calls are held")
    provider.script = None


def test_a_kill_leaves_only_the_calls_in_flight_and_a_user_can_settle_them(
    tmp_path, provider, spawn
):
    write_sweep(tmp_path, provider, 100, model=ROOMY, concurrency=8, budget_usd=0.05)
    scheduler = spawn(*RUN)
    hold_calls_after(provider, 40, 8)
    wait_until(lambda: done(tmp_path / "out") == provider.billed - 8, "the rest is stored")
    scheduler.kill()
    provider.open.set()
    cost = status(tmp_path / "out")["cost"]
    lost_usd = provider.bill_usd - cost["total_usd"]
    assert 8 * RESERVED_USD < cost["unconfirmed_usd"] < 8.5 * RESERVED_USD
    assert cost["unconfirmed_likely_usd"] == pytest.approx(lost_usd, rel=0.05)

    stopped = fairsweep("resume", "out", "--budget", 0.04, cwd=tmp_path)
    assert stopped.returncode == 8
    assert "likely" in stopped.stdout
    assert "--settle-unconfirmed" in stopped.stdout
    for wrong in ("0.04", "-1", "nan"):
        refused = fairsweep("resume", "out", "--settle-unconfirmed", wrong, cwd=tmp_path)
        assert (refused.returncode, "--settle-unconfirmed" in refused.stderr) == (2, True)
    settling = ("resume", "out", "--json", "--settle-unconfirmed", lost_usd)
    result = document(fairsweep(*settling, cwd=tmp_path))
    assert result["tasks"] == all_done(100)
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    assert result["cost"]["unconfirmed_usd"] == 0
    assert fairsweep(*settling, cwd=tmp_path).returncode == 2


def test_whenever_a_call_arrives_the_ledger_already_covers_it(tmp_path, provider, spawn):
    write_sweep(tmp_path, provider, 150, judged=True, concurrency=8)
    shortfalls = []

    def audit(_):
        with closing(open_for_reading(tmp_path / "out" / LEDGER_FILE)) as ledger:
            (granted,) = ledger.execute("SELECT granted FROM epochs").fetchone()
        shortfalls.append(provider.bill_usd - granted / NANO)

    provider.script = audit
    assert spawn(*RUN).result()["tasks"] == all_done(150)
    assert len(shortfalls) == 300
    assert max(shortfalls) < 0


def test_what_is_settled_counts_against_the_budget(tmp_path, provider):
    provider.script = in_turn(web.Response(text="cut off"))
    path = write_sweep(tmp_path, provider, 100, model=ROOMY, concurrency=1, budget_usd=0.009)
    first = api.run(path, out=tmp_path / "out").result
    assert first["cost"]["unconfirmed_usd"] > RESERVED_USD
    result = api.run(path, out=tmp_path / "out", settle_unconfirmed=0.003).result
    assert result["tasks"]["done"] > first["tasks"]["done"]
    assert (result["stop_cause"], result["cost"]["settled_usd"]) == ("budget", 0.003)
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd + 0.003)
    assert result["cost"]["total_usd"] <= 0.009 - RESERVED_USD + 0.0001


def test_workers_that_outlive_redis_account_for_all_that_they_sent(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 100, model=ROOMY, concurrency=8, budget_usd=0.06)
    start_workers(spawn, redis_server, 2)
    scheduler = spawn(*RUN, "--broker", redis_server.url)
    for billed in (10, 35, 60):
        hold_calls_after(provider, billed, 8)
        redis_server.client.flushall()
        provider.open.set()
    result = scheduler.result()
    assert result["tasks"] == all_done(100)
    assert result["cost"]["unconfirmed_usd"] == 0
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)


def test_a_worker_that_dies_with_redis_leaves_its_calls_unconfirmed(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 8, model=ROOMY, budget_usd=1)
    (doomed,) = start_workers(spawn, redis_server, 1)
    provider.open.clear()
    spawn(*RUN, "--broker", redis_server.url)
    wait_until(lambda: provider.in_flight == 8, "the calls are in flight")
    doomed.kill()
    redis_server.client.flushall()
    wait_until(lambda: status(tmp_path / "out")["cost"]["unconfirmed_usd"], "the epoch is lost")
    assert 8 < status(tmp_path / "out")["cost"]["unconfirmed_usd"] / RESERVED_USD < 16


def test_a_private_fleet_that_drains_leaves_nothing_unconfirmed(tmp_path, provider, spawn):
    write_sweep(tmp_path, provider, 30, model=ROOMY, concurrency=8, budget_usd=1)
    scheduler = spawn(*RUN, "--workers", 2)
    hold_calls_after(provider, 10, 8)
    scheduler.kill()
    provider.open.set()
    result = document(fairsweep("resume", "out", "--json", cwd=tmp_path))
    assert result["tasks"] == all_done(30)
    assert (result["cost"]["unconfirmed_usd"], provider.billed) == (0, 30)
