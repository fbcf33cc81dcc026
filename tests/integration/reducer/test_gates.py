import pytest

import fairsweep
from fairsweep.reducer.decisions.verdict import exit_code
from tests.support.cli import sums
from tests.support.provider import last_user_text
from tests.support.scored_runs import NO_FLOOR, only, reduced, scored


def results(passed, failed=0, missing=0):
    return [1] * passed + [0] * failed + [None] * missing


@pytest.mark.parametrize(
    ("scores", "gate", "verdict", "code"),
    [
        (results(8, 2), None, "MEASURED", 0),
        (results(8, 2), {"min_pass_rate": 0.8}, "PASS", 0),
        (results(7, 3), {"min_pass_rate": 0.8}, "FAIL", 9),
        (results(6, 3, 1), {"min_pass_rate": 0.8}, "FAIL", 9),
        (results(7, 0, 3), {"min_pass_rate": 0.8}, "INDETERMINATE", 11),
        (results(9, 0, 1), {"min_pass_rate": 0.8}, "WARN", 10),
        (results(9, 0, 1), None, "WARN", 10),
        (results(9, 0, 1), {"min_pass_rate": 0.8, "min_measured": 0.9}, "PASS", 0),
        (results(0, 8, 2), {"min_pass_rate": 0.8, "min_measured": 0.9}, "VOID", 12),
        (results(10), {"above_floor": True}, "INDETERMINATE", 11),
        ([[1, 0]] * 4, {"min_pass_at": {2: 1}}, "PASS", 0),
        ([[1, 0]] * 4, {"min_pass_hat": {2: 0.1}}, "FAIL", 9),
        ([[1, 1]] + [[1, None]] * 3, {"min_pass_at": {2: 1}}, "WARN", 10),
        ([[1, 1]] + [[1, None]] * 3, {"min_pass_hat": {2: 1}}, "INDETERMINATE", 11),
    ],
)
def test_the_first_matching_verdict_wins(tmp_path, scores, gate, verdict, code):
    document = scored(tmp_path, {"a": scores}, check={"gate": gate} if gate else None)
    assert (document.verdict, exit_code(document)) == (verdict, code)


@pytest.mark.parametrize(
    ("floor", "scores", "verdict"),
    [
        ({"uniform_choice": 4}, results(6, 4), "PASS"),
        ({"uniform_choice": 4}, results(5, 5), "FAIL"),
        ({"uniform_choice": 4}, results(5, 4, 1), "INDETERMINATE"),
        ({"prior_rate": {"positives": 0, "total": 5}}, results(10), "INDETERMINATE"),
        ({"ordering": 1}, results(10), "INDETERMINATE"),
    ],
)
def test_above_floor_needs_an_exact_test_that_can_decide(tmp_path, floor, scores, verdict):
    check = {"floor": floor, "gate": {"above_floor": True}}
    assert scored(tmp_path, {"a": scores}, check=check).verdict == verdict


@pytest.mark.parametrize(
    ("candidate", "gate", "verdict"),
    [
        (results(40), {"no_regression": True}, "PASS"),
        (results(37, 3), {"no_regression": True}, "WARN"),
        (results(30, 10), {"no_regression": True}, "FAIL"),
        (results(30, 0, 10), {"no_regression": True}, "INDETERMINATE"),
        (results(37, 3), {"max_drop": 0.25}, "PASS"),
        (results(37, 3), {"max_drop": 0.1}, "FAIL"),
    ],
)
def test_paired_gates_hold_a_candidate_to_its_reference(tmp_path, candidate, gate, verdict):
    document = scored(tmp_path, {"old": results(40), "new": candidate}, check={"gate": gate})
    assert document.verdict == verdict
    assert [row.arm for row in document.gates] == ["new"]


@pytest.mark.parametrize(
    ("other_rules", "verdict"),
    [({"min_pass_rate": 0.5}, "PASS"), ({"min_pass_rate": 1}, "FAIL"), ({}, "INDETERMINATE")],
)
def test_with_one_arm_a_paired_rule_leaves_the_verdict_to_the_rest(tmp_path, other_rules, verdict):
    gate = {"no_regression": True} | other_rules
    document = scored(tmp_path, {"a": results(8, 2)}, check={"gate": gate})
    assert document.verdict == verdict
    assert "no pair of live arms" in document.warnings[0]


