from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep.reports.view import formats
from fairsweep.reports.view.axes import difference_scale, money_scale, spread

seeded = settings(derandomize=True, max_examples=100, deadline=None)


@pytest.mark.parametrize(
    "write", [formats.percent, formats.score, formats.points, formats.money, formats.latency]
)
def test_an_absent_figure_is_a_dash_and_never_a_zero(write):
    assert write(None) == "-" != write(0)


def test_rounding_never_claims_none_or_all():
    written = [formats.percent(share) for share in (0, 1e-6, 0.636, 1 - 1e-6, 1)]
    assert written == ["0.0%", "<0.1%", "63.6%", ">99.9%", "100.0%"]


@pytest.mark.parametrize(
    ("dollars", "written"),
    [
        (0, "$0.00"),
        (0.5, "$0.50"),
        (0.00099, "$0.00099"),
        (0.012345, "$0.0123"),
        (5e3, "$5,000.00"),
    ],
)
def test_a_small_cost_is_not_rounded_to_nothing(dollars, written):
    assert formats.money(dollars) == written


def test_a_cut_says_how_much_is_missing():
    assert formats.shortened("x" * 1_510, 10) == "xxxxxxxxxx [... 1,500 more characters]"
    assert formats.first_few(list("abcde"), 2)[-1].startswith("And 3 more")


@seeded
@given(st.lists(st.floats(-1, 1), max_size=5))
def test_the_forest_plot_is_centred_on_zero_and_holds_every_interval(ends):
    scale = difference_scale(ends)
    assert scale.position(0) == scale.axis.origin == 0.5
    assert all(scale.low <= end <= scale.high for end in ends)


@seeded
@given(st.floats(1e-9, 1e4))
def test_the_cost_axis_fits_the_dearest_arm(dollars):
    scale = money_scale([0, dollars], "Cost")
    assert dollars <= scale.high <= 2 * dollars


@seeded
@given(st.lists(st.floats(0, 1), min_size=1, max_size=10))
def test_labels_stay_on_the_chart_and_apart(heights):
    moved = sorted(spread(heights, 0.07))
    assert 0 <= moved[0] <= moved[-1] <= 1
    assert all(upper - lower > 0.0699 for lower, upper in pairwise(moved))
