"""Faults that strike the scheduler between two of its steps."""

import asyncio

import pytest
import redis

import fairsweep
from fairsweep.api import run_to_end
from fairsweep.judging import standalone_judge
from fairsweep.ledger.lock import scheduler_lock
from fairsweep.ledger.reader import Ledger
from fairsweep.scheduler.dispatching.dispatcher import Gauges, Update
from fairsweep.scheduler.dispatching.in_process import LocalDispatcher
from fairsweep.scheduler.launching.launch import Options, resume
from fairsweep.scheduler.launching.session import Observer
from fairsweep.watching.control import request_stop
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_workers.coordinator.broker import NO_KEY, run_key
from fairsweep_workers.tasks.isolation import IsolatingRunner
from fairsweep_workers.tasks.runner import LoadedPlan
from tests.support.cli import sums, write_definition
from tests.support.coordinators import LocalBench, assignment, play
from tests.support.sweeps import NO_FLOOR, all_done, held_run, status, write_sweep


def test_an_epoch_that_began_without_saying_so_is_the_one_that_is_charged(
    tmp_path, provider, monkeypatch
):
    listen, restarts = LocalDispatcher.listen, [Update(caught_up=False, epoch_lost=True)]

    async def listen_after_a_restart(dispatcher):
        return restarts.pop() if restarts else await listen(dispatcher)

    async def begin_and_lose_the_reply(dispatcher, epoch):
        if epoch.number > 1:
            raise redis.TimeoutError

    monkeypatch.setattr(LocalDispatcher, "listen", listen_after_a_restart)
    monkeypatch.setattr(LocalDispatcher, "begin", begin_and_lose_the_reply)
    run = fairsweep.run(write_sweep(tmp_path, provider, 4), out=tmp_path / "out")
    assert run.result["tasks"] == all_done(4)
    with Ledger.open(run.folder) as ledger:
        epochs = ledger.connection.execute("SELECT state, charged FROM epochs").fetchall()
    assert epochs == [("lost", 0), ("settled", pytest.approx(provider.bill_usd * 1e9))]


def test_a_keyless_worker_that_is_first_back_after_a_restart_does_not_stop_the_run(
    tmp_path, provider, monkeypatch
):
    keyless = {"name": "first", "alive": True, "concurrency": 1, "refusal": f"{NO_KEY} TEST_KEY"}
    keyless |= {"heartbeat_at": 0, "version": fairsweep.__version__, "running": 0}
    listen, early = (
        LocalDispatcher.listen,
        [Update(gauges=Gauges(workers=[keyless]), caught_up=False)],
    )

    async def listen_too_early(dispatcher):
        return early.pop() if early else await listen(dispatcher)

    monkeypatch.setattr(LocalDispatcher, "listen", listen_too_early)
    run = fairsweep.run(write_sweep(tmp_path, provider, 4), out=tmp_path / "out")
    assert run.result["tasks"] == all_done(4)


def test_a_pause_that_cannot_be_written_says_what_to_do_instead(tmp_path, provider):
    folder = held_run(write_sweep(tmp_path, provider, 1))
    (folder / "stop-request").mkdir()
    with scheduler_lock(folder), pytest.raises(SetupError, match="SIGTERM"):
        request_stop(folder, "paused")


def test_a_task_that_runs_alone_is_not_answered_by_code_that_has_changed(tmp_path, provider):
    benchmark = prepare(write_sweep(tmp_path, provider, 1, agent="def answer(_): return 'old'"))
    loaded, bench = LoadedPlan(benchmark.plan, tmp_path), LocalBench()
    (tmp_path / "agent.py").write_text("def answer(_): return 'new'")

    async def scene():
        task = assignment("first") | {"arm": "solver", "case": {"id": "a", "input": "b"}}
        runner = IsolatingRunner(loaded, bench.coordinator)
        await runner.run(task | {"alone": True})
        await runner.close()
        assert [event["kind"] for event in bench.coordinator.take_events()] == ["released"]

    play(bench, scene)


def test_a_check_that_raises_cancelled_error_is_an_error_and_not_a_death(tmp_path):
    source = "import asyncio\nasync def score(case, answer):\n    raise asyncio.CancelledError\n"
    (tmp_path / "cancelling.py").write_text(source)
    checks = {"own": {"type": "python", "function": "cancelling:score", "floor": NO_FLOOR}}
    path = write_definition(tmp_path, cases=sums(1), arms={"a": {"constant": "1"}}, checks=checks)
    (row,) = fairsweep.run(path, out=tmp_path / "out").rows()
    assert "CancelledError" in row["reason"]


def test_a_judge_outside_a_run_refuses_an_endless_budget(provider):
    opening = standalone_judge("judge", provider.url, budget_usd=float("inf")).__aenter__()
    with pytest.raises(InputError, match="a budget of inf"):
        asyncio.run(opening)


def test_a_scripts_error_stops_the_run_and_says_why(tmp_path, provider, redis_server):
    folder = held_run(write_sweep(tmp_path, provider, 1))
    redis_server.client.set(run_key(status(folder)["run"], "events"), "not a stream")
    observer = Observer()
    with pytest.raises(SetupError, match="WRONGTYPE"):
        run_to_end(resume(folder, Options(broker=redis_server.url), observer), observer.interrupts)
    assert status(folder)["stop_cause"] == "broker_error"
    assert "WRONGTYPE" in status(folder)["waiting_detail"]
