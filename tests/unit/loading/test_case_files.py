import json

import pytest

from fairsweep_definitions.data.cases import Case, ExpectedTool
from fairsweep_definitions.files.rows import read_rows
from tests.support.loading import cases_in, prepared, refusal, write

CLEAN = [
    Case(id="1", input="Café, or thé?", expected="007"),
    Case(id="2", input='Say "hi"\nthen stop; please', expected="1.10"),
]
ROWS = [case.model_dump(exclude_defaults=True) for case in CLEAN]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def table(delimiter=",", header=("id", "input", "expected")):
    rows = [
        header,
        ("1", '"Café, or thé?"', "007"),
        ("2", '"Say ""hi""\nthen stop; please"', "1.10"),
    ]
    return "".join(delimiter.join(row) + "\n" for row in rows)


SAVED = {
    "plain.csv": table(),
    "mark.csv": table().encode("utf-8-sig"),
    "utf16.csv": table("\t").encode("utf-16"),
    "utf16-without-mark.csv": table().encode("utf-16-be"),
    "windows.csv": table().encode("cp1252"),
    "semicolons.csv": table(";"),
    "hint.csv": "sep=;\n" + table(";"),
    "padded.csv": table(", "),
    "crlf.csv": table().replace("\n", "\r\n"),
    "cr.csv": table().replace("\n", "\r"),
    "title.csv": "Questions, spring edition\nExported;2024;by the shop\n\n" + table(";"),
    "one-word-title.csv": "Question,,\n" + table(),
    "empty-rows.csv": "\n" + table().replace("007\n", "007\n,,\n\n") + " , ,\n",
    "trailing-delimiter.csv": table().replace("expected\n", "expected,\n"),
    "other-case.CSV": table(header=("ID", " Question", "Expected Output ")),
    "tabs.tsv": table("\t"),
    "lines.jsonl": LINES,
    "lines.json": LINES,
    "gaps.jsonl": ("\n" + LINES.replace("}\n", "}\r\n\r\n")).encode("utf-16"),
    "numbers.jsonl": LINES.replace('"1"', "1").replace('"1.10"', "1.10"),
    "list.json": json.dumps(ROWS),
    "list.jsonl": json.dumps(ROWS, indent=2),
    "root.json": json.dumps({"version": 2, "Test Cases": ROWS}),
    "root.yaml": "examples:\n- {id: 1, Prompt: 'Café, or thé?', target: 007}\n"
    '- id: 2\n  query: |-\n    Say "hi"\n    then stop; please\n  reference: 1.10\n',
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them_give_the_clean_cases(tmp_path, name):
    assert cases_in(tmp_path, name, SAVED[name]) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("c.csv", "input,answer\na,b\nc,d,e\n", ["line 3", "ragged"]),
        ("c.csv", 'input,answer\n"a\nb",c\nd\n', ["line 4", "ragged"]),
        ("c.csv", 'input,answer\n"a,b\nc,d\n', ["line 2", "not closed"]),
        ("c.csv", "input,Prompt\na,b\n", ["`input` and `Prompt`", "fields"]),
        ("c.csv", "input,note,note\na,b,c\n", ["line 1", "two columns are named `note`"]),
        ("c.csv", "id,input\n1,a\n2,b\n1,c\n", ["line 4", "`1` is repeated", "line 2"]),
        ("c.csv", "id,input\n1, \n", ["line 2", "input is empty"]),
        ("c.csv", "text,label\nhello,question\nbye,other\n", ["line 2", "`text`, `label`"]),
        ("c.csv", "input\n", ["no cases"]),
        ("c.csv", 'input,history\na,"[{""role"": }]"\n', ["line 2, history", "not valid JSON"]),
        ("c.csv", b"input\n\x81 \x98\n", ["not all UTF-8", "0x81"]),
        ("c.csv", b"PK\x03\x04", ["workbook"]),
        ("c.jsonl", '{"input": "a"}\n{"input": \n', ["line 2", "not valid JSON"]),
        ("c.jsonl", '{"input": "a"}\n{"input": "b", "input": "c"}', ["line 2", "repeated"]),
        ("c.jsonl", '{"input": "a"}\n"b"', ["line 2", "expected a mapping"]),
        ("c.jsonl", '{"input": "a", "expected": [["b"]]}', ["line 1, expected", "holds lists"]),
        ("c.jsonl", '{"input": "a", "answer": "b", "ground_truth": "c"}', ["`ground_truth`"]),
        ("c.jsonl", '{"id": "a", "input": "a", "paired_with": "b"}', ["line 1", "paired_with"]),
        ("c.jsonl", '{"input": "a", "expected_tools": [{"name": "t", "arg": 1}]}', ["key `arg`"]),
        ("c.json", '[\n{"input": "a"},\n{"answer": "b"}]', ["line 3, item 2", "no `input`"]),
        ("c.json", '{"rows": [{"input": "a"}]}', ["nested", "rows: rows"]),
        ("c.json", '{"rows": [{"text": "a"}]}', ["no list of rows", "test_cases"]),
        ("c.yaml", "cases:\n- input: a\n- answer: b\n", ["line 3", "no `input`"]),
        ("c.yaml", "- id: a\n  input:\xa0b\n", ["no-break space"]),
        ("c.json", '```json\n[{"input": "a"}]\n```', ["code fence"]),
        ("c.docx", "input\na\n", ["format", ".csv"]),
    ],
)  # fmt: skip
def test_a_wrong_or_ambiguous_file_is_refused_by_line_and_cause(tmp_path, name, content, expected):
    message = refusal(cases_in, tmp_path, name, content)
    assert message.startswith(str(tmp_path / name)) and "Fix: " in message
    assert [part for part in expected if part not in message] == [], message


