"""The shipped rubrics and their calibration examples are whole, valid and distinct."""

import json
import re
from collections import Counter
from importlib.resources import files
from itertools import combinations

import pytest
import yaml

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.cases import Case

PACKAGE = files("fairsweep_definitions")
ROW_FIELDS = {"id", "check", "label", "close_call", "why", "labelled_by", "case", "answer"}
OPTIONAL_ROW_FIELDS = {"system", "options", "trace"}
POLICY_OPTIONS = {"forbidden", "patterns", "needs_approval", "approvals"}
NEAR_COPY_OVERLAP = 0.25


def read_folder(folder, suffix):
    return {
        path.name.removesuffix(suffix): path.read_text(encoding="utf-8")
        for path in (PACKAGE / folder).iterdir()
        if path.name.endswith(suffix)
    }


CARDS = {key: yaml.safe_load(text) for key, text in read_folder("rubrics", ".yaml").items()}
EXAMPLES = {
    key: [json.loads(line) for line in text.splitlines()]
    for key, text in read_folder("calibration", ".jsonl").items()
}
for_each_rubric = pytest.mark.parametrize("key", sorted(CARDS))


def supplied_inputs(row):
    case = Case(id=row["id"], **row["case"])
    answer = Answer.model_validate(row["answer"])
    supplied = {
        "input": case.input,
        "output": answer.output,
        "context": case.context or answer.context,
        "expected": case.expected,
        # An empty list is a measured zero, so only None is missing.
        "tool_calls": answer.tool_calls is not None,
        "tool_definitions": case.tools or answer.tools,
        "expected_tools": case.expected_tools is not None,
        "history": case.history,
        "plan": answer.plan,
        "reasoning": answer.reasoning,
        "system_prompt": row.get("system"),
        "policy": POLICY_OPTIONS.intersection(row.get("options", {})),
        "trace": row.get("trace"),
    }
    return {name for name, value in supplied.items() if value}


def phrases(text):
    words = re.findall(r"[a-z']+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def near_copies(texts):
    """Pairs of keys whose texts share much of the shorter one's three-word phrases."""
    phrases_of = {key: phrases(text) for key, text in texts.items()}
    return [
        (first_key, second_key)
        for (first_key, first), (second_key, second) in combinations(phrases_of.items(), 2)
        if len(first & second) / min(len(first), len(second)) > NEAR_COPY_OVERLAP
    ]


def test_there_is_a_rubric_for_every_judged_evaluator_and_part():
    parts = [key for key, card in CARDS.items() if card.get("part")]
    assert (len(CARDS) - len(parts), len(parts)) == (42, 13)


def test_every_rubric_has_examples_and_no_examples_lack_a_rubric():
    assert set(EXAMPLES) == set(CARDS)


@for_each_rubric
def test_a_card_is_named_for_its_file_and_its_bands_are_in_order(key):
    card = CARDS[key]
    assert card["key"] == key
    assert 0 < card["threshold"] <= 1
    assert card["review"] is None or 0 < card["review"] < card["threshold"]
    assert not set(card["inputs"]) & set(card["optional_inputs"])


@for_each_rubric
def test_a_rubric_tells_the_judge_the_scores_at_which_its_verdict_changes(key):
    card = CARDS[key]
    stated = {float(number) for number in re.findall(r"\d\.\d+", card["rubric"])}
    assert {card["threshold"], card["review"]} - {None} <= stated


def test_no_two_rubrics_are_near_copies():
    assert near_copies({key: card["rubric"] for key, card in CARDS.items()}) == []


def test_a_rubric_with_its_subject_swapped_counts_as_a_near_copy():
    original = CARDS["fluency"]["rubric"]
    texts = {"original": original, "swapped": original.replace("fluent", "relevant")}
    assert near_copies(texts) == [("original", "swapped")]


@for_each_rubric
@pytest.mark.parametrize("label", ["pass", "fail"])
def test_each_label_has_three_examples_of_which_some_are_close_calls(key, label):
    close_calls = [row["close_call"] for row in EXAMPLES[key] if row["label"] == label]
    assert len(close_calls) >= 3
    assert set(close_calls) == {True, False}


@for_each_rubric
def test_examples_are_explained_and_say_that_a_model_labelled_them(key):
    for row in EXAMPLES[key]:
        assert set(row) - OPTIONAL_ROW_FIELDS == ROW_FIELDS, row["id"]
        assert (row["check"], row["labelled_by"]) == (key, "model"), row["id"]
        assert row["label"] in {"pass", "fail"}, row["id"]
        assert row["why"].strip(), row["id"]


@for_each_rubric
def test_examples_are_valid_cases_and_answers_with_every_required_input(key):
    for row in EXAMPLES[key]:
        assert set(CARDS[key]["inputs"]) <= supplied_inputs(row), row["id"]


def test_no_example_id_is_used_twice():
    uses = Counter(row["id"] for rows in EXAMPLES.values() for row in rows)
    assert [example for example, count in uses.items() if count > 1] == []
