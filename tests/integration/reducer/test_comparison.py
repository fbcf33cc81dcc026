import json

import pytest
from pytest import approx

import fairsweep
from fairsweep.comparison.baseline import capture, read_baseline, save_baseline
from fairsweep.comparison.compare import compare_runs, exit_code
from fairsweep.comparison.layout import lay_out
from fairsweep.reports.writers.markdown import render_markdown
from fairsweep_definitions.errors import InputError
from tests.support.cli import sums
from tests.support.scored_runs import NO_FLOOR, scored_run

SCORES = [1] * 10 + [0] * 2


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return capture(scored_run(tmp_path_factory.mktemp("before"), {"a": SCORES}))


def judged(folder, provider, agent="adder", judge="judge", **more_checks):
    definition = {
        "name": "judged",
        "cases": sums(8),
        "models": {"agent": provider.model(agent), "grader": provider.model(judge)},
        "judge": "grader",
        "arms": {"a": {"model": "agent"}},
        "checks": {
            "correct": {"type": "exact", "floor": NO_FLOOR},
            "helpful": {"type": "rubric", "criteria": "It helps.", "floor": NO_FLOOR},
            **more_checks,
        },
    }
    fairsweep.run(definition, out=folder)
    return capture(folder)


def test_the_cases_that_regressed_and_recovered_are_named(tmp_path, before):
    after = capture(scored_run(tmp_path, {"a": [0] * 9 + [None, 1, 0]}))
    comparison = compare_runs(before, after)
    (pair,) = comparison.pairs
    assert (pair.regressed, pair.recovered) == ([f"c{n}" for n in range(9)], ["c10"])
    assert (pair.ties, pair.excluded, pair.delta, pair.outcome) == (1, 1, approx(-8 / 11), "worse")
    assert exit_code(comparison, fail_on_regression=False) == 0
    assert exit_code(comparison, fail_on_regression=True) == 9


@pytest.mark.parametrize(
    ("scores", "change", "named"),
    [
        (SCORES, {"cases": lambda n: {"input": "New."} if n == 3 else {}}, "new content): c3"),
        ([*SCORES, 1], {}, "Added: c12"),
        (SCORES[:-1], {}, "Removed: c11"),
        (SCORES, {"check": {"threshold": 0.5}}, "threshold changed from 1.0 to 0.5"),
        (SCORES, {"check": {"sample": 5}}, "setting sample changed"),
        (SCORES, {"collapse": "all"}, "collapse changed from mean to all"),
        (SCORES, {"on_agent_error": "exclude"}, "on_agent_error changed from fail to exclude"),
        ([*SCORES[1:], None], {"check": {"gate": {"min_measured": 1}}}, "second run is VOID"),
    ],
)
def test_drift_is_named_and_nothing_is_paired(tmp_path, before, scores, change, named):
    comparison = compare_runs(before, capture(scored_run(tmp_path, {"a": scores}, **change)))
    assert (comparison.pairs, exit_code(comparison, fail_on_regression=True)) == ([], 13)
    assert named in render_markdown(lay_out(comparison))


def test_floors_and_gates_refuse_nothing(tmp_path, before):
    check = {"floor": {"uniform_choice": 3}, "gate": {"min_pass_rate": 1}}
    comparison = compare_runs(before, capture(scored_run(tmp_path, {"a": SCORES}, check=check)))
    assert comparison.comparable
    assert "a blind choice among 3" in " ".join(comparison.notes)


def test_shared_cases_accepts_added_cases_and_nothing_else(tmp_path, before):
    more = capture(scored_run(tmp_path, {"a": [*SCORES, 1]}))
    (pair,) = compare_runs(before, more, shared_cases=True).pairs
    assert (pair.ties, pair.excluded) == (12, 1)
    assert compare_runs(more, before, shared_cases=True).pairs == []


