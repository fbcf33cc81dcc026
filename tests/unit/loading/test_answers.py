import json

import pytest

from fairsweep_definitions.data.answers import Answer, to_answer
from tests.support.cli import sums
from tests.support.loading import prepared, refusal, replayed_from, write


def asks(*calls):
    requests = [
        {"id": id, "function": {"name": name, "arguments": text}} for id, name, text in calls
    ]
    return {"role": "assistant", "content": None, "tool_calls": requests}


def returns(id, content, **more):
    return {"role": "tool", "tool_call_id": id, "content": content, **more}


TRANSCRIPT = [
    {"role": "user", "content": "Book it."},
    asks(("a", "dropped", "")),
    asks(("a", "search", '{"q": 1}'), ("b", "price", "{oops")),
    returns("b", "no such price", is_error=True),
    returns("a", "found"),
    asks(("a", "book", "{}")),
    returns("a", "booked"),
    {"role": "assistant", "content": [{"type": "text", "text": "Done."}]},
    {"role": "user", "content": "Thanks."},
]


def test_a_transcript_supplies_the_output_and_the_calls_though_ids_repeat():
    answer = to_answer({"messages": TRANSCRIPT})
    assert answer.output == "Done."
    assert [(call.name, call.arguments, call.result, call.error) for call in answer.tool_calls] == [
        ("dropped", {}, None, None),
        ("search", {"q": 1}, "found", None),
        ("price", "{oops", "no such price", "no such price"),
        ("book", {}, "booked", None),
    ]
    assert Answer.model_validate(answer.model_dump(exclude_defaults=True)) == answer


def test_what_an_answer_states_outranks_its_transcript():
    answer = to_answer({"output": "Mine.", "tool_calls": [], "messages": TRANSCRIPT})
    assert (answer.output, answer.tool_calls) == ("Mine.", [])


def test_tool_calls_are_unknown_unless_something_shows_them():
    assert to_answer("text").tool_calls is None
    assert to_answer({"output": "text", "tool_calls": None}).tool_calls is None
    assert to_answer({"messages": [{"role": "assistant", "content": "hi"}]}).tool_calls == []


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, "not NoneType"),
        ({"ouput": "a"}, "`output`?"),
        ({"metadata": {"client": print}}, "not JSON data"),
        ({"cost_usd": -1}, "cost_usd"),
        ({"tool_calls": [{"arguments": {}}]}, "`name` is missing"),
        ({"messages": [{"role": "assistant", "tool_calls": [{"id": "a"}]}]}, "`name` is missing"),
    ],
)
def test_what_is_no_answer_is_refused_with_the_reason(value, expected):
    with pytest.raises(ValueError) as raised:
        to_answer(value)
    assert expected in str(raised.value)


def test_an_answer_that_was_changed_after_it_was_made_is_checked_again():
    answer = Answer(output="a")
    answer.metadata["client"] = object()
    with pytest.raises(ValueError, match="not JSON data"):
        to_answer(answer)


def replaying(folder, *rows):
    write(folder / "r.jsonl", "\n".join(map(json.dumps, rows)))
    return prepared(folder, cases=sums(2), reps=2, arms={"old": {"replay": "r.jsonl"}})


def test_rows_without_a_rep_are_numbered_in_file_order(tmp_path):
    rows = [(7, "a"), ("other", "b"), (8, "c"), (7, "d\ud800")]
    text = "\n".join(json.dumps({"case": case, "output": output}) for case, output in rows)
    replayed = replayed_from(write(tmp_path / "r.json", text), ["7", "8"])
    found = [(case, rep, answer["output"]) for case, rep, answer in replayed]
    assert found == [("7", 1, "a"), ("8", 1, "c"), ("7", 2, "d\ud800")]


def test_a_table_of_answers_keeps_unknown_calls_apart_from_none(tmp_path):
    text = "Last month\nCase;Rep;Output;Tool Calls;reward\n007;2;no;;1\n007;1;;[];0\n"
    assert list(replayed_from(write(tmp_path / "r.csv", text.encode("utf-16")), ["007"])) == [
        ("007", 2, {"output": "no", "metadata": {"reward": "1"}}),
        ("007", 1, {"tool_calls": [], "metadata": {"reward": "0"}}),
    ]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"case": "sum-0", "rep": 1, "output": "b"}, "already has an answer for rep 1"),
        ({"case": "sum-1", "rep": 0, "output": "b"}, "Number reps from 1"),
        ({"case": "sum-1", "ouput": "b"}, "`output`?"),
        ({"case": "sum-1", "text": "b", "cost_usd": 1}, "holds no answer"),
        ({"output": "b"}, "Set `case`"),
        ({"case": "sum-1", "tool_calls": "search"}, "tool_calls: expected a list"),
    ],
)
def test_a_wrong_replay_row_is_refused_before_launch(tmp_path, row, expected):
    message = refusal(replaying, tmp_path, {"case": "sum-0", "output": "a"}, row)
    assert "r.jsonl: line 2" in message and expected in message


def test_a_replay_for_other_cases_is_refused(tmp_path):
    assert "`sum-0`" in refusal(replaying, tmp_path, {"case": "0", "output": "a"})


def test_a_replay_with_no_rows_lacks_every_answer(tmp_path):
    (warning,) = replaying(tmp_path).plan.warnings
    assert "lacks 4 of 4" in warning


def test_missing_and_unused_answers_are_pointed_out(tmp_path):
    rows = [{"case": "sum-0"}, {"case": "sum-0", "rep": 3}, {"case": "sum-9"}]
    warnings = replaying(tmp_path, *(row | {"output": "a"} for row in rows)).plan.warnings
    strays, later, missing = warnings
    assert "`sum-9`" in strays and "past rep 2" in later and "3 of 4" in missing


@pytest.mark.parametrize(
    ("given", "read"), [({"code": 7}, '{"code":7}'), (True, "the call failed"), (False, None)]
)
def test_a_tool_error_may_be_an_object_or_a_flag(given, read):
    answer = to_answer({"output": "", "tool_calls": [{"name": "pay", "error": given}]})
    assert answer.tool_calls[0].error == read
