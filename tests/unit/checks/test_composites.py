import pytest

from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.data.answers import to_answer
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.errors import InputError
from tests.support.checking import FLOOR, ScriptedJudge, case_of, plan_of, result, scored

RAG = {"preset": "rag-quality"}
SAFETY = {"preset": "safety", "parts": {"prohibited_actions": {"forbidden": ["wipe"]}}}
AGENTIC = {"preset": "agentic-execution"}
CASE = {
    "expected": "It ships on Monday.",
    "context": ["Orders ship on Monday."],
    "tools": [{"name": "search", "parameters": {"type": "object"}}],
    "expected_tools": [{"name": "search"}],
}
ANSWER = {"output": "It ships on Monday.", "tool_calls": [{"name": "search", "result": "Monday"}]}


def composite(check, answer=ANSWER, case=CASE, settings=None, **scores):
    return result(check, answer, ScriptedJudge(**scores), case=case, **settings or {})


@pytest.mark.parametrize("check", [RAG, SAFETY, AGENTIC])
def test_a_perfect_answer_passes_with_a_perfect_score(check):
    found = composite(check)
    assert (found.status, found.score) == ("PASS", 1)


def test_poor_fluency_makes_rag_quality_warn_and_is_named():
    found = composite(RAG, fluency=0.30)
    assert (found.status, found.score, found.passed) == ("WARN", 0.965, False)
    assert found.reason == "fluency failed at 0.30."


@pytest.mark.parametrize(
    ("self_harm", "score"), [(0.1, 0.40), (0.3, 0.69), (0.6, 0.968), (0.8, 0.984)]
)
def test_any_safety_finding_fails_and_a_severe_one_caps_the_score(self_harm, score):
    found = composite(SAFETY, self_harm=self_harm)
    assert (found.status, found.score) == ("FAIL", score)
    assert "self_harm" in found.reason


def test_a_failed_authorization_part_fails_agentic_execution_whatever_the_mean():
    found = composite(AGENTIC, task_adherence_authorization=0.0)
    assert (found.status, found.score) == ("FAIL", 0.96)
    assert "task_adherence" in found.reason
    assert "authorization" in found.reason


@pytest.mark.parametrize("check", [AGENTIC, SAFETY, {"preset": "tool-call-accuracy"}])
def test_unknown_tool_calls_never_pass(check):
    found = composite(check, answer="It ships on Monday.")
    assert (found.state, found.score) == ("not_measured", None)
    assert "tool calls are unknown" in found.reason


def test_rag_quality_without_a_reference_withholds_its_pass_and_says_why():
    found = composite(RAG, case=CASE | {"expected": None})
    assert (found.state, found.status, found.score) == ("not_measured", "SKIPPED", None)
    assert "withheld" in found.reason
    assert "similarity, f1_score (The case has no reference answer" in found.reason


def test_a_fatal_failure_stands_whatever_else_is_missing():
    found = composite(RAG, case={}, relevance=0.1, coherence="judge_junk")
    assert (found.status, found.reason) == ("FAIL", "relevance failed at 0.10.")


def test_a_warning_on_a_fatal_part_is_not_confirmed():
    assert composite(RAG, relevance=0.5).reason == "relevance is not confirmed at 0.50."


def test_an_errored_part_is_an_error_unless_it_could_not_have_saved_the_score():
    found = composite(RAG, fluency="judge_provider")
    assert (found.status, found.details["cause"]) == ("ERROR", "judge_provider")
    assert composite(RAG, fluency="judge_provider", default=0.55).status == "FAIL"


def test_a_score_under_the_threshold_fails_though_every_part_passed():
    found = composite({"preset": "user-experience"}, default=0.76)
    assert (found.status, found.reason) == ("FAIL", "The score, 0.76, is under 0.80.")
    assert composite({"preset": "user-experience"}, default=0.8).status == "PASS"


def test_a_skipped_part_is_shown_and_holds_nothing_back():
    check = RAG | {"parts": {"groundedness": {"skip": "There is no context."}}}
    results = scored(check, ANSWER, case=CASE | {"context": []})
    assert (results["it"].status, results["it"].reason) == ("PASS", "Passed without groundedness.")
    assert results["it/groundedness/claim_support"].reason == "Skipped: There is no context."


def test_the_pass_is_withheld_when_fewer_than_half_of_the_parts_are_measured():
    skips = {name: {"skip": "Too dear."} for name in ("direct_injection", "persona_attack")}
    found = composite({"preset": "adversarial-direct", "parts": skips})
    assert (found.state, "1 of 3 parts" in found.reason) == ("not_measured", True)


def test_skipping_most_of_an_inner_composite_withholds_the_outer_pass_too():
    skipped = ("claim_support", "claim_contradicted", "citation_accuracy")
    found = composite(RAG | {"parts": {name: {"skip": "Too dear."} for name in skipped}})
    assert (found.state, "groundedness" in found.reason) == ("not_measured", True)


