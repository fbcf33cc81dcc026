"""Text reaches a spreadsheet, and a terminal with few characters, as it was."""

import json

import pytest

from fairsweep.export import spreadsheet_cell
from tests.support.cli import fairsweep
from tests.support.fork_server import FRESH
from tests.support.loading import settings


@pytest.mark.parametrize("text", ["-5", "+0.25", "-.5", "-1,200.50", "-3e-4", "-12%", "-7\n"])
def test_a_signed_number_is_no_formula(text):
    assert spreadsheet_cell(text, on_terminal=False) == text


@pytest.mark.parametrize("text", ["-2+3", "-A1", "-e1", "-5\n=A1", "\t-5", "=5", "-1|cmd"])
def test_anything_more_keeps_its_apostrophe(text):
    assert spreadsheet_cell(text, on_terminal=False) == f"'{text}"


def test_a_character_that_the_terminal_lacks_is_spelled_out(tmp_path):
    written = settings(cases=[{"input": "Malmö?", "expected": "1"}])
    (tmp_path / "b.json").write_text(json.dumps(written))
    done = fairsweep("validate", "b.json", cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "Malm\\xf6?" in done.stdout


def test_a_command_gets_words_that_the_locale_lacks(tmp_path):
    arms = {"one": {"command": ["echo", "Malmö"]}}
    written = settings(cases=[{"input": "Where?", "expected": "Malmö"}], arms=arms)
    (tmp_path / "b.json").write_text(json.dumps(written))
    narrow = FRESH | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    fairsweep("run", "b.json", "--out", "out", cwd=tmp_path, env=narrow)
    assert json.loads(fairsweep("export", "out", cwd=tmp_path).stdout)["passed"] is True
