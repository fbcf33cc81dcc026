"""Knowing before spending: the dry run, the estimate and the pilot."""

import asyncio

import pytest

from fairsweep.estimate.estimate import Pilot, estimate
from fairsweep.scheduler.launching.launch import Options
from fairsweep.scheduler.launching.session import Observer
from fairsweep_definitions.planning.benchmark import Subset
from tests.support.cli import document, fairsweep, sums
from tests.support.sweeps import EXACT, RUBRIC

WHOLE = Subset()


def estimated(sweep, pilot=None):
    trial = pilot and Pilot(pilot, sweep.out, Options())
    return asyncio.run(estimate(sweep.write(), WHOLE, trial, Observer()))


def test_a_dry_run_needs_no_provider_stores_nothing_and_finds_every_broken_case(sweep):
    (sweep.folder / "rules.py").write_text("def accept(case, answer): return 1 / 0")
    sweep["cases"] = sums(120)
    sweep["cases"][77]["turns"] = ["Hello."]
    sweep.definition |= {"models": {"adder": {"model": "gpt-5-mini"}}, "judge": None}
    sweep["arms"]["solver"]["prompt"] = "{% for said in history %}{{ said.text }}{% endfor %}"
    sweep["checks"]["mine"] = EXACT | {"type": "python", "function": "rules:accept"}
    sweep["checks"]["mine"]["needs"] = ["correct"]
    done = fairsweep("run", sweep.write(), "--dry-run", "--out", "run", cwd=sweep.folder)
    assert done.returncode == 11
    assert "a real run would stop here: no provider" in done.stderr
    for words in ("MOCK", "120 errored", "ZeroDivisionError", "prompt failed"):
        assert words in done.stdout
    assert {file.name for file in sweep.folder.iterdir()} == {"benchmark.yaml", "rules.py"}


def plain(sweep):
    sweep["reps"] = 3


def judged_only_when_right(sweep):
    sweep["checks"] |= {
        f"judged-{n}": RUBRIC | {"criteria": f"Rule {n}.", "needs": ["correct"]} for n in range(12)
    }


def conversations_and_controls(sweep):
    for case in sweep["cases"]:
        case["turns"] = ["Hello.", "What is 1 + 1?"]
    control = {"must": "fail", "checks": ["correct"], "sample": 8}
    sweep["arms"]["mixed"] = {"shuffle": "solver", "control": control}


@pytest.mark.parametrize("shape", [plain, judged_only_when_right, conversations_and_controls])
def test_the_range_holds_the_real_bill_and_costs_nothing(sweep, shape):
    sweep["cases"] = sums(12)
    shape(sweep)
    found = estimated(sweep)
    assert not sweep.provider.requests
    sweep.buy()
    bill = sweep.provider.bill_usd
    assert bill / 30 < found["cost"]["low_usd"] <= bill <= found["cost"]["high_usd"] < bill * 10
    assert found["tasks"] == sweep.run.result["tasks"]["planned"]


def test_a_large_run_is_scaled_from_a_sample_without_scaling_a_checks_own_sample(sweep):
    sweep["arms"] = {"solver": {"constant": "7"}}
    sweep["cases"] = [{"id": f"c{n}", "input": "Why?", "expected": "7"} for n in range(1600)]
    sweep["checks"] = {"sound": RUBRIC}
    whole = estimated(sweep)["cost"]["low_usd"]
    sweep["checks"] = {"sound": RUBRIC | {"sample": 16}}
    assert estimated(sweep)["cost"]["low_usd"] == pytest.approx(whole / 100, rel=0.001)


def test_what_nothing_bounds_is_unknown_and_never_free(sweep):
    del sweep["models"]["wrong"]["price"]
    sweep["arms"] |= {"unpriced": {"model": "wrong"}, "outside": {"command": ["true"]}}
    sweep["arms"]["has_cost_hold"] = {"command": ["true"], "max_cost_usd": 0.5}
    found = estimated(sweep)
    highs = {arm["arm"]: arm["high_usd"] for arm in found["arms"]}
    assert (highs["unpriced"], highs["outside"], found["cost"]["high_usd"]) == (None, None, None)
    assert 1 < highs["has_cost_hold"] < 1.1


def test_an_estimate_needs_no_key(sweep):
    sweep.definition |= {"models": {"adder": {"model": "gpt-5-mini"}}, "judge": "adder"}
    found = estimated(sweep)
    assert 0 < found["cost"]["low_usd"] < found["cost"]["high_usd"]
    assert "no provider" in found["notes"][-1]


def test_a_pilot_projects_the_bill_and_the_full_run_reuses_it(sweep):
    sweep.definition |= {"cases": sums(40), "reps": 2}
    sweep["arms"]["other"] = {"model": "wrong"}
    sweep["checks"]["sound"]["sample"] = 10
    sweep["checks"]["correct"]["gate"] = {"min_pass_rate": 1}
    arguments = "estimate", sweep.write(), "--pilot", 5, "--out", "run", "--json"
    done = fairsweep(*arguments, cwd=sweep.folder)
    pilot = document(done)["pilot"]
    assert (done.returncode, sweep.provider.billed) == (0, 40)
    assert sweep.buy() == {"adder": 70, "wrong": 70, "judge": 20}
    assert pilot["projected_usd"] == pytest.approx(sweep.provider.bill_usd, rel=0.02)
    assert 0 < pilot["detectable_difference"]["correct"] < 1
    assert estimated(sweep, pilot=5)["pilot"]["projected_usd"] == pilot["projected_usd"]


def test_a_pilot_projects_the_time_that_a_rate_limit_allows(sweep):
    sweep["cases"] = sums(100)
    sweep["models"]["adder"]["rpm"] = 600
    assert estimated(sweep, pilot=2)["pilot"]["projected_seconds"] == pytest.approx(10)


def test_a_void_pilot_projects_nothing(sweep):
    sweep["cases"] = sums(30)
    sweep["arms"]["silent"] = {"constant": "", "control": {"must": "fail", "checks": ["sound"]}}
    pilot = estimated(sweep, pilot=10)["pilot"]
    assert (pilot["exit_code"], pilot["projected_usd"]) == (12, None)
