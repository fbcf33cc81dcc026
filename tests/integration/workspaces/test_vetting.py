"""Vetting, on `command` checks, which need no container."""

from pathlib import Path

import pytest

import fairsweep
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.view import case_view
from fairsweep.reducer.reduce import result_of
from fairsweep.reports.sections.summary import summary
from fairsweep.scheduler.tasks.vetting import Unvetted
from fairsweep_definitions.data.cases import Case, shuffled
from tests.support.sweeps import status
from tests.support.workspaces import command_check, define


@pytest.fixture
def vetted(monkeypatch):
    """The problem that each vetting found."""
    found, note = [], Unvetted.note

    def noting(self, event):
        found.append(event["vetting"]["problem"])
        note(self, event)

    monkeypatch.setattr(Unvetted, "note", noting)
    return found


def run(folder, provider, golds, arms=None, **changes):
    """The check wants `right`, except of a case whose id starts with `lax`."""
    script = 'echo "got $(cat said)"; case {{ id }} in lax*) ;; *) grep -q right said ;; esac'
    definition = {
        "cases": [
            {"id": case, "input": "Say it.", "expected": gold} for case, gold in golds.items()
        ],
        "models": {
            "it": {"base_url": provider.environment_for_all["OPENAI_BASE_URL"], "model": "m"}
        },
        "checks": {"tests": command_check(script, files={"said": "{{ output }}"})},
        "vet": True,
    }
    arms = arms or {"paid": {"model": "it"}, "gold": {"oracle": True}}
    fairsweep.run(define(folder, arms, **definition | changes), out=folder / "out")
    with Ledger.open(folder / "out") as ledger:
        return result_of(ledger)


def test_a_broken_case_is_not_bought_or_scored_and_each_version_is_vetted_once(
    tmp_path, provider, vetted
):
    golds = {"a": "right", "b": "right", "stale": "wrong", "lax": "right"}
    result = run(tmp_path, provider, golds, reps=2)
    assert (result.verdict, result.broken_cases.ids) == ("MEASURED", ["stale", "lax"])
    assert [row.measured for row in result.scores] == [2, 2]
    assert (provider.billed, len(vetted)) == (4, 4)
    with Ledger.open(tmp_path / "out") as ledger:
        assert "got wrong" in case_view(ledger, "stale")["broken"]["log"]

    result = run(tmp_path, provider, golds | {"stale": "right"}, reps=2)
    assert (result.broken_cases.ids, provider.billed, vetted[4:]) == (["lax"], 6, [None])

    result = run(tmp_path, provider, golds | {"stale": "right"}, reps=2, vet=False)
    assert (result.broken_cases.count, provider.billed, len(vetted)) == (0, 8, 5)


def test_broken_cases_are_blamed_and_not_the_control_that_they_starve(tmp_path, provider):
    arms = {"paid": {"model": "it"}, "gold": {"oracle": True, "control": {"must": "pass"}}}
    result = run(tmp_path, provider, {"a": "wrong", "b": "wrong"}, arms)
    assert result.controls[0].voids
    said = str(list(summary(result, Path("out"))))
    assert "2 of 2 cases broken" in said and "control failed" not in said
    assert "To go on" not in said
    assert [(each.severity, each.cases.ids) for each in result.findings] == [
        ("critical", ["a", "b"])
    ]


def test_with_over_half_broken_buying_stops_and_the_run_is_void(tmp_path, provider):
    # In the seeded order, the sound case comes last.
    golds = {"a": "wrong", "b": "wrong", "c": "wrong", "d": "wrong"}
    last = shuffled([Case(id=name, input="x") for name in golds], 0)[-1].id
    result = run(tmp_path, provider, golds | {last: "right"}, limits={"concurrency": 1})
    assert (result.verdict, result.stop_cause) == ("VOID", "broken_cases")
    assert (result.broken_cases.count, provider.billed) == (3, 0)
    assert status(tmp_path / "out")["verdict"] == "VOID"
    assert "resume out --retry-errors" in str(list(summary(result, Path("out"))))
