"""Preferences, and Python checks that ask a model, bought in batches."""

import pytest

from tests.support.preferences import Contest


@pytest.fixture
def contest(tmp_path, provider):
    contest = Contest(tmp_path, provider)
    for model in contest["models"].values():
        model["batch"] = True
    return contest


def test_both_orders_of_every_pair_are_bought_in_batches(contest, provider):
    contest.models(a="m1", b="m2", c="m3")
    contest["checks"]["better"]["against"] = "all"

    assert contest.buy() == {"m1": 8, "m2": 8, "m3": 8, "judge": 48}
    assert [row["mean"] for row in contest.run.result["scores"]] == [0, 0.5, 1]
    assert (provider.requests, contest.run.result["cost"]["wasted_usd"]) == ([], 0)


def test_a_python_check_waits_for_each_reply_in_turn(contest, provider):
    (contest.folder / "in_turn.py").write_text(
        "def check(case, answer, judge):\n"
        "    return judge.ask(judge.ask(case.input) + case.id) == 'yes'\n"
    )
    contest.replay("solver", [1] * 8)
    check = {"type": "python", "function": "in_turn:check", "floor": {"uniform_choice": 2}}
    contest["checks"], provider.script = {"own": check}, lambda _: "yes"

    assert contest.buy() == {"judge": 16}
    assert (contest.score("own")["mean"], provider.requests) == (1, [])
