"""No stall is silent, lost keys are recovered from, and a run is never bought twice over."""

import asyncio
import shutil
import socket
import time

import pytest

from fairsweep_workers.coordinator.broker import RUNS_KEY, run_key
from fairsweep_workers.gateway.transport import new_session
from tests.support.cli import fairsweep, sums, wait_until, write_definition
from tests.support.sweeps import EXACT, RUN, all_done, done, start_workers, status, write_sweep

TWO_SPEEDS = """
import asyncio

async def quick(request):
    return "0"

async def slow(request):
    await asyncio.sleep(2)
    return "0"
"""


def waiting(folder, cause):
    def found():
        now = status(folder / "out")
        return now if now.get("waiting_on") == cause else None

    return wait_until(found, f"it waits on {cause}")


def test_a_provider_that_hangs_is_named_with_the_age_of_the_call(tmp_path, provider, spawn, mode):
    write_sweep(tmp_path, provider, 3)
    provider.open.clear()
    began, scheduler = time.time(), spawn(*RUN, *mode)
    stalled = waiting(tmp_path, "provider")
    assert stalled["waiting_detail"].startswith("A call to adder has had no reply for ")
    assert began < stalled["waiting_since"] < time.time() - 3
    provider.open.set()
    assert scheduler.result()["tasks"] == all_done(3)
    assert "Waiting: provider" in scheduler.stderr
    assert status(tmp_path / "out")["waiting_since"] is None


def test_a_run_says_that_another_fills_the_workers(tmp_path, provider, spawn, redis_server):
    (hog := tmp_path / "hog").mkdir()
    write_sweep(hog, provider, 4)
    write_sweep(tmp_path, provider, 2)
    start_workers(spawn, redis_server, 1, "--concurrency", 4)
    provider.open.clear()
    spawn(*RUN, "--broker", redis_server.url, cwd=hog)
    wait_until(lambda: provider.in_flight == 4, "the worker is full")
    scheduler = spawn(*RUN, "--broker", redis_server.url)
    stalled = waiting(tmp_path, "other runs")
    assert "4 places for " in stalled["waiting_detail"]
    assert stalled["waiting_since"] < time.time() - 3
    provider.open.set()
    assert scheduler.result()["tasks"] == all_done(2)


def test_a_run_recovers_from_any_lost_keys_and_buys_nothing_again(
    tmp_path, provider, spawn, redis_server
):
    keys = ["state", "plan", "offers", "leases", "expiry", "holds", "stand_ins", "events", "queue"]
    keys += ["senders", "models"]
    losses = [[key] for key in keys] + [
        ["offers", "leases", "expiry", "senders", "queue"],
        ["runs"],
    ]
    cases = 12 * len(losses) + 12
    write_sweep(tmp_path, provider, cases, concurrency=6, budget_usd=1)
    start_workers(spawn, redis_server, 1, "--concurrency", 4)
    provider.open.clear()
    scheduler = spawn(*RUN, "--broker", redis_server.url)
    for lost in losses:
        wait_until(lambda: provider.in_flight and not provider.open.is_set(), "calls are held")
        run, before = status(tmp_path / "out")["run"], provider.billed
        names = [RUNS_KEY if key == "runs" else run_key(run, key) for key in lost]
        redis_server.client.delete(*names)
        provider.script = lambda _, at=before + 7: (
            provider.open.clear() if provider.billed == at else None
        )
        provider.open.set()
    provider.script = None
    provider.open.set()
    result = scheduler.result()
    assert (result["tasks"], provider.billed) == (all_done(cases), cases)
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    assert redis_server.client.sismember(RUNS_KEY, run)


def test_the_projected_finish_allows_for_a_slow_arm(tmp_path, spawn, mode):
    (tmp_path / "agents.py").write_text(TWO_SPEEDS)
    arms = {"quick": {"python": "agents:quick"}, "slow": {"python": "agents:slow"}}
    settings = {"checks": {"correct": EXACT}, "limits": {"concurrency": 10}}
    write_definition(tmp_path, cases=sums(200), arms=arms, **settings)
    spawn(*RUN, *mode)
    wait_until(lambda: done(tmp_path / "out") and status(tmp_path / "out"), "a task is done")

    def projected():
        now = status(tmp_path / "out")
        return now if now["projected_finish"] else None

    first = wait_until(projected, "it projects")
    least_s = first["arms"][1]["pending"] * 2 / 10
    assert first["projected_finish"] - first["updated_at"] > 0.9 * least_s


def test_a_copy_of_a_run_that_is_still_going_is_refused(tmp_path, provider, spawn, mode):
    write_sweep(tmp_path, provider, 4)
    provider.open.clear()
    original = spawn(*RUN, *mode)
    wait_until(lambda: provider.in_flight == 4, "the calls are in flight")
    shutil.copytree(tmp_path / "out", tmp_path / "copy")
    for arguments in (("resume", "copy"), ("run", "benchmark.yaml", "--out", "copy")):
        refused = fairsweep(*arguments, cwd=tmp_path)
        assert refused.returncode == 2
        assert f"still going in {tmp_path / 'out'}" in " ".join(refused.stderr.split())
    provider.open.set()
    assert (original.result()["tasks"], provider.billed) == (all_done(4), 4)


def test_the_kernel_is_asked_to_notice_a_provider_that_has_vanished(provider):
    async def options():
        async with new_session() as session, session.get(provider.url) as response:
            await response.read()
            ((idle, _),) = next(iter(session.connector._conns.values()))
            connection = idle.transport.get_extra_info("socket")
            asked = (socket.SOL_SOCKET, socket.SO_KEEPALIVE), (socket.SOL_TCP, socket.TCP_KEEPIDLE)
            return [connection.getsockopt(*option) for option in asked]

    assert asyncio.run(options()) == [1, 15]
