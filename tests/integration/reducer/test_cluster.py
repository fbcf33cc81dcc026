"""`cluster` makes the group the unit of every interval and test."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from fairsweep.comparison.baseline import capture
from fairsweep.comparison.compare import compare_runs
from fairsweep.statistics.contrast import contrast
from fairsweep.statistics.groups import grouped_error, share_interval
from fairsweep.statistics.preference import bradley_terry
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.prepare import prepare
from tests.support.scored_runs import only, scored, scored_definition, scored_run

# Six subjects of twenty cases. All of the lead is in two of them.
OLD = [0] * 40 + [1, 0] * 40
NEW = [1] * 40 + [1, 0] * 20 + [1, 0, 0, 0] * 10


def subjects(n):
    return {"category": f"s{n // 20}", "metadata": {"subject": n // 20}}


@pytest.mark.parametrize("cluster", ["category", "metadata.subject"])
def test_a_lead_in_two_subjects_of_six_is_no_lead_on_new_subjects(tmp_path, cluster):
    check = {"floor": {"prior_rate": {"positives": 4, "total": 10}}, "gate": {"above_floor": True}}
    settings = {"scores": {"old": OLD, "new": NEW}, "cases": subjects, "check": check}
    plain = scored(tmp_path / "plain", **settings)
    grouped = scored(tmp_path / "grouped", **settings, cluster=cluster)
    assert (plain.pairs[0].outcome, grouped.pairs[0].outcome) == ("better", "inconclusive")
    narrow, wide = (only(each.scores, arm="new") for each in (plain, grouped))
    assert wide.interval[0] < narrow.interval[0] - 0.15 and wide.mean_interval == wide.interval
    assert (narrow.floor.above, wide.floor.above) == (True, False)
    assert [only(each.gates, arm="new").status for each in (plain, grouped)] == ["passed", "failed"]
    assert grouped.cluster.groups == 6
    # A slice of one subject speaks of that subject alone.
    assert grouped.slices == plain.slices


def test_compare_uses_the_groups_of_either_run(tmp_path):
    old = capture(scored_run(tmp_path / "old", {"a": OLD}, cases=subjects))
    new = capture(scored_run(tmp_path / "new", {"a": NEW}, cases=subjects, cluster="category"))
    plain = new.model_copy(update={"groups": None})
    found = [
        compare_runs(*runs).pairs[0].outcome for runs in ((old, plain), (old, new), (new, old))
    ]
    assert found == ["better", "inconclusive", "inconclusive"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cluster": "subject"}, "names no group"),
        ({"cluster": "metadata.subjct"}, "(?s)has no `metadata.subjct`.*subject"),
        ({"cluster": "category", "stop_early": {}}, "Remove `stop_early`"),
        ({"cluster": "category", "cases": lambda n: {"category": "one"}}, "the same `category`"),
        ({"cluster": "category", "cases": lambda n: subjects(n) if n else {}}, "c0.* has no"),
    ],
)
def test_groups_that_cannot_be_used_are_refused(tmp_path, settings, message):
    file = scored_definition(tmp_path, {"old": OLD, "new": NEW}, **{"cases": subjects} | settings)
    with pytest.raises(InputError, match=message):
        prepare(file)


def test_with_equal_groups_the_error_is_that_of_their_means():
    values = np.random.default_rng(0).random((7, 5))
    error = grouped_error(values.ravel(), np.repeat(np.arange(7), 5))
    assert error == approx((stats.sem(values.mean(axis=1)) ** 2, 6))


@pytest.mark.parametrize("groups", [1, 2, 10, 200])
def test_no_interval_is_narrower_for_its_groups(groups):
    random = np.random.default_rng(groups)
    for _ in range(20):
        numbers, (ours, theirs) = random.integers(groups, size=60), random.random((2, 60)) < 0.8
        for interval_of in (
            lambda by, ours=ours: share_interval(1.0 * ours, by),
            lambda by, leads=1.0 * ours - theirs: contrast(leads, by).interval,
            lambda by, ours=ours: bradley_terry(2, {(0, 1): 1.0 * ours}, by)[0].interval,
        ):
            (low, high), (least, most) = interval_of(None), interval_of(numbers)
            assert least <= low + 1e-6 and most >= high - 1e-6


def test_three_groups_that_all_pass_are_three_passes():
    found = share_interval(np.ones(300), np.repeat(np.arange(3), 100))
    assert found == approx(share_interval(np.ones(3)))


def test_an_arm_does_not_rank_first_on_the_comparisons_that_were_measured():
    scores = {(0, 1): np.repeat([1.0, np.nan], 20)}
    assert bradley_terry(2, scores)[0].ranks == (1, 1)
    assert bradley_terry(2, scores, lacking={(0, 1): np.isnan(scores[0, 1])})[0].ranks == (1, 2)
