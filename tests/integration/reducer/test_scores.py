import json
from pathlib import Path

import pytest
from pytest import approx
from scipy import stats

import fairsweep
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.document import result_schema, to_json
from fairsweep.reducer.reduce import result_of
from tests.support.cli import sums
from tests.support.scored_runs import NO_FLOOR, only, reduced, scored, scored_run


def test_the_census_counts_every_case_and_the_range_lets_missing_reps_go_either_way(tmp_path):
    document = scored(
        tmp_path,
        {"a": [[1, 1], [1, 0], [1, None], [0, 0]]},
        cases=lambda n: {"tags": ["in" if n < 3 else "out"]},
        check={"tags": ["in"]},
    )
    (row,) = document.scores
    assert (row.cases, row.measured, row.not_measured, row.not_applicable) == (4, 2, 1, 1)
    assert row.mean == row.pass_rate == 0.75
    assert row.pass_rate_range == row.mean_range == approx((4 / 6, 5 / 6))
    assert row.interval == approx(
        (stats.beta.ppf(0.025, 1.5, 1.5), stats.beta.ppf(0.975, 2.5, 0.5))
    )
    assert (row.pass_at_k, row.pass_hat_k) == ({"1": 0.75, "2": 1}, {"1": 0.75, "2": 0.5})
    assert row.flaky.ids == ["c1"]


def test_what_was_not_measured_is_null(tmp_path):
    document = to_json(scored(tmp_path, {"a": [[1, 1]] * 2, "b": [[1, None]] * 2}))
    row, (pair,) = document["scores"][1], document["pairs"]
    assert [row[key] for key in ("mean", "pass_rate", "interval", "pass_at_k")] == [None] * 4
    assert (pair["delta"], pair["interval"], pair["ties"], pair["excluded"]) == (None, None, 0, 2)
    assert document["verdict"] == "INDETERMINATE"


@pytest.mark.parametrize(
    ("collapse", "mean"),
    [("mean", 0.725), ("median", 0.75), ("all", 0), ("majority", 0.5), ("any", 1)],
)
def test_reps_collapse_as_asked_and_the_pass_rate_stays(tmp_path, collapse, mean):
    (row,) = scored(tmp_path, {"a": [[1, 1, 1, 0.8], [1, 1, 0, 0]]}, collapse=collapse).scores
    assert (row.mean, row.pass_rate) == approx((mean, 5 / 8))


def test_copying_every_rep_ten_times_changes_no_p(tmp_path):
    def p_values(copies):
        scores = {"a": [0] * 8 + [1] * 4, "b": [1] * 10 + [0] * 2}
        copied = {arm: [[score] * copies for score in each] for arm, each in scores.items()}
        document = scored(tmp_path / str(copies), copied, check={"floor": {"uniform_choice": 12}})
        return document.pairs[0].p, document.scores[0].floor.p

    assert p_values(1) == p_values(10) == approx((0.109375, 0.013830), abs=1e-6)


def test_the_floor_test_counts_first_reps_against_each_cases_own_floor(tmp_path):
    (row,) = scored(
        tmp_path,
        {"a": [[1, 0], [1, 0], [0, 1]]},
        cases=lambda n: {"metadata": {"options": [2, 4, 10][n]}},
        check={"floor": {"uniform_choice": "$case.metadata.options"}},
    ).scores
    assert row.floor.value == approx(0.85 / 3)
    assert row.floor.p == approx(stats.poisson_binom([0.5, 0.25, 0.1]).sf(1))
    assert row.floor.above is False


def test_holm_covers_the_live_pairs_and_leaves_controls_and_slices_unadjusted(tmp_path):
    document = scored(
        tmp_path,
        {"a": [0] * 8, "b": [1] * 8, "c": [1] * 6 + [0] * 2, "gold": [1] * 8},
        controls={"gold": {"must": "pass"}},
        cases=lambda n: {"category": "all"},
        pairs=[["c", "b"]],
    )
    found = {(p.arm, p.reference): (p.p_adjusted, p.adjusted, p.outcome) for p in document.pairs}
    assert found == {
        ("b", "a"): (approx(3 / 128), True, "better"),
        ("c", "a"): (approx(2 / 32), True, "underpowered"),
        ("c", "b"): (approx(0.5), True, "underpowered"),
        ("gold", "a"): (approx(1 / 128), False, "better"),
    }
    assert only(document.slices[0].pairs, arm="b").p_adjusted == approx(1 / 128)


