"""The dashboard's queue, in a real browser."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from fairsweep.ledger.labels import read_items
from tests.support.labelled_runs import KindlyJudged, truth
from tests.support.reported_runs import HOSTILE_ANSWER
from tests.support.watching import Site

FORM = {"Content_Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def sweep(tmp_path, provider):
    sweep = KindlyJudged(tmp_path, provider, cases=5)
    sweep.answers["verbose"]["q0"] = f"Plausible {HOSTILE_ANSWER} {'long' * 200}"
    return sweep


# Playwright holds this thread's event loop, so the run is made in another.
@pytest.fixture
def site(sweep, spawn):
    with ThreadPoolExecutor() as pool:
        pool.submit(sweep.run).result()
    return Site(spawn("dashboard", sweep.out, "--port", 0))


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_queue_is_labelled_by_keyboard_and_corrects_the_overview(sweep, site, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(site.url)
    expect(page.locator("#results")).to_contain_text("verbose")
    page.get_by_role("link", name="Label", exact=True).click()
    page.get_by_label("Your name").fill("<b>first</b>")
    press(page, "Enter")
    with page.expect_navigation():
        page.get_by_role("button", name="Draw").click()

    def current():
        return page.locator("#item").get_attribute("data-item")

    def label_it():
        shown = page.locator("main").inner_html()
        assert fits(page) and not any(word in shown for word in ("terse", "verbose", "reads well"))
        press(page, truth(page.locator("figure.output div").inner_text())[0])

    skipped = current()
    press(page, "s")
    mistaken = current()
    press(page, "f" if page.get_by_text("Right answer").count() else "p")
    press(page, "b")
    assert current() == mistaken
    expect(page.locator(".choices")).to_contain_text("You chose")
    for _ in range(9):
        label_it()
    expect(page.locator("#label-counts")).to_contain_text("9 of 10 labelled, 1 skipped")
    with page.expect_navigation():
        page.get_by_role("link", name="Look again").click()
    assert current() == skipped
    label_it()
    assert sweep.sample["labellers"] == {"<b>first</b>": 10}
    assert sweep.corrected()["verbose"]["pass_rate"] == 0.8

    page.get_by_role("link", name="The overview").click()
    results = page.locator("#results")
    expect(results).to_contain_text("10 labels, by <b>first</b> (10). The check agrees with 90.0%")
    expect(results).to_contain_text("q0 (verbose): <b>first</b> said fail")
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert fits(page)


def test_a_wrong_label_is_refused(sweep, site):
    item, path = sweep.draw(1)[0]["item"], f"/runs/{sweep.result['run']}/label"
    for body, status in {
        f"by=a&item={item}&label=maybe": 400,
        f"by=&item={item}&label=pass": 400,
        "by=a&item=mine&label=pass": 400,
    }.items():
        assert site.request(path, "POST", body, **FORM).status == status
    assert read_items(sweep.out)[0].history == []
    assert site.request(path, "POST", f"by=a&item={item}&label=pass", **FORM).status == 303
