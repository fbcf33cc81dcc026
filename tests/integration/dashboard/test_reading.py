"""Reading results in a real browser, on a desk and on a phone."""

import math
import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from tests.support import reading_runs
from tests.support.provider import Provider
from tests.support.reported_runs import rendered, result
from tests.support.watching import Site, dashboard_of, mixed_run

OPEN_EVERYTHING = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
LABELS_AND_POINTS = """marks => marks.map(mark => ({
    name: mark.querySelector('title').textContent,
    text: mark.querySelector('text').textContent,
    best: mark.classList.contains('best'),
    label: mark.querySelector('text').getBoundingClientRect(),
    line: mark.querySelector('line').getBoundingClientRect(),
    dot: mark.querySelector('circle').getBoundingClientRect(),
}))"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, provider = tmp_path_factory.mktemp("reading"), Provider().start()
    try:
        reading_runs.matrix(folder, provider)
        reading_runs.flaky_tools(folder, provider)
    finally:
        provider.stop()
    mixed_run(folder)
    reading_runs.void(folder, "void")
    reading_runs.void(folder, "void-on", keep_going=True)
    reading_runs.graded_pairs(folder)
    reading_runs.warned(folder)
    reading_runs.nightly(folder)
    return folder


@pytest.fixture(scope="module")
def site(project):
    with dashboard_of(
        project, "matrix", "void", "void-on", "pairs", "warned", "night-1/trend"
    ) as site:
        yield site


@pytest.fixture(params=[1280, 390])
def width(request, page):
    page.set_viewport_size({"width": request.param, "height": 800})
    yield request.param
    assert page.evaluate("document.documentElement.scrollWidth") <= request.param


def folder_of(project, run):
    return project / ".fairsweep/runs" / run


def on_both(page, site, project, run, path=""):
    """Shows the one-file report and then the dashboard's page."""
    page.goto("about:blank")
    page.set_content(rendered(folder_of(project, run), "html").decode())
    yield "report"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.goto(f"{site.url}runs/{run}{path}")
    expect(page.locator("#case" if path else "#results .verdict")).to_be_visible()
    yield "dashboard"


def listed(page):
    return page.locator("#matches tbody th a")


def meet(first, second, slack=0):
    return all(
        first[low] < second[high] + slack and second[low] < first[high] + slack
        for low, high in (("left", "right"), ("top", "bottom"))
    )


def test_a_case_is_found_by_its_words_and_its_neighbours_follow_the_search(page, site, width):
    def search(words):
        page.get_by_role("searchbox").fill(words)
        page.get_by_role("button", name="Search").click()

    page.goto(f"{site.url}runs/mixed/cases")
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("#paging")).to_contain_text("26 to 50 of 60")
    page.get_by_role("link", name="Previous page").click()
    expect(listed(page).first).to_have_text("sum-0")
    search("SUM-5")
    expect(page.locator("#count")).to_contain_text("11 cases")
    expect(page.locator(".notice a")).to_have_count(0)
    search('"is 33 +"')
    expect(listed(page)).to_have_text(["sum-33"])
    search("1055")
    expect(page.locator("#matches tbody th")).to_contain_text("old: 1055")

    search("sum-4")
    expect(page.locator(".notice a")).to_have_text("sum-4")
    page.get_by_role("link", name="Failed").click()
    expect(listed(page)).to_have_text(["sum-4", "sum-40", "sum-41"])
    page.get_by_label("Arm").select_option("new")
    expect(listed(page)).to_have_text(["sum-40", "sum-41"])
    listed(page).first.click()
    expect(page.locator(".pager")).to_contain_text("1 of 2")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_have_text("sum-41")
    expect(page.get_by_role("link", name="Next")).to_have_count(0)
    page.get_by_role("link", name="Previous").click()
    expect(page.locator("h1")).to_have_text("sum-40")


