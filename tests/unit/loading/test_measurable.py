"""A run that could score nothing is refused before it buys anything."""

import pytest

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.benchmark import Subset
from fairsweep_definitions.planning.prepare import prepare
from tests.support.sweeps import EXACT, NO_FLOOR

CASES = [{"id": "open", "input": "Why?", "tags": ["chat"], "metadata": {"pattern": ""}}]
PAID = {"mine": {"command": ["cat"]}}
ANY = {"type": "regex", "pattern": ".", "floor": NO_FLOOR}


def definition(cases=CASES, arms=PAID, **checks):
    return {"name": "test", "cases": cases, "arms": arms, "checks": checks}


@pytest.mark.parametrize(
    ("check", "why"),
    [
        (EXACT, "expected"),
        (ANY | {"tags": ["maths"]}, "`tags`"),
        (ANY | {"pattern": "$case.metadata.pattern"}, "metadata has no"),
    ],
)
def test_a_paid_run_needs_one_check_that_can_score_one_case(check, why):
    with pytest.raises(InputError, match=f"no check can score.*only: .*{why}"):
        prepare(definition(only=check))
    assert prepare(definition(only=check, other=ANY)).plan.warnings
    assert prepare(definition(arms={"free": {"constant": "x"}}, only=check)).plan.warnings


def test_only_the_cases_that_will_run_count():
    whole = definition([*CASES, {"input": "1 + 1?", "expected": "2"}], only=EXACT)
    assert len(prepare(whole).cases) == 2
    with pytest.raises(InputError, match="no check can score"):
        prepare(whole, Subset(tags=("chat",)))
