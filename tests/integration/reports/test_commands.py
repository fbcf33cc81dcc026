"""`fairsweep report` and `fairsweep show`, as a user runs them."""

import json
import sys

import jsonschema
import pytest

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.view import case_view, narrowed
from fairsweep.reducer.document import result_schema
from fairsweep.reports.render import destinations, render, write_reports
from fairsweep_definitions.errors import InputError, SetupError
from tests.support.cli import document, fairsweep
from tests.support.reported_runs import result


def test_report_exits_0_for_a_failed_run_and_writes_every_format(judged_run, tmp_path):
    formats = "text,json,md,html,pdf,junit"
    done = fairsweep("report", judged_run, "--format", formats, "--output", "out/r", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "")
    starts = {file.name: file.read_bytes()[:5] for file in (tmp_path / "out").iterdir()}
    assert starts == {
        "r.txt": b"test:",
        "r.json": b'{\n  "',
        "r.md": b"## te",
        "r.html": b"<!doc",
        "r.pdf": b"%PDF-",
        "r.xml": b"<?xml",
    }


def test_the_json_report_is_the_result_document_and_fits_its_schema(void_run):
    done = fairsweep("report", void_run, "--format", "json", cwd=void_run)
    assert done.returncode == 0
    jsonschema.validate(document(done), result_schema())
    assert document(done) == json.loads((void_run / "result.json").read_text())


def test_a_document_that_breaks_its_schema_is_not_rendered(void_run):
    broken = result(void_run).model_copy(update={"verdict": "GREAT"})
    with Ledger.open(void_run) as ledger, pytest.raises(ValueError, match="verdict"):
        render(ledger, broken, "json")


def test_the_suffix_of_the_output_chooses_the_format(tmp_path):
    assert destinations(None, tmp_path / "a.HTML") == {"html": tmp_path / "a.HTML"}
    assert destinations("md", tmp_path / "a.html") == {"md": tmp_path / "a.html"}
    assert destinations("junit", tmp_path) == {"junit": tmp_path / "report.xml"}
    assert destinations(None, None) == {"text": None}


@pytest.mark.parametrize(
    ("formats", "message"), [("docx", "Choose from text, json"), ("md,html", "--output")]
)
def test_a_wrong_choice_of_formats_says_how_to_fix_it(formats, message):
    with pytest.raises(InputError, match=message):
        destinations(formats, None)


def test_a_pdf_without_its_extra_names_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "fpdf", None)
    with pytest.raises(SetupError, match="pip install fpdf2"):
        destinations("pdf", tmp_path / "report.pdf")


def test_a_file_that_cannot_be_written_is_named(void_run, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match=r"file/report\.md: it cannot be written"):
        write_reports(void_run, {"md": tmp_path / "file" / "report.md"})


def test_show_gives_each_arms_answer_results_ruling_and_receipts(judged_run):
    done = fairsweep("show", judged_run, "sum-3", cwd=judged_run)
    assert done.returncode == 0
    case, rest = done.stdout.split("old (reference)")
    old, new = rest.split("\nnew")
    assert "| What is 3 + 1000?" in case
    assert "| 1004" in old
    assert ["correct", "FAIL", "0.000"] in [line.split() for line in old.splitlines()]
    for expected in (
        "| 1003",
        "Fine.",
        "agent: adder",
        "judge for helpful: judge",
        "(control, must fail)",
    ):
        assert expected in new


def test_show_keeps_the_judges_unreadable_reply(judged_run):
    done = fairsweep("show", judged_run, "sum-7", "--arm", "new", "--rep", "2", cwd=judged_run)
    assert done.stdout.count("The judge replied: I would rather not say.") == 1


def test_an_unknown_case_exits_2_and_suggests_a_near_one(judged_run):
    done = fairsweep("show", judged_run, "sum19", cwd=judged_run)
    assert done.returncode == 2
    assert "such as 'sum-19'" in done.stderr


def test_an_arm_rep_or_id_that_cannot_exist_is_refused(judged_run):
    with Ledger.open(judged_run) as ledger:
        view = case_view(ledger, "sum-1")
        with pytest.raises(InputError, match="has no case"):
            case_view(ledger, "\udcff")
    with pytest.raises(InputError, match="Choose from old, new"):
        narrowed(view, ["newer"], None)
    with pytest.raises(InputError, match="Choose 1 to 2"):
        narrowed(view, [], 3)


def test_a_task_that_never_ran_is_pending_and_has_no_result(void_run):
    with Ledger.open(void_run) as ledger:
        (rep,) = case_view(ledger, "sum-1")["arms"][0]["reps"]
    assert (rep["status"], rep["answer"], rep["results"]) == ("pending", None, [])