def test_a_cases_link_opens_however_the_dashboard_was_started(page, site, project, spawn, width):
    alone = Site(spawn("dashboard", folder_of(project, "mixed"), "--port", 0))
    shared = []
    for maker, start in ((site, "runs/mixed"), (alone, "")):
        page.goto(maker.url + start)
        page.get_by_role("link", name="Cases", exact=True).click()
        page.get_by_role("link", name="sum-7", exact=True).click()
        shared.append(page.get_by_role("link", name="Link to this case").get_attribute("href"))
        path = page.url.removeprefix(maker.url)
        for opener in (site, alone):
            page.goto(opener.url + path)
            expect(page.locator("h1")).to_have_text("sum-7")
    assert shared[0] == shared[1]
    assert site.request(shared[0]).status == alone.request(shared[0]).status == 200


def test_a_flaky_tool_case_shows_what_differs_between_its_reps(page, site, project, width):
    for _ in on_both(page, site, project, "tools", "/case?id=book"):
        reps = page.locator(".side-by-side:has-text('You are booked') > section")
        first, second, third = (rep.bounding_box() for rep in reps.all())
        assert (first["y"] == second["y"] == third["y"]) == (width == 1280)
        expect(reps.nth(0)).to_contain_text("as expected")
        expect(reps.nth(1)).to_contain_text("payment.amount: expected 55, got 60")
        expect(reps.nth(1)).to_contain_text('bags: expected 2, got "2"')

        reps.nth(1).get_by_text("Conversation", exact=True).click()
        said = reps.nth(1).locator(".said")
        speakers = ["user", "assistant calls book", "book returned", "assistant"]
        expect(said.locator("figcaption")).to_have_text(speakers)
        assert "{" not in "".join(said.all_inner_texts())
        prompt = page.locator("details:has(> summary:has-text('Prompt as sent'))")
        expect(prompt).to_contain_text(re.compile("You book flights.*Task: Book HAT136", re.S))
    assert reps.nth(0).locator(".said").first.is_visible() == (width == 1280)


def test_each_receipt_names_its_check_and_its_tokens(page, site, project, width):
    for _ in on_both(page, site, project, "tools", "/case?id=book"):
        page.evaluate(OPEN_EVERYTHING)
        receipts = page.locator("details:has(> summary:has-text('receipts'))").first
        for check in ("polite", "brief"):
            named = re.compile(rf"judge for {check}(?:(?!judge for).)*\d tokens in, \d+ out", re.S)
            expect(receipts).to_contain_text(named)


def test_twelve_arms_show_the_best_for_the_money(page, site, project, width):
    costs = {a.arm: a.cost_per_answer_usd for a in result(folder_of(project, "matrix")).arms}
    frontier = ["tiny-terse", "tiny-careful", "small-terse", "small-careful"]
    frontier = [f"grid-{arm}" for arm in (*frontier, "large-terse", "large-careful")]
    for _ in on_both(page, site, project, "matrix"):
        marks = page.locator(".scatter svg.chart:visible .mark").evaluate_all(LABELS_AND_POINTS)
        table = page.locator("table:has-text('Per pass')").first
        names = table.locator("tbody th")
        assert len(marks) == 12
        assert [mark["name"] for mark in marks if mark["best"]] == frontier
        expect(table.locator("tr:has(.badge) th")).to_contain_text(frontier)
        for number, mark in enumerate(marks, start=1):
            assert mark["text"] == (mark["name"] if width == 1280 else str(number))
            assert names.nth(number - 1).inner_text() == f"{number}. {mark['name']}"
            assert meet(mark["line"], mark["dot"]) and meet(mark["line"], mark["label"], slack=4)
            assert mark["label"]["height"] >= 11 and mark["label"]["right"] <= width
            assert not any(meet(mark["label"], other["dot"], slack=-1) for other in marks)
        assert not any(meet(a["label"], b["label"], slack=-1) for a, b in combinations(marks, 2))
        first, *rest = marks
        per_ratio = [
            (mark["dot"]["x"] - first["dot"]["x"])
            / math.log(costs[mark["name"]] / costs[first["name"]])
            for mark in rest
        ]
        assert per_ratio == pytest.approx([per_ratio[0]] * 11, rel=0.05)

    rates = table.locator("td[data-label='Pass rate']")
    for best_first in (True, False):
        table.get_by_role("button", name="Pass rate").click()
        figures = [float(text.rstrip("%")) for text in rates.all_text_contents()]
        assert figures == sorted(figures, reverse=best_first)


