"""Celery workers and their broker, when they die, differ or are shared."""

import base64
import json
import signal

import pytest

from fairsweep_workers.coordinator.broker import run_key
from fairsweep_workers.coordinator.scripts import lease_s
from tests.support.cli import document, fairsweep, wait_until, with_site
from tests.support.fork_server import FRESH
from tests.support.processes import RedisServer, free_port
from tests.support.sweeps import all_done, expire_leases, start_workers, status, write_sweep

POISON_AGENT = """
import os, time

def answer(request):
    if request.id == "sum-1":
        os._exit(1)
    time.sleep(0.3)
    return str(int(request.id[4:]) + 1000)
"""
PLAIN_AGENT = "def answer(request):\n    return str(int(request.id[4:]) + 1000)\n"


def launch(spawn, server, **settings):
    flags = ("--out", "out", "--json", "--broker", server.url)
    return spawn("run", "benchmark.yaml", *flags, **settings)


def test_workers_in_another_folder_give_the_result_of_one_process(
    tmp_path, provider, spawn, redis_server
):
    provider.fail_rate = 0.1
    write_sweep(tmp_path, provider, 100, judged=True, attempts=8)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    start_workers(spawn, redis_server, 2, cwd=elsewhere)
    on_celery = launch(spawn, redis_server).result()
    assert provider.billed == 200
    assert on_celery["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    in_process = document(fairsweep("run", "benchmark.yaml", "--json", cwd=tmp_path, env=FRESH))
    for part in ("tasks", "cost", "scores"):
        assert on_celery[part] == in_process[part]
    assert list(elsewhere.iterdir()) == []


def test_each_task_is_one_json_message_of_ids_and_the_queue_is_bounded(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 1000)
    launch(spawn, redis_server)
    wait_until(lambda: status(tmp_path / "out").get("queued"), "tasks are queued")
    run = status(tmp_path / "out")["run"]
    messages = [json.loads(raw) for raw in redis_server.client.lrange(run_key(run, "queue"), 0, -1)]
    assert {message["content-type"] for message in messages} == {"application/json"}
    arguments = [json.loads(base64.b64decode(message["body"]))[0] for message in messages]
    assert len({task for _, task, _ in arguments}) == len(messages) == 100
    assert "What is" not in str(arguments)


def test_a_dead_workers_tasks_move_and_keep_their_finished_stages(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 8, judged=True)
    provider.script = lambda body: provider.open.clear() if body["model"] == "judge" else None
    (doomed,) = start_workers(spawn, redis_server, 1, "--concurrency", 1)
    scheduler = launch(spawn, redis_server)
    wait_until(lambda: provider.by_model["judge"], "the judge is being asked")
    doomed.kill()
    expire_leases(redis_server, tmp_path / "out")
    provider.script = None
    provider.open.set()
    spawn("worker", "--broker", redis_server.url)
    result = scheduler.result()
    assert result["tasks"] == all_done(8)
    assert provider.by_model == {"adder": 8, "judge": 9}
    assert result["cost"]["total_usd"] + result["cost"]["unconfirmed_usd"] >= provider.bill_usd


def test_a_call_that_outlasts_a_lease_is_bought_once_and_sigterm_drains_it(
    tmp_path, provider, spawn, redis_server
):
    provider.latency = lease_s() + 3
    write_sweep(tmp_path, provider, 4)
    (worker,) = start_workers(spawn, redis_server, 1)
    scheduler = launch(spawn, redis_server)
    wait_until(lambda: provider.in_flight == 4, "the calls are in flight")
    worker.send(signal.SIGTERM)
    spawn("worker", "--broker", redis_server.url)
    assert scheduler.result()["tasks"] == all_done(4)
    assert (worker.wait(), provider.billed) == (0, 4)


def test_a_task_that_kills_its_worker_is_given_up_and_its_neighbours_are_not(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 4, agent=POISON_AGENT)
    start_workers(spawn, redis_server, 1)
    result = launch(spawn, redis_server).result(10)
    assert result["tasks"] == {"planned": 4, "done": 3, "errored": 1, "pending": 0, "spared": 0}
    assert (result["scores"][0]["pass_rate"], result["scores"][0]["not_measured"]) == (1, 1)


def test_in_process_a_task_that_keeps_killing_the_run_is_isolated_on_resume(tmp_path, provider):
    write_sweep(tmp_path, provider, 4, agent=POISON_AGENT)
    assert fairsweep("run", "benchmark.yaml", "--out", "out", cwd=tmp_path).returncode == 1
    assert fairsweep("resume", "out", cwd=tmp_path).returncode == 1
    result = document(fairsweep("resume", "out", "--json", cwd=tmp_path))
    assert result["tasks"] == {"planned": 4, "done": 3, "errored": 1, "pending": 0, "spared": 0}


@pytest.mark.parametrize("options", [(), ("--appendonly", "yes")], ids=["empty", "from disk"])
def test_a_run_rides_out_a_redis_restart_and_buys_nothing_again(tmp_path, provider, spawn, options):
    provider.latency = 0.05
    write_sweep(tmp_path, provider, 300, judged=True, concurrency=16, budget_usd=1)
    server = RedisServer(tmp_path, *options).start()
    try:
        start_workers(spawn, server, 2)
        scheduler = launch(spawn, server)
        wait_until(lambda: provider.billed > 100, "it is under way")
        server.kill()
        wait_until(lambda: status(tmp_path / "out")["waiting_on"] == "broker", "it notices")
        server.start()
        result = scheduler.result()
    finally:
        server.kill()
    assert (result["tasks"], provider.billed) == (all_done(300), 600)
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)


