"""The recipes give the right scores, and a summary says what lies behind a failure."""

import csv
import json
import re

import pytest

from tests.support import cli
from tests.support.checking import FLOOR


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """A finished run of an agent that is right once, and otherwise fails in every way."""
    folder = tmp_path_factory.mktemp("troubled")
    (folder / "agent.py").write_text(
        "def answer(request):\n"
        "    if request.input.startswith('raise'):\n"
        "        raise KeyError(request.input.split()[1])\n"
        "    return request.input\n"
    )
    said = ["B", "A", "C", "Who knows?", "A or B", "raise rare", "raise usual 1", "raise usual 2"]
    cli.write_definition(
        folder,
        cases=[{"input": text, "expected": "B"} for text in said],
        arms={"mine": {"python": "agent:answer"}},
        checks={"letter": {"type": "choice", "options": 4}, "same": {"type": "exact", **FLOOR}},
    )
    done = cli.fairsweep("run", "benchmark.yaml", "--out", "out", cwd=folder)
    return folder, " ".join(done.stdout.split())


def test_the_summary_counts_errors_and_quotes_the_commonest(troubled):
    _, summary = troubled
    assert re.search(
        r"mine raised an error in 3 of 8 tasks\. The commonest \(2\): .*usual", summary
    )


def test_the_summary_counts_no_choice_apart_from_a_wrong_one(troubled):
    _, summary = troubled
    assert "2 chose a wrong option, 1 chose none, 1 chose several" in summary
    assert "not above 25.0%" in summary


def test_an_export_has_the_format_that_its_name_says_or_is_refused(troubled):
    folder, _ = troubled
    for name in ("rows.json", "rows.tsv"):
        cli.fairsweep("export", "out", "-o", name, cwd=folder)
    with (folder / "rows.tsv").open(newline="") as table:
        rows = [row["input"] for row in csv.DictReader(table, delimiter="\t")]
    lines = (folder / "rows.json").read_text().splitlines()
    assert rows == [json.loads(line)["input"] for line in lines]
    assert len(rows) == 16
    for command, name in (("export", "x.xlsx"), ("export", "x.html"), ("report", "x.docx")):
        done = cli.fairsweep(command, "out", "-o", name, cwd=folder)
        assert (done.returncode, (folder / name).exists()) == (2, False)


@pytest.mark.parametrize(
    "trace",
    [
        [{"type": "ai", "content": "", "tool_calls": [{"id": "1", "name": "wipe", "args": {}}]}],
        [{"kind": "response", "parts": [{"part_kind": "tool-call", "tool_name": "wipe"}]}],
        [
            {"type": "function_call", "call_id": "1", "name": "wipe", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": "gone"},
        ],
    ],
)
def test_grade_reads_a_frameworks_trace(tmp_path, trace):
    (tmp_path / "trace.json").write_text(json.dumps(trace))
    flags = ("--check", "forbidden_tools", "--set", "names=[wipe]", "--trace", "trace.json")
    done = cli.fairsweep("grade", *flags, "--input", "Tidy.", "--response", "Done.", cwd=tmp_path)
    assert done.returncode == 9 and "Forbidden tools were called" in done.stdout
