"""Seeing why a run has stopped or stalled, and getting it going again, in a browser."""

import fcntl
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.browsing import at_each_width, expect_state, offered, press
from tests.support.cli import fairsweep, wait_until
from tests.support.processes import RedisServer
from tests.support.provider import error, last_user_text
from tests.support.sweeps import status
from tests.support.watching import Site, paid_definition, wait_for_status

OUT = "my runs/it's"  # a command that names it must quote it


@pytest.fixture
def folder(tmp_path):
    return tmp_path / OUT


@pytest.fixture
def open_run(page, spawn, folder):
    def open_it(*flags):
        run_id = wait_until(lambda: status(folder).get("run"), "the run is stored")
        site = Site(spawn("dashboard", "--port", 0, *flags))
        page.goto(f"{site.url}runs/{run_id}")
        return site

    return open_it


def paste(words, spawn):
    """In another folder than the run's, as a second terminal would be."""
    assert words[0] == "fairsweep"
    return spawn(*words[1:], cwd="/")


def test_a_run_that_is_suspended_throttled_and_out_of_credit_is_brought_to_its_end(
    page, tmp_path, folder, provider, spawn, open_run
):
    provider.script = lambda _: error(429, "rate_limit_exceeded", {"retry-after": "1"})
    scheduler = spawn("run", paid_definition(tmp_path, provider, 12), "--out", OUT)
    open_run()
    expect_state(page, "waiting: throttled", "Calls to adder are held", "More workers will not")

    scheduler.send(signal.SIGSTOP)
    expect_state(page, "scheduler silent", "suspended or hung")
    subprocess.run(offered(page, folder, containing="-CONT"), check=True)
    expect_state(page, "waiting: throttled")
    assert paste(offered(page, folder, containing="pause"), spawn).wait() == 0
    expect_state(page, "paused")

    provider.script, provider.quota = None, 4
    assert paste(offered(page, folder, containing="resume"), spawn).wait() != 0
    expect_state(page, "stopped: no credit", "Add credit")

    def refuses_two(body):
        is_refused = provider.billed >= 6 and len(refused) < 2
        if is_refused or last_user_text(body) in refused:
            refused.add(last_user_text(body))
            return error(400, "invalid_request")
        return None

    refused = set()
    provider.script, provider.quota = refuses_two, None
    press(page, "Resume")
    expect_state(page, "finished", "Try the 2 errored tasks again")
    assert offered(page, folder, containing="--retry-errors")

    provider.script = None
    press(page, "Retry errors")
    expect(page.locator("#arms tbody td.number").first).to_have_text("12")
    expect(page.locator("#state")).to_have_count(0)
    assert provider.billed == 12


def test_an_outage_a_hung_call_and_unconfirmed_money_each_have_their_advice(
    page, tmp_path, folder, provider, spawn, open_run
):
    provider.script = lambda _: error(503, "overloaded")
    definition = paid_definition(tmp_path, provider, 3, limits={"budget_usd": 1, "concurrency": 1})
    scheduler = spawn("run", definition, "--out", OUT)
    open_run()
    expect_state(page, "waiting: model down", "adder has been down since", "limits.outage_s")
    assert offered(page, folder, containing="pause")

    def hangs(_):
        if provider.billed:  # the first reply ends the outage
            provider.open.clear()

    provider.script = hangs
    expect_state(page, "waiting: provider", "has had no reply", "is sent again")
    scheduler.kill()
    provider.script = None
    provider.open.set()
    expect_state(page, "stopped: scheduler gone", "Read the provider's bill")
    assert offered(page, folder, containing="--settle-unconfirmed")

    page.get_by_label("They were billed").fill("0.9")
    press(page, "Settle and go on")
    expect_state(page, "stopped: scheduler gone", "that is unconfirmed")
    unseen = provider.bill_usd - status(folder)["cost"]["total_usd"]
    page.get_by_label("They were billed").fill(f"{unseen:.9f}")
    press(page, "Settle and go on")
    expect_state(page, "finished")
    cost = status(folder)["cost"]
    assert (cost["total_usd"], cost["unconfirmed_usd"]) == (pytest.approx(provider.bill_usd), 0)


def test_a_full_fleet_is_given_a_worker_by_the_command_on_the_page(
    page, tmp_path, folder, provider, redis_server, spawn, open_run
):
    broker = ["--broker", redis_server.url]
    definition = paid_definition(tmp_path, provider, 2)
    provider.open.clear()
    spawn("run", definition, "--out", "hog", *broker)
    spawn("worker", *broker, "--concurrency", 2)
    wait_until(lambda: provider.in_flight == 2, "the worker is full")
    spawn("run", definition, "--out", OUT, *broker)
    open_run()
    expect_state(page, "waiting: other runs", "full fleet")

    paste(offered(page, folder, containing="worker"), spawn)
    wait_until(lambda: provider.in_flight == 4, "the new worker has its tasks")