def test_a_worker_with_other_code_refuses_visibly_until_it_is_mended(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, 4, agent=PLAIN_AGENT)
    (stale := tmp_path / "stale").mkdir()
    (stale / "agent.py").write_text("def answer(request):\n    return 'old'\n")
    (worker,) = start_workers(spawn, redis_server, 1, "--app-dir", stale)
    scheduler = launch(spawn, redis_server)
    wait_until(
        lambda: "agent.py" in status(tmp_path / "out").get("waiting_detail", ""), "it says so"
    )
    assert "run_refused" in worker.stderr
    (stale / "agent.py").write_text(PLAIN_AGENT)
    assert scheduler.result()["scores"][0]["pass_rate"] == 1


def test_a_worker_of_another_version_refuses_visibly(tmp_path, provider, spawn, redis_server):
    write_sweep(tmp_path, provider, 4)
    older = "import fairsweep_definitions\nfairsweep_definitions.__version__ = '0.0.1'\n"
    start_workers(spawn, redis_server, 1, env=with_site(tmp_path, older))
    launch(spawn, redis_server)
    wait_until(lambda: "0.0.1" in status(tmp_path / "out").get("waiting_detail", ""), "it says so")
    assert provider.billed == 0


def test_only_workers_need_the_key_and_the_run_stops_if_none_has_it(
    tmp_path, provider, spawn, redis_server
):
    key = "a-key-that-only-the-worker-has"
    write_sweep(tmp_path, provider, 4, model={"api_key_env": "TEST_KEY"})
    start_workers(spawn, redis_server, 1)
    scheduler = launch(spawn, redis_server)
    assert (scheduler.wait(), "TEST_KEY" in scheduler.stderr) == (3, True)
    start_workers(spawn, redis_server, 1, env={"TEST_KEY": key})
    assert document(fairsweep("resume", "out", "--json", cwd=tmp_path))["tasks"] == all_done(4)
    assert {sent["headers"]["authorization"] for sent in provider.requests} == {f"Bearer {key}"}
    client = redis_server.client
    assert not any(key.encode() in (client.dump(name) or b"") for name in client.scan_iter())


@pytest.mark.parametrize("is_orphaned", [False, True], ids=["running", "scheduler killed"])
def test_a_run_that_is_throttled_for_a_day_does_not_starve_another(
    tmp_path, provider, spawn, redis_server, is_orphaned
):
    (hog := tmp_path / "hog").mkdir()
    write_sweep(hog, provider, 500, model={"name": "slow", "rpm": 1})
    write_sweep(tmp_path, provider, 40)
    start_workers(spawn, redis_server, 1, "--concurrency", 8)
    hogging = launch(spawn, redis_server, cwd=hog)
    wait_until(lambda: status(hog / "out").get("in_flight") == 8, "it fills the worker")
    if is_orphaned:
        hogging.kill()
        redis_server.client.delete(run_key(status(hog / "out")["run"], "scheduler"))
    assert launch(spawn, redis_server).result()["tasks"] == all_done(40)
    assert provider.by_model["slow"] <= 3


def test_a_password_is_used_but_never_stored(tmp_path, provider, spawn):
    server = RedisServer(tmp_path, "--requirepass", "pass/word").start()
    url = server.url.replace("//", "//:pass%2Fword@")
    try:
        write_sweep(tmp_path, provider, 4)
        worker = spawn("worker", "--broker", url)
        flags = ("benchmark.yaml", "--out", "out", "--broker", url)
        stopped = fairsweep("run", *flags, "--budget", 0, cwd=tmp_path)
        locked_out = fairsweep("resume", "out", "--budget", 1, cwd=tmp_path)
        password = {"FAIRSWEEP_BROKER_PASSWORD": "pass/word"}
        resumed = fairsweep("resume", "out", "--budget", 1, cwd=tmp_path, env=password)
    finally:
        server.kill()
    assert [step.returncode for step in (stopped, locked_out, resumed)] == [8, 3, 0]
    assert "FAIRSWEEP_BROKER_PASSWORD" in locked_out.stderr
    kept = b"".join(file.read_bytes() for file in (tmp_path / "out").iterdir())
    for text in (kept.decode(errors="replace"), stopped.stderr, worker.stderr):
        assert "pass%2Fword" not in text
        assert "pass/word" not in text


@pytest.mark.parametrize("command", [("worker",), ("run", "benchmark.yaml")])
def test_a_broker_that_is_absent_or_evicts_is_refused(tmp_path, provider, redis_server, command):
    write_sweep(tmp_path, provider, 1)
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru")
    absent = f"redis://127.0.0.1:{free_port()}/0"
    for url, said in ((absent, "cannot be used"), (redis_server.url, "noeviction")):
        refused = fairsweep(*command, "--broker", url, cwd=tmp_path)
        assert (refused.returncode, said in refused.stderr) == (3, True)
    assert not (tmp_path / ".fairsweep").exists()


def test_a_private_redis_that_cannot_start_is_reported(tmp_path, provider):
    write_sweep(tmp_path, provider, 1)
    (programs := tmp_path / "bin").mkdir()
    (programs / "redis-server").write_text("#!/bin/sh\nread settings\nexit 1\n")
    (programs / "redis-server").chmod(0o755)
    flags = ("benchmark.yaml", "--workers", 1)
    failed = fairsweep("run", *flags, cwd=tmp_path, env={"PATH": str(programs)})
    assert (failed.returncode, "redis.log" in failed.stderr) == (3, True)
