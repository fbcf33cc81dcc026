"""A user's own name wins in their definition, and a shipped preset means the shipped parts."""

import pytest

from fairsweep.calibration.labelled_rows import shipped_rows
from fairsweep.ledger.older import upgrade_plan
from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.checks.core.card import UsersCard
from fairsweep_definitions.checks.core.plugins import load_plugin
from fairsweep_definitions.errors import InputError
from tests.support.checking import FLOOR, ScriptedJudge, case_of, plan_of, result, results_of

# Some of each sort: in Python, judged, across reps, a composite and a preset.
NAMES = [
    "math", "choice", "command", "preference", "exact", "python", "rubric", "json_schema",
    "coherence", "stochastic_stability", "groundedness", "safety",
]  # fmt: skip
FAIR = {"rubric": "Be fair."}
BOTH = {"mine": {"type": "violence"}, "all": {"preset": "safety"}}


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(name):
        (tmp_path / "halves.py").write_text("def half(case, answer):\n    return 0.5\n")
        (package := tmp_path / "halves-1.dist-info").mkdir()
        (package / "METADATA").write_text("Metadata-Version: 2.1\nName: halves\nVersion: 1\n")
        (package / "entry_points.txt").write_text(f"[fairsweep.checks]\n{name} = halves:half\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    load_plugin.cache_clear()


def users_own(plan):
    roots = CheckGraph(plan.definition, plan.cards).roots.values()
    return [node.name for root in roots for node in root.walk() if isinstance(node.card, UsersCard)]


@pytest.mark.parametrize("has_cards", [True, False], ids=["format 2", "format 1"])
@pytest.mark.parametrize("name", NAMES)
def test_a_rubric_keeps_its_name_in_a_stored_plan_too(name, has_cards):
    plan = plan_of({"it": {"type": name}}, [case_of()], rubrics={name: FAIR})
    plan.cards = plan.cards if has_cards else {}
    upgrade_plan(plan)
    judge = ScriptedJudge(0.9)
    assert results_of(plan, case_of(), "Yes.", judge)["it"].score == 0.9
    assert judge.questions[0].system.startswith("Be fair.")


@pytest.mark.parametrize("name", NAMES)
def test_a_composite_keeps_its_name(name):
    parts = {"yes": {"type": "contains", "value": "Yes", **FLOOR}}
    assert result({"preset": name}, "Yes.", composites={name: {"parts": parts}}).passed


@pytest.mark.parametrize("name", NAMES)
def test_a_plug_in_keeps_its_name(name, install):
    install(name)
    assert result({"type": name, **FLOOR}, "Yes.").score == 0.5


def test_a_shipped_preset_keeps_a_part_whose_name_a_rubric_took():
    plain = plan_of(BOTH, [case_of()])
    plan = plan_of(BOTH, [case_of()], rubrics={"violence": FAIR})
    assert "all/violence" in plan.checks
    assert (users_own(plan), plan.checks["all"]) == (["mine"], plain.checks["all"])


def test_a_shipped_preset_keeps_a_part_whose_name_a_plug_in_took(install):
    install("violence")
    plan = plan_of(BOTH | {"mine": {"type": "violence", **FLOOR}}, [case_of()])
    upgrade_plan(plan)
    assert users_own(plan) == ["mine"]


def test_a_composite_can_hold_a_preset_with_a_part_of_its_name():
    composites = {"violence": {"parts": {"safety": {}}}}
    plan = plan_of({"it": {"type": "violence"}}, [case_of()], composites=composites)
    assert (users_own(plan), "it/safety/violence" in plan.checks) == (["it"], True)


def test_a_plug_in_installed_later_takes_no_name_in_a_stored_run(install):
    plan = plan_of(BOTH, [case_of()])
    upgrade_plan(plan)
    install("violence")
    assert users_own(plan) == []


def test_the_shipped_examples_do_not_calibrate_a_rubric_that_took_their_name():
    plan = plan_of({"mine": {"type": "violence"}}, [case_of()], rubrics={"violence": FAIR})
    with pytest.raises(InputError, match="no labelled examples are shipped"):
        shipped_rows([], plan.definition)
