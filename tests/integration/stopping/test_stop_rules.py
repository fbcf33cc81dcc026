"""What `stop_early` decides, on real runs of recorded scores."""

import numpy as np
import pytest

import fairsweep
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.benchmark import Subset
from fairsweep_definitions.planning.prepare import prepare
from tests.support.scored_runs import NO_FLOOR, only, scored, scored_definition

CASES = 300
PAIRS, BEST = {"goal": "pairs"}, {"goal": "best"}


def passing(rate, seed=0, cases=CASES):
    """Exactly this share of passes, spread at random."""
    return (np.random.default_rng(seed).permutation(cases) < rate * cases).astype(int).tolist()


def stops(result):
    return {row.arm: row.cases for row in result.stop_early.stops}


def test_each_arm_stops_with_its_pair_and_the_reference_last(tmp_path):
    scores = {"old": passing(0.5), "awful": passing(0), "good": passing(0.85, 1)}
    result = scored(tmp_path, scores, stop_early=PAIRS)
    at = stops(result)
    assert at["awful"] < at["good"] == at["old"] < CASES
    assert (result.status, result.verdict, result.best) == ("finished", "MEASURED", None)
    assert result.tasks.done + result.tasks.spared == 3 * CASES
    for arm, outcome in (("awful", "worse"), ("good", "better")):
        pair, score = only(result.pairs, arm=arm), only(result.scores, arm=arm)
        assert (pair.outcome, pair.anytime, pair.excluded) == (outcome, True, 0)
        assert pair.p < pair.p_adjusted <= 0.05
        assert (score.measured, score.not_measured) == (at[arm], 0)
        assert (score.spared, score.anytime) == (CASES - at[arm], True)


def test_an_undecided_pair_goes_to_the_end_and_gets_the_fixed_size_test(tmp_path):
    scores = {"old": [0] * 12 + [1] * 88, "awful": [0] * 100, "new": [1] * 98 + [0] * 2}
    result = scored(tmp_path, scores, stop_early=PAIRS)
    assert list(stops(result)) == ["awful"]
    pair = only(result.pairs, arm="new")
    assert (pair.outcome, pair.anytime, pair.wins, pair.losses) == ("better", False, 12, 2)
    assert pair.p_adjusted == pytest.approx(pair.p * 0.05 / 0.04)
    assert not only(result.scores, arm="old").anytime


@pytest.mark.parametrize("goal", ["pairs", "best"])
def test_arms_within_the_margin_stop_as_equivalent(tmp_path, goal):
    scores = {"old": passing(0.7), "copy": passing(0.7)}
    result = scored(tmp_path, scores, stop_early={"goal": goal, "margin": 0.1})
    (pair,) = result.pairs
    assert (pair.outcome, pair.anytime) == ("equivalent", True)
    assert -0.1 < pair.interval[0] < 0 < pair.interval[1] < 0.1
    assert [row.reason for row in result.stop_early.stops] == ["equivalent"] * 2
    assert result.best == (["old", "copy"] if goal == "best" else None)


def test_the_best_is_found_though_it_is_not_the_reference(tmp_path):
    scores = {"low": passing(0.1), "middle": passing(0.6, 1), "top": passing(0.95, 2)}
    result = scored(tmp_path, scores, stop_early=BEST)
    assert result.best == ["top"]
    assert only(result.stop_early.stops, arm="middle").beaten_by == "top"
    assert stops(result)["low"] < stops(result)["middle"] == stops(result)["top"]
    assert result.conclusions[0] == "top is the best arm on ok: every other was dropped."


def test_failures_that_went_unmeasured_do_not_make_a_winner(tmp_path):
    lucky = [score or None for score in passing(0.6, 1)]
    result = scored(tmp_path, {"old": passing(0.6), "lucky": lucky}, stop_early=BEST)
    assert (result.best, result.tasks.spared) == (["old", "lucky"], 0)


