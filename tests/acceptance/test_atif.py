"""ATIF trajectories are read as transcripts, and an export of them reads back the same."""

import json

import pytest

import fairsweep as api
from fairsweep_definitions.data.answers import to_answer
from tests.support.cli import fairsweep
from tests.support.scored_runs import NO_FLOOR

LIST = {"tool_call_id": "a", "function_name": "bash", "arguments": {"line": "ls"}}
READ = {"tool_call_id": "b", "function_name": "read", "arguments": {"path": "x"}}
RESULTS = [
    {"source_call_id": "b", "content": "no such file", "extra": {"is_error": True}},
    {"source_call_id": "a", "content": [{"type": "text", "text": "y"}]},
]
ACTING = {"tool_calls": [LIST, READ], "observation": {"results": RESULTS}}
TRAJECTORY = {
    "schema_version": "ATIF-v1.8",
    "agent": {"name": "mine", "version": "1"},
    "steps": [
        {"step_id": 1, "source": "user", "message": "What is here?"},
        {"step_id": 2, "source": "agent", "message": "", "reasoning_content": "Look.", **ACTING},
        {"step_id": 3, "source": "agent", "message": "Only y."},
    ],
    "final_metrics": {"total_cost_usd": 0.5},
}


def assert_whole(answer):
    assert (answer.output, answer.reasoning, answer.cost_usd) == ("Only y.", "Look.", 0.5)
    assert [
        (c.name, c.arguments, c.error or c.result, bool(c.error)) for c in answer.tool_calls
    ] == [
        ("bash", {"line": "ls"}, "y", False),
        ("read", {"path": "x"}, "no such file", True),
    ]


@pytest.mark.parametrize("given", [TRAJECTORY, {"messages": TRAJECTORY}, {"output": TRAJECTORY}])
def test_a_trajectory_is_a_transcript(given):
    assert_whole(to_answer(given))


def test_a_trajectory_that_goes_on_elsewhere_is_not_taken_for_whole():
    answer = to_answer(TRAJECTORY | {"continued_trajectory_ref": "more.json"})
    assert (answer.output, answer.tool_calls) == ("", None)


def test_an_export_reads_back(tmp_path):
    (tmp_path / "answers.jsonl").write_text(json.dumps({"case": "one", "messages": TRAJECTORY}))
    definition = {
        "name": "trajectories",
        "cases": [{"id": "one", "input": "What is here?", "expected": "Only y."}],
        "arms": {"a": {"replay": "answers.jsonl"}},
        "checks": {"ok": {"type": "exact", "floor": NO_FLOOR}},
    }
    (tmp_path / "benchmark.json").write_text(json.dumps(definition))
    api.run(tmp_path / "benchmark.json", out=tmp_path / "run")
    exported = json.loads(fairsweep("export", "run", "--format", "atif", cwd=tmp_path).stdout)
    assert exported["extra"] == {"arm": "a", "rep": 1, "case": "one"}
    assert [step["source"] for step in exported["steps"]] == ["user", "agent", "agent"]
    assert_whole(to_answer(exported))
