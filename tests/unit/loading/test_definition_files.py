import json

import pytest

from fairsweep_definitions.loading.definition import load
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.schema.plan import Plan
from tests.support.loading import refusal, settings, write

YAML = """\
name: test
cases:
  - {input: a, expected: b}
arms:
  one:
    constant: b
checks:
  right:
    type: exact
    floor: {uniform_choice: 4}
"""
TOML = """\
name = "test"
cases = [{input = "a", expected = "b"}]

[arms.one]
constant = "b"

[checks.right]
type = "exact"
floor = {uniform_choice = 4}
"""
JSON = """\
{
\t"name": "test", "$schema": "schema.json",
\t"cases": [{"input": "a", "expected": "b"}],
\t"arms": {"one": {
\t\t"constant": "b"}},
\t"checks": {"right": {"type": "exact", "floor": {"uniform_choice": 4}}}
}
"""
FORMATS = {"b.yaml": YAML, "b.toml": TOML, "b.json": JSON}


def test_the_three_formats_give_one_plan(tmp_path):
    plans = [prepare(write(tmp_path / name, text)).plan for name, text in FORMATS.items()]
    assert plans[0] == plans[1] == plans[2]
    stored = json.dumps(plans[0].model_dump(mode="json", exclude_defaults=True))
    assert Plan.model_validate(json.loads(stored)) == plans[0]


@pytest.mark.parametrize(
    ("name", "line"), [("b.yaml", "line 6, "), ("b.toml", ""), ("b.json", "line 5, ")]
)
def test_an_unknown_key_gets_its_file_line_place_and_nearest_key(tmp_path, name, line):
    path = write(tmp_path / name, FORMATS[name].replace("constant", "constnt"))
    assert refusal(load, path) == (
        f"{path}: {line}arms.one.constnt: unknown key `constnt`\n  Fix: Did you mean `constant`?"
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "line"),
    [
        ("b.yaml", "constant: b", "constant: b\n    constant: c", 7),
        ("b.toml", 'constant = "b"', 'constant = "b"\nconstant = "c"', 6),
        ("b.json", '"constant": "b"', '"constant": "b",\n"constant": "c"', 6),
    ],
)
def test_a_repeated_key_is_refused_on_its_line(tmp_path, name, old, new, line):
    message = refusal(load, write(tmp_path / name, FORMATS[name].replace(old, new)))
    assert f"{name}: line {line}" in message
    assert "repeated" in message and "`constant`" in message


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("arms:", "arm:", ["line 4, arm:", "`arms`?"]),
        ("name: test\n", "", ["`name` is missing"]),
        ("uniform_choice", "uniform_choise", ["line 10", "`uniform_choice`?"]),
        ("{uniform_choice: 4}", "0.25", ["line 10, checks.right.floor", "never a bare"]),
        ("exact", "exact\n    gate: {min_pass: 1}", ["line 10", "`min_pass_at`?"]),
        ("exact", "exact\n    gate: [{min_pass_rate: 80}]", ["gate.0.min_pass_rate", "`80`"]),
        ("exact", "exact\n    ignorecase: true", ["line 10", "`ignore_case`?"]),
        ("exact", "exact\n    extract: '('", ["line 10, checks.right.extract"]),
        ("test", "test\nreps: true", ["line 2, reps", "expected a number"]),
        ("test", "test\nreps: 0", ["line 2, reps", "greater than or equal to 1"]),
        ("constant: b", "constant: b\n    control: {must: fial}", ["`fial`", "'fail'"]),
        ("constant: b", "oracle: {{ expected }}", ["line 6", "put it in quotes"]),
        ("constant: b", "constant: [b", ["not valid YAML", "from line 6"]),
        ("constant: b", "constant: !!python/name:os.getcwd x", ["line 6", "not supported"]),
        ("constant: b", "constant: \x1b", ["line 6", "control character"]),
        ("checks:", "---\nchecks:", ["line 8", "second YAML document"]),
        ("input: a, ", "", ["line 3, cases.0", "no `input`"]),
    ],
)
def test_a_mistake_is_named_where_it_is(tmp_path, old, new, expected):
    message = refusal(prepare, write(tmp_path / "b.yaml", YAML.replace(old, new)))
    assert message.startswith(str(tmp_path / "b.yaml"))
    assert [part for part in expected if part not in message] == [], message


@pytest.mark.parametrize("text", ["007", "no", "1.10", "2024-03-05", "12:30", "True", "1e3", "42"])
def test_text_stays_text_wherever_text_is_expected(tmp_path, text):
    written = """\
name: TEXT
version: TEXT
cases: [{id: TEXT, input: TEXT, expected: TEXT, category: TEXT, tags: [TEXT]}]
reference: TEXT
arms: {TEXT: {constant: TEXT, version: TEXT, system: TEXT}}
checks:
  right:
    type: exact
    value: TEXT
    floor: {uniform_choice: 2}
    gate: {arms: [TEXT], tags: [TEXT], category: TEXT, min_pass_rate: 0.50}
"""
    benchmark = prepare(write(tmp_path / "b.yaml", written.replace("TEXT", text)))
    definition, case = benchmark.plan.definition, benchmark.cases[0]
    arm = definition.arms[text]
    found = [definition.name, definition.version, arm.constant, arm.version, arm.system]
    found += [case.id, case.input, case.expected, case.category, *case.tags]
    found.append(definition.checks["right"].model_extra["value"])
    assert {(type(value), value) for value in found} == {(str, text)}


def test_numbers_stay_numbers_in_options_params_and_arguments(tmp_path):
    data = "{n: 5, x: 1.10, big: 1e3, flag: True, zip: 007, word: no, day: 2024-03-05}"
    text = YAML.replace("constant: b", f"constant: b\n    params: {data}")
    text = text.replace("expected: b", f"expected_tools: [{{name: t, arguments: {data}}}]")
    benchmark = prepare(write(tmp_path / "b.yaml", f"{text}models: {{m: {{options: {data}}}}}"))
    definition = benchmark.plan.definition
    expected = {"n": 5, "x": 1.1, "big": 1000.0, "flag": True, "zip": "007", "word": "no"}
    expected["day"] = "2024-03-05"
    assert definition.arms["one"].params == expected
    assert definition.models["m"].options == expected
    assert benchmark.cases[0].expected_tools[0].arguments == expected


def test_yaml_anchors_and_merges_work(tmp_path):
    arms = "  one: &base {constant: b, version: '1'}\n  two: {version: '2', <<: *base}"
    definition = load(write(tmp_path / "b.yaml", YAML.replace("  one:\n    constant: b", arms)))
    assert (definition.arms["two"].constant, definition.arms["two"].version) == ("b", "2")


def test_a_missing_or_empty_definition_is_refused(tmp_path):
    assert "fairsweep init" in refusal(load, write(tmp_path / "benchmark.yaml", ""))
    assert "`benchmark.yaml`?" in refusal(load, tmp_path / "benchmark.yml")
    assert "not a regular file" in refusal(load, tmp_path)


def test_paths_stay_relative_to_the_file_after_the_working_folder_changes(tmp_path, monkeypatch):
    write(tmp_path / "sub/cases.csv", "input\nhello\n")
    write(tmp_path / "sub/b.json", json.dumps(settings(cases="cases.csv")))
    monkeypatch.chdir(tmp_path)
    definition = load("sub/b.json")
    monkeypatch.chdir(tmp_path.parent)
    assert prepare(definition).cases[0].input == "hello"
