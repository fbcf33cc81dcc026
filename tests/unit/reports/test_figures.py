from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep import formats
from fairsweep.reports.view.axes import difference_scale, money_scale, zoomed_rate_scale
from fairsweep.reports.view.placement import place_labels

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
@given(st.lists(st.floats(1e-9, 1e4), min_size=1, max_size=5))
def test_the_cost_axis_holds_every_arm_with_the_free_ones_first(dollars):
    scale = money_scale([0, *dollars], "Cost")
    assert all(0 < scale.position(0) < scale.position(usd) < 1 for usd in dollars)
    assert 2 <= len(scale.axis.ticks) <= 5


@seeded
@given(st.lists(st.floats(0, 1), min_size=1, max_size=5))
def test_a_zoomed_axis_holds_every_rate(rates):
    scale = zoomed_rate_scale(rates, "Rate")
    assert 0 <= scale.low <= min(rates) + 1e-9 and max(rates) - 1e-9 <= scale.high <= 1


def test_points_in_one_place_each_get_a_label_of_their_own():
    labels = place_labels(list("abcdefgh"), [(150, 150)] * 8, 300, 300)
    for one, other in combinations(labels, 2):
        assert abs(one.y - other.y) >= 14.9 or abs(one.x - other.x) >= 6
    assert place_labels(["far too long for the plot"], [(20, 20)], 40, 40) is None
