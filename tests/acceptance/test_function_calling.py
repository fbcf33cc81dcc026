"""Function calling in BFCL's shape, from two files, on providers that refuse its spelling."""

import json

import pytest

import fairsweep
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.prepare import prepare
from tests.support.checking import FLOOR
from tests.support.provider import Said

PROPERTIES = {
    "at": {"type": "tuple"},
    "type": {"type": "any"},
    "size": {"type": "dict", "properties": {"km": {"type": "float"}}, "default": {"type": "dict"}},
}
TOOLS = [
    {"name": "map.draw", "parameters": {"type": "dict", "properties": PROPERTIES}},
    {"name": "map_draw", "parameters": {"type": "dict", "properties": {}}},
]
QUESTION = {"id": "q", "question": [[{"role": "user", "content": "Draw it."}]], "function": TOOLS}
GOLD = {"id": "q", "ground_truth": [{"map.draw": {"size": [{"km": [2, 3]}], "type": ["", "road"]}}]}
FIELDS = {"input": "question.0", "tools": "function", "expected_tools": "ground_truth"}


def definition(folder, golds=(GOLD,), **settings):
    for name, rows in (("asked.json", [QUESTION]), ("gold.json", golds)):
        (folder / name).write_text("\n".join(map(json.dumps, rows)))
    join = {"path": folder / "gold.json", "key": "id"}
    return {
        "name": "calls",
        "cases": {"path": folder / "asked.json", "join": join, "fields": FIELDS},
        "arms": {"gold": {"oracle": True}},
        "checks": {"called": {"type": "tools", "extra_calls": False, **FLOOR}},
    } | settings


def test_every_protocol_takes_the_tools_and_gives_the_real_name_back(
    tmp_path, provider, monkeypatch
):
    for name, value in provider.environment_for_all.items():
        monkeypatch.setenv(name, value)
    provider.script = lambda body: Said(calls=[("map_draw_2", {"size": {"km": 3}})])
    usual = {"model": "m", "price": provider.price, "max_output_tokens": 50}
    models = {name: usual | {"provider": name} for name in ("openai", "anthropic", "gemini")}
    models["responses"] = models["openai"] | {"api": "responses"}
    arms = {name: {"model": name} for name in models} | {"gold": {"oracle": True}}
    result = fairsweep.run(definition(tmp_path, models=models, arms=arms), out=tmp_path / "out")
    assert {row["arm"]: row["mean"] for row in result.result["scores"]} == dict.fromkeys(arms, 1)
    chat = next(sent["body"] for sent in provider.requests if "chat" in sent["path"])
    assert [tool["function"]["name"] for tool in chat["tools"]] == ["map_draw_2", "map_draw"]
    assert chat["tools"][0]["function"]["parameters"]["properties"] == {
        "at": {"type": "array", "items": {}},
        "type": {},
        "size": PROPERTIES["size"] | {"type": "object", "properties": {"km": {"type": "number"}}},
    }


@pytest.mark.parametrize(
    ("golds", "said"),
    [
        ([GOLD | {"id": "other"}], r"(?s)asked\.json.*line 1.*no row of .*gold\.json has .q."),
        ([GOLD, GOLD], r"(?s)gold\.json.*line 2.*repeated"),
        ([{"ground_truth": []}] * 2, r"(?s)gold\.json.*has no .id. to be joined by"),
        ([GOLD | {"function": []}], r".function. has another value at line 1 of"),
    ],
)
def test_a_join_that_could_give_a_case_the_wrong_gold_is_refused(tmp_path, golds, said):
    with pytest.raises(InputError, match=said):
        prepare(definition(tmp_path, golds))


def test_a_table_is_joined_by_the_text_of_its_key_to_the_rows_that_are_kept(tmp_path):
    (tmp_path / "q.jsonl").write_text('{"id": 7, "input": "a", "n": 1}\n{"id": 8, "n": 2}')
    (tmp_path / "a.csv").write_text("ID,Answer\n9,unused\n7,right\n")
    join = {"path": tmp_path / "a.csv", "key": "id"}
    cases = {"path": tmp_path / "q.jsonl", "join": join, "where": {"n": 1}}
    checks = {"right": {"type": "exact", **FLOOR}}
    [case] = prepare(definition(tmp_path, cases=cases, checks=checks)).cases
    assert (case.id, case.expected) == ("7", "right")
