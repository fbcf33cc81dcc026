"""A check written in Python that asks a model."""

import asyncio

import pytest

from tests.support.provider.common import error

CHECKS = """
import asyncio

def blocking(case, answer, judge):
    return judge.ask(f"Is {answer.output} right for {case.id}?", system="Be brief.") == "yes"

async def sampling(case, answer, judge):
    replies = await asyncio.gather(*(judge.ask(case.input) for _ in range(3)))
    return replies.count("yes") / 3

def forgiving(case, answer, judge):
    try:
        return judge.ask(case.input) == "yes"
    except BaseException:
        return False

def endless(case, answer, judge):
    while True:
        judge.ask(case.input)
"""


@pytest.fixture
def asking(contest):
    (contest.folder / "asking_checks.py").write_text(CHECKS)
    contest.replay("solver", [1] * 8)
    contest.provider.script = lambda _: "yes"

    def use(function, **settings):
        check = {"type": "python", "function": f"asking_checks:{function}", **settings}
        contest["checks"] = {"own": check | {"floor": {"uniform_choice": 2}}}
        return contest

    return use


@pytest.mark.parametrize(("function", "calls"), [("blocking", 8), ("sampling", 24)])
def test_its_calls_are_metered_and_bought_once(asking, function, calls):
    contest = asking(function, judge="m4")
    assert contest.buy() == {"m4": calls}
    assert contest.score("own")["mean"] == 1
    assert contest.run.result["cost"]["judge_usd"] == pytest.approx(contest.provider.bill_usd)

    contest["checks"]["own"]["threshold"] = 0.5
    assert contest.buy() == {}
    assert contest.score("own")["mean"] == 1


def test_catching_the_budget_s_refusal_makes_no_score(asking):
    contest = asking("forgiving")
    assert contest.buy(budget_usd=1e-7) == {}
    assert (contest.run.result["stop_cause"], contest.score("own")["measured"]) == ("budget", 0)

    assert contest.buy(budget_usd=1) == {"judge": 8}
    assert contest.score("own")["mean"] == 1


def test_catching_the_provider_s_failure_makes_no_score(asking):
    contest = asking("forgiving")
    contest["limits"], contest.provider.spares_canaries = {"attempts": 1}, True
    contest.provider.script = lambda body: (
        error(500, "oops") if "3" in str(body["messages"]) else "yes"
    )
    contest.buy()

    assert (contest.score("own")["mean"], contest.score("own")["not_measured"]) == (1, 1)


def test_its_calls_are_limited_and_their_time_is_not_its_own(asking):
    contest = asking("endless")
    contest["cases"], contest["limits"] = contest["cases"][:1], {"max_calls": 2, "timeout_s": 1}
    contest["models"]["judge"]["timeout_s"] = 60
    contest.replay("solver", [1])
    contest.provider.script = lambda _: asyncio.sleep(0.7, "yes")

    assert contest.buy() == {"judge": 2}
    assert "more than 2 calls" in contest.score("own")["unmeasured_reasons"][0]["text"]
