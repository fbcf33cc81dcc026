"""`holdout`: cases that are set aside."""

import pytest

import fairsweep as api
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.benchmark import Subset
from fairsweep_definitions.planning.prepare import prepare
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


def ids(definition, **cut):
    return {case.id for case in prepare(definition, Subset(**cut)).cases}


def test_the_holdout_is_apart_from_every_cut_and_new_cases_move_none_across():
    definition = opposed(holdout=0.3)
    aside, rest = ids(definition, holdout=True), ids(definition)
    assert (len(aside) + len(rest), aside & rest) == (200, set())
    assert 45 <= len(aside) <= 75
    assert ids(definition, limit=20) < rest
    assert ids(opposed(300, holdout=0.3), holdout=True) & (aside | rest) == aside
    with pytest.raises(InputError, match="no case is held out"):
        ids(opposed(), holdout=True)
    with pytest.raises(InputError, match="sets none of the cases aside"):
        ids(opposed(3, holdout=0.001))


def test_groups_and_twins_are_held_out_whole():
    aside = ids(opposed(holdout=0.3, cluster="category"), holdout=True)
    assert len(aside) == 10 * len({int(case[1:]) // 10 for case in aside})
    twinned = opposed(holdout=0.3)
    for n in range(100):
        twinned["cases"][n]["paired_with"] = f"c{n + 100}"
    aside = ids(twinned, holdout=True)
    assert len(aside) == 2 * len({int(case[1:]) % 100 for case in aside})


def test_each_new_look_at_the_holdout_is_counted():
    def notes(out, holdout=True, **more):
        run = api.run(opposed(20, holdout=0.3, **more), out=out, holdout=holdout, quiet=True)
        return " ".join(run.result["warnings"])

    assert "opened 1 time." in notes("first")
    assert "opened 1 time." in notes("first")
    assert "opened 2 times." in notes("second")
    assert "opened 3 times." in notes("second", arms={"a": {"constant": "c"}})
    assert "opened" not in notes("second", holdout=False)
