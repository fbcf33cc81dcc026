"""From a finished run's first screen to the cases of one way of failing, in a real browser."""

from playwright.sync_api import expect

from tests.support.browsing import at_each_width
from tests.support.failing_runs import airline
from tests.support.watching import Site


def test_a_way_of_failing_is_one_click_from_the_first_screen(tmp_path, spawn, page):
    site = Site(spawn("dashboard", airline(tmp_path), "--port", 0))
    page.goto(site.url)
    link = page.locator("#lead").get_by_role("link", name="wrong argument to book")
    for _ in at_each_width(page):
        expect(link).to_be_in_viewport(timeout=60_000)
    link.click()
    expect(page.locator("#matches th a")).to_have_text(["c4", "c5", "c6"])
