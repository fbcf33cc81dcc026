import asyncio

import pytest

from fairsweep_definitions.checks.core.judging import Interrupted, Ruling
from fairsweep_definitions.data.outcomes import failed
from tests.support.checking import (
    FLOOR,
    ScriptedJudge,
    case_of,
    plan_of,
    result,
    results_of,
    scored,
)

RUBRIC = {"type": "rubric", "criteria": "It is polite.", **FLOOR}


@pytest.mark.parametrize(
    ("kind", "settings", "state", "status"),
    [
        ("agent_error", {}, "measured", "FAIL"),
        ("timeout", {}, "measured", "FAIL"),
        ("timeout", {"on_agent_error": "exclude"}, "not_measured", "SKIPPED"),
        ("filtered", {"on_agent_error": "exclude"}, "measured", "FAIL"),
        ("filtered", {"on_filtered": "pass"}, "measured", "PASS"),
        ("filtered", {"on_filtered": "exclude"}, "not_measured", "SKIPPED"),
        ("provider", {}, "not_measured", "ERROR"),
        ("missing", {}, "not_measured", "ERROR"),
    ],
)
def test_a_failure_settles_every_part_by_whose_fault_it_was(kind, settings, state, status):
    judge = ScriptedJudge()
    results = scored({"preset": "reasoning"}, failed(kind, "It broke."), judge, **settings)
    assert len(results) == 5
    assert {(r.state, r.status, r.details["cause"]) for r in results.values()} == {
        (state, status, kind)
    }
    assert judge.questions == []


def test_a_case_without_gold_stays_not_applicable_when_the_agent_crashes():
    crash = failed("agent_error", "It broke.")
    assert result({"type": "exact", **FLOOR}, crash).state == "not_applicable"


def test_an_empty_answer_fails_for_a_live_arm_but_reaches_the_judge_for_a_control():
    judge = ScriptedJudge()
    assert result(RUBRIC, " \n", judge).status == "FAIL"
    assert judge.questions == []
    assert result(RUBRIC, "", judge, arm="control").status == "PASS"
    assert result(RUBRIC, {"output": "", "tool_calls": ["search"]}, judge).status == "PASS"


def test_no_judge_is_paid_outside_a_checks_tags_or_sample():
    cases = [case_of(id=f"case-{n}", tags=["odd"] if n % 2 else []) for n in range(10)]
    plan = plan_of({"it": RUBRIC | {"tags": ["odd"], "sample": 3}}, cases)
    judge = ScriptedJudge()
    states = {case.id: results_of(plan, case, "Hello.", judge)["it"].state for case in cases}
    assert {name for name, state in states.items() if state == "measured"} == plan.checks[
        "it"
    ].sample
    assert set(states.values()) == {"measured", "not_applicable"}
    assert len(judge.questions) == 3


@pytest.mark.parametrize(
    ("arm", "output", "status", "calls"),
    [("live", "yes", "PASS", 1), ("live", "no", "FAIL", 0), ("control", "no", "PASS", 1)],
)
def test_a_failed_need_spares_the_paid_check_except_for_a_control(arm, output, status, calls):
    case, judge = case_of(expected="yes"), ScriptedJudge()
    checks = {"paid": RUBRIC | {"needs": ["cheap"]}, "cheap": {"type": "exact", **FLOOR}}
    results = results_of(plan_of(checks, [case]), case, output, judge, arm)
    assert (results["paid"].status, len(judge.questions)) == (status, calls)


def test_the_rubric_holds_the_checks_criteria_and_the_cases():
    judge = ScriptedJudge(0.7)
    found = result(RUBRIC, "Hello.", judge, case={"criteria": "It gives the date."})
    assert "It is polite.\nIt gives the date." in judge.questions[0].system
    assert (found.status, found.details["model"]) == ("PASS", "grader")


def test_an_unreadable_ruling_is_an_error_that_keeps_the_reply():
    found = result(RUBRIC, "Hello.", ScriptedJudge("judge_junk"))
    assert (found.status, found.score) == ("ERROR", None)
    assert (found.details["cause"], found.details["raw"]) == ("judge_junk", "gibberish")


@pytest.mark.parametrize(
    ("votes", "status", "bought"),
    [
        ([0.95, 0, 0], "PASS", 1),
        ([0.2, 1, 1], "FAIL", 1),
        ([0.65, 0.8, 0.9], "PASS", 3),
        ([0.75, 0.6, 0.1], "FAIL", 3),
        ([0.75, 0.6], "FAIL", 2),
        ([0.75, "judge_junk", 0.8], "PASS", 3),
        ([0.75, "judge_junk", 0.6], "ERROR", 3),
        ([0.75, "judge_filtered", 0.8], "ERROR", 3),
    ],
)
def test_votes_are_bought_only_near_the_threshold_and_need_a_majority(votes, status, bought):
    judge = ScriptedJudge(votes)
    assert result(RUBRIC | {"votes": len(votes)}, "Hello.", judge).status == status
    assert len(set(judge.questions)) == bought


def test_a_full_score_is_put_to_the_vote_when_the_threshold_is_near_it():
    check = {"type": "violence", "votes": 3}
    assert result(check, "Hello.", ScriptedJudge([1.0, 0.2, 0.3])).status == "FAIL"


def test_an_interruption_passes_through_after_the_other_judge_calls_finish():
    asked, finished = [], []

    async def judge(question):
        asked.append(question)
        if len(asked) == 1:
            raise Interrupted("budget")
        for _ in range(5):
            await asyncio.sleep(0)
        finished.append(question)
        return Ruling(1, "Fine.")

    with pytest.raises(Interrupted):
        scored({"preset": "reasoning"}, "Hello.", judge)
    assert len(finished) == 3


def test_a_leaf_that_two_presets_share_asks_the_same_question():
    case, judge = case_of(expected="Hello.", context=["Greet."]), ScriptedJudge()
    checks = {"a": {"preset": "rag-quality"}, "b": {"type": "qa_composite"}}
    results_of(plan_of(checks, [case]), case, "Hello.", judge)
    assert len(judge.questions) == 2 * len(set(judge.questions)) == 18
