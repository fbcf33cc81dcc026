"""Which rows a file has: its quotes, its header, its nesting, and `where`."""

import csv
import io
import json
import random
import re

import openpyxl
import pytest
import yaml

from fairsweep_definitions.loading.replays import replay_digest
from fairsweep_definitions.schema.row_files import RowFile
from tests.support.loading import EXACT, cases_in, lines, prepared, refusal, replayed_from, write

TOOLS = {"type": "tools", "floor": {"not_derivable": "Any call."}}


def offered(message):
    """The settings in each line that a message offers."""
    return [yaml.safe_load(text) for text in re.findall(r"`(?:cases|replay): (.*?)`", message)]


def pairs(cases):
    return [(case.input, case.expected) for case in cases]


def outputs(path, ids, /, **source):
    source.pop("path", None)
    return [(case, rep, body["output"]) for case, rep, body in replayed_from(path, ids, **source)]


@pytest.mark.parametrize(
    "rows",
    [
        [('"Ulysses" is by whom?', "Joyce"), ("Say it", '"yes"')],
        [('"Never closed', "a"), ("plain", "b")],
        [('"opens', 'closes"'), ("plain", "b")],
        [('A 3" bolt', 'say ""')],
    ],
)
def test_quotes_are_text_in_a_tsv_that_no_spreadsheet_wrote(tmp_path, rows):
    content = "".join("\t".join(row) + "\n" for row in [("input", "expected"), *rows])
    assert pairs(cases_in(tmp_path, "c.tsv", content)) == rows


@pytest.mark.parametrize(("name", "delimiter"), [("c.tsv", "\t"), ("c.csv", ",")])
def test_quotes_that_join_whole_rows_are_refused_and_either_fix_works(tmp_path, name, delimiter):
    content = 'input|expected\nfirst|0\n"Open|1\nplain|2\nA 3"|3\n'.replace("|", delimiter)
    message = refusal(cases_in, tmp_path, name, content)
    assert "lines 3 to 5" in message
    assert [len(prepared(tmp_path, cases=fix).cases) for fix in offered(message)] == [4, 2]


def test_a_damaged_tsv_from_a_spreadsheet_is_not_read_with_its_quotes(tmp_path):
    content = 'input\texpected\n"say ""hi"""\ta\n"Ulysses" is\tb\n'
    assert "line 3" in refusal(cases_in, tmp_path, "c.tsv", content)


def test_no_row_of_a_tsv_is_lost_however_it_was_written(tmp_path):
    chance = random.Random(4)
    for attempt in range(120):
        letters = 'ab""' + "\t\n" * (attempt % 2)
        cells = ["".join(chance.choices(letters, k=3)) + chance.choice('c"') for _ in range(6)]
        rows = [("input", "expected"), *zip(cells[::2], cells[1::2], strict=True)]
        text = io.StringIO()
        if attempt % 2:
            csv.writer(text, delimiter="\t").writerows(rows)
        else:
            text.writelines("\t".join(row) + "\n" for row in rows)
        try:
            assert len(cases_in(tmp_path, "c.tsv", text.getvalue())) == 3
        except ValueError as error:
            assert "quoted: false" in str(error) or "empty" in str(error)


@pytest.mark.parametrize(
    "content",
    [
        'Which floats?,cork,lead,A\n"Which, if any, sinks?",cork,lead,B\n',
        '\nWhich floats?;4;4;A\n"Which, if any, sinks?";4;5;B\n',
        "Which floats?\tcork\tlead\tA\nWhich, if any, sinks?\tcork\tlead\tB\n",
    ],
)
def test_a_table_with_no_header_is_refused_with_a_fix_that_keeps_every_row(tmp_path, content):
    fix = offered(refusal(cases_in, tmp_path, "c.csv", content))[0]
    cases = prepared(tmp_path, cases=fix).cases
    assert pairs(cases) == [("Which floats?", "A"), ("Which, if any, sinks?", "B")]