@pytest.mark.parametrize("run", ["void", "void-on"])
def test_a_void_run_shows_every_leak_as_the_fault_and_no_winner(page, site, project, width, run):
    leaks = [f"c{number}" for number in range(40)]
    for kind in on_both(page, site, project, run):
        page.evaluate(OPEN_EVERYTHING)
        results = page.locator("main" if kind == "report" else "#results")
        expect(results.locator(".good")).to_have_count(0)
        expect(results.locator(".badge", has_text=re.compile("better|frontier"))).to_have_count(0)
        expect(results).not_to_contain_text(re.compile("new (beats|won)"))
        if kind == "report":
            expect(page.locator(".notice.bad code")).to_have_text(leaks)
            expect(page.locator(".badge.bad", has_text="PASS: leaked").first).to_be_visible()

    page.locator(".notice.bad").get_by_role("link", name="List all 40").click()
    expect(listed(page)).to_have_text(leaks[:25])
    expect(page.locator("#matches .badge.bad")).to_have_text(["leaked"] * 25)
    page.get_by_role("link", name="Next page").click()
    expect(listed(page)).to_have_text(leaks[25:])
    listed(page).first.click()
    expect(page.locator(".notice.bad:visible")).to_contain_text("VOID")
    expect(page.locator("#case section").first.locator(".bad")).to_contain_text(["leaked"] * 2)
    expect(page.locator("#case .good")).to_have_count(0)


def test_warnings_can_be_found(page, site, project, width):
    warned = [f"sum-{number}" for number in range(3, 8)]
    for _ in on_both(page, site, project, "warned"):
        cases = page.locator("p.cases", has_text="agent on good:")
        expect(cases.locator("code")).to_have_text(warned)
    cases.get_by_role("link", name="List all 5").click()
    expect(listed(page)).to_have_text(warned)
    expect(page.locator("#matches .badge.warn")).to_have_text(["warned"] * 5)


def test_regressed_follows_the_pair_and_every_count_agrees_with_its_list(page, site, width):
    page.goto(f"{site.url}runs/pairs")
    expect(page.locator("tr", has_text="5-30-5")).to_be_visible()
    links = page.locator("#results a.listing").evaluate_all("all => all.map(a => [a.href, a.text])")
    assert len(links) >= 10
    for address, text in links:
        count = text.split()[-1]
        assert f"<strong>{count} cases." in site.request(address.removeprefix(site.url[:-1])).text

    page.goto(f"{site.url}runs/pairs/cases?filter=regressed&arm=c")
    expect(page.locator("#count")).to_contain_text("35 cases")
    page.get_by_label("Against").select_option("b")
    expect(page.locator("#count")).to_contain_text("30 cases")
    page.get_by_label("Against").select_option("a")
    expect(listed(page)).to_have_text([f"c{number}" for number in range(35, 40)])


def test_controls_that_behaved_read_as_good_news(page, site, project, width):
    for _ in on_both(page, site, project, "pairs"):
        controls = page.locator("section:has(> h2:has-text('Control ledger'))")
        expect(controls.locator(".badge.good")).to_have_text("as expected")
        expect(page.locator("main")).not_to_contain_text("tripped")


def test_the_trend_marks_where_runs_stop_being_comparable(page, site, width):
    page.goto(f"{site.url}runs/night-2")
    page.get_by_role("link", name="Trend").click()
    scores = ["0.333", "0.833 (+50.0, better)", "-", "0.500 (-33.3, worse)", "0.933"]
    expect(page.locator("td[data-label='agent']")).to_have_text(scores)
    expect(page.locator("#trend .verdict, #trend .notice")).to_contain_text("From run 5: The check")
    expect(page.locator(".lines .series circle")).to_have_count(4)
    expect(page.locator(".lines .series line")).to_have_count(2)
    *_, before, after = (dot.bounding_box()["x"] for dot in page.locator(".lines circle").all())
    assert before < page.locator(".lines .break").bounding_box()["x"] < after
    page.locator("#trend tbody th a").nth(2).click()
    expect(page.locator("#results .verdict")).to_contain_text("VOID")
