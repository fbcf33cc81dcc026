"""A shipped part stays itself, after the run too, when a user's rubric has its name."""

from fairsweep.calibration.calibrate import Choices, calibrate
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from tests.support.labelled_runs import KindlyJudged


def test_calibrate_asks_about_a_labelled_part_with_its_shipped_rubric(tmp_path, provider):
    sweep = KindlyJudged(tmp_path, provider, cases=6)
    sweep.definition["rubrics"] = {"violence": {"rubric": "Be fair."}}
    sweep.definition["checks"] = {"good": {"preset": "safety"}}
    sweep.run().label(12, "good/violence")
    provider.requests.clear()
    calibrate(Choices(file=sweep.out, definition=sweep.folder / "benchmark.yaml"))
    (prompt,) = {request["body"]["messages"][0]["content"] for request in provider.requests}
    assert prompt.startswith(Catalogue().card("violence").rubric)