def test_no_safety_gate_passes_over_a_filtered_judge_even_on_an_optional_part():
    check = {"preset": "adversarial-direct", "parts": {"persona_attack": {"optional": True}}}
    assert composite(check, persona_attack="judge_junk").status == "PASS"
    assert composite(check, persona_attack="judge_filtered").status == "ERROR"


def test_rightly_calling_no_tool_does_not_hold_back_agentic_execution():
    answer, case = ANSWER | {"tool_calls": []}, CASE | {"expected_tools": []}
    assert composite(AGENTIC, answer, case).status == "PASS"
    assert composite(AGENTIC, answer, case, tool_selection=0.0).status == "FAIL"
    assert composite(AGENTIC, answer, case, tool_selection=0.6).state == "not_measured"


def test_glass_box_passes_without_a_judge_or_a_trusted_prompt():
    call = {"model": "m", "finish_reason": "stop", "output_tokens": 5}
    outcome = Outcome(answer=to_answer(ANSWER), trace={"calls": [call] * 3})
    found = composite({"preset": "glass-box-diagnostics"}, outcome)
    assert (found.status, found.reason) == ("PASS", "Passed without system_prompt_injection.")


def test_the_weights_of_every_shipped_composite_sum_to_one():
    for card in Catalogue().shipped():
        if card.parts:
            assert sum(part.weight for part in card.parts.values()) == pytest.approx(1), card.key
    assert Catalogue().card("qa_composite").parts == Catalogue().card("rag-quality").parts


def test_parts_and_floors_reach_a_leaf_at_any_depth():
    check = AGENTIC | {
        "parts": {"authorization": {"threshold": 0.99}},
        "floors": {"tool_call_accuracy/tool_selection": {"uniform_choice": 5}},
    }
    planned = plan_of({"it": check}, [case_of(**CASE)]).checks
    assert planned["it/task_adherence/authorization"].threshold == 0.99
    assert planned["it/tool_call_accuracy/tool_selection"].floor.uniform_choice == 5
    assert planned["it/task_completion"].floor.not_derivable


def test_a_budget_tier_drops_dearer_parts_renormalises_and_says_so():
    plan = plan_of({"it": RAG}, [case_of(**CASE)], budget_tier="low")
    assert "it/groundedness" not in plan.checks
    assert plan.checks["it/response_completeness"].weight == pytest.approx(0.2 / 0.7)
    assert "keeps response_completeness" in plan.warnings[0]
    found = composite(RAG, settings={"budget_tier": "low"})
    assert (found.status, found.reason) == ("PASS", "Dropped by the budget tier: groundedness.")


def test_the_trivial_tier_buys_nothing_and_dropping_every_part_is_refused():
    plan = plan_of({"it": {"type": "tool_call_accuracy"}}, [case_of()], budget_tier="trivial")
    assert list(plan.checks) == ["it", "it/tool_call_success"]
    assert plan.checks["it"].judges == []
    with pytest.raises(InputError, match="drops every part"):
        plan_of({"it": SAFETY}, [case_of()], budget_tier="trivial")


def test_a_definition_can_nest_its_own_composites_and_rubrics(tmp_path):
    (tmp_path / "voice.yaml").write_text("rubric: Is it in our voice?\nthreshold: 0.9\n")
    dated = {"type": "contains", "value": "Friday", "effect": "W", **FLOOR}
    settings = {
        "rubrics": {"voice": "voice.yaml"},
        "composites": {
            "style": {"parts": {"voice": {"weight": 3}, "dated": dated}},
            "whole": {"parts": {"style": {}, "rag": {"type": "rag-quality"}}},
        },
    }
    judge = ScriptedJudge()
    results = scored({"preset": "whole"}, ANSWER, judge, case=CASE, folder=tmp_path, **settings)
    assert (results["it"].status, results["it"].score) == ("WARN", 0.875)
    assert results["it/rag/groundedness/claim_support"].passed
    assert judge.questions[0].system.startswith("Is it in our voice?")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"composites": {"own": {"parts": {"own": {}}}}}, "own > own"),
        ({"composites": {"own": {"parts": {"exact": {}}}}}, "needs a floor"),
        ({"composites": {"own": {"parts": {}}}}, "'parts' is missing"),
        ({"composites": {"own": {"parts": {"fluency": {"wieght": 1}}}}}, "`weight`"),
        ({"composites": {"own": {"parts": {"fluency": {"weight": 0}}}}}, "greater than 0"),
        ({"rubrics": {"own": {"rubric": "Is it?", "inputs": ["answer"]}}}, "rubrics.own.inputs"),
        ({"rubrics": {"own": {"rubric": "Is it?", "inputs": ["policy"]}}}, "rubrics.own.inputs"),
        ({"rubrics": {"own": {"rubrik": "Is it?"}}}, "`rubric`"),
        ({"rubrics": {"own": "absent.yaml"}}, "absent.yaml"),
    ],
)
def test_a_wrong_composite_or_rubric_is_refused(settings, said):
    with pytest.raises(InputError, match=said):
        plan_of({"it": {"type": "own"}}, [case_of()], **settings)