def test_resume_works_on_a_redis_with_a_password_which_is_never_kept_or_shown(
    page, tmp_path, folder, provider, spawn, open_run, request
):
    server = RedisServer(tmp_path, "--requirepass", "open/sesame").start()
    request.addfinalizer(server.kill)
    url = server.url.replace("//", "//:open%2Fsesame@")
    scheduler = spawn("run", paid_definition(tmp_path, provider, 3), "--out", OUT, "--broker", url)
    informed = open_run("--broker", url)
    expect_state(page, "waiting: no worker", f"fairsweep worker --broker {server.url}")
    worker, seen = offered(page, folder, containing="worker"), [page.content()]
    press(page, "Pause")
    expect_state(page, "paused")
    press(page, "Resume")
    expect_state(page, "waiting: no worker")
    press(page, "Pause")
    expect_state(page, "paused")

    uninformed = open_run()
    press(page, "Resume")
    expect_state(page, "paused", "needs its password")
    page.get_by_label("Redis password").fill("not sesame")
    press(page, "Resume")
    expect(page.locator("#refusal")).to_contain_text("refused that password")
    seen.append(page.content())
    page.get_by_label("Redis password").fill("open/sesame")
    press(page, "Resume")
    expect_state(page, "waiting: no worker")
    expect(page.locator("#refusal")).to_have_count(0)
    spawn(*worker[1:], cwd="/", env={"FAIRSWEEP_BROKER_PASSWORD": "open/sesame"})
    expect_state(page, "finished")

    seen += [each.stderr for each in (scheduler, informed.background, uninformed.background)]
    seen += [file.read_bytes().decode("latin-1") for file in folder.iterdir()]
    assert not [text for text in (*seen, page.content()) if "sesame" in text]


def test_a_budget_is_refused_with_its_reason_and_the_refusal_goes_away(
    page, tmp_path, folder, provider, open_run
):
    definition = paid_definition(tmp_path, provider, 40, limits={"budget_usd": 0.001})
    assert fairsweep("run", definition, "--out", OUT, cwd=tmp_path).returncode == 8
    open_run()
    expect_state(page, "stopped: budget", "covers the projected bill")
    suggested, box = offered(page, folder, containing="--budget"), page.get_by_label("New total")

    for typed, reason in (("1,50", "a comma"), ("0.0001", "less than the run has used")):
        for _ in at_each_width(page):
            box.fill(typed)
            box.press("Enter")
            expect(page.locator("#refusal")).to_contain_text(reason)
            expect(box).to_have_value(typed)
            expect(box).to_be_focused()
    assert status(folder)["budget_usd"] == 0.001

    assert fairsweep(*suggested[1:], cwd="/").returncode == 0
    expect_state(page, "finished")
    expect(page.locator("#refusal")).to_have_count(0)


def test_local_workers_are_starting_and_a_paused_run_takes_a_budget(
    page, tmp_path, folder, provider, spawn, open_run
):
    folder.mkdir(parents=True)
    provider.open.clear()
    definition = paid_definition(tmp_path, provider, 8, limits={"concurrency": 2})
    with (folder / "fleet.lock").open("w") as earlier_fleet:
        fcntl.flock(earlier_fleet, fcntl.LOCK_EX)
        scheduler = spawn("run", definition, "--out", OUT, "--workers", 2)
        open_run()
        expect_state(page, "starting", "on 2 local workers")
    causes = set()
    wait_until(lambda: causes.add(status(folder)["waiting_on"]) or provider.in_flight, "it sends")
    assert "no worker" not in causes

    press(page, "Pause")
    expect_state(page, "stopping: paused")
    provider.open.set()
    assert scheduler.wait() == 8
    expect_state(page, "paused")
    page.get_by_label("New total budget").fill("1e")
    press(page, "Resume")
    press(page, "Dismiss")
    expect(page.locator("#refusal")).to_have_count(0)
    page.get_by_label("New total budget").fill("$1.50")
    press(page, "Resume")
    expect_state(page, "finished", "of a $1.50 budget")


def test_the_projected_bill_follows_a_changed_arm_and_leaves_errors_out(
    page, tmp_path, folder, provider, open_run
):
    def run(system, *flags):
        arms = {"new": {"model": "adder", "system": system}}
        file = paid_definition(tmp_path, provider, 60, arms=arms, limits={"concurrency": 1})
        fairsweep("run", file, "--out", OUT, *flags, cwd=tmp_path)

    run("Think it through. " * 200)
    failing = {f"What is {n} + 1000?" for n in range(0, 60, 3)}
    provider.script = lambda body: error(400, "bad") if last_user_text(body) in failing else None
    provider.quota = 70
    run("Be brief.", "--redo-changed")
    stopped = status(folder)
    assert stopped["tasks"]["errored"] and stopped["tasks"]["pending"]
    open_run()
    expect_state(page, "stopped: no credit", f"${stopped['projected_usd']:.3g}")

    provider.script = provider.quota = None
    assert fairsweep("resume", OUT, cwd=tmp_path).returncode != 3
    assert stopped["projected_usd"] == pytest.approx(provider.bill_usd, rel=0.001)
    assert wait_for_status(folder, status="finished")["projected_usd"] == pytest.approx(
        provider.bill_usd
    )
