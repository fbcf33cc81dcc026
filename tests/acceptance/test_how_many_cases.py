"""`estimate --detect`."""

import json

import pytest

from fairsweep.api import run_to_end
from fairsweep.estimate.estimate import Pilot, estimate
from fairsweep.estimate.estimate_lines import estimate_lines
from fairsweep.scheduler.launching.launch import Options
from fairsweep.scheduler.launching.session import Observer
from fairsweep_definitions.planning.benchmark import Subset
from tests.support.cli import document, fairsweep, sums, write_definition
from tests.support.sweeps import EXACT


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cases(count):
    return [
        {"id": f"c{n}", "input": "?", "expected": "ab"[n // 10 % 2], "category": f"g{n // 10}"}
        for n in range(count)
    ]


def opposed(count=200, **more):
    """Two arms that disagree on every case, and alike on all of a category."""
    arms = {"a": {"constant": "a"}, "b": {"constant": "b"}}
    return {"name": "test", "cases": cases(count), "arms": arms, "checks": {"ok": EXACT}} | more


def sized(folder, gap, definition):
    file, observer = write_definition(folder, "d.yaml", **_nameless(definition)), Observer()
    work = estimate(file, Subset(), Pilot(60, None, Options(), gap), observer)
    return run_to_end(work, observer.interrupts)


def _nameless(definition):
    return {key: value for key, value in definition.items() if key != "name"}


def test_a_small_file_is_said_to_be_and_groups_need_more_cases(tmp_path):
    alone = sized(tmp_path, 0.1, opposed())
    (need,) = alone["pilot"]["detect"]
    assert need["cases"] == pytest.approx(7.85 / 0.1**2 + 2 / 0.1, rel=0.04)
    assert (need["enough"], need["can_show"]) == (False, pytest.approx(0.2, abs=0.01))
    assert "The file is too small: its 200 cases" in "\n".join(estimate_lines(alone))
    (grouped,) = sized(tmp_path, 0.1, opposed(cluster="category"))["pilot"]["detect"]
    assert grouped["cases"] == pytest.approx(10 * need["cases"], rel=0.05)


def test_reps_make_up_for_cases_only_where_the_noise_is_luck(tmp_path):
    rows = [{"case": f"c{n}", "output": ["a", "b"]} for n in range(200)]
    (tmp_path / "coin.jsonl").write_text("\n".join(map(json.dumps, rows)))
    coins = {"a": {"replay": "coin.jsonl"}, "b": {"replay": "coin.jsonl"}}
    (lucky,) = sized(tmp_path, 0.025, opposed(reps=2, arms=coins))["pilot"]["detect"]
    (steady,) = sized(tmp_path, 0.025, opposed(reps=2))["pilot"]["detect"]
    assert (lucky["enough"], lucky["reps"] > 2) == (True, True)
    assert (steady["enough"], steady["reps"]) == (False, 2)


def test_the_dollars_are_the_pilots_scaled_to_the_cases(tmp_path, provider):
    arms = {"solver": {"model": "adder"}, "guess": {"constant": "1000"}}
    models, checks = {"adder": provider.model()}, {"ok": EXACT}
    write_definition(tmp_path, cases=sums(40), models=models, arms=arms, checks=checks)
    asked = ("estimate", "benchmark.yaml", "--pilot", 8, "--json", "--detect")
    assert fairsweep(*asked, 2, cwd=tmp_path).returncode == 2
    pilot = document(fairsweep(*asked, 0.02, cwd=tmp_path))["pilot"]
    (need,) = pilot["detect"]
    assert 0 < need["usd"] == pytest.approx(pilot["cost"]["total_usd"] / 8 * need["cases"])
