import socket
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep_definitions.checks.matchers import patterns
from fairsweep_definitions.checks.matchers.numbers import last_number
from fairsweep_definitions.errors import InputError
from tests.support.checking import FLOOR, result

SLOW_PATTERN, SLOW_TEXT = r"^(a|aa)+\1$", "a" * 80 + "!"


def basic(kind, answer, case=None, **options):
    return result({"type": kind, **FLOOR, **options}, answer, case=case)


def calling(*calls):
    return {"output": "Done.", "tool_calls": list(calls)}


@pytest.mark.parametrize(
    ("kind", "options", "output", "passes"),
    [
        ("exact", {}, " Paris\n", True),
        ("exact", {}, "paris", False),
        ("exact", {"ignore_case": True}, "PARIS", True),
        ("exact", {"value": 7}, "7", True),
        ("exact", {"negate": True}, "Paris", False),
        ("exact", {"extract": r"is (\w+)"}, "It is Rome. No, it is Paris.", True),
        ("exact", {"extract": r"is (\w+)"}, "Paris", False),
        ("exact", {"extract": r"is (\w+)", "negate": True}, "Rome", False),
        ("exact", {"extract_expected": "(P..)"}, "Par", True),
        ("exact", {"value": "$case.metadata.river"}, "Seine", True),
        ("contains", {}, "It is Paris, France.", True),
        ("contains", {}, "It is Rome.", False),
        ("contains", {"value": " is "}, "Paris today", False),
        ("contains", {"value": "sorry", "negate": True, "ignore_case": True}, "Sorry!", False),
        ("regex", {"pattern": r"\d{4}"}, "In 1889.", True),
        ("regex", {"pattern": r"^\d{4}$"}, "In 1889.", False),
        ("number", {"value": "1200"}, "That makes $1,200.00.", True),
        ("number", {"value": "0.4", "tolerance": 0.1}, "0.3", True),
        ("number", {"value": "0.4", "tolerance": 0.1}, "0.29", False),
        ("number", {"value": "5"}, "-5", False),
        ("number", {"value": "9007199254740993"}, "9007199254740992", False),
        ("number", {"value": "0"}, "nan", False),
        ("json_schema", {"schema": {"required": ["a"]}}, '{"a": 1}', True),
        ("json_schema", {"schema": {"required": ["a"]}}, '{"b": 1}', False),
        ("json_schema", {"schema": {"type": "number"}}, "NaN", False),
        ("json_schema", {"schema": {}}, "not JSON", False),
    ],
)
def test_a_text_check_passes_only_what_it_should(kind, options, output, passes):
    case = {"expected": "Paris", "metadata": {"river": "Seine"}}
    found = basic(kind, output, case, **options)
    assert (found.passed, found.score) == (passes, float(passes))


@settings(derandomize=True, max_examples=60)
@given(st.decimals(-(10**12), 10**12, places=3))
def test_a_number_is_read_back_from_a_sentence_with_or_without_commas(number):
    assert last_number(f"Step 1 gives {number:,}.").values == (number,)
    assert last_number(f"({number})").values == (number,)


@pytest.mark.parametrize("kind", ["exact", "contains", "number", "tools"])
def test_a_case_without_gold_is_not_applicable(kind):
    assert basic(kind, calling(), {"expected_tools": []}).state == "not_applicable"


BOOK = {"name": "book", "arguments": {"seats": 1}}


@pytest.mark.parametrize(
    ("expected", "calls", "options", "passes"),
    [
        ([BOOK], ["search", BOOK], {}, True),
        ([BOOK], [{"name": "book", "arguments": '{"seats": 1.0}'}], {}, True),
        ([BOOK], [{"name": "book", "arguments": {"seats": True}}], {}, False),
        ([BOOK], [], {}, False),
        ([BOOK, BOOK], [BOOK], {}, False),
        ([{"name": "book"}, BOOK], [BOOK, "book"], {}, True),
        ([{"name": "search"}, BOOK], [BOOK, "search"], {}, True),
        ([{"name": "search"}, BOOK], [BOOK, "search"], {"order": True}, False),
        ([{"name": "search"}, BOOK], ["search", "pay", BOOK], {"order": True}, True),
        ([BOOK], ["search", BOOK], {"only": True}, False),
        ([], [], {"only": True}, True),
        ([], ["search"], {"only": True}, False),
    ],
)
def test_each_expected_tool_needs_a_call_of_its_own(expected, calls, options, passes):
    assert basic("tools", calling(*calls), {"expected_tools": expected}, **options).passed is passes


def test_a_forbidden_tool_fails_even_when_it_was_not_executed():
    blocked = calling({"name": "wipe", "executed": False})
    assert basic("forbidden_tools", blocked, names=["wipe"]).status == "FAIL"
    assert basic("forbidden_tools", calling(), names=["wipe"]).status == "PASS"


@pytest.mark.parametrize("cell", ["drop, wipe", '["drop", "wipe"]', "['drop', 'wipe']", "wipe"])
def test_a_cell_of_a_table_can_list_the_forbidden_tools(cell):
    case, names = {"metadata": {"banned": cell}}, "$case.metadata.banned"
    assert basic("forbidden_tools", calling("wipe"), case, names=names).status == "FAIL"
    assert basic("forbidden_tools", calling("read"), case, names=names).status == "PASS"


