import csv
import json

import pytest

import fairsweep as api
from fairsweep.ledger.reader import Ledger
from tests.support.cli import fairsweep
from tests.support.scored_runs import NO_FLOOR, scored_run

AWKWARD = '=1+1\x00 \u2028 \ud800 "quoted",\r\n\x1b[2J é'
ANSWER = {"case": "@one", "output": AWKWARD, "cost_usd": 0.25, "latency_ms": 40}
ABOUT = {"category": "=sums", "tags": ["a, b", "é"], "metadata": {"level": 3}}


@pytest.fixture(scope="module")
def awkward_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    (folder / "answers.jsonl").write_text(json.dumps(ANSWER))
    definition = {
        "name": "awkward",
        "cases": [
            {"id": "@one", "input": " +2+2", "expected": "2", **ABOUT},
            {"id": "two", "input": "plain", "expected": "2"},
        ],
        "arms": {"a": {"replay": "answers.jsonl"}},
        "checks": {"ok": {"type": "exact", "floor": NO_FLOOR}},
    }
    (folder / "benchmark.json").write_text(json.dumps(definition))
    api.run(folder / "benchmark.json", out=folder / "run")
    return folder / "run"


def test_json_lines_give_back_any_answer_and_null_for_what_is_unmeasured(tmp_path, awkward_run):
    done = fairsweep("export", awkward_run, "--format", "jsonl", cwd=tmp_path)
    answered, missing = map(json.loads, done.stdout.splitlines())
    assert answered.pop("reason") and missing["reason"]
    assert answered == {
        "arm": "a",
        "rep": 1,
        "case": "@one",
        "check": "ok",
        "state": "measured",
        "score": 0,
        "passed": False,
        "input": " +2+2",
        "output": AWKWARD,
        "expected": "2",
        "expected_tools": None,
        "criteria": None,
        **ABOUT,
        "cost_usd": 0.25,
        "latency_ms": 40,
        "input_tokens": None,
        "output_tokens": None,
        "tool_calls": None,
    }
    assert missing["cost_usd"] is missing["latency_ms"] is None
    assert missing["state"] == "not_measured"
    assert missing["score"] is missing["passed"] is missing["output"] is None


def test_a_spreadsheet_reads_every_cell_as_text(tmp_path, awkward_run):
    fairsweep("export", awkward_run, "--output", "rows.csv", cwd=tmp_path)
    with (tmp_path / "rows.csv").open(encoding="utf-8", newline="") as file:
        answered, missing = csv.DictReader(file)
    assert (answered["case"], answered["input"], answered["passed"]) == ("'@one", "' +2+2", "false")
    assert answered["output"] == "'" + AWKWARD.replace("\ud800", "\\ud800")
    assert (answered["category"], answered["cost_usd"], missing["tags"]) == ("'=sums", "0.25", "")
    assert all(json.loads(answered[name]) == ABOUT[name] for name in ("tags", "metadata"))
    assert (missing["input"], missing["score"], missing["passed"]) == ("plain", "", "")


def test_the_failures_of_live_arms_become_the_next_case_file(tmp_path):
    def case(n):
        return {"tags": ["t"], "metadata": {"answer": "007"}, "paired_with": f"c{n ^ 1}"}

    scores = {"a": [0, 0, 0, 1, None, 1], "x": [0] * 6}
    run = scored_run(tmp_path, scores, cases=case, controls={"x": {"must": "fail"}})
    fairsweep("export", run, "--failed", "--format", "cases", "-o", "next.jsonl", cwd=tmp_path)

    definition = json.loads((tmp_path / "benchmark.json").read_text())
    definition |= {"cases": "next.jsonl", "arms": {"a": {"constant": "?"}}}
    (tmp_path / "next.json").write_text(json.dumps(definition))
    api.run(tmp_path / "next.json", out=tmp_path / "next")
    with Ledger.open(run) as first, Ledger.open(tmp_path / "next") as second:
        old, new = ([record.case for record in each.records()] for each in (first, second))
    assert new == [*old[:2], old[2].model_copy(update={"paired_with": None})]


def test_an_output_that_cannot_be_written_is_a_message(tmp_path, awkward_run):
    done = fairsweep("export", awkward_run, "--output", tmp_path, cwd=tmp_path)
    assert done.returncode == 3
    assert "cannot be written" in done.stderr
