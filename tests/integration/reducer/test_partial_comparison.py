"""Comparing a seeded sample or mended golds with a whole baseline, and pilots in a trend."""

import pytest

import fairsweep
from fairsweep.comparison.baseline import capture, read_baseline, save_baseline
from fairsweep.comparison.compare import compare_runs, exit_code
from fairsweep.comparison.trend import trend_of
from tests.support.scored_runs import scored_definition


@pytest.fixture
def ran(tmp_path_factory):
    def run(score=1, count=40, change=lambda _: {}, share=None, **flags):
        folder = tmp_path_factory.mktemp("run")

        def case(n):
            return {"expected": "old", "tags": ["odd"] * (n % 2)} | change(n)

        file = scored_definition(folder, {"a": [score] * count}, cases=case, holdout=share)
        fairsweep.run(file, out=folder / "run", quiet=True, **flags)
        save_baseline(capture(folder / "run"), folder / "baseline.json")
        return read_baseline(folder / "baseline.json")

    return run


def test_a_seeded_sample_is_paired_and_a_chosen_one_is_not(ran):
    whole, sample = ran(), ran(0, limit=10)
    comparison = compare_runs(whole, sample)
    assert (comparison.comparable, comparison.drift.unsampled) == (True, 30)
    assert (comparison.pairs[0].losses, exit_code(comparison, fail_on_regression=True)) == (10, 9)
    assert "seeded sample" in comparison.notes[0]
    assert compare_runs(sample, whole).pairs[0].wins == 10
    assert not compare_runs(whole, ran(limit=10, tags="odd")).comparable
    assert not compare_runs(whole, ran(count=39)).comparable


def test_a_few_mended_golds_are_left_out_and_other_changes_refused(ran):
    def changed(field, count):
        return ran(change=lambda n: {field: "new"} if n < count else {})

    whole = ran()
    comparison = compare_runs(whole, changed("expected", 2))
    assert (comparison.comparable, comparison.drift.mended) == (True, ["c0", "c1"])
    assert comparison.pairs[0].ties == 38
    assert "2 cases changed" in comparison.notes[0]
    assert not compare_runs(whole, changed("expected", 5)).comparable
    assert not compare_runs(whole, changed("input", 1)).comparable


def test_neither_a_pilot_nor_the_holdout_breaks_a_trend(ran):
    whole, odd = ran(share=0.3), ran(0, share=0.3, limit=5, tags="odd")
    runs = [odd, whole, ran(share=0.3, limit=5), odd, ran(share=0.3, holdout=True)]
    trend = trend_of([*runs, ran(0, share=0.3)])
    assert not any(run.broken or run.reasons for run in trend.runs)
    assert [run.aside for run in trend.runs] == ["pilot", None, "pilot", "pilot", "holdout", None]
    assert (trend.runs[-1].scores[0].delta, trend.runs[-1].scores[0].outcome) == (-1, "worse")