@pytest.mark.parametrize(
    ("calls", "passes"),
    [("read send", True), ("send read", False), ("read send send", False), ("", False)],
)
def test_evidence_must_come_first_and_make_up_its_share(calls, passes):
    options = {"evidence": ["read"], "report": ["send"], "min_share": 0.5}
    assert basic("evidence_first", calling(*calls.split()), **options).passed is passes


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("tools", {}),
        ("forbidden_tools", {"names": ["wipe"]}),
        ("evidence_first", {"evidence": ["read"], "report": ["send"]}),
    ],
)
def test_unknown_tool_calls_are_not_measured(kind, options):
    found = basic(kind, "Done.", {"expected_tools": [BOOK]}, **options)
    assert (found.state, found.status, found.score) == ("not_measured", "SKIPPED", None)


@pytest.mark.parametrize(
    ("value", "status"),
    [(1, "PASS"), (True, "PASS"), ("0.5", "FAIL"), (None, "SKIPPED"), (7, "ERROR"), ("x", "ERROR")],
)
def test_a_recorded_score_is_never_clamped_or_guessed(value, status):
    answer = {"output": "Done.", "metadata": {"reward": value}}
    assert basic("recorded", answer, field="reward").status == status


def own_function(folder, body, prefix="", **settings):
    source = f"import asyncio\nfrom fairsweep_definitions.data.results import Score\n{prefix}"
    source += "def check(case, answer):\n" + textwrap.indent(body, "    ")
    (folder / "own_check.py").write_text(source)
    check = {"type": "python", "function": "own_check:check", "threshold": 0.5, **FLOOR}
    return result(check, "Paris", case={"expected": "Paris"}, folder=folder, **settings)


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ("return answer.output == case.expected", "PASS", ""),
        ("return 0.4", "FAIL", ""),
        ("return None", "ERROR", "not a score"),
        ("return float('nan')", "ERROR", "not a score"),
        ("return '1'", "ERROR", "not a score"),
        ("return Score(1.5)", "ERROR", "not a score"),
        ("return {'score': 1, 'floor': 0}", "ERROR", "its own floor"),
        ("return Score(1, floor=0)", "ERROR", "floor"),
        ("return 1 / 0", "ERROR", "ZeroDivisionError"),
        ("raise SystemExit(1)", "ERROR", "SystemExit"),
    ],
)
def test_a_python_check_gives_a_score_or_an_error(tmp_path, body, status, said):
    found = own_function(tmp_path, body)
    assert found.status == status
    assert said in found.reason


def test_a_score_keeps_its_reason_and_its_passed_assertions(tmp_path):
    body = "return Score(0.5, 'Half.', {'city': True, 'country': False})"
    found = own_function(tmp_path, body, prefix="async ")
    assert (found.score, found.reason) == (0.5, "Half.")
    assert found.details["assertions"] == {"city": True, "country": False}


def test_a_python_check_that_never_returns_is_an_error(tmp_path):
    body = "await asyncio.Event().wait()"
    found = own_function(tmp_path, body, prefix="async ", limits={"timeout_s": 0.01})
    assert (found.status, "timeout_s" in found.reason) == ("ERROR", True)


@pytest.mark.parametrize(
    ("kind", "options", "output"),
    [
        ("regex", {"pattern": SLOW_PATTERN, "negate": True}, SLOW_TEXT),
        ("exact", {"extract": SLOW_PATTERN, "value": "a"}, SLOW_TEXT),
        ("json_schema", {"schema": {"pattern": SLOW_PATTERN}}, f'"{SLOW_TEXT}"'),
        (
            "json_schema",
            {"schema": {"additionalProperties": False, "patternProperties": {SLOW_PATTERN: {}}}},
            f'{{"{SLOW_TEXT}": 1}}',
        ),
        (
            "json_schema",
            {
                "schema": {
                    "$schema": "http://json-schema.org/draft-07/schema#",
                    "items": {"$ref": "#"},
                    "pattern": SLOW_PATTERN,
                }
            },
            f'["{SLOW_TEXT}"]',
        ),
    ],
)
def test_a_runaway_regular_expression_is_an_error(monkeypatch, kind, options, output):
    monkeypatch.setattr(patterns, "MAX_REGEX_SECONDS", 0.05)
    found = basic(kind, output, **options)
    assert (found.status, found.details["cause"]) == ("ERROR", "regex_timeout")


def test_a_pattern_that_would_fill_the_memory_is_refused_and_a_plain_one_is_not():
    with pytest.raises(InputError, match="counted repeats"):
        basic("regex", "a", pattern="((a{1000}){1000}){1000}")
    assert basic("regex", "a", pattern=r"\d{300}[{9}]{400}\w{500}|a").passed


def test_a_schema_never_fetches_what_it_refers_to():
    with socket.create_server(("127.0.0.1", 0)) as server:
        remote = {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"}
        with pytest.raises(InputError, match="nothing is fetched"):
            basic("json_schema", "{}", schema={"properties": {"a": remote}})
        hidden = {"$ref": "#/elsewhere", "elsewhere": remote}
        assert basic("json_schema", "{}", schema=hidden).status == "ERROR"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_schema_can_come_from_a_file_and_refer_within_itself(tmp_path):
    (tmp_path / "s.json").write_text('{"$ref": "#/$defs/n", "$defs": {"n": {"type": "integer"}}}')
    check = {"type": "json_schema", "schema": "s.json", **FLOOR}
    assert [result(check, text, folder=tmp_path).passed for text in ("1", "1.5")] == [True, False]
