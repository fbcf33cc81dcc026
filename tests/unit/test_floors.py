import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from pytest import approx
from scipy import stats

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.schema.floors import Floor, default_control_rate, luckiest_rate

seeded = settings(derandomize=True, max_examples=50, deadline=None, database=None)
CASE = Case(id="one", input="?", metadata={"four": 4, "text": "5", "cell": 8.0, "word": "many"})
DRAWS = {"pool": 10, "draws": 2, "source": "The prompt allows two."}


@pytest.mark.parametrize(
    ("floor", "chance"),
    [
        ({"uniform_choice": 4}, 0.25),
        ({"uniform_choice": "$case.metadata.text"}, 0.2),
        ({"uniform_choice": "$case.metadata.cell"}, 0.125),
        ({"at_least_one": {"favourable": 3, **DRAWS}}, 0.533333),
        ({"avoids_all": {"forbidden": 3, **DRAWS}}, 0.466667),
        ({"prior_rate": {"positives": "$case.metadata.four", "total": 10}}, 0.4),
        ({"ordering": 3}, 1 / 6),
        ({"ordering": 10**9}, 0),
        ({"all_of": [{"uniform_choice": 2}, {"all_of": [{"ordering": 3}]}]}, 1 / 12),
        ({"control": "guesser"}, None),
        ({"not_derivable": "Free text."}, None),
    ],
)
def test_each_kind_derives_its_chance(floor, chance):
    assert Floor(**floor).chance(CASE) == approx(chance, abs=1e-6)


@seeded
@given(st.integers(1, 5000), st.data())
def test_blind_draws_agree_with_scipys_hypergeometric(pool, data):
    forbidden, draws = data.draw(st.integers(0, pool)), data.draw(st.integers(1, min(pool, 50)))
    floor = Floor(avoids_all={"pool": pool, "forbidden": forbidden, "draws": draws, "source": "x"})
    assert floor.chance(CASE) == approx(stats.hypergeom.pmf(0, pool, forbidden, draws))


@pytest.mark.parametrize(
    ("floor", "message"),
    [
        (0.25, "never a bare value"),
        ({}, "exactly one kind"),
        ({"uniform_choice": 4, "ordering": 3}, "exactly one kind"),
        ({"uniform_choice": 1}, "2 or more"),
        ({"uniform_choice": 2.5}, "whole number"),
        ({"uniform_choice": True}, "whole number"),
        ({"uniform_choice": "$answer.metadata.options"}, "own bar"),
        ({"not_derivable": "  "}, "blank"),
        ({"at_least_one": {"pool": 10, "favourable": 3, "draws": 2}}, "source"),
        ({"at_least_one": {"favourable": 11, **DRAWS}}, "cannot hold"),
        ({"prior_rate": {"positives": 3, "total": 2}}, "not a rate"),
        ({"all_of": []}, "one or more"),
        ({"all_of": [{"control": "guesser"}]}, "no control"),
    ],
)
def test_a_floor_that_is_no_derivation_is_refused(floor, message):
    with pytest.raises(ValidationError, match=message):
        Floor.model_validate(floor)


@pytest.mark.parametrize(("key", "message"), [("absent", "no metadata"), ("word", "whole number")])
def test_a_case_that_lacks_an_input_is_named(key, message):
    with pytest.raises(ValueError, match=f"case 'one'.*{message}"):
        Floor(uniform_choice=f"$case.metadata.{key}").validate_for([CASE])


@seeded
@given(st.integers(1, 2000), st.sampled_from([0.01, 1 / 6, 0.25, 0.5, 0.8]))
def test_a_guessers_bar_is_scipys_percentile_and_at_least_a_tenth(count, chance):
    assert luckiest_rate(count, chance) == max(stats.binom.ppf(0.999, count, chance) / count, 0.1)


def test_a_shuffles_bar_rises_to_the_commonest_gold():
    cases = [Case(id=str(n), input="?", expected="yes" if n < 80 else "no") for n in range(100)]
    floor = Floor(uniform_choice=2)
    assert default_control_rate(floor, cases, shuffle=False) == 0.65
    assert default_control_rate(floor, cases, shuffle=True) == 0.91
    assert default_control_rate(floor, cases[:5], shuffle=False) == 1
