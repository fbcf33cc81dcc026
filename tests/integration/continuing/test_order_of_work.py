"""Controls, `needs`, `sample` and `votes` spare money, by the provider's own bill."""

import json

import pytest

from tests.support.cli import sums
from tests.support.provider import error, last_user_text
from tests.support.sweeps import EXACT, all_done

SILENT = {"constant": "", "control": {"must": "fail", "checks": ["sound"]}}


def judging(score_of):
    def script(body):
        if "judge" in body["model"]:
            return json.dumps({"explanation": "So it is.", "score": score_of(last_user_text(body))})
        return None

    return script


def test_a_void_run_buys_no_live_answer_until_told_to_keep_going(sweep):
    sweep["cases"] = sums(10)
    sweep["arms"]["silent"] = SILENT
    assert (sweep.buy(), sweep.run.exit_code) == ({"judge": 10}, 12)
    assert (sweep.buy(), sweep.run.exit_code) == ({}, 12)
    assert (sweep.buy(keep_going=True), sweep.run.exit_code) == ({"adder": 10, "judge": 10}, 12)
    assert sweep.run.result["tasks"] == all_done(20)


def test_a_mended_judge_clears_a_void_run(sweep):
    sweep["cases"] = sums(10)
    sweep["arms"]["silent"] = SILENT
    sweep.buy()
    sweep["models"]["judge"]["model"] = "stern-judge"
    sweep.provider.script = judging(lambda _: 0)
    assert (sweep.buy(), sweep.run.exit_code) == ({"adder": 10, "stern-judge": 20}, 0)


def test_retrying_clears_an_invalid_control_and_buys_only_its_failed_rulings(sweep):
    sweep.definition |= {"cases": sums(10), "limits": {"attempts": 1}}
    sweep["arms"]["silent"] = SILENT
    failing = judging(lambda _: 0)
    faults = iter([error(504, "late"), error(504, "late")])
    sweep.provider.script = lambda body: next(faults, failing(body))
    assert (sweep.buy(), sweep.run.exit_code) == ({"judge": 8}, 12)
    assert sweep.run.result["controls"][0]["valid"] is False
    assert (sweep.buy(retry_errors=True), sweep.run.exit_code) == ({"adder": 10, "judge": 12}, 0)


def test_a_shuffle_buys_only_its_sample_which_the_live_arm_then_reuses(sweep):
    sweep.definition |= {"cases": sums(30), "reps": 2}
    sweep["checks"] = {"correct": EXACT | {"type": "regex", "pattern": r"\d"}}
    sweep["arms"]["other"] = {"model": "wrong"}
    sweep["arms"]["mixed"] = {"shuffle": "solver", "control": {"must": "fail", "sample": 12}}
    assert (sweep.buy(), sweep.run.verdict) == ({"adder": 12}, "VOID")
    sweep["checks"] = {"correct": EXACT}
    assert (sweep.buy(), sweep.run.verdict) == ({"adder": 48, "wrong": 60}, "MEASURED")


@pytest.mark.parametrize(
    ("model", "verdict", "bought"),
    [("as-good", "VOID", {"adder": 16}), ("wrong", "MEASURED", {"adder": 60})],
)
def test_a_control_that_must_lose_buys_its_sample_of_the_reference_first(
    sweep, model, verdict, bought
):
    sweep.definition |= {"cases": sums(30), "reps": 2, "checks": {"correct": EXACT}}
    sweep["models"]["weak"] = sweep.provider.model(model)
    sweep["arms"]["degraded"] = {"model": "weak", "control": {"must": "lose", "sample": 8}}
    assert (sweep.buy(), sweep.run.verdict) == (bought | {model: 16}, verdict)


def test_needs_spares_the_judge_the_answers_that_a_cheap_check_failed(sweep):
    sweep["arms"]["other"] = {"model": "wrong"}
    sweep["checks"]["sound"]["needs"] = ["correct"]
    assert sweep.buy() == {"adder": 2, "wrong": 2, "judge": 2}
    assert sweep.score("sound", "other")["pass_rate"] == 0
    del sweep["checks"]["sound"]["needs"]
    assert sweep.buy() == {"judge": 2}


def test_a_larger_sample_holds_the_smaller_one(sweep):
    sweep["cases"] = sums(10)
    sweep["arms"]["other"] = {"model": "wrong"}
    sweep["checks"]["sound"]["sample"] = 3
    assert sweep.buy()["judge"] == 6
    sweep["checks"]["sound"]["sample"] = 7
    assert sweep.buy() == {"judge": 8}
    assert sweep.score("sound")["measured"] == 7


def test_more_votes_are_bought_only_near_the_threshold_and_only_once(sweep):
    sweep["cases"] = sums(5)
    sweep.provider.script = judging(lambda said: 0.75 if "What is 2 +" in said else 1)
    assert sweep.buy()["judge"] == 5
    sweep["checks"]["sound"]["votes"] = 3
    assert sweep.buy() == {"judge": 2}
    sweep["checks"]["sound"]["votes"] = 5
    assert sweep.buy() == {"judge": 2}
