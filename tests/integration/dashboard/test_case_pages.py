"""What a case's page and the lists say of ties, crashes, many arms and slow searches."""

import re

import pytest
from aiohttp import web
from playwright.sync_api import expect

from fairsweep.dashboard.reading import case_page, cases_page
from fairsweep.dashboard.runs import Runs
from tests.support.cli import write_definition
from tests.support.preferences import BETTER, by_worth, judging
from tests.support.provider import Provider
from tests.support.reading_runs import run
from tests.support.reported_runs import NO_FLOOR, replay
from tests.support.scored_runs import scored_definition
from tests.support.watching import dashboard_of

AGENT = """
def answer(request):
    request.workspace.run("echo hel''lo; exit 3")
    request.workspace.run(["echo", "two words"])
    raise ValueError("first line\\nsecond line")
"""
CRASH = 'printf "Traceback (most recent call last):\\n  File x\\nKeyError: lost\\n" >&2; exit 1'
ANY = {"type": "regex", "pattern": ".", "floor": NO_FLOOR}
ARMS = [f"model-{n}-with-a-long-name" for n in range(12)]
FAILED = range(1, 120, 2)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, provider = tmp_path_factory.mktemp("cases"), Provider().start()
    provider.script = judging(by_worth)
    (folder / "agent.py").write_text(AGENT)
    cases = [{"id": "one", "input": "Say that it\u2019s a red fox."}]
    costs = {"old": {"cost_usd": 0.01}, "new": {"cost_usd": 0.02}, "unpriced": {}}
    arms = {
        arm: replay(folder, f"{arm}.jsonl", [{"case": "one", "output": f"worth 1 {arm}", **cost}])
        for arm, cost in costs.items()
    }
    judge = {"models": {"judge": provider.model("judge")}, "judge": "judge"}
    try:
        file = write_definition(folder, cases=cases, arms=arms, checks={"better": BETTER}, **judge)
        run(folder, "tied", file)
    finally:
        provider.stop()
    run(folder, "priced", write_definition(folder, cases=cases, arms=arms, checks={"any": ANY}))
    arms = {"python": {"python": "agent:answer"}, "command": {"command": ["sh", "-c", CRASH]}}
    file = write_definition(folder, cases=cases, arms=arms, checks={"any": ANY}, workspace={})
    run(folder, "crashed", file)
    for name in ("wide-1", "wide-2"):
        scores = {arm: [n / 12, 1] for n, arm in enumerate(ARMS)}
        run(folder, name, scored_definition(folder / name, scores, name="wide"))
    run(folder, "long", scored_definition(folder / "long", {"agent": [1, 0] * 60 + [1] * 20}))
    return folder


@pytest.fixture(scope="module")
def site(project):
    with dashboard_of(project, "priced", "wide-1/trend") as site:
        yield site


@pytest.fixture(params=[1280, 390])
def visit(request, page, site):
    page.set_viewport_size({"width": request.param, "height": 800})

    def visit(path):
        page.goto(f"http://127.0.0.1:{site.port}/runs/{path}")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return visit


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).last.click()


def test_a_tie_and_a_crash_are_told_as_they_were(page, visit):
    visit("tied/case?id=one")
    assert page.locator("#case h2 .badge").all_inner_texts() == ["compared against", "TIED", "TIED"]
    assert not re.search("FAIL|SKIPPED", page.locator("#case").inner_text())

    visit("crashed/case?id=one")
    page.get_by_text("Commands run").click()
    shown = page.locator("#case").inner_text()
    assert [shown.count(text) for text in ("Traceback", "KeyError", "File x")] == [2, 1, 1]
    assert "File x\nKeyError: lost" in shown
    assert "Exited with 3\n$ echo hel''lo; exit 3\nhello" in shown
    assert "$ echo 'two words'\ntwo words" in shown


def test_no_arm_is_lost_from_sight(page, visit):
    visit("wide-1/cases")
    cells = page.locator("#matches tbody").first.locator("td[data-label]")
    within = "all => all.filter(cell => cell.getBoundingClientRect().right <= innerWidth).length"
    assert cells.evaluate_all(within) == 12
    unscrolled = "all => all.every(box => box.scrollWidth <= box.clientWidth)"
    assert page.locator(".scroll").evaluate_all(unscrolled)

    visit("wide-1/trend")
    expect(page.locator(".series")).to_have_count(12)
    assert page.locator(".scroll").evaluate_all(unscrolled)
    strokes = "all => all.map(each => getComputedStyle(each).stroke)"
    colours = page.locator(".series").evaluate_all(strokes)
    assert len(set(colours)) == 12 and page.locator(".legend svg").evaluate_all(strokes) == colours

    visit("priced")
    value = page.locator("section:has(> h3:has-text('Value for money'))")
    expect(value.locator("tr", has_text="unpriced")).to_contain_text("cost unknown")


def test_a_search_takes_curly_quotes_and_keeps_its_page(page, visit):
    found = {
        "\u201cred fox\u201d": 1,
        "\u2018red fox\u2019": 1,
        "it's": 1,
        "\u201cfox red\u201d": 0,
    }
    for words, count in found.items():
        visit(f"priced/cases?q={words}")
        assert page.locator("#matches tbody").count() == count

    visit("long/cases?filter=failed")
    follow(page, "Next page")
    for link in ("c55", "Next", "Failed"):
        follow(page, link)
    assert page.locator("#paging").inner_text().startswith("26 to 50 of 60")


def test_a_search_out_of_time_still_steps_through_every_match(project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setattr("fairsweep.dashboard.explorer.SEARCH_SECONDS", 0)
    for module in ("dashboard.explorer", "reducer.cases.search"):
        monkeypatch.setattr(f"fairsweep.{module}.BLOCK", 1)
    long = Runs(None).find("long")

    def case(number, **more):
        return case_page(long, {"id": f"c{number}", "filter": "failed", **more}).text

    assert "step=previous" in case(55) and "step=next" in case(55)
    for step, neighbour in {"previous": 53, "next": 57}.items():
        with pytest.raises(web.HTTPSeeOther) as moved:
            case(55, step=step)
        assert moved.value.location.endswith(f"id=c{neighbour}&filter=failed")
    last = case(FAILED[-1], step="next")
    assert "No later case matches" in last and "step=next" not in last
    assert "before=101" in cases_page(long, {"filter": "failed", "start": "101"}).text
    assert "id=c51&" in cases_page(long, {"filter": "failed", "before": "101"}).text
