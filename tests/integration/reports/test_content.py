"""What every format says, and in what order."""

import html
import io
import re
from xml.etree import ElementTree

import pytest
from pypdf import PdfReader

from fairsweep.ledger.calibrations import store
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.examples import MOST_CASES
from fairsweep.reports.render import render
from fairsweep_definitions import __version__
from tests.support.reported_runs import rendered, result

each_format = pytest.mark.parametrize("format_name", ["text", "md", "html", "pdf", "junit"])


def words(content, format_name):
    """What a reader sees, on one line."""
    if format_name == "pdf":
        text = " ".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)
    elif format_name in ("html", "junit"):
        text = html.unescape(re.sub(r"(?s)<head>.*</head>|<[^>]*>", " ", content.decode()))
    else:
        text = html.unescape(content.decode().replace("\\", ""))
    return " ".join(text.split())


def report_of(folder, format_name, **changes):
    with Ledger.open(folder) as ledger:
        document = result(folder).model_copy(update=changes)
        return words(render(ledger, document, format_name), format_name)


@each_format
def test_a_report_has_the_verdict_findings_method_provenance_and_limits(judged_run, format_name):
    document = result(judged_run)
    report = report_of(judged_run, format_name)
    rubric = next(check for check in document.provenance.checks if check.name == "helpful")
    finding = document.findings[0]
    for expected in (
        "FAIL",
        "new beats old on correct: 20 wins, 0 losses",
        finding.summary,
        f"What to do: {finding.recommendation}",
        "Clopper-Pearson",
        __version__,
        "answered by adder",
        rubric.rubric_hash,
        "not calibrated",
        "not a certification",
    ):
        assert expected in report


@each_format
def test_a_void_fault_and_its_leaks_stand_above_any_score(void_run, format_name):
    report = report_of(void_run, format_name)
    leak = result(void_run).controls[0].leaks.ids[0]
    assert report.index("VOID") < report.index(leak) < report.index("Pass rate")


@each_format
def test_a_mean_has_its_census_and_its_advisory_control_beside_it(judged_run, format_name):
    score = next(s for s in result(judged_run).scores if s.check == "helpful" and s.live)
    report = report_of(judged_run, format_name)
    beside = report[
        report.index("helpful (rubric" if format_name != "html" else "helpful rubric") :
    ]
    beside = beside[: beside.index("Paired differences")]
    assert "19/20" in beside
    assert "1 case not measured: rate could be 95.0% to 100.0%" in beside
    assert score.qualified_by[0] in beside


@pytest.mark.parametrize("format_name", ["text", "md", "html", "junit"])
@pytest.mark.parametrize(
    ("changes", "notice"),
    [
        ({"status": "running"}, "Interim: the run is still going"),
        ({"status": "stopped", "stop_cause": "budget"}, "Stopped: the budget ran out"),
        ({"mock": True}, "MOCK"),
    ],
)
def test_an_interim_stopped_or_mock_run_says_so_first(judged_run, format_name, changes, notice):
    assert notice not in report_of(judged_run, format_name)
    report = report_of(judged_run, format_name, **changes)
    assert report.index(notice) < report.index("Pass rate")


def test_a_calibration_of_this_judge_and_rubric_is_reported(judged_run, tmp_path, monkeypatch):
    rubric = next(check for check in result(judged_run).provenance.checks if check.rubric_hash)
    record = {"check": "helpful", "provider": "openai", "model": "judge", "at": "2026-01-02T00:00"}
    record |= {"rubric_hash": rubric.rubric_hash, "labelled_by": "model", "examples": 6}
    record |= {"accuracy": 0.5, "kappa": 0.0, "passed": False}
    record |= {"false_approvals": 3, "false_rejections": 0, "warns": 0, "errors": 0}
    store(record, tmp_path)
    monkeypatch.chdir(tmp_path)
    report = report_of(judged_run, "text")
    assert "failed calibration" in report
    assert "Accuracy 0.500 and kappa 0.000 on 6 model-labelled answers" in report


def test_a_composite_is_a_tree_with_weights_and_effects(preset_run):
    lines = rendered(preset_run, "text").decode().splitlines()
    parent = next(line for line in lines if "groundedness (0.30 F)" in line)
    child = lines[lines.index(parent) + 1]
    assert "claim_support (0.30 F)" in child
    assert len(child) - len(child.lstrip()) > len(parent) - len(parent.lstrip())


def test_markdown_too_long_for_a_comment_drops_its_folded_detail(judged_run):
    assert "Across reps" in report_of(judged_run, "md")
    report = report_of(judged_run, "md", description="long " * 12_000)
    assert "Across reps" not in report
    assert "left out for length" in report
    assert "Control ledger" in report


def test_slices_have_their_scores_and_unadjusted_pairs(judged_run):
    report = report_of(judged_run, "text")
    assert "sums: new 100.0%" in report
    assert "sums: new vs old" in report
    assert "unadjusted" in report


def test_the_page_shows_a_bounded_number_of_the_cases_where_arms_differ(judged_run):
    assert report_of(judged_run, "html").count("new beats old on correct Category") == MOST_CASES


@pytest.mark.parametrize(
    ("run", "failures", "errors"),
    [("judged_run", ["verdict", "correct: old min_pass_rate"], []),
     ("void_run", [], ["verdict", "lenient: noise must fail"]),
     ("preset_run", ["verdict", "rag: agent every_scenario"], [])],
)  # fmt: skip
def test_junit_fails_for_the_agent_and_errs_for_the_instrument(request, run, failures, errors):
    root = ElementTree.fromstring(rendered(request.getfixturevalue(run), "junit"))
    assert [case.get("name") for case in root.findall(".//testcase[failure]")] == failures
    assert [case.get("name") for case in root.findall(".//testcase[error]")] == errors
    assert root.get("tests") == str(len(root.findall(".//testcase")))
    assert (root.get("failures"), root.get("errors")) == (str(len(failures)), str(len(errors)))
