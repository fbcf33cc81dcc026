"""Lowered output caps, closer bounds on input, and the limits of one task."""

import pytest

import fairsweep
from tests.support.cli import document, sums
from tests.support.cli import fairsweep as cli
from tests.support.provider import Said
from tests.support.provider.common import error
from tests.support.trials import completion, in_turn
from tests.support.workspaces import ANY_ANSWER, changed, command_check, results

UNCAPPED = {"max_output_tokens": None}
# Its conversation starts long and grows, and it asks for as much output as Claude Code does.
TALKER = """
    async def answer(request):
        said = [{"role": "system", "content": "Be careful. " * 2000}]
        for step in range(request.params.get("steps", 3)):
            said.append({"role": "user", "content": f"{request.id} {step}"})
            await request.openai.chat.completions.create(
                model=request.model, messages=said, **request.params.get("cap", {})
            )
        return "1000"
"""
GREEDY = {"cap": {"max_tokens": 128_000}}


def talk(trial, params=GREEDY, model=UNCAPPED, **settings):
    return trial(agent=TALKER, arm={"params": params}, model=model, **settings)


def resumed(trial, done, budget_usd):
    definition = trial.folder / "benchmark.yaml"
    return fairsweep.run(definition, out=done.run.folder, budget_usd=budget_usd).result


def caps(provider):
    return [request["body"].get("max_tokens") for request in provider.requests]


def test_the_highest_cap_that_the_budget_can_pay_for_is_sent(trial, provider):
    assert talk(trial, limits={"budget_usd": 0.1}).output == "1000"
    first = provider.requests[0]
    assert len(first["content"]) + 4 * first["body"]["max_tokens"] == pytest.approx(1e5, abs=8)


def test_a_conversation_reserves_its_last_count_and_not_its_bytes(trial, provider):
    # Each call is 24,000 bytes and 3,000 tokens, so by bytes the second could not go.
    done = talk(trial, {"steps": 6, "cap": {"max_tokens": 20}}, limits={"budget_usd": 0.025})
    assert (done.output, provider.billed) == ("1000", 6)


def test_a_models_cap_lowers_an_agents_own_and_never_raises_it(trial, provider):
    for asked in (128_000, 30):
        talk(trial, {"steps": 1, "cap": {"max_tokens": asked}}, {"max_output_tokens": 50})
    assert caps(provider) == [50, 30]


def test_a_reply_cut_by_our_cap_is_bought_again_and_those_before_it_are_not(trial, provider):
    provider.script = in_turn(None, Said("10", ending="length"))
    done = talk(trial, limits={"budget_usd": 0.1})
    assert (done.stop[0], done.tasks["pending"], provider.billed) == ("budget", 1, 2)
    assert done.cost["wasted_usd"] == pytest.approx(provider.bill_usd / 2, rel=0.01)

    result = resumed(trial, done, 10)
    assert (result["scores"][0]["pass_rate"], result["arms"][0]["cut_off"]) == (1, 0)
    assert caps(provider)[2:] == [128_000, 128_000]


def test_a_cap_that_we_add_is_halved_until_the_model_takes_it(trial, provider):
    too_large = error(400, "invalid_value", message="max_tokens is too large")
    provider.script = in_turn(too_large)
    model = UNCAPPED | {"context_window": 1_000_000}
    assert talk(trial, {"steps": 2}, model, limits={"budget_usd": 1}).output == "1000"
    assert caps(provider) == [65_536, 32_768, 32_768]


@pytest.mark.parametrize("limit", [{"task_usd": 0.04}, {"task_tokens": 40_000}])
def test_a_task_limit_stops_each_runaway_just_short_of_it(trial, provider, limit):
    done = talk(trial, GREEDY | {"steps": 99}, cases=sums(2), limits=limit)
    assert (done.failure, done.tasks["done"]) == ("limit", 2)
    assert f"limits.{next(iter(limit))}" in done.message
    tokens = provider.counts["input_tokens"] + provider.counts["output_tokens"]
    used = provider.bill_usd / 0.08 if "task_usd" in limit else tokens / 80_000
    assert 0.9 <= used <= 1


def test_calls_made_at_once_share_the_tasks_limit(trial, provider):
    agent = """
        async def answer(request):
            create = request.openai.chat.completions.create
            await asyncio.gather(*(create(**chat(request)) for _ in range(50)))
    """
    assert trial(agent=agent, limits={"task_tokens": 500}).failure == "limit"
    assert 300 < provider.counts["input_tokens"] + provider.counts["output_tokens"] <= 500


