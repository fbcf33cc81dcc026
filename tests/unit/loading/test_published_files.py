"""Files in the shapes that benchmarks are published in, and the mistakes that they invite."""

import base64
import gzip
import io
import json
import re

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import yaml

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.errors.limits import MAX_IMAGE_BYTES, MEGABYTE
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.templates import bounded, render
from tests.support.loading import (
    PNG,
    PNG_URL,
    cases_in,
    lines,
    prepared,
    refusal,
    replayed_from,
    settings,
    write,
)

OSLO = {"id": "1", "input": "Où?", "expected": "Oslo"}
AGENT = {"asked": {"python": "json:dumps"}}


def parquet(*rows, schema=None):
    saved = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(rows), schema), saved)
    return saved.getvalue()


def workbook(row):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(list(row))
    book.active.append(list(row.values()))
    book.save(saved)
    return saved.getvalue()


def loaded(folder, name, content, **changes):
    write(folder / name, content)
    return prepared(folder, **{"cases": name} | changes)


def advice(message):
    """Each `cases: ...` that a message offers, as if pasted into the definition."""
    return [yaml.safe_load(text) for text in re.findall(r"`(cases: .*?)`", message)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.jsonl", lines(OSLO).encode()),
        ("c.json", json.dumps([OSLO]).encode("utf-16")),
        ("c.TSV", "id\tinput\texpected\r\n1\tOù?\tOslo\r\n".encode("cp1252")),
        ("c.yaml", yaml.safe_dump([OSLO]).encode()),
        ("c.parquet", parquet(OSLO)),
        ("c.xlsx", workbook(OSLO)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_reads_alike_when_gzipped_and_is_refused_when_cut_short(
    tmp_path, name, content
):
    packed = gzip.compress(content)
    for saved in ((name, content), (f"{name}.gz", packed), (name, packed), (f"{name}.gz", content)):
        assert cases_in(tmp_path, *saved) == [Case(**OSLO)]
    assert "cut short" in refusal(cases_in, tmp_path, f"{name}.gz", packed[:-12])


def test_parquet_values_are_read_as_they_were_written(tmp_path):
    kinds = {"input": pyarrow.binary(), "answer": pyarrow.float32(), "n": pyarrow.uint64()}
    schema = pyarrow.schema(kinds | {"scan": pyarrow.binary()})
    content = parquet({"input": b"q", "answer": 0.1, "n": 2**64 - 1, "scan": PNG}, schema=schema)
    (case,) = cases_in(tmp_path, "c.parquet", content)
    assert (case.input, case.expected) == ("q", "0.1")
    assert case.metadata == {"n": 2**64 - 1, "scan": f"<{len(PNG)} bytes>"}
    assert "not a readable Parquet" in refusal(cases_in, tmp_path, "c.parquet", content[:-9])
    assert "git lfs pull" in refusal(cases_in, tmp_path, "c.parquet", "version https://git-lfs.x")


@pytest.mark.parametrize(
    "source", ["part-*", {"path": "**/part-*"}, ["part-2.csv", "part-10.jsonl", "part-2.csv"]]
)
def test_shards_are_read_once_each_in_their_numbers_order(tmp_path, source):
    write(tmp_path / "part-10.jsonl", lines({"id": "b", "input": "late"}))
    write(tmp_path / "part-2.csv", "id,input\na,early\n")
    assert [case.id for case in prepared(tmp_path, cases=source).cases] == ["a", "b"]


def test_a_mistake_in_shards_names_the_files(tmp_path):
    assert "`*.jsonl` matches no file" in refusal(prepared, tmp_path, cases="*.jsonl")
    for name in ("a[1].jsonl", "b.jsonl"):
        write(tmp_path / name, lines(OSLO))
    assert len(prepared(tmp_path, cases="a[1].jsonl").cases) == 1
    message = refusal(prepared, tmp_path, cases="*.jsonl")
    assert "b.jsonl: line 1: the id `1` is repeated" in message and "a[1].jsonl" in message


@pytest.mark.parametrize(
    ("column", "gold"),
    [
        ("Answer.value", "x"),
        ("answer.aliases", ["x", "1.5"]),
        ("answer.aliases.-1", "1.5"),
        ("context.notes.text", ["y", "z"]),
        ("odd.name", "literal"),
    ],
)
def test_a_dotted_path_reaches_into_a_record(tmp_path, column, gold):
    row = {"question": {"stem": "q"}, "answer": {"value": "x", "aliases": ["x", " ", None, 1.5]}}
    row |= {"odd.name": "literal", "odd": {"name": "nested"}}
    if column.startswith("context"):
        row["context"] = {"notes": [{"text": "y"}, {"text": "z"}]}
    fields = {"input": "question.stem", "expected": column}
    (case,) = cases_in(tmp_path, "c.jsonl", lines(row), fields=fields)
    assert (case.input, case.expected, case.context) == ("q", gold, [])


def test_a_path_that_leads_nowhere_is_refused_with_the_nearest_one(tmp_path):
    content = lines({"input": "q", "answers": {"text": ["a"]}})
    message = refusal(cases_in, tmp_path, "c.jsonl", content, fields={"expected": "answers.txt"})
    assert "cases.fields.expected" in message and "`answers.text`?" in message
    damaged = "input,answers\nq,{'text': ['a']}\nr,{'text': ['b'\n"
    message = refusal(cases_in, tmp_path, "c.csv", damaged, fields={"expected": "answers.text"})
    assert "line 3" in message and "no record or list" in message


@pytest.mark.parametrize(
    ("written", "gold"),
    [
        (["Mumbai", "Bombay"], ["Mumbai", "Bombay"]),
        ([], None),
        ({"text": ["at nine"], "answer_start": [15]}, ["at nine"]),
        ([{"text": "nine", "answer_start": 18}], ["nine"]),
        ({"text": "hi"}, '{"text": "hi"}'),
        ('["a", "b"]', '["a", "b"]'),
    ],
)
def test_a_plain_gold_is_read_with_no_warning(tmp_path, written, gold):
    rows = lines(OSLO, {"input": "q", "answer": written})
    benchmark = loaded(tmp_path, "c.jsonl", rows, checks={"c": {"type": "latency"}})
    assert (benchmark.cases[1].expected, benchmark.plan.warnings) == (gold, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", 'input,answer\nq,"[""a"", ""b""]"\n'),
        ("c.csv", "input,answer\nq,['a' 'b']\n"),
        ("c.jsonl", lines({"input": "q", "answer": {"value": "a", "aliases": ["a", "b"]}})),
        ("c.jsonl", lines({"input": "q", "answer": "old", "Ground Truths": ["a", "b"]})),
    ],
)
def test_a_gold_with_two_readings_is_refused_with_a_fix_that_works(tmp_path, name, content):
    message = refusal(loaded, tmp_path, name, content)
    assert "answer" in message and len(advice(message)) == 2
    assert prepared(tmp_path, **advice(message)[1]).cases[0].expected != ["a", "b"]
    mended = prepared(tmp_path, **advice(message)[0])
    assert (mended.cases[0].expected, mended.plan.warnings) == (["a", "b"], [])


def test_a_list_can_be_the_gold_itself(tmp_path):
    content = lines({"input": "Sort.", "expected": [1, [2]]})
    assert cases_in(tmp_path, "c.jsonl", content, expected_lists="whole")[0].expected == "[1, [2]]"
    assert loaded(tmp_path, "c.csv", 'input,answer\nq,"[2, 5]"\n').plan.warnings == []


@pytest.mark.parametrize("other", ["ground_truth", "Expected Output"])
def test_two_columns_of_gold_are_named_and_either_fix_works(tmp_path, other):
    content = f"text,answer,{other}\nq,Bergen,Oslo\n"
    message = refusal(cases_in, tmp_path, "c.csv", content, fields={"input": "text"})
    assert f"`answer` and `{other}`" in message
    golds = [prepared(tmp_path, **fix).cases[0].expected for fix in advice(message)]
    assert golds == ["Bergen", "Oslo"]


def test_chat_messages_become_the_history_and_the_input(tmp_path):
    earlier = [{"role": role, "content": role} for role in ("system", "user", "assistant")]
    parts = [{"type": "text", "text": "Now?"}, {"type": "image_url", "image_url": {"url": PNG_URL}}]
    chat = [*earlier, {"role": "user", "content": parts}]
    cell = json.dumps(chat).replace('"', '""')
    for saved in (("c.jsonl", lines({"input": chat})), ("c.csv", f'input\n"{cell}"\n')):
        (case,) = cases_in(tmp_path, *saved)
        assert (case.history, case.input, case.images) == (earlier, "Now?", [PNG_URL])
    assert "shown the reply" in refusal(prepared, tmp_path, cases=[{"input": earlier}])
    assert "the user's" in refusal(prepared, tmp_path, cases=[{"input": earlier[:1]}])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("['search' 'book']", ["search", "book"]),
        ("[\"it's\"\n 'a, \\'b\\' 1 2']", ["it's", "a, 'b' 1 2"]),
        ("[{'name': 'a'}\n {'name': 'b'}]", [{"name": "a"}, {"name": "b"}]),
        ("{'text': array(['a', 'b'], dtype=object)}", {"text": ["a", "b"]}),
        ("[np.str_('a'), np.str_('b')]", ["a", "b"]),
        ("[ 1 -2]", [1, -2]),
        ("[see the note]", "[see the note]"),
    ],
)
def test_a_list_as_numpy_prints_it_keeps_its_items(cell, value):
    assert structure_in(cell) == value