def test_the_conclusions_say_who_won_and_when_excluded_cases_could_change_that(tmp_path):
    scores = {
        "direct": [0] * 69 + [1] * 181,
        "cot": [1] * 69 + [0] * 10 + [1] * 171,
        "patchy": [1] * 10 + [None] * 240,
    }
    cot, patchy, *_ = scored(tmp_path, scores).conclusions
    assert cot == "cot beats direct on ok: 69 wins, 10 losses, +23.6 points (16.8 to 30.3)."
    assert "To settle it" in patchy


def test_slices_and_twins_give_the_figures_of_their_cases(tmp_path):
    def case(n):
        return {"category": "ab"[n % 2], "tags": ["low"] * (n < 2), "paired_with": f"c{n ^ 1}"}

    document = scored(tmp_path, {"a": [1, 1, 1, 0, 1, None]}, cases=case)
    found = {(each.by, each.name): each.scores[0].pass_rate for each in document.slices}
    assert found == {("category", "a"): 1, ("category", "b"): 0.5, ("tag", "low"): 1}
    twins = document.scores[0].twins
    assert (twins.pairs, twins.measured, twins.both_passed) == (3, 2, 0.5)
    assert document.arms[0].twins == twins


def test_a_suite_is_saturated_only_when_every_live_arm_passes_at_five(tmp_path):
    easy, hard = [[1, 0, 0, 0, 0]] * 3, [[0] * 5] * 3
    assert "saturated" in " ".join(scored(tmp_path / "1", {"a": easy, "b": easy}).warnings)
    assert "saturated" not in " ".join(scored(tmp_path / "2", {"a": easy, "b": hard}).warnings)


def test_each_arm_has_its_cost_and_its_faults_beside_its_quality(tmp_path, provider):
    def script(body):
        if body["model"] == "stuck":
            return {"message": {"role": "assistant", "content": "1000"}, "finish_reason": "length"}
        return None

    provider.script = script
    definition = {
        "name": "costs",
        "cases": sums(4),
        "models": {"adder": provider.model(), "stuck": provider.model("stuck")},
        "arms": {"good": {"model": "adder"}, "bad": {"model": "stuck"}},
        "checks": {"ok": {"type": "exact", "floor": NO_FLOOR}},
    }
    fairsweep.run(definition, out=tmp_path / "run")
    document = reduced(tmp_path / "run")
    good, bad = document.arms
    assert good.agent_usd + bad.agent_usd == approx(provider.bill_usd)
    assert good.latency.answers == 4
    assert only(document.scores, arm="good").cost_per_pass_usd == approx(good.agent_usd / 4)
    assert only(document.scores, arm="bad").cost_per_pass_usd == approx(bad.agent_usd)
    warnings = " ".join(document.warnings)
    assert "bad gave the same answer" in warnings and "bad had 4 answers cut off" in warnings
    assert "good" not in warnings
    assert provider.url not in json.dumps(to_json(document))


def test_a_stored_result_is_used_only_while_it_is_current(tmp_path):
    run = scored_run(tmp_path, {"a": [1, 0]})
    stored = json.loads((run / "result.json").read_text()) | {"description": "from the file"}
    with Ledger.open(run) as ledger:
        (run / "result.json").write_text(json.dumps(stored))
        assert result_of(ledger).description == "from the file"
        stored["provenance"]["updated_at"] -= 1
        (run / "result.json").write_text(json.dumps(stored))
        assert result_of(ledger).description == ""
        (run / "result.json").write_text('{"cut')
        assert result_of(ledger).scores[0].mean == 0.5


def test_the_published_schema_is_current():
    published = Path(__file__).parents[3] / "docs" / "result.schema.json"
    assert json.loads(published.read_text()) == result_schema()
