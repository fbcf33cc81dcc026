"""What a run that stops early buys from a provider, and what each reader makes of it."""

import asyncio
import csv
import io
import json
import random
import re
import shutil
import threading

import pytest

import fairsweep
from fairsweep.stopping.stopper import short_reach
from fairsweep_definitions.data.cases import Case, shuffled
from tests.support import cli
from tests.support.cli import document, sums, wait_until, write_definition
from tests.support.provider import Provider, error, last_user_text
from tests.support.sweeps import EXACT, RUN, done, start_workers, status
from tests.support.watching import Site

CASES = 200
ACCURACY = {"low": 0.1, "middle": 0.55, "top": 0.95}
PLANNED = CASES * len(ACCURACY)
ORDER = [int(case.id[4:]) for case in shuffled([Case(**row) for row in sums(CASES)], 0)]


def number_of(body):
    return int(re.search(r"\d+", last_user_text(body))[0])


def answer(body):
    is_right = random.Random(f"{body['model']}{number_of(body)}").random() < ACCURACY[body["model"]]
    return None if is_right else "no idea"


def write(folder, provider, **settings):
    provider.script = provider.script or answer
    folder.mkdir(exist_ok=True)
    return write_definition(
        folder,
        cases=sums(CASES),
        models={name: provider.model(name) for name in ACCURACY},
        arms={name: {"model": name} for name in ACCURACY},
        checks={"correct": EXACT},
        **{"stop_early": {"check": "correct", "goal": "best"}} | settings,
    )


def decided(result):
    return result["best"], result["stop_early"]["stops"], result["pairs"], result["scores"]


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """A run that stopped early, and the calls and dollars that it was billed."""
    folder, provider = tmp_path_factory.mktemp("stopped"), Provider().start()
    result = fairsweep.run(write(folder, provider), out=folder / "out").result
    provider.stop()
    return folder, result, provider


def test_what_is_spared_is_not_bought(stopped):
    _, result, provider = stopped
    tasks = result["tasks"]
    assert (result["verdict"], result["best"], tasks["pending"]) == ("MEASURED", ["top"], 0)
    assert provider.billed == tasks["done"] == PLANNED - tasks["spared"] < PLANNED * 0.6
    each = provider.bill_usd / provider.billed
    assert result["stop_early"]["saved_usd"] == pytest.approx(tasks["spared"] * each, rel=0.02)


def test_a_slow_case_holds_the_decision_and_the_work_beyond_it(tmp_path, provider, spawn, stopped):
    release = threading.Event()

    async def first_case_is_slow(body):
        while number_of(body) == ORDER[0] and not release.is_set():
            await asyncio.sleep(0.01)
        return answer(body)

    provider.script = first_case_is_slow
    write(tmp_path, provider, limits={"concurrency": 500})
    running = spawn(*RUN)
    allowed = short_reach(0) * len(ACCURACY)
    wait_until(lambda: done(tmp_path / "out") == allowed - len(ACCURACY), "the quick cases are in")
    assert provider.counts["requests"] == allowed
    interim = fairsweep.open_run(tmp_path / "out").result
    top = next(pair for pair in interim["pairs"] if pair["arm"] == "top")
    assert top["wins"] > 20
    assert (top["anytime"], top["outcome"], interim["tasks"]["spared"]) == (True, "underpowered", 0)
    release.set()
    assert decided(running.result()) == decided(stopped[1])


def test_celery_decides_the_same_through_a_killed_scheduler(
    tmp_path, provider, spawn, redis_server, stopped
):
    release = threading.Event()
    first_stop = stopped[1]["stop_early"]["stops"][0]["cases"]

    async def held_after_the_first_stop(body):
        while number_of(body) == ORDER[first_stop + 5] and body["model"] == "top":
            if release.is_set():
                break
            await asyncio.sleep(0.01)
        return answer(body)

    provider.script = held_after_the_first_stop
    write(tmp_path, provider)
    start_workers(spawn, redis_server, 2)
    scheduler = spawn(*RUN, "--broker", redis_server.url)
    wait_until(lambda: status(tmp_path / "out").get("tasks", {}).get("spared"), "an arm stops")
    scheduler.kill()
    release.set()
    result = document(cli.fairsweep("resume", "out", "--json", cwd=tmp_path))
    assert decided(result) == decided(stopped[1])
    assert provider.counts["repeats"] == 0
    assert provider.billed < PLANNED * 0.7


def test_a_budget_stop_resumes_to_the_same_decision(tmp_path, provider, stopped):
    budget = stopped[2].bill_usd / 2
    run = fairsweep.run(write(tmp_path, provider), out=tmp_path / "out", budget_usd=budget)
    assert run.result["stop_cause"] == "budget"
    resumed = cli.fairsweep("resume", "out", "--budget", "1", "--json", cwd=tmp_path)
    assert decided(document(resumed)) == decided(stopped[1])