def test_a_list_that_numpy_cut_short_is_refused_by_its_column(tmp_path):
    message = refusal(cases_in, tmp_path, "c.csv", "input,context\nq,['a' ... 'z']\n")
    assert "line 2, context" in message and "cut short" in message


def test_rows_that_look_like_data_are_never_skipped_in_silence(tmp_path):
    words = "table,noun\nrun,verb\nquery,reference\nchair,noun\n"
    assert len(cases_in(tmp_path, "c.csv", "input,label\n" + words)) == 4
    assert "no header" in refusal(cases_in, tmp_path, "c.csv", words)
    assert "`run, verb`" in refusal(cases_in, tmp_path, "c.csv", words.partition("\n")[2])
    assert loaded(tmp_path, "c.csv", "Words\ninput,answer\na,b\n").plan.warnings == []


def test_free_text_may_start_with_a_code_fence(tmp_path):
    write(tmp_path / "system.md", "```python\npass\n```")
    arms = {"one": {"constant": "1", "system": {"file": "system.md"}}}
    assert prepared(tmp_path, arms=arms).plan.arms["one"].settings.system.startswith("```python")


@pytest.mark.parametrize("number", [2**64, 2**64 - 1, -(2**63) - 1, 10**40 + 1])
def test_an_integer_stays_exact(number):
    assert repr(loads(dumps({"order": [number]}))) == repr({"order": [number]})


