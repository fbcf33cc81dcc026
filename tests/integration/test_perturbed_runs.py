"""Runs with perturbed arms: what each arm sees, what is bought, and what is reported."""

import json
from collections import Counter, defaultdict

import pytest

import fairsweep
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.prepare import prepare
from tests.support import cli, sweeps
from tests.support.continued_runs import Sweep
from tests.support.provider.common import error, last_user_text
from tests.support.watching import Site

REPHRASE = {"rephrase": "writer"}


def reword(body):
    if body["model"] == "writer":
        return last_user_text(body).replace("What is", "Work out")
    return None


@pytest.fixture
def sweep(tmp_path, provider):
    sweep = Sweep(tmp_path, provider)
    sweep["cases"], sweep["checks"] = cli.sums(6), {"correct": sweeps.EXACT}
    sweep["models"]["writer"] = provider.model("writer", max_output_tokens=100)
    sweep["arms"] = {"bot": {"model": "adder", "matrix": {"perturb": ["none", REPHRASE]}}}
    provider.script = reword
    return sweep


def asked(provider):
    seen = defaultdict(Counter)
    for request in provider.requests:
        seen[request["body"]["model"]][last_user_text(request["body"])] += 1
    return seen


def test_all_arms_and_reps_see_one_change_and_each_is_paired_with_its_own_arm(sweep, provider):
    matrix = {"perturb": ["typos", None, "casing", REPHRASE], "model": ["adder", "wrong"]}
    sweep["arms"], sweep["reps"] = {"bot": {"matrix": matrix}}, 2
    assert sweep.buy() == {"adder": 48, "wrong": 48, "writer": 6}
    seen, result = asked(provider), sweep.run.result
    assert seen["adder"] == seen["wrong"]
    assert (len(seen["adder"]), set(seen["adder"].values())) == (24, {2})
    assert {(pair["arm"], pair["reference"]) for pair in result["pairs"]} == {
        ("bot-none-wrong", "bot-none-adder"),
        *(
            (f"bot-{kind}-{model}", f"bot-none-{model}")
            for kind in ("typos", "casing", "rephrase-writer")
            for model in ("adder", "wrong")
        ),
    }
    cost = result["cost"]
    assert cost["agent_usd"] + cost["rephraser_usd"] == pytest.approx(provider.bill_usd)
    assert (cost["rephraser_usd"] > 0, cost["wasted_usd"]) == (True, 0)

    sweep["arms"]["late"] = {"model": "adder", "system": "Be brief.", "perturb": REPHRASE}
    assert sweep.buy() == {"adder": 12}
    assert any("`late` without its `perturb`" in text for text in sweep.run.result["warnings"])
    sweep["seed"] = 1
    with pytest.raises(InputError, match=r"discard paid answers.*bot-casing-adder \(the seed"):
        sweep.buy()


def test_the_drop_and_the_flipped_cases_are_in_every_view(sweep, provider, spawn, page):
    def brittle(body):
        said = last_user_text(body)
        is_upset = body["model"] == "adder" and "Work" in said and int(said.split()[2]) < 7
        return "No idea." if is_upset else reword(body)

    provider.script = brittle
    sweep["cases"] = [*cli.sums(9), {"id": "bare", "input": "1 + 1", "expected": "2"}]
    sweep.write()
    done = cli.fairsweep("run", "benchmark.yaml", "--out", "run", cwd=sweep.folder)
    (row,) = json.loads((sweep.out / "result.json").read_text())["robustness"]
    assert (row["unperturbed_mean"], row["mean"], row["outcome"]) == (1, 0.3, "worse")
    assert row["interval"][0] < row["drop"] == pytest.approx(0.7)
    assert row["now_fail"] == {"count": 7, "ids": [f"sum-{number}" for number in range(7)]}
    assert (row["now_pass"]["count"], row["unchanged"]["ids"]) == (0, ["bare"])
    cli.fairsweep("report", "run", "-o", "report.html", cwd=sweep.folder)
    for text in (done.stdout, (sweep.folder / "report.html").read_text()):
        for words in ("70.0", "fails where bot-none passes", "saw 1 case unchanged"):
            assert words in " ".join(text.split())
    assert "Work out 3 + 1000?" in cli.fairsweep("show", "run", "sum-3", cwd=sweep.folder).stdout

    page.goto(Site(spawn("dashboard", sweep.out, "--port", 0)).url)
    page.locator("p", has_text="fails where bot-none").get_by_role("link", name="sum-3").click()
    seen = page.locator("figure:visible", has_text="Input as this arm saw it")
    assert seen.locator("div").inner_text() == "Work out 3 + 1000?"