@pytest.mark.parametrize(
    ("gate", "verdict", "stops_early"),
    [
        ({"min_pass_rate": 0.7}, "PASS", True),
        ({"min_pass_rate": 0.93}, "FAIL", True),
        ({"min_pass_at": {1: 0.7}}, "PASS", True),
        ({"min_pass_hat": {1: 0.85}}, "PASS", False),
        ({"min_measured": 0.9}, "PASS", True),
        ({"min_measured": 1}, "PASS", False),
        ({"above_floor": True}, "PASS", True),
        ({"min_pass_rate": 0.6, "tags": ["odd"]}, "PASS", True),
    ],
)
def test_an_arm_goes_on_until_its_gate_is_decided(tmp_path, gate, verdict, stops_early):
    result = scored(
        tmp_path,
        {"old": passing(0), "new": passing(0.85)},
        cases=lambda n: {"tags": ["odd"] * (n % 2)},
        check={
            "gate": {"arms": ["new"], **gate},
            "floor": {"prior_rate": {"positives": 3, "total": 5}},
        },
        stop_early=PAIRS,
    )
    at = stops(result)
    assert result.verdict == verdict
    assert at["old"] < at["new"] < CASES if stops_early else "new" not in at


def test_a_dropped_arm_goes_on_for_a_gate_on_another_check(tmp_path):
    exact = {"type": "exact", "floor": NO_FLOOR, "gate": {"arms": ["old"], "min_pass_rate": 1}}
    result = scored(
        tmp_path,
        {"old": passing(0), "new": passing(1)},
        cases=lambda n: {"expected": f"answer {n}"},
        checks={"ok": {"type": "recorded", "field": "score", "floor": NO_FLOOR}, "safe": exact},
        stop_early={"check": "ok", "goal": "best"},
    )
    assert (result.verdict, result.best, stops(result)) == (
        "PASS",
        ["new"],
        {"new": 20, "old": None},
    )
    assert only(result.scores, arm="old", check="safe").measured == CASES


@pytest.mark.parametrize(
    ("gate", "rate", "verdict"),
    [
        ({"no_regression": True}, 0.5, "FAIL"),
        ({"max_drop": 0.2}, 0.5, "FAIL"),
        ({"max_drop": 0.5}, 0.75, "PASS"),
    ],
)
def test_a_paired_gate_holds_both_its_arms(tmp_path, gate, rate, verdict):
    scores = {"old": passing(1), "new": passing(rate)}
    result = scored(tmp_path, scores, check={"gate": gate}, stop_early=PAIRS)
    assert result.verdict == verdict
    assert stops(result)["old"] == stops(result)["new"] < CASES
    if "max_drop" in gate:
        low, high = result.pairs[0].interval
        assert not low <= -gate["max_drop"] <= high


def test_controls_run_whole_with_all_that_they_need_of_a_live_arm(tmp_path):
    scores = {"old": passing(1), "new": passing(0), "junk": passing(0), "weak": passing(0.5)}
    controls = {
        "junk": {"must": "fail", "rate": 0.1, "gating": False},
        "weak": {"must": "lose", "sample": 120, "gating": False},
    }
    result = scored(tmp_path, scores, controls=controls, stop_early=PAIRS)
    assert [(row.measured, row.tripped) for row in result.controls] == [(CASES, True), (120, True)]
    assert stops(result) == {"new": 20, "old": 120}
    assert not only(result.pairs, arm="weak").anytime


def test_a_new_seed_or_a_new_arm_is_decided_from_the_start(tmp_path):
    scores = {"old": passing(0.3), "new": passing(0.7, 1)}
    scored(tmp_path / "changed", scores, stop_early=BEST)
    scores["top"] = passing(1)
    changed, fresh = (
        scored(tmp_path / name, scores, seed=5, stop_early=BEST) for name in ("changed", "fresh")
    )
    assert changed.best == ["top"]
    assert (stops(changed), changed.pairs) == (stops(fresh), fresh.pairs)


@pytest.mark.parametrize(
    ("arms", "settings", "message"),
    [
        (2, {"check": "okay"}, r"stop_early.check.*`okay`"),
        (2, {"goal": "winner"}, "stop_early.goal"),
        (2, {"margin": 2}, "stop_early.margin"),
        (2, {"margin": 0}, "stop_early.margin"),
        (1, {"goal": "best"}, "there are not two"),
    ],
)
def test_a_mistake_is_refused_with_its_place(tmp_path, arms, settings, message):
    file = scored_definition(tmp_path, {f"a{n}": [1] for n in range(arms)}, stop_early=settings)
    with pytest.raises(InputError, match=message):
        fairsweep.run(file, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_cut_to_one_arm_runs_it_whole(tmp_path):
    file = scored_definition(tmp_path, {"old": [1], "new": [1]}, stop_early=BEST)
    plan = prepare(file, Subset(only=("new",))).plan
    assert plan.definition.stop_early is None
    assert "`stop_early` is not applied" in plan.warnings[-1]