def test_ids_are_hashes_that_an_inserted_row_does_not_move(tmp_path):
    first, other, again = [case.id for case in cases_in(tmp_path, "c.csv", "input\na\nb\na\n")]
    assert again == f"{first}-2" and other != first
    later = cases_in(tmp_path, "c.csv", "input\nnew\na\nb\na\n")
    assert [case.id for case in later[1:]] == [first, other, again]


def test_chosen_columns_win_and_the_rest_is_metadata(tmp_path):
    content = "Question,Best Answer,Answer,Source\nq,best,other,N/A\n"
    (case,) = cases_in(tmp_path, "c.csv", content, fields={"expected": "best_answer"})
    assert (case.expected, case.metadata) == ("best", {"Answer": "other", "Source": "N/A"})
    message = refusal(cases_in, tmp_path, "c.csv", content, fields={"expected": "Best Anser"})
    assert "cases.fields.expected" in message and "`Best Answer`?" in message


def test_metadata_takes_the_spelling_that_the_definition_uses(tmp_path):
    write(tmp_path / "c.csv", "INPUT,EXPECTED,OPTION COUNT,Locale\nq,a,4,fr\n")
    check = {"type": "exact", "floor": {"uniform_choice": "$case.metadata.option_count"}}
    benchmark = prepared(tmp_path, cases="c.csv", checks={"c": check}, expose=["locale"])
    assert benchmark.cases[0].metadata == {"option_count": "4", "locale": "fr"}


def test_ground_truth_is_read_by_its_shape(tmp_path):
    truths = ["Paris", ["search", {"name": "book", "arguments": {"n": 2}}], [], {"city": 1}]
    rows = [{"input": "q", "ground_truth": truth} for truth in truths]
    text, calls, no_calls, other = prepared(tmp_path, cases=rows).cases
    assert (text.expected, text.expected_tools) == ("Paris", None)
    book = ExpectedTool(name="book", arguments={"n": 2})
    assert (calls.expected, calls.expected_tools) == (None, [ExpectedTool(name="search"), book])
    assert no_calls.expected_tools == []
    assert other.metadata == {"ground_truth": {"city": 1}}


