import json

import pytest
from rich.console import Console

from fairsweep.catalogue.check_tables import print_explanation
from fairsweep.catalogue.listing import explanation
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from tests.support.cli import document, fairsweep


def test_checks_lists_68_evaluators_and_12_presets(tmp_path):
    listed = document(fairsweep("checks", "--json", cwd=tmp_path))
    keys = [entry["key"] for entry in listed["checks"]]
    assert len(set(keys)) == len(keys) == 68
    assert len({entry["name"] for entry in listed["presets"]}) == 12
    assert {"exact", "math", "command", "preference"} <= {each["key"] for each in listed["basic"]}
    text = fairsweep("checks", cwd=tmp_path).stdout
    assert all(f"{key}:" in text for key in keys)


def test_every_entry_can_be_explained():
    console = Console(width=100)
    for card in Catalogue().shipped():
        with console.capture() as printed:
            print_explanation(explanation(card.key), console)
        # What these find is in the ways of failing, and no advice fits them all.
        is_general = card.key in ("recorded", "python", "command", "verifier")
        assert ("If it fails" in printed.get()) != is_general, card.key
        assert all(part in printed.get() for part in card.parts)


def test_grade_warns_on_poor_fluency_and_pays_once_for_each_leaf(tmp_path, provider):
    def script(body):
        is_fluency = body["messages"][0]["content"].startswith(Catalogue().card("fluency").rubric)
        return json.dumps({"explanation": "[/bold] \x1b[2J", "score": 0.3 if is_fluency else 1})

    provider.script = script
    (tmp_path / "text.txt").write_text("It ships on Monday.\n")
    files = ["--response-file", "--reference-file", "--context-file"]
    arguments = [word for flag in files for word in (flag, "text.txt")]
    environment = provider.environment | {"OPENAI_MODEL": "judge"}
    done = fairsweep(
        "grade",
        "--preset",
        "rag-quality",
        "--input",
        "When?",
        *arguments,
        cwd=tmp_path,
        env=environment,
    )
    assert (done.returncode, provider.billed) == (10, 9)
    assert "rag-quality: WARN" in done.stdout
    assert "fluency failed at 0.30" in done.stdout
    assert "[/bold]" in done.stdout
    assert "\x1b" not in done.stdout


def test_grade_reads_a_trace_and_needs_no_provider_for_code_checks(tmp_path):
    call = {"model": "m", "latency_ms": 900, "input_tokens": 50, "output_tokens": 5, "cost_usd": 0}
    trace = {"calls": [call, call | {"ok": False}], "tool_calls": []}
    (tmp_path / "trace.json").write_text(json.dumps(trace))
    arguments = ["--input", "Hi", "--response", "Hello.", "--trace", "trace.json", "--json"]
    done = fairsweep("grade", "--preset", "telemetry", *arguments, cwd=tmp_path)
    graded = document(done)
    assert (done.returncode, graded["verdict"], graded["judge"]) == (9, "FAIL", None)
    assert graded["reason"] == "error_rate failed at 0.50."


def test_grade_gives_judge_quality_from_recorded_verdicts(tmp_path):
    (tmp_path / "items.csv").write_text(
        "label,a,b\npass,pass,pass\nfail,fail,pass\nfail,fail,fail\n"
    )
    options = ["--set", "verdicts=[a, b]", "--set", "parts.judge_drift.skip=Scored once."]
    arguments = ["--preset", "judge-quality", "--items", "items.csv", *options, "--json"]
    scores = [
        row["score"] for row in document(fairsweep("grade", *arguments, cwd=tmp_path))["results"]
    ]
    assert scores[1:] == [pytest.approx(0.4), pytest.approx(5 / 6), None]


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["--preset", "safty", "--response", "x"], 2, "`safety`"),
        (["--preset", "safety", "--response-file", "absent.txt"], 2, "absent.txt"),
        (["--preset", "safety", "--response", "x"], 3, "OPENAI_API_KEY"),
    ],
)
def test_grade_refuses_what_it_cannot_use(tmp_path, arguments, code, said):
    done = fairsweep("grade", "--input", "Hi", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (code, "")
    assert said in done.stderr