def test_a_rephrasing_that_changes_a_number_is_never_used_nor_held_against_the_arm(sweep, provider):
    def careless(body):
        said, is_reminded = last_user_text(body), "could not be used" in str(body["messages"][0])
        if body["model"] == "writer" and "is 2 +" in said:
            return error(400, "mystery")
        if body["model"] == "writer" and (
            "is 0 +" in said or ("is 1 +" in said and not is_reminded)
        ):
            return said.replace("1000", "100")
        return reword(body)

    provider.script, provider.spares_canaries, sweep["reps"] = careless, True, 2
    assert sweep.buy() == {"adder": 12 + 8, "writer": 3 + 2 + 3}
    assert not any("100?" in text for text in asked(provider)["adder"])
    score = sweep.score("correct", "bot-rephrase-writer")
    assert (score["measured"], score["not_measured"], score["pass_rate"]) == (4, 2, 1)
    assert "it changed or left out '1000'" in str(score["unmeasured_reasons"])
    assert sweep.run.result["cost"]["wasted_usd"] > 0
    assert sweep.buy() == {}
    provider.script = reword
    assert sweep.buy(retry_errors=True) == {"adder": 4, "writer": 2}
    assert sweep.score("correct", "bot-rephrase-writer")["measured"] == 6


def test_a_budget_holds_and_a_larger_one_buys_no_rephrasing_again(sweep, provider):
    sweep["cases"], sweep["reps"] = cli.sums(20), 2
    sweep["models"]["adder"]["max_output_tokens"] = 100
    sweep.buy(out=sweep.folder / "whole")
    whole = provider.bill_usd
    first = sweep.buy(budget_usd=whole / 2)
    assert sweep.run.result["stop_cause"] == "budget"
    assert provider.bill_usd - whole <= whole / 2
    assert 0 < first["writer"] < 20
    assert Counter(first) + Counter(sweep.buy(budget_usd=whole * 9)) == {"adder": 80, "writer": 20}


def test_two_workers_and_a_killed_scheduler_buy_each_rephrasing_once(
    sweep, provider, spawn, redis_server
):
    sweep["cases"], sweep["reps"], sweep["limits"] = cli.sums(12), 3, {"concurrency": 8}
    sweep.write()
    sweeps.start_workers(spawn, redis_server, 2)
    provider.open.clear()
    arguments = (*sweeps.RUN, "--broker", redis_server.url)
    scheduler = spawn(*arguments)
    cli.wait_until(lambda: provider.by_model["writer"], "a rephrasing is in flight")
    scheduler.kill()
    scheduler.wait()
    provider.open.set()
    result = cli.document(cli.fairsweep(*arguments, cwd=sweep.folder))
    assert result["tasks"] == sweeps.all_done(72)
    assert provider.by_model == {"adder": 72, "writer": 12}
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)


def test_the_tasks_that_waited_for_a_killed_workers_rephrasing_buy_one_between_them(
    sweep, provider, spawn, redis_server
):
    sweep["cases"], sweep["reps"] = cli.sums(1), 4
    sweep["arms"] = {"bot": {"model": "adder", "perturb": REPHRASE}}
    sweep.write()
    (doomed,) = sweeps.start_workers(spawn, redis_server, 1)
    provider.open.clear()
    scheduler = spawn(*sweeps.RUN, "--broker", redis_server.url)
    cli.wait_until(lambda: provider.in_flight, "the rephrasing is in flight")
    doomed.kill()
    sweeps.expire_leases(redis_server, sweep.folder / "out")
    provider.open.set()
    spawn("worker", "--broker", redis_server.url)
    result = scheduler.result()
    assert result["tasks"] == sweeps.all_done(4)
    assert provider.by_model == {"adder": 4, "writer": 2}
    assert result["cost"]["total_usd"] + result["cost"]["unconfirmed_usd"] >= provider.bill_usd


