"""Finding runs, and getting in, in a browser."""

import shutil
import signal

from playwright.sync_api import expect

from tests.support.browsing import at_each_width, press
from tests.support.cli import document, fairsweep, sums, write_definition
from tests.support.watching import CORRECT, Site, paid_definition, wait_for_status


def free_run(folder, out, name="nightly"):
    arms = {"steady": {"constant": "1000"}}
    file = write_definition(folder, cases=sums(2), arms=arms, checks=CORRECT)
    file.write_text(file.read_text().replace("name: test", f"name: {name}"))
    return document(fairsweep("run", file, "--out", out, "--json", cwd=folder))["run"]


def test_a_run_kept_elsewhere_is_listed_with_its_verdict_and_opens_by_its_id(
    page, tmp_path, tmp_path_factory, spawn
):
    far = tmp_path_factory.mktemp("far") / "weekly"
    ids = [free_run(tmp_path, "results/nightly"), free_run(tmp_path, far, "weekly")]
    site = Site(spawn("dashboard", "--port", 0))

    for _ in at_each_width(page):
        page.goto(site.url)
        for place in ("results/nightly", str(far)):
            expect(page.get_by_role("row").filter(has_text=place)).to_contain_text("MEASURED")
    for _ in at_each_width(page):
        assert page.goto(f"{site.url}runs/{ids[0]}").status == 200
        expect(page.locator("h1")).to_have_text("nightly finished")
    assert document(fairsweep("status", ids[1], "--json", cwd=tmp_path))["verdict"] == "MEASURED"

    shutil.rmtree(tmp_path / "results")
    for _ in at_each_width(page):
        expect(page.get_by_role("alert")).to_contain_text("moved or deleted")
        expect(page.get_by_role("alert")).not_to_contain_text("not answering")
    (left,) = document(fairsweep("runs", "--json", cwd=tmp_path))["runs"]
    assert left["run"] == ids[1]


def test_the_focus_stays_as_the_list_changes(page, tmp_path, provider, spawn):
    free_run(tmp_path, "first", "first")
    page.goto(Site(spawn("dashboard", "--port", 0)).url)
    for _ in range(2):
        page.keyboard.press("Tab")
    link = page.get_by_role("link", name="first", exact=True)
    expect(link).to_be_focused()

    for width in at_each_width(page):
        provider.open.clear()
        spawn("run", paid_definition(tmp_path, provider, 3), "--out", f"at-{width}")
        row = page.get_by_role("row").filter(has_text=f"at-{width}")
        expect(row).to_contain_text("0.0%")
        provider.open.set()
        expect(row).to_contain_text("MEASURED")
        expect(link).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#standing")).to_contain_text("at-1280")


def test_local_runs_are_listed_while_redis_is_hung_or_stopped(
    page, tmp_path, provider, redis_server, spawn
):
    broker = ["--broker", redis_server.url]
    free_run(tmp_path, "results/nightly")
    (below := tmp_path / "team").mkdir()
    spawn("run", paid_definition(below, provider, 1), "--out", "out", *broker, cwd=below)
    wait_for_status(below / "out", waiting_on="no worker")
    page.goto(Site(spawn("dashboard", "--port", 0, *broker)).url)
    expect(page.locator("#runs")).to_contain_text("team/out")

    redis_server.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#broker")).to_contain_text("has not answered")
    redis_server.kill()
    for _ in at_each_width(page):
        assert page.reload().status == 200
        expect(page.locator("#broker")).to_contain_text(f"{redis_server.url} cannot be used")
        expect(page.locator("#runs")).to_contain_text("results/nightly")
        expect(page.get_by_role("row").filter(has_text="team/out")).to_contain_text("broker")
    listed = fairsweep("runs", *broker, cwd=tmp_path)
    assert (listed.returncode, "results/nightly" in listed.stdout) == (3, True)


def test_a_token_gets_in_as_it_is_pasted_and_a_refusal_says_why(page, project, spawn):
    token = "a+b/c=="
    env = {"FAIRSWEEP_DASHBOARD_TOKEN": token}
    site = Site(spawn("dashboard", "--port", 0, cwd=project, env=env))

    for _ in at_each_width(page):
        assert page.goto(f"{site.url}?token={token}").status == 200
        page.context.clear_cookies()
        expect(page.get_by_role("alert")).to_contain_text("needs its token")
    for _ in at_each_width(page):
        assert page.goto(f"{site.url}runs/mixed/cases?filter=flaky&token=a b/c==").status == 401
        expect(page.locator("#problem")).to_contain_text("not this dashboard's")
    page.get_by_label("Token").fill(token)
    press(page, "Open")
    expect(page).to_have_url(f"{site.url}runs/mixed/cases?filter=flaky")
    expect(page.locator("main")).to_contain_text("sum-41")
