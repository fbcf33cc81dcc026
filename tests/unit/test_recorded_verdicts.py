"""Calibration on verdicts that were recorded earlier, and the label files that hold them."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats.contingency import crosstab, expected_freq

from fairsweep.calibration.agreement import Judgement, figures_of
from fairsweep.calibration.calibrate import Choices, calibrate
from fairsweep.calibration.labelled_rows import Labelled
from fairsweep_definitions.errors import InputError


@pytest.fixture
def calibrated(tmp_path):
    def run(text, name="labels.csv", encoding="utf-8", **choices):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return calibrate(Choices(file=tmp_path / name, **choices))[0]

    return run


def table(header, *counted):
    return f"{header}\n" + "".join(f"{row}\n" * count for count, row in counted)


def test_the_figures_match_a_table_worked_by_hand(calibrated):
    rows = [(20, "pass,pass"), (5, "pass,fail"), (10, "fail,pass"), (15, "fail,fail")]
    calibration = calibrated(table("label,judge", *rows))
    [judge] = calibration.judges
    assert (judge.accuracy, judge.kappa) == pytest.approx((0.7, 0.4))
    assert (judge.false_approvals, judge.false_rejections) == (10, 5)
    assert len(judge.disagreements) == 15
    assert (calibration.exit_code, calibration.cost_usd) == (9, 0)


def test_a_judge_exactly_at_the_gate_passes(calibrated):
    rows = [(17, "pass,pass"), (3, "pass,fail"), (3, "fail,pass"), (17, "fail,fail")]
    assert calibrated(table("label,judge", *rows)).exit_code == 0


def test_accuracy_on_lopsided_labels_does_not_pass_without_kappa(calibrated):
    [judge] = calibrated(table("label,judge", (19, "pass,pass"), (1, "fail,pass"))).judges
    assert (judge.accuracy, judge.kappa, judge.passed) == (0.95, 0, False)


def test_a_warn_matches_neither_label_and_is_no_false_verdict(calibrated):
    rows = [(1, "pass,pass"), (1, "pass,warn"), (1, "fail,WARN"), (1, "fail,fail")]
    [judge] = calibrated(table("label,judge", *rows)).judges
    assert (judge.accuracy, judge.warns, judge.errors) == (0.5, 2, 0)
    assert judge.false_approvals == judge.false_rejections == 0


def test_a_missing_verdict_is_an_error_that_fails_the_gate_and_moves_no_figure(calibrated):
    rows = [(9, "pass,pass"), (9, "fail,fail"), (1, "fail,"), (1, "pass,timeout")]
    [judge] = calibrated(table("label,judge", *rows)).judges
    assert (judge.accuracy, judge.kappa, judge.errors, judge.passed) == (1, 1, 2, False)


def test_a_good_average_does_not_hide_a_check_on_which_the_judge_is_blind(calibrated):
    rows = [(20, "a,x,pass,pass"), (20, "a,x,fail,fail"), (1, "b,y,pass,pass")]
    [judge] = calibrated(table("check,category,label,judge", *rows, (1, "b,y,fail,pass"))).judges
    assert judge.kappa > 0.9
    assert not judge.passed
    assert [(each.check, each.passed) for each in judge.checks] == [("a", True), ("b", False)]
    assert [(each.category, each.accuracy) for each in judge.categories] == [("x", 1), ("y", 0.5)]


def test_two_orders_of_a_pairwise_judge_are_compared_with_each_other(calibrated):
    rows = [(4, "1,1,1,ok"), (4, "2,2,2,ok"), (1, "1,2,2,ok"), (1, "2,2,1,ok")]
    calibration = calibrated(table("label,judge,judge_swapped,judge_notes", *rows))
    assert [judge.accuracy for judge in calibration.judges] == [0.9, 0.8]
    assert calibration.judges[0].false_approvals is None
    [pair] = calibration.pairs
    assert pair.judges == ("judge", "judge_swapped")
    assert (pair.agreement, pair.kappa) == pytest.approx((0.9, 0.8))


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.csv", "Title\r\nLabel;Judge\r\nPASS ;Y\r\n;\r\nFail.;no\r\nfail;YES\r\n", "utf-16"),
        ("a.tsv", "Human Label\tVerdict\n1.0\t1\n0.0\t0\n0,0\t1\n", "utf-8-sig"),
        (
            "a.yml",
            "[{label: yes, judge: 1}, {label: no, judge: 0}, {label: no, judge: 1}]",
            "utf-8",
        ),
        (
            "a.json",
            "\n".join(json.dumps({"label": n == 0, "judge": n != 1}) for n in range(3)),
            "utf-8",
        ),
    ],
)
def test_labels_mean_the_same_however_they_were_saved(calibrated, name, text, encoding):
    calibration = calibrated(text, name, encoding)
    assert calibration.labels == {"fail": 2, "pass": 1}
    assert (calibration.judges[0].false_approvals, calibration.judges[0].errors) == (1, 0)


def test_a_row_of_totals_is_named_in_a_warning(calibrated):
    rows = [(2, "1,1"), (2, "2,2.00E+00")]
    assert calibrated(table("label,judge", *rows)).warnings == []
    [warning] = calibrated(table("label,judge", *rows, (1, "6,6"))).warnings
    assert "line 6 has the label `6`" in warning


def test_columns_of_any_name_can_be_chosen(calibrated):
    text = "truth,small,large\npass,pass,pass\nfail,pass,fail\n"
    calibration = calibrated(text, label_column="Truth", verdict_columns=["small", "large"])
    assert [judge.passed for judge in calibration.judges] == [False, True]
    assert calibration.exit_code == 9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,judge\n", "no labelled rows"),
        ("label,judge\npass,pass\npass,fail\n", "one class only"),
        ("check,label,judge\na,pass,pass\nb,fail,fail\n", "for `a` have one class only"),
        ("label,judge\npass,pass\n,fail\n", "line 3: the label is empty"),
        ("label,judge\npass,pass\nfial,fail\n", "line 3: the label `fial` is neither"),
        ("id,label,judge\na,pass,pass\na,fail,fail\n", "line 3: the id `a` is repeated"),
        ("id,truth,judge\na,pass,pass\n", "no `label`(?s:.*)--label"),
        ("label,human,judge\npass,fail,pass\n", "both `label` and `human`"),
        ("label,judge,Judge\npass,fail,pass\n", "one column twice"),
        ("label,judge\npass,gpt\nfail,gpt\n", "`judge` holds none of the labels' classes"),
    ],
)
def test_an_unusable_label_file_is_refused_with_the_cause(calibrated, text, message):
    with pytest.raises(InputError, match=f"labels.csv.*{message}"):
        calibrated(text)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("abc")), max_size=40))
def test_kappa_agrees_with_the_expected_frequencies_of_scipy(pairs):
    pairs = [("a", "a"), ("b", "b"), ("c", "c"), *pairs]
    observed = crosstab(*zip(*pairs, strict=True)).count
    by_chance = expected_freq(observed).trace()
    judgements = [Judgement(Labelled(None, "", label, {}), verdict) for label, verdict in pairs]
    expected = (observed.trace() - by_chance) / (len(pairs) - by_chance)
    assert figures_of(judgements).kappa == pytest.approx(expected)
