"""A batch outlives its scheduler: kills at each step, cancels, and a fleet whose Redis is lost."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.cli import document, fairsweep, sums, wait_until, write_definition
from tests.support.provider import error, messages
from tests.support.sweeps import EXACT, RUBRIC, RUN, all_done, start_workers, status

CASES = 4
PROVIDERS = ("openai", "anthropic", "gemini")


def write(folder, provider, name, *, judged=False, **limits):
    settings = {"provider": name, "batch": True}
    write_definition(
        folder,
        cases=sums(CASES),
        models={model: provider.model(model, **settings) for model in ("adder", "judge")},
        judge="judge",
        arms={"solver": {"model": "adder"}},
        checks={"correct": EXACT} | ({"sound": RUBRIC} if judged else {}),
        limits={"budget_usd": 1} | limits,
    )


def kill_at(spawn, provider, moment, step, arguments):
    """Kill a scheduler before the provider takes the step, or after it and before it answers."""
    reached, killed = threading.Event(), threading.Event()

    async def hold(name):
        if name != step:
            return None
        setattr(provider.batches, moment, lambda step: None)
        reached.set()
        while not killed.is_set():
            await asyncio.sleep(0.01)
        return error(500, "never_heard")

    setattr(provider.batches, moment, hold)
    scheduler = spawn(*arguments)
    wait_until(reached.is_set, f"{moment} {step}")
    scheduler.kill()
    scheduler.wait()
    killed.set()


def backdate_batches(run):
    """A batch that is absent a day after it was sent is not waited for."""
    sent = "json_extract(CAST(body AS TEXT), '$.sent_at')"
    earlier = f"json_set(CAST(body AS TEXT), '$.sent_at', {sent} - 86400)"
    with closing(sqlite3.connect(run / "ledger.sqlite")) as ledger, ledger:
        ledger.execute(f"UPDATE batches SET body = CAST({earlier} AS BLOB) WHERE {sent} > 0")


def assert_bought_once(folder, provider, calls=CASES):
    result = document(fairsweep("resume", "out", "--json", cwd=folder))
    assert (result["status"], result["tasks"]) == ("finished", all_done(CASES))
    assert (provider.billed, provider.counts["repeats"]) == (calls, 0)
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    assert result["cost"]["unconfirmed_usd"] == 0 and provider.batches.files == {}


STEPS = {
    "openai": "after upload, before create, after create, after list, after poll, after download,"
    " before delete, after delete",
    "anthropic": "before create, after create, after list, after poll, after download",
    "gemini": "before create, after create, after list, after poll",
}


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_kill_at_each_step_buys_nothing_twice(tmp_path, provider, spawn, name):
    write(tmp_path, provider, name)
    for step in STEPS[name].split(", "):
        kill_at(spawn, provider, *step.split(), RUN)
        if step == "before create":
            backdate_batches(tmp_path / "out")
    assert_bought_once(tmp_path, provider)
    assert provider.batches.sizes == [CASES]


def test_a_budget_below_what_open_batches_hold_is_refused(tmp_path, provider, spawn):
    write(tmp_path, provider, "anthropic")
    kill_at(spawn, provider, "after", "poll", RUN)
    low = status(tmp_path / "out")["batches"][0]["held_usd"] * 0.9
    for command in (("resume", "out"), RUN):
        refused = fairsweep(*command, "--budget", f"{low:.9f}", cwd=tmp_path)
        assert refused.returncode == 2 and "batches already sent" in " ".join(
            refused.stderr.split()
        )
    assert status(tmp_path / "out")["budget_usd"] == 1
    assert fairsweep("resume", "out", "--budget", "0.5", cwd=tmp_path).returncode == 0
    assert_bought_once(tmp_path, provider)


def test_a_strangers_batch_of_the_same_size_is_not_taken_for_ours(tmp_path, provider, spawn):
    write(tmp_path, provider, "anthropic")
    provider.batches.held = True
    kill_at(spawn, provider, "after", "create", RUN)
    body = {"model": "other", "max_tokens": 1}
    for other in range(3):
        provider.batches.add(messages, {f"{other}-{row}": body for row in range(CASES)})
    provider.batches.finishes = lambda job: CASES * (job.id == "batch_0")
    scheduler = spawn("resume", "out")
    wait_until(lambda: "batch_0" in status(tmp_path / "out")["batches"][0]["note"], "it suspects")
    provider.batches.held = False
    scheduler.wait()
    assert_bought_once(tmp_path, provider)


def test_a_batch_that_cannot_be_looked_for_stops_the_run(tmp_path, provider, spawn):
    write(tmp_path, provider, "openai", attempts=1)
    kill_at(spawn, provider, "after", "create", RUN)
    provider.batches.before = lambda step: error(403, "no") if step == "list" else None
    stopped = document(fairsweep("resume", "out", "--json", cwd=tmp_path))
    [batch] = status(tmp_path / "out")["batches"]
    assert stopped["stop_cause"] == "batch_lost" and batch["label"] in stopped["stop_detail"]
    assert provider.batches.sizes == [CASES]

    assert fairsweep("cancel", "out", cwd=tmp_path).returncode == 0
    assert status(tmp_path / "out")["cost"]["unconfirmed_usd"] == batch["held_usd"] > 0


@pytest.mark.parametrize(("name", "is_running"), [("openai", True), ("anthropic", False)])
def test_cancel_keeps_what_was_finished(tmp_path, provider, spawn, name, is_running):
    write(tmp_path, provider, name)
    provider.batches.held = True
    provider.batches.finishes = lambda job: 3 if job.is_cancelling else CASES
    scheduler = spawn(*RUN)
    wait_until(lambda: "poll" in provider.batches.steps, "the batch is polled")
    if not is_running:
        fairsweep("pause", "out", cwd=tmp_path)
        scheduler.wait()
        assert "4 calls in batches" in status(tmp_path / "out")["waiting_detail"]
        changed = (tmp_path / "benchmark.yaml").read_text().replace("model: adder", "model: new", 1)
        (tmp_path / "changed.yaml").write_text(changed)
        refused = fairsweep("run", "changed.yaml", "--out", "out", cwd=tmp_path)
        assert "would discard paid answers" in refused.stderr

    fairsweep("cancel", "out", cwd=tmp_path)
    scheduler.wait()
    cancelled = status(tmp_path / "out")
    assert cancelled["stop_cause"] == "cancelled" and provider.batches.files == {}
    assert cancelled["cost"]["total_usd"] == pytest.approx(provider.bill_usd)

    provider.batches.held = False
    assert_bought_once(tmp_path, provider)
    assert provider.batches.sizes == [CASES, 1]


def test_on_a_fleet_a_batch_holds_no_lease_and_outlives_redis(
    tmp_path, provider, spawn, redis_server
):
    write(tmp_path, provider, "gemini", judged=True)
    provider.batches.held = True
    start_workers(spawn, redis_server, 1)
    scheduler = spawn(*RUN, "--broker", redis_server.url)
    wait_until(lambda: status(tmp_path / "out").get("waiting_on") == "batch", "it waits")
    wait_until(lambda: "poll" in provider.batches.steps, "the batch is polled")
    waiting = status(tmp_path / "out")
    assert (waiting["in_flight"], waiting["queued"]) == (0, 0)
    assert [(row["id"], row["rows"]) for row in waiting["batches"]] == [("batches/batch_0", CASES)]

    scheduler.kill()
    scheduler.wait()
    redis_server.client.flushall()
    provider.batches.held = False
    assert_bought_once(tmp_path, provider, calls=2 * CASES)
    assert provider.batches.sizes == [CASES, CASES]