def test_a_restart_gives_a_task_no_more_to_spend(trial, provider):
    limits = {"task_usd": 0.04, "budget_usd": 0.03}
    done = talk(trial, GREEDY | {"steps": 99}, limits=limits)
    assert done.tasks["pending"] == 1
    result = resumed(trial, done, 10)
    assert result["arms"][0]["failures"] == [{"text": "limit", "count": 1}]
    assert 0.036 <= provider.bill_usd <= 0.04


def test_a_reply_cut_by_the_tasks_limit_ends_the_task_and_is_in_its_cost(trial, provider):
    provider.script = in_turn(Said("10", ending="length"))
    done = talk(trial, limits={"task_usd": 0.1})
    assert (done.failure, done.first["cut_off"]) == ("limit", False)
    assert done.first["cost_usd"] == pytest.approx(provider.bill_usd)


def test_a_limit_too_small_for_any_call_is_not_the_agents_failure(trial, provider):
    done = talk(trial, limits={"task_usd": 0.01})
    assert (done.tasks["errored"], provider.billed) == (1, 0)
    assert "the first call can use $0.024" in done.message


def test_a_limit_that_a_providers_failures_used_up_is_not_the_agents_failure(trial, provider):
    provider.script = in_turn(completion(choices=[]))
    assert talk(trial, limits={"task_usd": 0.1}).failure == "provider"


def test_a_stop_names_the_least_budget_that_lets_the_call_go(trial, provider):
    done = talk(trial, GREEDY | {"steps": 1}, limits={"budget_usd": 0.001})
    assert done.stop[1].endswith("A budget of $0.03 would let it go.")
    assert resumed(trial, done, 0.02)["tasks"]["pending"] == 1
    assert resumed(trial, done, 0.03)["tasks"]["done"] == 1


@pytest.mark.parametrize("mode", [(), ("--workers", 2)], ids=["in_process", "on_celery"])
def test_32_greedy_agents_use_most_of_a_short_budget_and_no_more(trial, provider, mode):
    limits = {"concurrency": 32}
    trial.write(agent=TALKER, arm={"params": GREEDY}, model=UNCAPPED, cases=sums(32), limits=limits)
    flags = ("--out", "out", "--json", "--budget", 0.15, *mode)
    result = document(cli("run", "benchmark.yaml", *flags, cwd=trial.folder))
    assert 0.9 * 0.15 <= provider.bill_usd <= 0.15
    assert (result["stop_cause"], result["tasks"]["errored"]) == ("budget", 0)
    assert result["tasks"]["done"] >= 8  # of the 15 that it could pay for


def test_max_cost_usd_leaves_nothing_unconfirmed_on_a_metered_arm(trial):
    done = trial(agent=TALKER, arm={"max_cost_usd": 0.5, "params": {}})
    assert (done.output, done.cost["unconfirmed_usd"]) == ("1000", 0)


@pytest.mark.parametrize(("limit", "high"), [({"task_usd": 2}, 6), ({"task_tokens": 1000}, 0.012)])
def test_an_estimates_high_end_is_every_task_at_its_limit(trial, limit, high):
    trial.write(agent=TALKER, model=UNCAPPED, cases=sums(3), limits=limit)
    estimate = document(cli("estimate", "benchmark.yaml", "--json", cwd=trial.folder))
    assert estimate["cost"]["high_usd"] == pytest.approx(high)


def test_task_usd_is_refused_for_a_model_with_no_price(trial):
    with pytest.raises(fairsweep.InputError, match=r"limits\.task_usd could not hold"):
        trial(model={"price": None}, limits={"task_usd": 1})


@pytest.mark.parametrize(
    ("ending", "kind"), [("1 / 0", "agent_error"), ("await asyncio.Event().wait()", "timeout")]
)
def test_the_files_of_an_agent_that_gave_no_answer_are_kept_and_scored(trial, ending, kind):
    agent = f"""
        async def answer(request):
            request.workspace.write("mended.txt", "yes")
            {ending}
    """
    checks = {"tests": command_check("grep yes mended.txt"), "words": ANY_ANSWER}
    limits = {"timeout_s": 1}
    done = trial(agent=agent, workspace={"files": {"a.txt": "a"}}, checks=checks, limits=limits)
    assert (done.failure, list(changed(done.first))) == (kind, ["mended.txt"])
    statuses = {name: result["status"] for name, result in results(done.first).items()}
    assert statuses == {"tests": "PASS", "words": "FAIL"}
