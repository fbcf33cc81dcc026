import html
import math
import re

import pytest

import fairsweep
from fairsweep.dashboard.explorer import find_window
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.search import CaseQuery, CaseSearch
from fairsweep.terminal import printable
from tests.support.cli import sums, wait_until
from tests.support.reported_runs import HOSTILE_NAME
from tests.support.watching import CORRECT, Site

OLD_IS_WRONG = list(range(1, 31))


def pages_of(site, path):
    while path:
        text = site.request(path).text
        yield [int(number) for number in re.findall(r'case\?id=sum-(\d+)[&"]', text)]
        link = re.search(r'(?:rel="next"|id="search-further") href="([^"]+)"', text)
        path = link and html.unescape(link[1])


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("all", list(range(60))),
        ("disagree", [*OLD_IS_WRONG, 40, 41]),
        ("regressed", [40, 41]),
        ("improved", OLD_IS_WRONG),
        ("flaky", [41]),
        ("unmeasured", [42]),
        ("leaked", []),
        ("failed", [*OLD_IS_WRONG, 40, 41]),
        ("errored", [42]),
    ],
)
def test_a_filter_pages_through_exactly_its_cases(site, name, cases):
    pages = list(pages_of(site, f"/runs/mixed/cases?filter={name}&check=correct"))

    assert [number for page in pages for number in page] == cases
    assert max(map(len, pages)) <= 25


def test_a_search_out_of_time_says_where_to_go_on(project, monkeypatch):
    for module in ("dashboard.explorer", "reducer.cases.search"):
        monkeypatch.setattr(f"fairsweep.{module}.BLOCK", 7)
    with Ledger.open(project / ".fairsweep/runs/mixed") as ledger:
        search = CaseSearch(ledger, CaseQuery("failed"))
        early = find_window(search, 60, start=31, limit=5, seconds=0)
        further = find_window(search, 60, early.next_start, limit=5, seconds=0)
        whole = find_window(search, 60, start=28, limit=4, seconds=math.inf)

    assert (early.positions, early.next_start, early.total) == ([], 38, None)
    assert further.positions == [40, 41]
    assert whole == ([28, 29, 30, 40], 41, 24, 27, 32, 26)


@pytest.mark.parametrize(
    "query",
    [
        "filter=odd",
        "check=odd",
        "arm=odd",
        "start=-1",
        "start=x",
        f"start={10**30}",
        "limit=%C2%B2",
    ],
)
def test_a_wrong_query_is_explained(site, query):
    reply = site.request(f"/runs/mixed/cases?{query}")

    assert reply.status == 400
    assert "notice bad" in reply.text


def test_a_budget_that_is_no_amount_is_refused(site):
    form = {"Content_Type": "application/x-www-form-urlencoded"}
    for budget in ("nan", "-1", "--retry-errors"):
        reply = site.request("/runs/mixed/resume", "POST", f"budget={budget}", **form)
        assert reply.status == 400


def test_a_finished_run_shows_its_results_and_is_not_interim(site):
    def with_results():
        text = site.request("/runs/mixed").text
        return "Working out" not in text and text

    text = wait_until(with_results, "the scores are worked out")

    assert "Silence is no answer." in text
    assert 'href="/runs/mixed/case?id=sum-40&amp;' in text
    assert "interim" not in text.lower()


def test_metrics_count_each_arms_tasks(site):
    def tasks(run, arm, state):
        return site.metric("fairsweep_tasks", run=run, arm=arm, state=state)

    assert tasks("mixed", "new", "done") == 118
    assert tasks("mixed", "new", "errored") == 2
    assert tasks("hostile", printable(HOSTILE_NAME), "done") == 2
    assert site.metric("fairsweep_run_status", run="mixed", status="finished") == 1
    assert site.metric("fairsweep_budget_usd", run="mixed") is None
    assert site.metric("fairsweep_backlog_tasks") == 0


def test_a_resume_that_is_refused_says_why_on_the_page(tmp_path, provider, spawn, monkeypatch):
    definition = {
        "name": "keyed",
        "cases": sums(20),
        "models": {"adder": provider.model(api_key_env="ADDER_KEY")},
        "arms": {"new": {"model": "adder"}},
        "checks": CORRECT,
        "limits": {"budget_usd": 0.001},
    }
    with monkeypatch.context() as patch:
        patch.setenv("ADDER_KEY", "test-key-not-real")
        fairsweep.run(definition, out=tmp_path / ".fairsweep/runs/keyed")
    site = Site(spawn("dashboard", "--port", 0))

    assert site.request("/runs/keyed/resume", "POST").status == 303

    wait_until(lambda: "was not resumed" in site.request("/runs/keyed").text, "the page says so")
    assert "ADDER_KEY" in site.request("/runs/keyed").text
