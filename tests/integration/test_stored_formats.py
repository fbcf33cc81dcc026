"""A run that any release stored opens, reports, and continues with no call bought again.

A failure here means that users would pay twice. Mend the code or add a migration, not the fixture.
"""

import pytest

import fairsweep
from tests.support import cli
from tests.support.stored_format import FIXTURES, restore
from tests.support.sweeps import all_done

PASS_RATES = {"solver": 1, "agent": 1, "recorded": pytest.approx(2 / 3), "gold": 1}


@pytest.fixture(params=["format_1"])
def stored(request, tmp_path):
    return restore(FIXTURES / request.param, tmp_path)


def pass_rates(result):
    return {row["arm"]: row["pass_rate"] for row in result["scores"] if row["check"] == "correct"}


def test_a_stored_run_opens_and_reports(stored):
    run = fairsweep.open_run(stored)
    assert (run.result["tasks"], pass_rates(run.result)) == (all_done(12), PASS_RATES)
    assert run.result["cost"]["total_usd"] == pytest.approx(0.003169)
    assert [row["output"] for row in run.rows() if row["arm"] == "recorded"][::2] == ["2", "5", "6"]
    report = cli.fairsweep("report", stored, "--format", "html", cwd=stored)
    assert (report.returncode, "What is 2 + 2?" in report.stdout) == (0, True)


def test_a_stored_run_is_rescored_and_extended_with_no_call_bought_again(
    stored, provider, monkeypatch
):
    for name, value in provider.environment.items():
        monkeypatch.setenv(name, value)
    definition = fairsweep.load(stored.parent / "benchmark.yaml")
    definition.checks["sound"].threshold = 0.9
    assert pass_rates(fairsweep.run(definition, out=stored).result) == PASS_RATES
    assert provider.requests == []
    fairsweep.run(definition, out=stored, reps=2, only=["solver", "agent"])
    assert provider.by_model == {"adder": 8, "judge": 6}
