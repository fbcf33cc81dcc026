"""A built-in check that came after the first release takes no name from a user."""

import pytest

from fairsweep_definitions.checks.catalogue.lookup import Catalogue, reserved_names
from fairsweep_definitions.checks.core.plugins import load_plugin
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.upgrade import upgrade
from tests.support.checking import FLOOR, ScriptedJudge, case_of, plan_of, result, results_of

LATER = [card.key for card in Catalogue().shipped() if card.key not in reserved_names()]


def test_only_the_first_releases_names_are_reserved():
    assert {"math", "choice", "command"} <= set(LATER)
    with pytest.raises(InputError, match="name of a built-in check"):
        result({"type": "exact"}, "Yes.", rubrics={"exact": {"rubric": "Be fair."}})


@pytest.mark.parametrize("name", LATER)
def test_a_rubric_keeps_its_name_in_a_stored_plan_too(name):
    plan = plan_of({"it": {"type": name}}, [case_of()], rubrics={name: {"rubric": "Be fair."}})
    upgrade(plan)
    judge = ScriptedJudge(0.9)
    assert results_of(plan, case_of(), "Yes.", judge)["it"].score == 0.9
    assert judge.questions[0].system.startswith("Be fair.")


@pytest.mark.parametrize("name", LATER)
def test_a_composite_keeps_its_name(name):
    parts = {"yes": {"type": "contains", "value": "Yes", **FLOOR}}
    assert result({"preset": name}, "Yes.", composites={name: {"parts": parts}}).passed


@pytest.mark.parametrize("name", LATER)
def test_a_plug_in_keeps_its_name(name, tmp_path, monkeypatch):
    (tmp_path / "halves.py").write_text("def half(case, answer):\n    return 0.5\n")
    (package := tmp_path / "halves-1.dist-info").mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: halves\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[fairsweep.checks]\n{name} = halves:half\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert result({"type": name, **FLOOR}, "Yes.").score == 0.5
    load_plugin.cache_clear()
