"""Ways of failing and suspect golds, from real runs."""

import json

import pyarrow.parquet
import pytest

from fairsweep.export import export_to
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.search import CaseQuery, CaseSearch
from fairsweep.reducer.failures import groups
from fairsweep.reducer.failures.signs import _in_failure
from fairsweep_definitions.errors import InputError
from tests.support.failing_runs import airline, quiz
from tests.support.reported_runs import rendered, run
from tests.support.scored_runs import NO_FLOOR, reduced


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    return airline(tmp_path_factory.mktemp("airline"))


def found(folder, **query):
    with Ledger.open(folder) as ledger:
        search = CaseSearch(ledger, CaseQuery(**query))
        return [ledger.case_id_at(n) for n in next(search.blocks(0, ledger.case_count()))]


def exported(folder, file, **options):
    with Ledger.open(folder) as ledger:
        export_to(ledger, file, **{"form": "jsonl", "failed": False} | options)
    if file.suffix == ".parquet":
        return pyarrow.parquet.read_table(file).to_pylist()
    return [json.loads(line) for line in file.read_text().splitlines()]


def test_what_passes_also_do_ranks_below_what_only_failures_do(flights):
    document = reduced(flights)
    solved = [group for group in document.failure_groups if group.check == "solved"]
    assert [(group.label, group.failures, group.passes) for group in solved] == [
        ("extra call to cancel", 4, 0),
        ("wrong argument to book", 3, 0),
        ("missing call to book", 2, 0),
        ("extra call to think", 7, 3),
    ]
    calls = document.failure_censuses[0].calls
    assert calls.label == "wrong, missing or extra call to cancel or book"
    assert (calls.failures, calls.passes) == (9, 0)
    assert "Most failures of agent on solved (9 of 10)" in rendered(flights, "text").decode()


def test_each_group_leads_to_just_its_cases(flights):
    for group in reduced(flights).failure_groups:
        query = {"filter": "failed", "arm": group.arm, "check": group.check, "way": group.label}
        assert found(flights, **query) == group.cases.ids


def test_search_finds_tools_and_reasons(flights):
    assert found(flights, q="CANCEL") == ["c0", "c1", "c2", "c3"]
    assert found(flights, q='"other arguments"') == ["c4", "c5", "c6"]
    assert found(flights, q='"other arguments"', check="solved") == []


def test_a_large_run_is_sampled_and_says_so(flights, monkeypatch):
    monkeypatch.setattr(groups, "MOST_REPS", 5)
    document = reduced(flights)
    census = document.failure_censuses[0]
    assert (census.failures, census.passes, census.is_sample) == (5, 5, True)
    assert reduced(flights).failure_groups == document.failure_groups


def test_assertions_exceptions_and_empty_answers_are_told_apart(tmp_path):
    (tmp_path / "failing_ways.py").write_text(
        "from fairsweep import Score\n"
        "def agent(case):\n"
        "    return {'a': 'fine', 'b': 'rude', 'c': ''}[case.input]\n"
        "def check(case, answer):\n"
        "    polite = answer.output == 'fine'\n"
        "    return Score(polite, assertions={'polite': polite, 'cited': False})\n"
    )
    folder = run(
        tmp_path,
        cases=[{"id": letter, "input": letter} for letter in "abcd"],
        arms={"agent": {"python": "failing_ways:agent"}},
        checks={"ok": {"type": "python", "function": "failing_ways:check", "floor": NO_FLOOR}},
    )
    assert {group.label: group.cases.ids for group in reduced(folder).failure_groups} == {
        "failed assertion polite": ["b"],
        "no final answer": ["c"],
        "exception KeyError": ["d"],
    }


@pytest.mark.parametrize(
    ("output", "signs"),
    [
        ("E   AssertionError: 1\nFAILED t.py::test_add[1] - assert 1", ["failed test test_add"]),
        ("FAIL: test_add (t.T.test_add)\nAssertionError: 1 != 2", ["failed test test_add"]),
        ("--- FAIL: TestAdd (0.00s)", ["failed test TestAdd"]),
        ("    assert add(1, 1) == 2\nAssertionError", ["failed assertion"]),
        ("KeyError: 1\n\njson.decoder.JSONDecodeError: x", ["exception JSONDecodeError"]),
        ("It printed ValueError somewhere.", []),
    ],
)
def test_a_commands_output_names_what_failed(output, signs):
    assert list(_in_failure({"reason": output, "details": {"exit_code": 1}})) == signs


@pytest.mark.parametrize(
    ("check", "gold", "agreed", "others", "answer"),
    [
        ({"type": "number"}, "7", ["It is 18.", "18.0", "So 18"], ["1", "2", "3"], "18"),
        ({"type": "choice", "options": 4}, "A", ["B", "Answer: B", "(B)"], ["B", "C", "D"], "B"),
        (
            {"type": "exact"},
            "Rome",
            ["Oslo", "oslo", "Oslo"],
            ["x" * 90 + n for n in "123"],
            "Oslo",
        ),
        ({"type": "contains"}, "Rome", ["Oslo"] * 3, ["Oslo", "Bern", "Riga"], "Oslo"),
    ],
)
def test_a_gold_is_suspect_when_the_arms_agree_on_another(
    tmp_path, check, gold, agreed, others, answer
):
    answers = {"agreed": agreed, "differ": others, "split": [*agreed[:2], gold]}
    folder = quiz(tmp_path, check, gold, answers | {"right": [gold] * 3, "mute": [" "] * 3})
    document = reduced(folder)
    assert [(each.case, each.answer) for each in document.suspects.first] == [("agreed", answer)]
    assert document.scores[0].pass_rate == 0.2
    rows = exported(folder, tmp_path / "suspects.jsonl", form="suspects")
    assert [(row["case"], row["expected"], row["arms"]) for row in rows] == [
        ("agreed", [gold], ["arm0", "arm1", "arm2"])
    ]


def test_an_export_keeps_one_checks_failures_with_tokens_and_calls(flights, tmp_path):
    rows = exported(flights, tmp_path / "rows.jsonl", failed=True, check="calls")
    assert [row["case"] for row in rows] == ["c4", "c5", "c6", "c7", "c8"]
    assert (rows[0]["input_tokens"], rows[0]["output_tokens"]) == (100, 4)
    assert rows[0]["tool_calls"][0] == {"name": "book", "arguments": {"seat": 2}}
    cases = exported(flights, tmp_path / "cases.jsonl", form="cases", failed=True, check="calls")
    assert [case["id"] for case in cases] == [row["case"] for row in rows]


def test_parquet_holds_the_same_rows(flights, tmp_path):
    rows = exported(flights, tmp_path / "rows.jsonl")
    table = exported(flights, tmp_path / "rows.parquet", form="parquet")
    for row, cells in zip(rows, table, strict=True):
        nested = {name for name, value in row.items() if isinstance(value, list | dict)}
        assert cells | {name: json.loads(cells[name]) for name in nested} == row


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"check": "slved"}, "no check 'slved'"),
        ({"form": "suspects"}, "need 3 live arms"),
        ({"form": "cases", "check": "solved"}, "no one check"),
    ],
)
def test_a_refused_export_leaves_the_file_alone(flights, tmp_path, options, message):
    (file := tmp_path / "kept.jsonl").write_text("kept")
    with pytest.raises(InputError, match=message):
        exported(flights, file, **options)
    assert file.read_text() == "kept"
