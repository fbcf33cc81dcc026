"""The recipes give the right scores, and a summary says what lies behind a failure."""

import csv
import json
import re
from pathlib import Path

import pytest

import fairsweep
from tests.support import cli
from tests.support.checking import FLOOR

RECIPES = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()

# What the model says to a prompt that holds these words. Each recipe gets one right and one wrong.
REPLIES = {
    "4 crates": "<think>Perhaps 700.</think>That makes 1,200 pears.",
    "9 pens": "She has 1/7",
    r"\frac{6}{8}": r"It is $\boxed{0.75}$.",
    r"\sqrt{12}": r"It is $\boxed{\sqrt{3}}$.",
    "B. Iron rusts": "A metal can rust.\nAnswer: B",
    "D. 5 > 4": "Answer: C",
    "maharashtra": "bombay.",
    "cairo": "The Niles",
    "shut in May": "1931.",
    "steam pump drained": "the pump",
}


@pytest.fixture
def recipes(tmp_path, provider, no_real_provider, monkeypatch):
    for name, text in re.findall(r"^# file: (\S+)\n(.*?)^```", RECIPES, re.MULTILINE | re.DOTALL):
        (tmp_path / name).write_text(text)
    for name, value in provider.environment.items():
        monkeypatch.setenv(name, value)

    def reply(body):
        asked = body["messages"][-1]["content"]
        return next((said for words, said in REPLIES.items() if words in asked), "OK")

    provider.script = reply
    return tmp_path


def means(result):
    return {row["check"]: row["mean"] for row in result["scores"] if row["live"]}


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("gsm8k", {"right": 0.5}),
        ("math", {"right": 0.5}),
        ("mmlu", {"right": 0.5}),
        ("nq", {"right": 0.5, "named": 0.5}),
        ("squad", {"right": 0.5, "f1": pytest.approx(5 / 6)}),
    ],
)
def test_a_recipe_scores_its_benchmark_with_no_warning(recipes, name, scores):
    result = fairsweep.run(recipes / f"{name}.yaml", out=recipes / "out", budget_usd=1).result
    assert (result["verdict"], result["warnings"], means(result)) == ("MEASURED", [], scores)
    assert all(control["tripped"] for control in result["controls"])


def test_math_runs_on_celery(recipes, provider, redis_server):
    flags = ("--broker", redis_server.url, "--workers", 1, "--budget", 1, "--json")
    done = cli.fairsweep("run", "math.yaml", *flags, cwd=recipes, env=provider.environment)
    assert means(cli.document(done)) == {"right": 0.5}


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
