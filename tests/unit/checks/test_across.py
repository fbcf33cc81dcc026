from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep_definitions.checks.builtin.judge_quality import cohens_kappa
from fairsweep_definitions.checks.core.judging import Ruling
from fairsweep_definitions.checks.scoring.across_reps import AcrossReps
from fairsweep_definitions.data.outcomes import failed
from tests.support.checking import FLOOR, case_of, plan_of, results_of


def completed(plan, answers_by_case, judge=None):
    """Each case's stored results by rep, as the reducer leaves them."""
    across, stored = AcrossReps(plan), []
    for case, answers in answers_by_case:
        reps = {}
        for rep, answer in enumerate(answers, start=1):
            results = results_of(plan, case, answer, judge)
            reps[rep] = {name: result.stored() for name, result in results.items()}
        across.observe("live", reps)
        stored.append(reps)
    for reps in stored:
        across.complete("live", reps)
    return stored


def stability_of(*rewards):
    checks = {
        "it": {"preset": "stochastic-stability"},
        "solved": {"type": "recorded", "field": "reward", "threshold": 0.7, **FLOOR},
    }
    answers = [
        failed(each, "It broke.")
        if type(each) is str
        else {"output": "x", "metadata": {"reward": each}}
        for each in rewards
    ]
    plan = plan_of(checks, [case_of()], reps=len(rewards))
    (reps,) = completed(plan, [(case_of(), answers)])
    return [(results["it"]["status"], results["it"].get("score")) for results in reps.values()]


@pytest.mark.parametrize(
    ("rewards", "status", "score"),
    [
        ((1, 1, 1), "PASS", 1),
        ((0.9, 0.7), "PASS", 0.97),
        ((1, 0), "FAIL", 0.45),
        ((0, 0), "FAIL", 0.5),
        ((1, "agent_error"), "FAIL", 0.45),
        ((1, 1, "provider"), "PASS", 1),
        ((1, None), "SKIPPED", None),
    ],
)
def test_stability_is_one_figure_over_a_cases_measured_reps(rewards, status, score):
    assert stability_of(*rewards) == [(status, pytest.approx(score))] * len(rewards)


def recorded(rows):
    cases = [case_of(id=f"case-{n}", metadata=row) for n, row in enumerate(rows)]
    plan = plan_of({"it": {"preset": "judge-quality"}}, cases)
    return [reps[1] for reps in completed(plan, [(case, ["x"]) for case in cases])]


def rows(*verdicts, scores=(0.9, 0.88)):
    return [
        {"label": label, "verdicts": [first, second], "scores": list(scores)}
        for label, first, second in verdicts
    ]


def figures(results):
    return {name[3:]: (each["status"], each.get("score")) for name, each in results.items()}


def test_a_sound_judge_passes_and_one_case_carries_the_figures():
    carrier, other = recorded(rows((True, "PASS", "pass"), (False, "fail", "0")))
    assert figures(carrier) == {
        "": ("PASS", 0.996),
        "judge_agreement": ("PASS", 1),
        "calibration_accuracy": ("PASS", 1),
        "judge_drift": ("PASS", 0.98),
    }
    assert {each["state"] for each in other.values()} == {"not_applicable"}


def test_a_poor_judge_fails_each_part_and_drift_at_its_threshold_is_too_much():
    carrier = recorded(rows("ppp", "ppf", "fpp", "fff", scores=(0.9, 0.85)))[0]
    assert figures(carrier) == {
        "": ("FAIL", 0.64),
        "judge_agreement": ("FAIL", 0.5),
        "calibration_accuracy": ("FAIL", 0.625),
        "judge_drift": ("FAIL", pytest.approx(0.95)),
    }


def test_judge_quality_is_not_measured_without_labels_scores_or_varied_verdicts():
    carrier = recorded([{"verdicts": ["pass", "pass"]}] * 2)[0]
    assert {each["state"] for each in carrier.values()} == {"not_measured"}


def test_a_live_judge_is_tested_against_another_the_labels_and_itself():
    async def judge(question):
        good = "good" in question.user or (question.judge == "lenient" and "fair" in question.user)
        return Ruling(0.8 * good + 0.1 * question.vote, "As scripted.")

    checks = {
        "it": {"preset": "judge-quality", "of": "clear", "judges": ["lenient"]},
        "clear": {"type": "fluency"},
    }
    labels = {"good": "pass", "good too": "pass", "fair": "pass", "bad": "fail"}
    cases = [case_of(id=text, metadata={"label": label}) for text, label in labels.items()]
    plan = plan_of(checks, cases, models={"lenient": {}})
    assert plan.checks["it"].judges == [None, "lenient"]
    carrier = completed(plan, [(case, [case.id]) for case in cases], judge)[0][1]
    scores = [carrier[name]["score"] for name in plan.checks if name.startswith("it/")]
    assert scores == pytest.approx([0.5, 0.75, 0.9])


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.tuples(*[st.sampled_from("abc")] * 2), min_size=1, max_size=30))
def test_kappa_is_agreement_beyond_that_of_every_pairing(pairs):
    observed = sum(first == second for first, second in pairs) / len(pairs)
    chance = sum(first == second for first, _ in pairs for _, second in pairs) / len(pairs) ** 2
    expected = None if chance == 1 else pytest.approx((observed - chance) / (1 - chance))
    assert cohens_kappa(Counter(pairs)) == expected