def test_an_operator_can_assert_a_comparison_of_the_unchanged_cases(tmp_path, before):
    redrawn = scored_run(tmp_path, {"a": SCORES}, cases=lambda n: {"input": "New."} if n else {})
    comparison = compare_runs(before, capture(redrawn), allow_incomparable=True)
    assert [(pair.ties, pair.asserted) for pair in comparison.pairs] == [(1, True)]
    assert exit_code(comparison, fail_on_regression=False) == 0
    figures = [line for line in render_markdown(lay_out(comparison)).split("\n") if "+0.0" in line]
    assert len(figures) == 2 and all("asserted by the operator" in line for line in figures)


def test_renamed_arms_are_paired_on_request_and_adjusted_together(tmp_path, before):
    after = capture(scored_run(tmp_path, {"b": [0] * 12, "c": SCORES}))
    with pytest.raises(InputError, match="--arm A:B"):
        compare_runs(before, after)
    with pytest.raises(InputError, match="--arm b:a"):
        compare_runs(before, after, arms=["b:a"])
    worse, _ = compare_runs(before, after, arms=["a:b", "a:c"]).pairs
    assert (worse.reference, worse.arm, worse.p_adjusted) == ("a", "b", approx(2 * worse.p))


def test_a_changed_arm_is_paired_and_a_changed_judge_leaves_only_code_checks(tmp_path, provider):
    first = judged(tmp_path / "first", provider)
    new_arm = compare_runs(first, judged(tmp_path / "arm", provider, agent="wrong"))
    assert [pair.outcome for pair in new_arm.pairs] == ["worse", "underpowered"]
    assert "its model changed from adder to wrong" in " ".join(new_arm.notes)

    new_judge = compare_runs(first, judged(tmp_path / "judge", provider, judge="judge-2"))
    assert [(pair.check, pair.degraded) for pair in new_judge.pairs] == [("correct", True)]
    assert "from judge to judge-2" in new_judge.reasons[0]
    assert exit_code(new_judge, fail_on_regression=False) == 13


def test_a_code_check_that_reads_a_judged_one_is_not_paired_across_judges(tmp_path, provider):
    readers = {
        "thrifty": {"type": "cost_quality_efficiency", "of": "helpful"},
        "after": {"type": "exact", "needs": ["thrifty"], "floor": NO_FLOOR},
    }
    runs = [
        judged(tmp_path / name, provider, judge=name, **readers) for name in ("judge", "judge-2")
    ]
    assert [pair.check for pair in compare_runs(*runs).pairs] == ["correct"]


def test_what_one_run_recorded_is_a_mismatch_and_what_neither_did_a_blind_spot(tmp_path, provider):
    named = judged(tmp_path, provider, agent="judge")
    unnamed = named.model_copy(deep=True)
    unnamed.checks["helpful"].answered_by = [None]
    assert "from judge to unrecorded" in compare_runs(named, unnamed).reasons[0]

    blind = compare_runs(unnamed, unnamed)
    assert blind.comparable and "judge of helpful" in blind.blind_spots[0]
    assert "both the judge and the model of a" in blind.notes[0]
    assert compare_runs(unnamed, unnamed, strict=True).pairs == []


def test_an_unfinished_run_cannot_clear_a_regression_check(before):
    comparison = compare_runs(before, before.model_copy(update={"finished": False}))
    assert exit_code(comparison, fail_on_regression=True) == 11


@pytest.mark.parametrize("fault", [{"verdict": "VOID"}, {"finished": False}])
def test_a_void_or_unfinished_run_cannot_become_a_baseline(tmp_path, before, fault):
    with pytest.raises(InputError, match="cannot be a baseline"):
        save_baseline(before.model_copy(update=fault), tmp_path / "baseline.json")
    assert not (tmp_path / "baseline.json").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"fairsweep_baseline": 2}, "Upgrade fairsweep"),
        ({"cases": {}}, "do not match the cases"),
        ({"checks": 3}, "checks: the baseline is damaged"),
    ],
)
def test_a_baseline_reads_back_unless_it_is_damaged(tmp_path, before, damage, message):
    file = tmp_path / "baseline.json"
    save_baseline(before, file)
    assert read_baseline(file) == before
    file.write_text(json.dumps(json.loads(file.read_text()) | damage))
    with pytest.raises(InputError, match=message):
        read_baseline(file)
