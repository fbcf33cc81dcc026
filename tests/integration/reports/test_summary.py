"""The summary that ends `fairsweep run`."""

import io
from pathlib import Path

import pytest
from rich.console import Console

from fairsweep.reports.writers.printing import print_summary
from tests.support.reported_runs import result
from tests.support.scored_runs import scored


def summary(document, width=80, terminal=True, folder=None):
    screen = io.StringIO()
    colours = None if terminal else "auto"
    console = Console(file=screen, width=width, force_terminal=terminal, color_system=colours)
    print_summary(document, console, folder)
    return screen.getvalue()


@pytest.mark.parametrize("width", [40, 80])
def test_it_fits_the_terminal_and_cuts_no_figure(judged_run, width):
    text = summary(result(judged_run), width)
    assert max(map(len, text.splitlines())) <= width
    assert "83.2 to 100.0" in " ".join(text.split())


def test_piped_it_has_no_colour_and_each_conclusion_on_one_line(judged_run):
    document = result(judged_run)
    text = summary(document, width=40, terminal=False)
    assert text.startswith("test: FAIL\n")
    assert "\x1b" not in text
    assert f"- {document.conclusions[0]}" in text.splitlines()


def test_an_advisory_control_stands_under_the_score_that_it_qualifies(judged_run):
    document = result(judged_run)
    qualifier = next(text for score in document.scores for text in score.qualified_by)
    tables = summary(document, terminal=False).split("\n\n")
    assert qualifier in next(table for table in tables if table.startswith("helpful"))


def test_controls_that_behaved_do_not_read_as_an_alarm(tmp_path):
    document = scored(tmp_path, {"a": [1] * 9, "x": [0] * 9}, controls={"x": {"must": "fail"}})
    assert "Controls: all is well, 1 behaved as expected." in summary(document)


def test_a_void_run_gives_the_fault_and_the_leaks_and_no_empty_table(void_run):
    text = summary(result(void_run))
    assert "The control noise must fail on lenient and did not trip" in text
    assert "Leaking cases: sum-" in text
    assert "Pass rate" not in text


def test_it_names_the_part_of_a_composite_that_fell_short(preset_run):
    text = summary(result(preset_run), terminal=False)
    assert text.startswith("test: WARN")
    assert "agent fell short on fluency." in text


def test_a_dry_run_gives_what_could_not_be_measured_and_no_score(judged_run):
    text = summary(result(judged_run).model_copy(update={"mock": True}), terminal=False)
    assert "MOCK" in text
    assert "helpful: 1 case not measured. The judge's reply" in text
    assert "Pass rate" not in text


def test_a_run_that_the_budget_stopped_says_how_to_go_on(judged_run):
    stopped = result(judged_run).model_copy(update={"status": "stopped", "stop_cause": "budget"})
    assert "fairsweep resume 'my run' --budget" in summary(stopped, folder=Path("my run"))
