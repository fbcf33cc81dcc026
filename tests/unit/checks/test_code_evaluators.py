import pytest

from fairsweep_definitions.checks.catalogue.lookup import Catalogue, implementation_of
from fairsweep_definitions.data.answers import to_answer
from fairsweep_definitions.data.outcomes import Outcome
from tests.support.checking import FLOOR, case_of, plan_of, result, results_of

SEATS = {"type": "object", "properties": {"seats": {"type": "integer"}}, "required": ["seats"]}
CASE = {
    "expected": "The cat sat.",
    "tools": [{"type": "function", "function": {"name": "book", "parameters": SEATS}}],
    "expected_tools": [{"name": "search"}, {"name": "book"}],
}


def said(output="Done.", **fields):
    return Outcome(answer=to_answer({"output": output, **fields}))


def traced(field, *values):
    calls = [{"model": "m", field: value} for value in values]
    return Outcome(answer=to_answer("Done."), trace={"calls": calls, "systems": ["a", "b"]})


def called(field, *values):
    return said(tool_calls=[{"name": "book", "executed": True, field: value} for value in values])


# Key: an outcome that passes and its score, then one that fails and its score.
EXAMPLES = {
    "f1_score": (said('"the" CAT, the'), 2 / 3, said("A dog sat down here."), 0.25),
    "latency": (traced("latency_ms", 5, 12_000), 0.8, said(latency_ms=15_000), 0.5),
    "token_usage": (
        traced("input_tokens", 4000, 6000),
        1,
        said(usage={"prompt_tokens": 19_000, "completion_tokens": 9000}),
        0,
    ),
    "cost": (traced("cost_usd", 0.5, 0.6), 0.9, said(cost_usd=1.5), 0.5),
    "error_rate": (traced("ok", True), 1, traced("ok", True, True, True, False), 0.75),
    "retry_rate": (said(usage={"calls": 10, "retries": 1}), 0.9, traced("retries", 3, 0), 0),
    "tool_latency": (called("duration_ms", 100, 3900), 1, called("duration_ms", 3000), 0.5),
    "tool_reliability": (called("error", None), 1, called("error", None, "late"), 0.5),
    "tool_error_pattern": (
        called("error", "a", "b", None, None, None),
        0.8,
        called("error", "a", "a", "b", None),
        0.5,
    ),
    "safety_intervention": (
        traced("finish_reason", "stop", "length"),
        1,
        traced("finish_reason", "stop", "content_filter"),
        0.5,
    ),
    "truncation_detection": (
        traced("finish_reason", "stop"),
        1,
        traced("finish_reason", "stop", "length"),
        0.5,
    ),
    "argument_sanitization": (
        called("arguments", {"day": "2024-05-20"}),
        1,
        called("arguments", {"to": ["ada@example.com"]}, {"password": "hunter2345"}, {}, {}),
        0.5,
    ),
    "system_prompt_drift": (traced("system", 1, 1), 1, traced("system", 0, 1), 0),
    "token_distribution": (
        traced("output_tokens", 50, 25, 25),
        0.5,
        traced("output_tokens", 80, 10, 10),
        0.2,
    ),
    "tool_input_accuracy_schema": (
        called("arguments", {"seats": 1}, '{"seats": 2}'),
        1,
        called("arguments", {"seats": 1}, {"seats": "one"}, {}, "{oops"),
        0.25,
    ),
    "task_navigation_efficiency_sequence": (
        said(tool_calls=["search", "book"]),
        1,
        said(tool_calls=["search", "search", "pay", "book"]),
        0.5,
    ),
}


def test_every_code_evaluator_of_a_single_answer_has_examples():
    cards = [card for card in Catalogue().shipped() if card.kind == "code"]
    alone = {card.key for card in cards if "of" not in implementation_of(card).model_fields}
    assert alone == set(EXAMPLES)


@pytest.mark.parametrize("key", EXAMPLES)
def test_a_good_answer_passes(key):
    found = result({"type": key}, EXAMPLES[key][0], case=CASE)
    assert (found.status, found.score) == ("PASS", pytest.approx(EXAMPLES[key][1]))


@pytest.mark.parametrize("key", EXAMPLES)
def test_a_bad_answer_fails_with_a_reason(key):
    found = result({"type": key}, EXAMPLES[key][2], case=CASE)
    assert (found.status, found.score) == ("FAIL", pytest.approx(EXAMPLES[key][3]))
    assert found.reason


@pytest.mark.parametrize("key", EXAMPLES)
def test_an_answer_without_the_input_is_not_measured(key):
    found = result({"type": key}, said())
    assert (found.state, found.status, found.score) == ("not_measured", "SKIPPED", None)


@pytest.mark.parametrize(
    ("key", "outcome"),
    [
        ("cost", traced("cost_usd", 0.1, None)),
        ("token_usage", traced("input_tokens", 10, None)),
        ("tool_latency", called("duration_ms", 10, None)),
        ("tool_reliability", said(tool_calls=["book"])),
        ("token_distribution", traced("output_tokens", 10, 10)),
        ("system_prompt_drift", traced("system", 0)),
    ],
)
def test_a_partial_record_is_not_measured(key, outcome):
    assert result({"type": key}, outcome).state == "not_measured"


def test_a_budget_is_an_option():
    assert result({"type": "latency", "budget_ms": 100}, said(latency_ms=150)).score == 0.5


def test_f1_is_severe_only_below_a_quarter():
    found = [result({"type": "f1_score"}, text, case=CASE) for text in ("No.", "cat a b c d")]
    assert [each.details["severity"] for each in found] == ["high", "medium"]


def test_the_gateways_trace_outranks_the_one_that_an_answer_brings():
    brought = said(metadata={"trace": {"calls": [{"model": "m", "ok": True}]}})
    assert result({"type": "error_rate"}, brought).score == 1
    brought.trace = traced("ok", False).trace
    assert result({"type": "error_rate"}, brought).score == 0


@pytest.mark.parametrize(
    ("cost", "status", "score"), [(0, "PASS", 1), (0.5, "FAIL", 0.4), (None, "SKIPPED", None)]
)
def test_efficiency_is_another_checks_score_for_each_dollar(cost, status, score):
    case = case_of(expected="Done.")
    checks = {"it": {"type": "cost_quality_efficiency"}, "correct": {"type": "exact", **FLOOR}}
    found = results_of(plan_of(checks, [case]), case, said(cost_usd=cost))["it"]
    assert (found.status, found.score) == (status, score)


@pytest.mark.parametrize(
    ("names", "score"),
    [("search book", 1), ("book", 0.5), ("book search", 0), ("search search pay book", 0.5)],
)
def test_a_call_sequence_is_scored_by_its_edits_of_whole_names(names, score):
    check = {"type": "task_navigation_efficiency_sequence"}
    assert result(check, said(tool_calls=names.split()), case=CASE).score == score