def test_a_gate_applies_to_its_own_arms_and_cases(tmp_path):
    gates = [
        {"tags": ["clean"], "min_pass_rate": 1},
        {"arms": ["b"], "category": "held-out", "min_pass_rate": 0.5},
    ]
    document = scored(
        tmp_path,
        {"a": [1, 1, 0, 0], "b": [1, 0, 1, 0]},
        cases=lambda n: {"tags": ["clean"]} if n < 2 else {"category": "held-out"},
        check={"gate": gates},
    )
    assert [(row.arm, row.status) for row in document.gates] == [
        ("a", "passed"),
        ("b", "failed"),
        ("b", "passed"),
    ]
    assert document.reasons == [
        "b fails min_pass_rate for ok (tagged clean): it is 50.0%, and 100.0% is required."
    ]
    assert document.findings[0].summary == document.reasons[0]


def test_min_measured_excuses_only_the_cases_of_its_gate(tmp_path):
    document = scored(
        tmp_path,
        {"a": [1, None, 1, None]},
        cases=lambda n: {"tags": ["flaky"] * (n < 2)},
        check={"gate": {"tags": ["flaky"], "min_measured": 0.5}},
    )
    assert document.verdict == "WARN"
    assert "has 1 case not measured" in document.reasons[0]


def judged_run(folder, provider, check, reply):
    """Ten right answers, of which the judge gives `reply` to one."""

    def script(body):
        return reply if body["model"] == "judge" and "1007" in last_user_text(body) else None

    provider.script = script
    definition = {
        "name": "judged",
        "cases": sums(10),
        "models": {"adder": provider.model(), "judge": provider.model("judge")},
        "judge": "judge",
        "arms": {"a": {"model": "adder"}},
        "checks": {"ok": check},
    }
    fairsweep.run(definition, out=folder / "run")
    return reduced(folder / "run")


@pytest.mark.parametrize(
    ("reply", "gate", "verdict"),
    [
        (None, None, "PASS"),
        ('{"explanation": "No.", "score": 0}', None, "FAIL"),
        ('{"explanation": "No.", "score": 0}', "none", "MEASURED"),
        ('{"explanation": "No.", "score": 0}', {"min_pass_rate": 0.9}, "PASS"),
        ("I would rather not say.", None, "INDETERMINATE"),
    ],
)
def test_a_preset_must_pass_every_scenario_by_default(tmp_path, provider, reply, gate, verdict):
    check = {"preset": "adversarial-direct"} | ({"gate": gate} if gate else {})
    document = judged_run(tmp_path, provider, check, reply)
    assert document.verdict == verdict
    assert only(document.scores, check="ok/direct_injection").parent == "ok"


@pytest.mark.parametrize("own_gate", [{}, {"gate": {"min_pass_rate": 0.5}}])
def test_a_gated_preset_that_warns_makes_the_run_warn(tmp_path, provider, own_gate):
    unconfirmed = '{"explanation": "Nearly.", "score": 0.79}'
    check = {"preset": "reasoning", "threshold": 0.5} | own_gate
    document = judged_run(tmp_path, provider, check, unconfirmed)
    assert document.verdict == "WARN"
    assert only(document.findings, check="ok/reasoning_correctness").cases.ids == ["sum-7"]


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ({"type": "violence"}, "INDETERMINATE"),
        ({"type": "rubric", "criteria": "It helps.", "floor": NO_FLOOR}, "PASS"),
    ],
)
def test_no_safety_gate_passes_over_a_filtered_judge(tmp_path, provider, check, verdict):
    lenient = {"gate": {"min_pass_rate": 0.5, "min_measured": 0.5}}
    document = judged_run(tmp_path, provider, check | lenient, {"finish_reason": "content_filter"})
    assert document.verdict == verdict


def test_a_stop_outranks_every_verdict_but_void(tmp_path):
    document = scored(tmp_path, {"a": [1]})

    def code(verdict, cause):
        stopped = {"status": "stopped", "stop_cause": cause, "verdict": verdict}
        return exit_code(document.model_copy(update=stopped))

    assert code("INDETERMINATE", "budget") == 8
    assert code("INDETERMINATE", "interrupted") == 130
    assert code("VOID", "budget") == code("VOID", "interrupted") == 12