def test_columns_name_those_of_a_sheet_and_of_a_replay_but_never_hide_a_header(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["q", 1])
    book.save(tmp_path / "c.xlsx")
    named = {"columns": ["input", "expected"]}
    assert pairs(prepared(tmp_path, cases={"path": "c.xlsx", **named}).cases) == [("q", "1")]
    assert "like a header" in refusal(cases_in, tmp_path, "c.csv", "query,answer\nq,1\n", **named)
    assert "Remove `columns`" in refusal(cases_in, tmp_path, "c.jsonl", "{}", **named)
    path = write(tmp_path / "r.csv", "x,one\ny,two\n")
    fix = offered(refusal(replayed_from, path, ["x", "y"]))[-1]
    assert outputs(path, ["x", "y"], **fix) == [("x", 1, "one"), ("y", 1, "two")]


def asked(name):
    return {"id": name, "question": f"{name}?", "answers": [{"text": name, "answer_start": 0}]}


PASSAGES = [
    {"context": "One.", "qas": [asked("a"), asked("b")]},
    {"context": "None.", "qas": []},
    {"context": "Two.", "qas": [asked("c")]},
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.json", json.dumps({"version": "1", "data": [{"title": "T", "paragraphs": PASSAGES}]})),
        ("c.json", json.dumps(PASSAGES)),
        ("c.jsonl", lines(*PASSAGES)),
        ("c.yaml", yaml.safe_dump({"set": {"dev": PASSAGES, "notes": [{"by": "x"}]}})),
    ],
    ids=["squad", "list", "lines", "yaml"],
)
def test_nested_cases_are_refused_with_a_fix_that_gives_each_its_passage(tmp_path, name, content):
    (fix,) = offered(refusal(cases_in, tmp_path, name, content))
    cases = prepared(tmp_path, cases=fix).cases
    assert [(case.id, case.context, case.expected) for case in cases] == [
        ("a", ["One."], ["a"]),
        ("b", ["One."], ["b"]),
        ("c", ["Two."], ["c"]),
    ]
    assert all("notes" not in case.metadata for case in cases)


def test_a_nested_record_with_no_rows_is_refused_by_its_place(tmp_path):
    content = json.dumps({"data": [PASSAGES[0], {"qa": []}]})
    message = refusal(cases_in, tmp_path, "c.json", content, rows="data.qas")
    assert "c.json: data.1: " in message and "`qa`?" in message


@pytest.mark.parametrize(
    ("data", "source"),
    [
        ({"x": "one", "plan": 2, "z": None}, {}),
        ({"x": ["one"], "plan": ["2"]}, {}),
        ({"x": {"output": "one"}, "plan": {"output": "2"}}, {}),
        ({"x": {"patch": "one"}, "plan": {"patch": "2"}}, {"fields": {"output": "patch"}}),
        ({"guesses": {"x": "one", "plan": "2"}}, {"rows": "guesses"}),
    ],
)
def test_a_mapping_from_id_to_answer_is_a_replay(tmp_path, data, source):
    path = write(tmp_path / "r.json", json.dumps(data))
    assert outputs(path, ["x", "plan", "z"], **source) == [("x", 1, "one"), ("plan", 1, "2")]


def test_cases_can_be_under_their_ids_and_one_row_is_still_one_row(tmp_path):
    (case,) = cases_in(tmp_path, "c.json", json.dumps({"7": {"QUESTION": "q"}}))
    assert (case.id, case.input) == ("7", "q")
    path = write(tmp_path / "r.json", json.dumps({"id": "7", "response": "one"}))
    assert outputs(path, ["7"]) == [("7", 1, "one")]


def test_a_null_output_is_a_missing_answer_unless_calls_were_made(tmp_path):
    rows = [{"output": None}, {"output": None, "tool_calls": [{"name": "t"}]}, {"output": ""}]
    content = lines(*(row | {"case": case} for case, row in zip("xyz", rows, strict=True)))
    replayed = replayed_from(write(tmp_path / "r.jsonl", content), list("xyz"))
    assert [case for case, _, _ in replayed] == ["y", "z"]


