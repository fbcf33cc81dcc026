"""What a changed or interrupted run with a preference check buys."""

import asyncio
import threading

import pytest

from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.errors import InputError
from tests.support.cli import wait_until
from tests.support.sweeps import all_done, expire_leases, start_workers


@pytest.mark.parametrize("changed", ["a", "b", "c"])
def test_a_changed_answer_buys_only_its_own_comparisons(contest, changed):
    for arm, worth in (("a", 1), ("b", 2), ("c", 3)):
        contest.replay(arm, [worth] * 8)
    contest["checks"]["better"]["against"] = "all"
    assert contest.buy() == {"judge": 48}

    contest.replay(changed, [9] + ["abc".index(changed) + 1] * 7)
    assert contest.buy() == {"judge": 4}
    before = "abc".index(changed) / 2
    assert contest.score("better", changed)["mean"] == (1 + 7 * before) / 8


def test_a_question_that_was_bought_is_never_bought_for_another_arm_s_task(contest):
    contest.models(old="m1", new="m2")
    assert contest.buy()["judge"] == 16

    contest["reference"] = "new"
    assert contest.buy() == {}
    assert contest.score("better", "old")["mean"] == 0

    contest["checks"]["better"]["against"] = "all"
    contest.models(added="m3")
    assert contest.buy() == {"m3": 8, "judge": 32}

    contest["arms"]["old"]["system"] = "Answer as before."
    assert contest.buy(redo_changed=True) == {"m1": 8}

    contest.models(added="m4")
    assert contest.buy(redo_changed=True) == {"m4": 8, "judge": 32}


def test_a_new_version_of_the_reference_is_compared_afresh(contest):
    contest.models(old="m1", new="m2")
    contest.buy()
    contest.models(old="m3")

    assert contest.buy(redo_changed=True) == {"m3": 8, "judge": 16}
    assert contest.score("better", "new")["mean"] == 0


def test_an_oracle_s_old_answer_is_not_compared_after_its_gold_changes(contest):
    contest.models(new="m2")
    contest["arms"]["gold"], contest["reference"] = {"oracle": True}, "gold"
    for worth, mean in ((1, 1), (3, 0)):
        contest["cases"] = [case | {"expected": f"worth {worth}"} for case in contest["cases"]]
        contest.buy()
        assert contest.score("better", "new")["mean"] == mean


def test_a_run_that_its_budget_stops_goes_on_and_buys_nothing_twice(contest):
    contest.models(a="m1", b="m2", c="m3")
    contest["checks"]["better"]["against"] = "all"
    contest.buy(out=contest.folder / "whole")
    whole = contest.run.result["cost"]["total_usd"]

    contest.buy(budget_usd=whole * 0.6)
    result = contest.run.result
    assert (result["stop_cause"], contest.preference["summary"]) == ("budget", "")
    assert 0 < result["cost"]["total_usd"] <= whole * 0.6
    assert all(
        row["statuses"]["pending"] and not row["statuses"]["skipped"] for row in result["scores"]
    )
    contest.buy(budget_usd=whole * 10)
    assert contest.run.result["cost"]["total_usd"] == pytest.approx(whole)


def test_only_keeps_the_arm_that_is_needed(contest):
    contest.models(old="m1", new="m2", other="m3")

    assert contest.buy(only=["new"]) == {"m1": 8, "m2": 8, "judge": 16}


def test_killing_the_scheduler_and_a_worker_while_tasks_wait_loses_nothing(
    contest, spawn, redis_server
):
    contest.models(a="m1", b="m2", c="m3")
    contest["checks"]["better"]["against"] = "all"
    contest.write()
    killed = threading.Event()

    async def hold_one_arm(body):
        while body["model"] == "m2" and not killed.is_set():
            await asyncio.sleep(0.02)
        return contest.reply(body)

    contest.provider.script = hold_one_arm
    (doomed,) = start_workers(spawn, redis_server, 1)
    first = spawn("run", "benchmark.yaml", "--out", "run", "--broker", redis_server.url)
    wait_until(lambda: stored_answers(contest) == 16, "two arms have answered")
    wait_until(lambda: contest.provider.counts["requests"] == 24, "the third is held")
    first.kill()
    doomed.kill()
    expire_leases(redis_server, contest.out)
    killed.set()
    spawn("worker", "--broker", redis_server.url)

    result = spawn("resume", "run", "--json").result()
    assert result["tasks"] == all_done(24)
    assert [row["mean"] for row in result["scores"]] == [0, 0.5, 1]
    bought = contest.provider.by_model
    assert (bought["m1"], bought["m3"], bought["judge"]) == (8, 8, 48)


def stored_answers(contest):
    try:
        with Ledger.open(contest.out) as ledger:
            return ledger.connection.execute("SELECT count(*) FROM answers").fetchone()[0]
    except InputError:
        return 0
