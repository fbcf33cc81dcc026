"""A preference check in the terminal, the reports, `estimate` and `compare`."""

import pytest

from tests.support.cli import document, fairsweep
from tests.support.watching import Site


def test_the_estimate_and_a_pilot_count_both_orders_of_every_pair(contest):
    contest.models(a="m1", b="m2", c="m3")
    contest["checks"]["better"]["against"] = "all"
    contest.buy()
    cost = contest.run.result["cost"]["total_usd"]

    flags = ("--pilot", "2", "--out", "pilot", "--json")
    estimate = document(fairsweep("estimate", "benchmark.yaml", *flags, cwd=contest.folder))
    assert cost / 4 < estimate["cost"]["low_usd"] <= cost <= estimate["cost"]["high_usd"]
    assert estimate["pilot"]["projected_usd"] == pytest.approx(cost)


def test_win_rates_are_compared_only_against_the_same_answers(contest):
    for name, old, new in (("first", 5, 9), ("second", 5, 1), ("third", 0, 1)):
        contest.replay("old", [old] * 8)
        contest.replay("new", [new] * 8)
        contest.buy(out=contest.folder / name)

    same = document(fairsweep("compare", "first", "second", "--json", cwd=contest.folder))
    assert [(pair["arm"], pair["outcome"]) for pair in same["pairs"]] == [("new", "worse")]
    moved = fairsweep("compare", "second", "third", cwd=contest.folder)
    assert moved.returncode == 13
    assert "judged against old, which changed" in moved.stdout
    assert fairsweep("trend", "first", "second", "third", cwd=contest.folder).returncode == 0


def test_every_view_shows_the_ranking_and_the_judge_s_habits(contest, spawn, page):
    contest.replay("<b>old", ["worth 1"] * 8)
    contest.models(new="m2", newer="m3")
    contest["checks"]["better"]["against"] = "all"
    contest.choose = lambda *_: "A"
    contest.write()

    texts = [fairsweep("run", "benchmark.yaml", "--out", "run", cwd=contest.folder).stdout]
    for name in ("report.html", "report.md"):
        fairsweep("report", "run", "-o", name, cwd=contest.folder)
        texts.append((contest.folder / name).read_text())
    page.goto(Site(spawn("dashboard", "run", "--port", 0)).url)
    page.get_by_text("Head to head").first.wait_for()
    for text in [*texts, page.content()]:
        for phrase in ("Win rate vs all", "Strength", "Position may explain", "No arm is shown"):
            assert phrase in text
    assert "<b>old" not in texts[1]