def test_a_replay_takes_its_fields_from_any_columns_and_a_list_as_its_reps(tmp_path):
    rows = lines(
        {"task": {"id": 7}, "completion": ["a", None, "c"], "output": "no", "ok": [True, None, 0]},
        {"task": {"id": 8}, "completion": "d"},
        {"task": {"id": 9}, "output": "no"},
    )
    path = write(tmp_path / "r.jsonl.gz", gzip.compress(rows.encode()))
    fields = {"case": "task.id", "output": "completion"}
    others = {"task": {"id": 7}, "output": "no"}
    assert replayed_from(path, ["7", "8", "9"], fields=fields) == [
        ("7", 1, {"output": "a", "metadata": others | {"ok": True}}),
        ("7", 3, {"output": "c", "metadata": others | {"ok": 0}}),
        ("8", 1, {"output": "d", "metadata": {"task": {"id": 8}}}),
    ]
    arms = {"one": {"replay": {"path": path.name, "fields": fields | {"output": "complition"}}}}
    message = refusal(prepared, tmp_path, arms=arms)
    assert "arms.one.replay.fields.output" in message and "`completion`?" in message


@pytest.mark.parametrize(("extra", "cause"), [({"rep": 1}, "`rep`"), ({"cost_usd": 1}, "as many")])
def test_a_list_of_outputs_is_refused_beside_what_fits_only_one(tmp_path, extra, cause):
    path = write(tmp_path / "r.jsonl", lines({"case": "7", "output": ["a", "b"]} | extra))
    assert cause in refusal(replayed_from, path, ["7"])


