"""The projected bill of a continued run, against what the provider goes on to bill."""

import pytest

import fairsweep
from fairsweep.watching.status import read_status
from tests.support.cli import sums
from tests.support.sweeps import EXACT, RUBRIC


def definition(provider):
    return {
        "name": "projected",
        "cases": sums(40),
        "models": {"adder": provider.model(), "judge": provider.model("judge")},
        "judge": "judge",
        "arms": {"new": {"model": "adder", "system": "Think it through. " * 100}},
        "checks": {"correct": EXACT, "sound": RUBRIC},
        "limits": {"concurrency": 1},
    }


def change_the_arm(written):
    written["arms"]["new"]["system"] = "Be brief."


def change_the_check(written):
    written["checks"]["sound"] = RUBRIC | {"criteria": "The sum is exactly right."}


def change_most_cases(written):
    for case in written["cases"][:30]:
        case["input"] += " Now."


@pytest.mark.parametrize("change", [change_the_arm, change_the_check, change_most_cases])
def test_after_a_change_the_projection_is_near_what_is_left_to_pay(tmp_path, provider, change):
    written, out = definition(provider), tmp_path / "out"
    fairsweep.run(written, out=out)
    change(written)
    provider.quota = provider.billed + 11
    fairsweep.run(written, out=out, redo_changed=True)
    stopped, paid = read_status(out), provider.bill_usd
    assert stopped["stop_cause"] == "no_credit"

    provider.quota = None
    fairsweep.run(written, out=out)

    assert stopped["projected_usd"] - paid == pytest.approx(provider.bill_usd - paid, rel=0.05)