SPLITS = lines(
    {"id": "a", "input": "q", "split": "dev", "meta": {"level": 1.0, "gpu": True}, "tags": ["x"]},
    {"id": "b", "input": "q", "split": "test", "meta": {"level": 2}, "tags": ["x", "y"]},
    {"id": "c", "input": "q", "split": "test", "meta": {"level": 3, "gpu": False}},
)


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ({"Split": "test"}, "bc"),
        ({"meta.level": [1, 3]}, "ac"),
        ({"split": "test", "meta.level": [1, 3]}, "c"),
        ({"tags": "y"}, "b"),
        ({"meta.gpu": [False, None]}, "bc"),
    ],
)
def test_where_keeps_the_rows_that_meet_every_condition(tmp_path, where, ids):
    cases = cases_in(tmp_path, "c.jsonl", SPLITS, where=where)
    assert "".join(case.id for case in cases) == ids


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"spilt": "test"}, "`split`?"),
        ({"split": ["dev", "tset"]}, "`test`?"),
        ({"split": "dev", "tags": "y"}, "no row meets all"),
        ({"split": []}, "at least 1"),
    ],
)
def test_a_where_that_finds_nothing_is_refused(tmp_path, where, cause):
    message = refusal(cases_in, tmp_path, "c.jsonl", SPLITS, where=where)
    assert "cases.where" in message and cause in message


def test_where_names_a_row_that_it_leaves_out_by_a_spelling(tmp_path):
    write(tmp_path / "c.csv", "input,expected,split\na,1,test\nb,2,Test.\nc,3,dev\n")
    benchmark = prepared(tmp_path, cases={"path": "c.csv", "where": {"split": "test"}})
    (warning,) = benchmark.plan.warnings
    assert "`Test.`" in warning


def test_a_title_above_a_table_with_no_header_is_no_case(tmp_path):
    columns = ["input", "A", "expected"]
    assert "a title" in refusal(cases_in, tmp_path, "c.csv", "Quiz,,\nq,a,A\n", columns=columns)


def test_a_row_for_each_filter_is_neither_a_rep_nor_a_case(tmp_path):
    row = {"doc_id": 0, "doc": {"question": "q"}}
    content = lines(*(row | {"filter": name, "got": [name]} for name in ("strict", "loose")))
    path, fields = write(tmp_path / "s.jsonl", content), {"case": "doc_id", "output": "got.0"}
    one, both = offered(refusal(replayed_from, path, ["0"], fields=fields))
    assert outputs(path, ["0"], **one) == [("0", 1, "strict")]
    assert outputs(path, ["0"], **both) == [("0", 1, "strict"), ("0", 2, "loose")]
    assert replay_digest(RowFile(**one), tmp_path) != replay_digest(RowFile(**both), tmp_path)
    message = refusal(cases_in, tmp_path, "s.jsonl", content, fields={"input": "doc.question"})
    assert len(prepared(tmp_path, cases=offered(message)[0]).cases) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.jsonl", lines({"input": "q", "answer": "Basel", "ground_truth": ["Bern"]})),
        ("c.csv", "input,answer,ground_truth\nq,Basel,['Bern']\n"),
    ],
)
def test_a_list_beside_an_answer_is_refused_and_either_fix_works(tmp_path, name, content):
    fixes = offered(refusal(cases_in, tmp_path, name, content))
    golds, tools = (prepared(tmp_path, cases=fix).cases[0] for fix in fixes)
    assert (golds.expected, golds.expected_tools) == (["Bern"], None)
    assert (tools.expected, tools.expected_tools[0].name) == ("Basel", "Bern")


def test_names_under_ground_truth_are_what_the_checks_read(tmp_path):
    cases = [{"input": "q", "ground_truth": ["find"]}]
    assert prepared(tmp_path, cases=cases).cases[0].expected == ["find"]
    (case,) = prepared(tmp_path, cases=cases, checks={"c": TOOLS}).cases
    assert (case.expected, case.expected_tools[0].name) == (None, "find")
    both = {"c": TOOLS, "d": EXACT}
    assert "names of tools" in refusal(prepared, tmp_path, cases=cases, checks=both)
    cases[0] |= {"tools": [{"name": "find"}], "answer": "a"}
    assert prepared(tmp_path, cases=cases, checks=both).cases[0].expected_tools


def test_a_listed_case_file_is_never_copied_into_a_workspace(tmp_path):
    write(tmp_path / "repo/c.jsonl", lines({"input": "q", "expected": "a"}))
    changes = {"workspace": {"copy": "repo"}, "arms": {"one": {"command": "cat"}}}
    assert "c.jsonl" in refusal(prepared, tmp_path, cases=["repo/c.jsonl"], **changes)