def test_running_again_buys_nothing_until_stop_early_is_removed(tmp_path, provider, stopped):
    folder, before, _ = stopped
    shutil.copytree(folder / "out", tmp_path / "out")
    again = fairsweep.run(write(tmp_path, provider), out=tmp_path / "out").result
    assert (provider.billed, decided(again)) == (0, decided(before))
    whole = fairsweep.run(write(tmp_path, provider, stop_early=None), out=tmp_path / "out").result
    assert provider.billed == before["tasks"]["spared"]
    assert (whole["tasks"]["done"], whole["best"], whole["stop_early"]) == (PLANNED, None, None)
    assert not any(row["anytime"] for row in whole["pairs"] + whole["scores"])


def test_every_reader_counts_spared_tasks_apart(stopped):
    folder, result, _ = stopped
    spared = result["tasks"]["spared"]

    def printed(*arguments):
        finished = cli.fairsweep(*arguments, cwd=folder)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    assert json.loads(printed("status", "out", "--json"))["tasks"] == result["tasks"]
    assert f"({spared} spared)" in printed("status", "out")
    assert f"Stopping early spared {spared} tasks" in printed("report", "out", "--format", "md")
    assert "SPARED" in printed("show", "out", f"sum-{ORDER[-1]}")
    rows = list(csv.DictReader(io.StringIO(printed("export", "out", "--format", "csv"))))
    assert [row["score"] for row in rows if row["state"] == "spared"] == [""] * spared
    printed("baseline", "save", "out", "--output", "baseline.json")
    compared = json.loads(
        printed("compare", "baseline.json", "out", "--json", "--fail-on-regression")
    )
    cases = {stop["arm"]: stop["cases"] for stop in result["stop_early"]["stops"]}
    assert {pair["arm"]: pair["ties"] for pair in compared["pairs"] if pair["anytime"]} == cases


def test_a_pilot_runs_whole_and_projects_a_range_that_holds_the_saving(tmp_path, provider, stopped):
    write(tmp_path, provider)
    arguments = ("estimate", "benchmark.yaml", "--pilot", "40", "--json")
    saving = document(cli.fairsweep(*arguments, cwd=tmp_path))["pilot"]["projected_saving"]
    assert provider.billed == 40 * len(ACCURACY)
    assert 0 < saving["low_tasks"] < stopped[1]["tasks"]["spared"] < saving["high_tasks"] < PLANNED
    assert saving["low_usd"] < stopped[1]["stop_early"]["saved_usd"] < saving["high_usd"]


def test_the_dashboard_shows_spared_tasks_as_settled(tmp_path, spawn, stopped):
    folder, result, _ = stopped
    shutil.copytree(folder / "out", tmp_path / ".fairsweep/runs/out")
    site = Site(spawn("dashboard", "--port", "0"))
    overview, cases = (site.request(path).text for path in ("/runs/out", "/runs/out/cases"))
    assert "100.0%" in overview
    assert f">{result['tasks']['spared']} spared<" in overview
    assert "dropped after" in overview
    assert "1 spared" in cases
    assert "1 pending" not in cases
    low = result["arms"][0]["tasks"]["spared"]
    assert site.metric("fairsweep_tasks", run="out", arm="low", state="spared") == low


def test_retrying_errors_decides_again_without_them(tmp_path, provider, stopped):
    def refuses_top_at_first(body):
        is_refused = body["model"] == "top" and number_of(body) in ORDER[:8]
        return error(400, "invalid_request") if is_refused else answer(body)

    provider.script = refuses_top_at_first
    file = write(tmp_path, provider, on_agent_error="exclude")
    assert decided(fairsweep.run(file, out=tmp_path / "out").result) != decided(stopped[1])
    provider.script = answer
    resumed = cli.fairsweep("resume", "out", "--retry-errors", "--json", cwd=tmp_path)
    assert decided(document(resumed)) == decided(stopped[1])


def test_nothing_waits_for_the_model_of_an_arm_that_has_stopped(tmp_path, provider, stopped):
    first = stopped[1]["stop_early"]["stops"][0]
    needed = set(ORDER[: first["cases"]])

    async def goes_down_after_its_last_case(body):
        is_sum = "What is" in last_user_text(body)
        if body["model"] == first["arm"] and not (is_sum and number_of(body) in needed):
            while provider.by_model[first["arm"]] < len(needed):
                await asyncio.sleep(0.01)
            return error(503, "overloaded")
        return answer(body) if is_sum else None

    provider.script = goes_down_after_its_last_case
    file = write(tmp_path, provider, limits={"concurrency": 500, "attempts": 1})
    result = fairsweep.run(file, out=tmp_path / "out").result
    assert (result["status"], result["tasks"]["errored"]) == ("finished", 0)
    assert decided(result) == decided(stopped[1])
