import pytest
from pytest import approx
from scipy import stats

import fairsweep
from tests.support.cli import sums
from tests.support.scored_runs import NO_FLOOR, only, reduced, scored


def of_twenty(passed, missing=0):
    return [1] * passed + [0] * (20 - passed - missing) + [None] * missing


@pytest.mark.parametrize(
    ("control", "scores", "valid", "tripped"),
    [
        ({"must": "fail"}, of_twenty(2), True, True),
        ({"must": "fail"}, of_twenty(3), True, False),
        ({"must": "fail", "rate": 0.5}, of_twenty(10), True, True),
        ({"must": "fail"}, of_twenty(0, missing=2), True, True),
        ({"must": "fail"}, of_twenty(0, missing=3), False, False),
        ({"must": "pass"}, of_twenty(19), True, True),
        ({"must": "pass"}, of_twenty(18), True, False),
        ({"must": "lose"}, of_twenty(10), True, True),
        ({"must": "lose"}, of_twenty(17), True, False),
    ],
)
def test_a_gating_control_must_be_valid_and_behave(tmp_path, control, scores, valid, tripped):
    document = scored(tmp_path, {"a": of_twenty(20), "x": scores}, controls={"x": control})
    (row,) = document.controls
    assert (row.valid, row.tripped) == (valid, tripped)
    assert document.verdict == ("MEASURED" if tripped else "VOID")


def test_a_void_run_names_its_fault_and_leaks_and_concludes_nothing(tmp_path):
    scores = {"a": of_twenty(20), "x": of_twenty(3)}
    document = scored(tmp_path, scores, controls={"x": {"must": "fail"}})
    assert document.reasons == [
        "The control x must fail on ok and did not trip:"
        " it passed 15.0%, and the bar is at most 10.0%."
    ]
    assert document.controls[0].leaks.ids == ["c0", "c1", "c2"]
    assert [finding.severity for finding in document.findings] == ["critical"]
    assert "was not judged" in " ".join(document.conclusions)
    assert only(document.scores, arm="a").not_measured == 20


def test_a_guesser_may_pass_as_often_as_its_floor_allows(tmp_path):
    (row,) = scored(
        tmp_path,
        {"a": of_twenty(20), "x": of_twenty(9)},
        controls={"x": {"must": "fail"}},
        check={"floor": {"uniform_choice": 4}},
    ).controls
    assert row.rate == stats.binom.ppf(0.999, 20, 0.25) / 20
    assert row.tripped


def test_an_advisory_control_qualifies_the_score_and_voids_nothing(tmp_path):
    advisory = {"x": {"must": "fail", "gating": False}}
    document = scored(tmp_path, {"a": of_twenty(20), "x": of_twenty(20)}, controls=advisory)
    assert document.verdict == "MEASURED"
    assert "did not trip" in only(document.scores, arm="a").qualified_by[0]


def test_a_control_is_a_floor_for_the_other_arms_and_not_for_itself(tmp_path):
    document = scored(
        tmp_path,
        {"a": of_twenty(18), "x": of_twenty(5)},
        controls={"x": {"must": "fail", "rate": 0.5}},
        check={"floor": {"control": "x"}, "gate": {"above_floor": True}},
    )
    upper_end = stats.binomtest(5, 20).proportion_ci().high
    assert only(document.scores, arm="a").floor.value == approx(upper_end)
    assert only(document.scores, arm="x").floor.value is None
    assert document.verdict == "PASS"


def test_a_control_that_fails_by_crashing_is_invalid(tmp_path):
    definition = {
        "name": "crashing",
        "cases": sums(3),
        "arms": {
            "a": {"constant": "1000"},
            "x": {"command": ["false"], "control": {"must": "fail", "why": "It is wrong."}},
        },
        "checks": {"ok": {"type": "exact", "floor": NO_FLOOR}},
    }
    fairsweep.run(definition, out=tmp_path / "run")
    (row,) = reduced(tmp_path / "run").controls
    assert (row.pass_rate, row.crashed, row.valid, row.tripped) == (0, 3, False, False)


def test_a_shuffle_on_lopsided_labels_is_held_to_the_commonest_gold_as_extracted(tmp_path):
    cases = [
        {"id": str(n), "input": f"{n}?", "expected": f"Because of {n}: {'yes' if n % 5 else 'no'}"}
        for n in range(100)
    ]
    definition = {
        "name": "lopsided",
        "cases": cases,
        "arms": {
            "a": {"constant": "yes"},
            "x": {"shuffle": "a", "control": {"must": "fail", "why": "The gold must be read."}},
        },
        "checks": {
            "ok": {"type": "exact", "extract_expected": r": (\w+)", "floor": {"uniform_choice": 2}}
        },
    }
    fairsweep.run(definition, out=tmp_path / "run")
    (row,) = reduced(tmp_path / "run").controls
    assert (row.pass_rate, row.rate, row.tripped) == (0.8, 0.91, True)

    # Planning reads the gold in the same way, so a bar of 100% is refused before any spending.
    definition["cases"] = [case for case in cases if case["expected"].endswith("yes")]
    with pytest.raises(fairsweep.InputError, match="luck alone could pass all 80 cases"):
        fairsweep.run(definition, out=tmp_path / "refused")