def test_images_are_read_from_paths_urls_and_bytes_and_only_when_named(tmp_path):
    write(tmp_path / "set/pictures/dot.png", PNG)
    forms = ["pictures/dot.png", "pictures\\dot.png", PNG_URL, base64.b64encode(PNG).decode()]
    rows = lines(
        *({"input": "q", "images": form} for form in forms), {"input": "q", "images": forms}
    )
    named = {"fields": {"images": "images"}}
    cases = cases_in(tmp_path, "set/c.jsonl", rows, **named)
    assert [case.images for case in cases] == [[PNG_URL]] * 4 + [[PNG_URL] * 4]
    unnamed = cases_in(tmp_path, "set/c.jsonl", rows)[0]
    assert (unnamed.images, unnamed.metadata) == ([], {"images": forms[0]})
    content = parquet({"input": "q", "images": {"bytes": PNG, "path": "gone.png"}})
    assert cases_in(tmp_path, "c.parquet", content, **named)[0].images == [PNG_URL]
    case = Case(input="q", images=[str(tmp_path / "set/pictures/dot.png")])
    assert prepare(settings(cases=[case])).cases[0].images == [PNG_URL]


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        ("gone.png", "no such file"),
        ("c.jsonl", "not a PNG"),
        ("large.png", "limit of 5 MB"),
        ("data:image/png;base64,<>", "not valid base64"),
        ("https:///a.png", "fetches nothing"),
        ([PNG_URL] * 21, "limit of 20"),
    ],
)
def test_an_image_that_cannot_be_sent_is_refused_by_its_row(tmp_path, image, cause):
    write(tmp_path / "large.png", PNG + bytes(MAX_IMAGE_BYTES))
    content = lines({"input": "q", "pic": image})
    message = refusal(cases_in, tmp_path, "c.jsonl", content, fields={"images": "pic"})
    assert "c.jsonl: line 1, pic" in message and cause in message


def test_a_picture_that_no_arm_sees_earns_a_warning_whose_fix_works(tmp_path):
    write(tmp_path / "dot.png", PNG)
    content = lines(OSLO | {"figure": "dot.png"})
    assert loaded(tmp_path, "c.jsonl", content).plan.warnings == []
    (warning,) = loaded(tmp_path, "c.jsonl", content, arms=AGENT).plan.warnings
    mended = prepared(tmp_path, arms=AGENT, **advice(warning)[0])
    assert (mended.cases[0].images, mended.plan.warnings) == ([PNG_URL], [])


@pytest.mark.parametrize("options", [{"choices": ["wood", "iron"]}, {"A": "wood", "B": "iron"}])
def test_options_that_an_arm_never_sees_earn_a_warning_whose_fix_works(tmp_path, options):
    model = {"models": {"m": {}}, "cases": [OSLO | options]}
    (warning,) = prepared(tmp_path, arms={"a": {"model": "m"}}, **model).plan.warnings
    expose = yaml.safe_load(re.search(r"`(expose: .*?)`", warning)[1])
    assert len(prepared(tmp_path, arms={"a": {"model": "m"}}, **model, **expose).plan.warnings) == 1
    arms = {"a": {"model": "m", "prompt": re.search(r'such as "(.*)"', warning)[1]}}
    mended = prepared(tmp_path, arms=arms, **model, **expose)
    assert mended.plan.warnings == []
    assert "iron" in mended.outline()["first_case"]["sees"]["input"]
    spelled_out = [OSLO | options | {"input": "wood or iron?"}]
    assert prepared(tmp_path, arms=AGENT, cases=spelled_out).plan.warnings == []


@pytest.mark.parametrize("name", ["c.jsonl.gz", "c.parquet.gz"])
def test_a_line_of_four_gigabytes_is_refused_without_being_read(tmp_path, name):
    # The damaged end would be reported, were it reached.
    content = gzip.compress(b"x" * 4 * MEGABYTE, 9) * 1024 + b"damaged"
    assert "limit of" in refusal(cases_in, tmp_path, name, content)


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{% if n %}{{ m(n-1) }}{{ m(n-1) }}{% endif %}{% endmacro %}{{ m(60) }}",
        "{% set n = namespace(s='x') %}{% for a in range(60) %}{% set n.s=n.s~n.s %}{% endfor %}",
        "{% for a in range(9999) %}{{ 'x' * 999999 }}{% endfor %}",
        "{{ 'x' * 10 ** 11 }}",
        "{{ 9 ** (9 ** 9) }}",
    ],
)
def test_a_template_that_would_not_end_is_refused(tmp_path, monkeypatch, template):
    monkeypatch.setattr(bounded, "MAX_TEMPLATE_SECONDS", 0.05)
    message = refusal(prepared, tmp_path, arms={"one": {"constant": "1", "prompt": template}})
    assert "arms.one.prompt" in message and "limit of" in message


def test_an_ordinary_loop_is_rendered_as_ever():
    template = "{% for x in items if x %}{{ loop.index * 2 ~ x }}/{{ loop.length }} {% endfor %}"
    assert render(template, {"items": ["a", "", "b"]}) == "2a/2 4b/2 "
