"""Whatever a file holds, loading gives data or an InputError, and never another exception."""

import copy
import csv
import datetime
import io
import json
import zipfile
from contextlib import suppress

import openpyxl
import pytest
import yaml
from hypothesis import HealthCheck, example, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.yaml_parser import parse_yaml
from fairsweep_definitions.loading.cases import CaseReader
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.plan import Plan
from tests.support.cli import sums
from tests.support.loading import EXACT, settings, write

quick = hypothesis_settings(
    max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)

AWKWARD = [
    "",
    " ",
    "\0",
    "\ud800",
    "one",
    "m",
    "[",
    "{}",
    "[{}]",
    "a:b",
    "{{",
    "x" * 300,
    "../",
    "*",
]
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(AWKWARD)
KEYS = st.sampled_from([*AWKWARD[:5], "name", "role", "function", "file", "path", "tool_calls"])
JUNK = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)  # fmt: skip
PIECES = [b"", b"\0", b"\xff", b"\xef\xbb\xbf", b"\r", b"9" * 5000, b"&a ", b"*a", b"<<: ", b"? "]
PIECES += [bytes([char]) for char in b"\"'\\,;:{}[]\n\t !-.#="]
EDIT = st.tuples(st.integers(0, 10**6), st.integers(0, 9), st.sampled_from(PIECES))
EDITS = st.lists(EDIT, max_size=3)

CALL = {"id": "1", "function": {"name": "t", "arguments": "{}"}}
MESSAGES = [{"role": "assistant", "tool_calls": [CALL]}, {"role": "tool", "content": "r"}]
ANSWER = {"output": "a", "messages": MESSAGES, "context": ["c"], "metadata": {"n": 1}}
CASE = {"id": "x", "input": "q", "ground_truth": [CALL], "history": MESSAGES, "tags": ["t"]}
CASE |= {"context": ["c"], "tools": [{}], "criteria": "c", "metadata": {"n": 1}, "turns": ["u"]}
WHOLE = settings(
    cases=[CASE, *sums(8)],
    models={"m": {"base_url": "http://127.0.0.1:1", "options": {"seed": 1}}},
    pairs=[["one", "grid-m-a"]],
    expose=["n"],
    arms={
        "one": {"constant": ANSWER, "sources": ["*.json"]},
        "grid": {"matrix": {"model": ["m"], "system": {"a": "b"}}, "prompt": "{{ input }}"},
        "tool": {"command": ["env"], "params": {"k": 1}},
        "code": {"python": "json:dumps"},
        "mixed": {"shuffle": "one", "control": {"must": "fail", "rate": 0.5, "checks": ["c"]}},
    },
    checks={"c": EXACT | {"gate": [{"tags": ["t"], "min_pass_at": {"1": 0.5}}]}},
)
TABLE = 'case,input,tags,tool_calls,output\nsum-0,"a\nb","[""t""]",[],1.10\nsum-1,é,,,\n'
FILES = {
    "b.yaml": yaml.safe_dump(WHOLE),
    "b.json": json.dumps(WHOLE, indent=1),
    "b.toml": 'name = "a"\n[[cases]]\ninput = "q"\n[arms.a]\nconstant = 1.10\n'
    '[checks.c]\ntype = "exact"\nfloor = {uniform_choice = 2}\n',
    "c.csv": TABLE,
    "c.jsonl": json.dumps(CASE) + '\n{"input": 1.10}\n',
    "c.json": json.dumps({"cases": [CASE]}, indent=1),
    "c.yaml": yaml.safe_dump([CASE]),
    "r.csv": TABLE,
    "r.jsonl": json.dumps(ANSWER | {"case": "sum-0", "rep": 1}),
}


def damaged(content, edits):
    for where, removed, piece in edits:
        start = where % len(content)
        content = content[:start] + piece + content[start + removed :]
    return content


def slots(data):
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    return [slot for key in keys for slot in [(data, key), *slots(data[key])]]


@st.composite
def spoiled(draw, original):
    data = copy.deepcopy(original)
    holder, key = draw(st.sampled_from(slots(data)))
    if isinstance(holder, dict) and draw(st.integers(0, 4)) == 4:
        holder[draw(KEYS)] = holder.pop(key)
    else:
        holder[key] = draw(JUNK)
    return data


def assert_can_be_stored(benchmark):
    plan = benchmark.plan
    assert Plan.model_validate(loads(dumps(plan.model_dump(mode="json")))) == plan
    for case in benchmark.cases:
        assert Case.model_validate(json.loads(dumps(case.model_dump()))) == case


@pytest.mark.parametrize("name", FILES)
@quick
@given(EDITS)
def test_damaged_bytes_are_loaded_or_refused(tmp_path, name, edits):
    path = write(tmp_path / name, damaged(FILES[name].encode(), edits))
    write(tmp_path / "source.json", "")
    sources = {"b": path, "c": settings(cases=path), "r": settings(arms={"a": {"replay": path}})}
    try:
        assert_can_be_stored(prepare(sources[name[0]]))
    except InputError as error:
        assert edits and error.file


@hypothesis_settings(quick, max_examples=40)
@given(EDITS)
def test_a_damaged_sheet_is_loaded_or_refused(tmp_path, edits):
    workbook, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["input", "expected"], ["a", 1.5], ["b", datetime.date(2024, 3, 5)]):
        workbook.active.append(row)
    workbook.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "c.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), edits if "sheet1" in name else []))
    try:
        assert_can_be_stored(prepare(settings(cases=tmp_path / "c.xlsx")))
    except InputError as error:
        assert edits and error.file


@hypothesis_settings(quick, max_examples=300)
@given(spoiled(WHOLE))
@example(WHOLE | {"models": {"m": {"options": {"\ud800": 1}}}})
def test_a_definition_with_any_value_anywhere_is_loaded_or_refused(tmp_path, data):
    with suppress(InputError):
        assert_can_be_stored(prepare(write(tmp_path / "b.json", json.dumps(data))))


@quick
@given(spoiled(ANSWER))
def test_an_answer_that_is_accepted_survives_being_stored(data):
    try:
        answer = to_answer(data)
    except InputError:
        return
    assert (
        Answer.model_validate(json.loads(dumps(answer.model_dump(exclude_defaults=True)))) == answer
    )


CELL = st.text(st.sampled_from("ab1 ,;|\t\"'\né"), min_size=1).filter(str.strip)


@quick
@given(
    st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_a_table_reads_back_as_it_was_written(tmp_path, rows, delimiter, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("input", "expected"), *rows])
    path = write(tmp_path / "c.csv", text.getvalue().encode(encoding))

    def read(**source):
        definition = Definition(**settings(cases={"path": path, **source}))
        return CaseReader(definition, tmp_path, (), print).read()

    try:
        cases = read()
    except InputError as error:
        assert "each is a whole row" in error.problem
        cases = read(quoted=True)
    assert [(case.input, case.expected) for case in cases] == rows


@quick
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(st.sampled_from("ab:#&*-\n 0é")),
        lambda inner: st.lists(inner) | st.dictionaries(st.text("ab1 "), inner),
        max_leaves=8,
    )
)
def test_yaml_reads_back_as_pyyaml_wrote_it(data):
    assert as_data(parse_yaml(yaml.safe_dump(data)).data) == data
