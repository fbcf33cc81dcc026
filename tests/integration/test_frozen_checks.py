"""A run goes on with the rubrics, presets and thresholds that it began with."""

import json

import pytest

import fairsweep
from fairsweep.api import run_to_end
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.launching.launch import Options, resume
from fairsweep.scheduler.launching.session import Observer
from fairsweep_definitions.checks.catalogue import lookup
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from tests.support.cli import sums, write_definition
from tests.support.stored_format import query
from tests.support.sweeps import all_done


@pytest.fixture
def stopped(tmp_path, provider):
    """A judged run that ran out of credit part of the way."""
    write_definition(
        tmp_path,
        cases=sums(4),
        models={"judge": provider.model("judge")},
        judge="judge",
        arms={"fixed": {"oracle": True}},
        checks={"clear": {"type": "coherence"}, "talk": {"preset": "user-experience"}},
        limits={"concurrency": 1},
    )
    provider.script = lambda _: '{"explanation": "Fair.", "score": 0.9}'
    provider.quota = 8
    run = fairsweep.run(tmp_path / "benchmark.yaml", out=tmp_path / "out")
    assert 0 < run.result["tasks"]["done"] < 4
    provider.quota = None
    provider.requests.clear()
    return run.folder


@pytest.fixture
def install(monkeypatch):
    """Stands for an upgrade that changes built-in cards."""

    def install(**changes):
        def shipped(key, before=lookup._shipped):
            return before(key) and before(key).model_copy(update=changes.get(key))

        monkeypatch.setattr(lookup, "_shipped", shipped)

    return install


NEW_RUBRIC = {"rubric": "A newer rubric.", "threshold": 0.95}
FEWER_PARTS = {"parts": dict([*Catalogue().card("user-experience").parts.items()][:1])}


def resumed(run):
    observer = Observer()
    run_to_end(resume(run, Options(), observer), observer.interrupts)
    return fairsweep.open_run(run).result


def forget_cards(run):
    """Leave the plan as format 1 stored it."""
    with LedgerWriter.at(run) as ledger:
        ledger.set_meta("plan", ledger.meta("plan") | {"cards": {}})
        ledger.commit()


def test_an_upgrade_changes_nothing_in_a_resumed_run(stopped, provider, install):
    install(**{"coherence": NEW_RUBRIC, "user-experience": FEWER_PARTS})
    result = resumed(stopped)
    assert (result["tasks"], provider.counts["repeats"]) == (all_done(4), 0)
    assert "newer rubric" not in str(provider.requests)
    assert [row["pass_rate"] for row in result["scores"] if row["check"] == "clear"] == [1]
    assert "installed" not in " ".join(result["warnings"])


def test_a_plan_without_cards_keeps_its_rulings_and_says_what_differs(stopped, provider, install):
    forget_cards(stopped)
    rulings = set(query(stopped, "SELECT key, body FROM rulings"))
    install(coherence={"rubric": "A newer rubric."})
    (warning, *_) = (each for each in resumed(stopped)["warnings"] if "installed" in each)
    assert "of clear differs" in warning
    assert rulings < set(query(stopped, "SELECT key, body FROM rulings"))


def test_a_plan_without_cards_is_refused_if_a_preset_has_other_parts(stopped, provider, install):
    forget_cards(stopped)
    install(**{"user-experience": FEWER_PARTS})
    with pytest.raises(fairsweep.InputError, match="had other parts"):
        resumed(stopped)
    assert provider.requests == []


def test_running_the_definition_again_says_that_it_takes_the_new_rubric(stopped, install, capsys):
    install(coherence=NEW_RUBRIC)
    run = fairsweep.run(stopped.parent / "benchmark.yaml", out=stopped)
    assert "rubric or threshold of clear" in capsys.readouterr().err
    assert [row["pass_rate"] for row in run.result["scores"] if row["check"] == "clear"] == [0]


def test_every_built_in_card_comes_back_as_it_was_stored():
    catalogue = Catalogue()
    installed = catalogue.shipped()
    stored = Catalogue(frozen=json.loads(json.dumps(catalogue.used)))
    assert [stored.card(card.key) for card in installed] == installed