def test_cells_hold_lists_as_json_as_pandas_writes_them_or_with_commas(tmp_path):
    content = (
        "input\ttags\tcontexts\texpected_tools\texpected\n"
        "a\tx, y\t['one', 'two']\t[]\t\n"
        'b\t["x"]\t[1] A note, cited\tsearch, book\t[]\n'
    )
    first, second = cases_in(tmp_path, "c.tsv", content)
    assert (first.tags, first.context, first.expected_tools) == (["x", "y"], ["one", "two"], [])
    assert (second.tags, second.context) == (["x"], ["[1] A note, cited"])
    assert [tool.name for tool in second.expected_tools] == ["search", "book"]
    assert (first.expected, second.expected) == (None, "[]")


def test_a_dumped_case_loads_back_unchanged(tmp_path):
    case = Case(
        id="<script>=1+1|../\x1b[0m",
        input=" a\u2028b\x00 ",
        expected="",
        context=["[1]"],
        expected_tools=[],
        history=[{"role": "user", "content": "hi"}],
        tools=[{"name": "t"}],
        criteria="c",
        tags=["a, b"],
        turns=["t"],
        metadata={"input": 1.5, "answer": {"deep": [None]}},
    )
    assert cases_in(tmp_path, "c.jsonl", case.model_dump_json()) == [case]


def test_a_windows_file_is_read_with_a_warning(tmp_path):
    write(tmp_path / "c.csv", SAVED["windows.csv"])
    assert "Windows-1252" in prepared(tmp_path, cases="c.csv").plan.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("plain", [0, 70_000])
def test_the_encoding_is_found_wherever_the_first_accent_is(tmp_path, encoding, plain):
    texts = ["x" * plain + "a", *["Café für 5 €, ½ Tasse"] * 6000]
    content = "".join(f'{{"input": "{text}"}}\n' for text in texts).encode(encoding)
    assert [row["input"] for _, row in read_rows(write(tmp_path / "c.jsonl", content))] == texts


@pytest.mark.parametrize(
    ("encoding", "named", "rows"),
    [
        ("cp1251", "Cyrillic", [("Столица России?", "Москва"), ("Сколько дней в году?", "365")]),
        ("cp932", "Japanese", [("日本の首都はどこですか", "東京"), ("①の表を読む", "ソース")]),
        ("gbk", "Chinese", [("中国的首都是哪里", "北京"), ("一年有多少天", "365")]),
        ("cp1252", "Western", [("Où est le café ?", "À côté"), ("Größe?", "5 €")]),
    ],
)
@pytest.mark.parametrize("delimiter", ",;")
def test_a_csv_from_excel_is_read_in_its_code_page(tmp_path, encoding, named, rows, delimiter):
    lines = [delimiter.join(row) + "\r\n" for row in [("input", "expected"), *rows]]
    write(tmp_path / "c.csv", "".join(lines).encode(encoding))
    benchmark = prepared(tmp_path, cases="c.csv")
    assert [(case.input, case.expected) for case in benchmark.cases] == rows
    assert named in benchmark.plan.warnings[0]


@pytest.mark.parametrize("text", ["π≈3", "€5 → £4", "\x1b[0m ñ"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, text):
    assert cases_in(tmp_path, "c.csv", f"input\n{text}\n")[0].input == text


def test_a_category_spelled_in_two_ways_is_pointed_out(tmp_path):
    write(tmp_path / "c.csv", "input,expected,category\na,1,Caf\xe9\nb,2,cafe\u0301\nc,3,tea\n")
    (warning,) = prepared(tmp_path, cases="c.csv").plan.warnings
    assert "`Caf\xe9`" in warning and "two slices" in warning


def test_label_rows_are_found_under_a_title_with_no_names_to_go_by(tmp_path):
    path = write(tmp_path / "labels.csv", "Labels\n\nitem;label\na;pass\n")
    assert list(read_rows(path)) == [("line 4", {"item": "a", "label": "pass"})]