def test_an_outage_of_the_rephraser_is_waited_out(sweep, provider):
    failures = iter(range(14))

    def flaky(body):
        is_down = body["model"] == "writer" and next(failures, None) is not None
        return error(503, "overloaded") if is_down else reword(body)

    provider.script, sweep["reps"] = flaky, 2
    assert sweep.buy() == {"adder": 24, "writer": 6}
    assert sweep.run.result["tasks"] == sweeps.all_done(24)


def test_an_agent_gets_changed_turns_and_the_judge_the_original(sweep, provider):
    sweep["cases"] = [{"id": "talk", "turns": ["What is new?"], "input": "What is 1 + 2?"}]
    sweep["cases"][0]["context"] = ["What is known stays."]
    sweep["arms"] = {"bot": {"command": ["cat"], "perturb": REPHRASE}}
    sweep["checks"] = {"sound": sweeps.RUBRIC}
    assert sweep.buy() == {"writer": 2, "judge": 1}
    given = json.loads(sweep.outputs("bot")["talk"])
    assert (given["history"][0]["content"], given["input"]) == ("Work out new?", "Work out 1 + 2?")
    assert given["context"] == ["What is known stays."]
    assert "What is 1 + 2?" in next(iter(asked(provider)["judge"]))


def test_validate_shows_the_change_and_estimate_counts_a_rephrasing_once(sweep, provider):
    def estimate():
        done = cli.fairsweep("estimate", sweep.write(), "--json", cwd=sweep.folder)
        return cli.document(done)["cost"]

    sweep["arms"]["bot"]["matrix"]["perturb"].append("casing")
    sweep["models"]["adder"]["price"] = {"input": 0, "output": 0}
    once = estimate()
    sweep["reps"], sweep["arms"]["other"] = 3, {"model": "adder", "perturb": REPHRASE}
    assert estimate() == once
    shown = cli.fairsweep("validate", "benchmark.yaml", cwd=sweep.folder).stdout
    example = prepare(sweep.write()).outline()["perturbed"]["bot-casing"]["input"]
    assert example in shown
    assert "as writer will rephrase it" in shown
    assert not provider.requests
    sweep.buy()
    assert asked(provider)["adder"][example] == 3
    assert 0 < once["low_usd"] < sweep.run.result["cost"]["rephraser_usd"] < once["high_usd"]


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ({"model": "adder", "perturb": "typo"}, r"bot\.perturb.*not a perturbation"),
        ({"model": "adder", "perturb": ["typos"]}, "For several, use `matrix`"),
        ({"model": "adder", "perturb": {"rephrase": "writter"}}, "Did you mean `writer`"),
        ({"model": "adder", "perturb": {"rephase": "writer"}}, "Did you mean `rephrase`"),
        ({"model": "adder", "matrix": {"perturb": ["none", "rephrase"]}}, "rephrase: MODEL"),
        ({"constant": "4", "perturb": "typos"}, "does not read its input"),
    ],
)
def test_a_mistake_is_named_before_anything_is_spent(sweep, provider, arm, message):
    sweep["arms"] = {"bot": arm}
    with pytest.raises(InputError, match=f"(?s){message}"):
        fairsweep.run(sweep.write(), out=sweep.out)
    assert not provider.requests


@pytest.mark.parametrize(
    ("settings", "params"),
    [
        ({"params": {"perturb": "typos"}}, {"bot": {"perturb": "typos"}}),
        ({"matrix": {"params.perturb": ["typos"]}}, {"bot-typos": {"perturb": "typos"}}),
        ({"matrix": {"params": {"perturb": [REPHRASE]}}}, {"bot-1": {"perturb": REPHRASE}}),
        ({"matrix": {"system": {"perturb": "Be odd."}}}, {"bot-perturb": {}}),
    ],
)
def test_an_agents_own_setting_named_perturb_is_still_its_own(sweep, settings, params):
    sweep["arms"] = {"bot": {"command": ["cat"], **settings}}
    arms = prepare(sweep.write()).plan.arms
    assert {name: arm.settings.params for name, arm in arms.items()} == params
    assert not any(arm.settings.perturb for arm in arms.values())
