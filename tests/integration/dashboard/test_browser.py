import asyncio
import math

from playwright.sync_api import expect

from fairsweep.terminal import printable
from tests.support.cli import fairsweep
from tests.support.provider import last_user_text
from tests.support.reported_runs import HOSTILE_NAME
from tests.support.watching import Site, paid_definition, wait_for_status


class Turnstile:
    """Holds the provider's calls beyond the first `allowed`. One arm is wrong about one sum."""

    def __init__(self, allowed):
        self.allowed, self.arrived = allowed, 0

    async def __call__(self, body):
        self.arrived += 1
        place = self.arrived
        while place > self.allowed:
            await asyncio.sleep(0.02)
        is_hasty = body["messages"][0]["content"] == "Guess."
        return "a guess" if is_hasty and last_user_text(body) == "What is 7 + 1000?" else None


def test_a_celery_run_is_watched_paused_resumed_and_read(
    page, tmp_path, provider, redis_server, spawn
):
    provider.script = turnstile = Turnstile(allowed=6)
    arms = {"careful": {"model": "adder"}, "hasty": {"model": "adder", "system": "Guess."}}
    definition = paid_definition(tmp_path, provider, cases=100, arms=arms)
    spawn("worker", "--broker", redis_server.url, "--concurrency", 4, "--processes", 1)
    scheduler = spawn("run", definition, "--out", "run", "--broker", redis_server.url)
    wait_for_status(tmp_path / "run", status="running")
    page.goto(Site(spawn("dashboard", "run", "--port", 0)).url)

    expect(page.locator("#finished")).to_have_text("6")
    turnstile.allowed = 20
    expect(page.locator("#finished")).to_have_text("20")
    expect(page.locator("#workers")).to_contain_text("serving")
    expect(page.get_by_role("img", name="Finished tasks over time")).to_be_visible()
    expect(page.locator("#results-heading .badge")).to_have_text("interim")
    expect(page.locator("#results")).to_contain_text("careful")

    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Pausing")).to_be_visible()
    turnstile.allowed = 40
    assert scheduler.wait() == 8
    expect(page.locator("h1 .badge")).to_have_text("paused")

    page.get_by_role("button", name="Resume").click()
    turnstile.allowed = math.inf
    expect(page.locator("h1 .badge")).to_have_text("finished")
    expect(page.locator("#results .verdict")).to_contain_text("MEASURED")
    expect(page.locator("#results-heading .badge")).to_have_count(0)
    assert provider.billed == 200

    page.get_by_role("link", name="Cases", exact=True).click()
    page.get_by_role("link", name="Arms disagree").click()
    expect(page.locator("#matches a")).to_have_text(["sum-7"])
    page.get_by_role("link", name="sum-7").click()
    careful, hasty = page.locator(".side-by-side > section").all()
    expect(careful).to_contain_text("1007")
    expect(hasty).to_contain_text("a guess")
    assert careful.bounding_box()["y"] == hasty.bounding_box()["y"]


def test_a_run_stopped_by_its_budget_is_resumed_with_a_larger_one(page, tmp_path, provider, spawn):
    definition = paid_definition(tmp_path, provider, cases=20, limits={"budget_usd": 0.001})
    assert fairsweep("run", definition, "--out", "run", cwd=tmp_path).returncode == 8
    page.goto(Site(spawn("dashboard", "run", "--port", 0)).url)

    expect(page.locator("h1 .badge")).to_have_text("stopped: budget")
    page.get_by_label("New total budget").fill("2.5")
    page.get_by_role("button", name="Resume").click()

    expect(page.locator("h1 .badge")).to_have_text("finished")
    expect(page.locator(".tiles")).to_contain_text("of a $2.50 budget")


def test_markup_in_names_and_answers_stays_text_on_every_page(page, site):
    shown, requested = printable(HOSTILE_NAME), []
    page.on("request", lambda request: requested.append(request.url))

    def expect_text_only(selector):
        expect(page.locator(selector)).to_contain_text(shown)
        expect(page.locator("main script, main img")).to_have_count(0)

    page.goto(site.url)
    expect_text_only("#runs")
    page.get_by_role("link", name=shown).click()
    expect_text_only("#arms")
    expect_text_only("#results")
    page.get_by_role("link", name="Cases", exact=True).click()
    expect_text_only("#matches")
    page.get_by_role("link", name=shown).click()
    expect_text_only(".side-by-side")
    expect(page.locator(".side-by-side")).to_contain_text("</div><img src=x onerror=alert(1)>")
    page.go_back()
    page.get_by_role("link", name="..", exact=True).click()
    expect(page.locator("main")).to_contain_text("Two dots.")
    assert all(url.startswith(site.url) for url in requested)


def test_no_page_is_wider_than_a_phone(page, site):
    page.set_viewport_size({"width": 360, "height": 700})
    for run in ("mixed", "hostile"):
        page.goto(f"{site.url}runs/{run}")
        expect(page.locator("#results .verdict")).to_be_visible()
    paths = ["", "runs/mixed", "runs/hostile", "runs/hostile/cases", "runs/hostile/case?id=.."]
    for path in paths:
        page.goto(site.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_the_token_opens_the_page_once_and_leaves_the_address_bar(page, project, spawn):
    site = Site(spawn("dashboard", "--host", "0.0.0.0", "--port", 0, cwd=project))
    assert "?token=" in site.url

    page.goto(site.url)
    expect(page).to_have_url(f"http://127.0.0.1:{site.port}/")
    page.get_by_role("link", name="sums").click()
    expect(page.locator("#arms")).to_contain_text("silent")

    site.background.kill()
    expect(page.get_by_role("alert")).to_contain_text("out of date")
