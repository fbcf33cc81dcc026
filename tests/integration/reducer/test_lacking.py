"""A case that one arm lacks is in no count, and counts against whatever is claimed."""

import json

import pytest

import fairsweep
from fairsweep.comparison.baseline import capture, read_baseline, save_baseline
from fairsweep.comparison.compare import compare_runs, exit_code
from fairsweep.comparison.layout import lay_out
from fairsweep.comparison.trend import trend_of
from fairsweep.reducer.frontier import arm_values
from fairsweep.reports.sections.summary import summary
from fairsweep.reports.writers.markdown import render_markdown
from tests.support.scored_runs import reduced, scored, scored_run

WHOLE = [0] * 30 + [1] * 170
PATCHY = [1] * 120 + [None] * 80


def tool_run(folder, gives_up, gate=None):
    """`gives_up` says on how many of 40 cases each arm calls no tool."""
    folder.mkdir(exist_ok=True)
    call = {"name": "search", "arguments": {}, "result": "found"}
    for arm, idle in gives_up.items():
        rows = (
            {"case": f"c{n}", "output": "?", "tool_calls": [call] * (n >= idle)} for n in range(40)
        )
        (folder / f"{arm}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    check = {"type": "tool_reliability"}
    definition = {
        "name": "tools",
        "cases": [{"id": f"c{n}", "input": f"{n}?"} for n in range(40)],
        "arms": {arm: {"replay": f"{arm}.jsonl"} for arm in gives_up},
        "checks": {"ok": check | ({"gate": gate} if gate else {})},
    }
    (folder / "benchmark.json").write_text(json.dumps(definition))
    fairsweep.run(folder / "benchmark.json", out=folder / "run")
    return folder / "run"


def test_an_arm_does_not_win_on_the_cases_that_it_answered(tmp_path):
    (pair,) = scored(tmp_path, {"whole": WHOLE, "patchy": PATCHY}).pairs
    assert (pair.wins, pair.losses, pair.excluded, pair.outcome) == (30, 0, 80, "inconclusive")
    assert pair.interval[0] < -0.25 and pair.interval[1] > 0.15 and pair.exclusions_matter
    assert "patchy has 80 cases not measured" in pair.summary and "To settle it" in pair.summary


def test_a_lead_that_outweighs_the_lacking_cases_stands(tmp_path):
    (pair,) = scored(tmp_path, {"whole": WHOLE, "patchy": [1] * 197 + [None] * 3}).pairs
    assert (pair.outcome, pair.exclusions_matter) == ("better", False)


def test_compare_and_trend_neither_claim_a_gain_nor_rule_out_a_drop(tmp_path):
    before = capture(scored_run(tmp_path / "before", {"a": WHOLE}))
    save_baseline(capture(scored_run(tmp_path / "after", {"a": PATCHY})), tmp_path / "after.json")
    after = read_baseline(tmp_path / "after.json")
    comparison = compare_runs(before, after, max_drop=0.01)
    assert exit_code(comparison, fail_on_regression=False) == 11
    assert "a (after) has 80 cases not measured" in render_markdown(lay_out(comparison))
    assert exit_code(compare_runs(before, after), fail_on_regression=True) == 11
    (step,) = trend_of([before, after]).runs[1].scores
    assert (step.outcome, step.exclusions_matter) == ("inconclusive", True)
    # Cases that neither run measured could have moved either way.
    assert exit_code(compare_runs(after, after, max_drop=0.1), fail_on_regression=False) == 11


def test_cases_outside_one_runs_sample_are_not_lacking(tmp_path):
    runs = [
        capture(scored_run(tmp_path / str(seed), {"a": [1] * 40}, check={"sample": 30}, seed=seed))
        for seed in (0, 1)
    ]
    (pair,) = compare_runs(*runs, allow_incomparable=True).pairs
    assert pair.lacks == [] and 20 <= pair.ties < 30


@pytest.mark.parametrize(
    "gate", [{"max_drop": 0.15}, {"no_regression": True}, {"min_pass_rate": 0.9}]
)
@pytest.mark.parametrize(("idle", "verdict"), [(5, "PASS"), (20, "INDETERMINATE")])
def test_an_arm_that_gives_up_passes_no_gate_by_it(tmp_path, gate, idle, verdict):
    document = reduced(tool_run(tmp_path, {"old": 5, "new": idle}, gate))
    assert document.verdict == verdict
    assert ("use a check that scores every answer" in document.reasons[0]) == (idle == 20)


def test_an_arm_that_gives_up_between_runs_does_not_rule_out_a_drop(tmp_path):
    before, after = (capture(tool_run(tmp_path / str(idle), {"a": idle})) for idle in (5, 20))
    assert exit_code(compare_runs(before, before, max_drop=0.15), fail_on_regression=True) == 0
    assert exit_code(compare_runs(before, after, max_drop=0.15), fail_on_regression=False) == 11


def test_the_frontier_counts_a_lacking_case_as_failed(tmp_path):
    scores = {
        "sparse": [1] * 2 + [None] * 38,
        "patchy": [1] * 24 + [None] * 16,
        "whole": [1] * 34 + [0] * 6,
    }
    document = scored(tmp_path, scores)
    for cost, arm in enumerate(document.arms, start=1):
        arm.cost_per_answer_usd = cost
    found = [(value.rate, value.on_frontier) for value in arm_values(document, document.scores)]
    assert found == [(0.05, False), (0.6, True), (0.85, True)]


def test_a_void_runs_summary_passes_no_gate(tmp_path):
    gates = [{"min_pass_rate": 0.5}, {"min_measured": 1}]
    document = scored(tmp_path, {"a": [1, 1, 1, None]}, check={"gate": gates})
    assert "Gates: 1 not judged, 1 void." in repr(list(summary(document, None)))


@pytest.mark.parametrize("version", [{}, {"method_version": 1}])
def test_a_result_stored_under_an_earlier_method_is_reduced_again(tmp_path, version):
    run = scored_run(tmp_path, {"whole": WHOLE, "patchy": PATCHY})
    stored = json.loads((run / "result.json").read_text())
    del stored["method_version"]
    stored["pairs"][0]["outcome"] = "better"
    (run / "result.json").write_text(json.dumps(stored | version))
    assert fairsweep.open_run(run).result["pairs"][0]["outcome"] == "inconclusive"
