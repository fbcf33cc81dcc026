"""What a run says that it cost."""

import pytest

from fairsweep_definitions.errors import InputError
from tests.support.cli import sums
from tests.support.trials import completion, in_turn

PRICE = {"input": 1.0, "cached_input": 0.1, "output": 4.0}
CHAT_USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 200,
    "total_tokens": 1200,
    "prompt_tokens_details": {"cached_tokens": 900},
    "completion_tokens_details": {"reasoning_tokens": 150},
}
RESPONSES_USAGE = {
    "input_tokens": 1000,
    "output_tokens": 200,
    "input_tokens_details": {"cached_tokens": 900},
    "output_tokens_details": {"reasoning_tokens": 150},
}
SEARCHING = """
    async def answer(request):
        tools = [{"type": "web_search"}]
        reply = await request.openai.responses.create(model="adder", input="2 + 998", tools=tools)
        return reply.output_text
"""
REPORTING = """
    def answer(request):
        if request.input == "crash":
            raise ValueError("too hard")
        return {"output": "1000", "cost_usd": 0.25}
"""


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        (CHAT_USAGE, 0.00099),
        (RESPONSES_USAGE, 0.00099),
        (CHAT_USAGE | {"completion_tokens": 50}, 0.00099),
        (CHAT_USAGE | {"cost": 0.5}, 0.5),
    ],
    ids=["chat", "responses", "thinking only in the total", "a reported cost wins"],
)
def test_cached_and_reasoning_tokens_are_parts_of_the_totals(trial, provider, usage, dollars):
    provider.script = in_turn(completion(usage=usage))
    assert trial(model={"price": PRICE}, beyond_bill=dollars).first["cost_usd"] == dollars


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
def test_missing_usage_is_unknown_and_never_free(trial, provider, usage):
    provider.script = in_turn(completion(usage=usage))
    done = trial(limits={"budget_usd": 1}, beyond_bill=None)
    assert (done.output, done.first["cost_usd"], done.cost["unpriced_calls"]) == ("1000", None, 1)
    assert done.cost["unconfirmed_usd"] > 0


def test_a_receipt_has_the_model_that_was_asked_for_and_the_one_that_answered(trial, provider):
    provider.script = in_turn(completion(model="adder-2", usage=CHAT_USAGE))
    receipt = trial(beyond_bill=0.0018).first["receipts"][0]
    assert (receipt["asked_for"], receipt["answered_by"]) == ("adder", "adder-2")
    assert receipt["usage"] == CHAT_USAGE


def test_five_reps_are_five_calls(trial, provider):
    trial(reps=5)
    assert provider.billed == 5


def test_an_unpriced_model_runs_without_a_budget_and_is_refused_with_one(trial, provider):
    with pytest.raises(InputError, match="adder has no known price"):
        trial(model={"price": None}, limits={"budget_usd": 1})
    assert provider.requests == []
    done = trial(model={"price": None}, beyond_bill=None)
    assert (done.cost["unpriced_calls"], done.first["cost_usd"]) == (1, None)


def test_a_hosted_tool_stops_a_run_with_a_budget_by_name(trial, provider):
    done = trial(agent=SEARCHING, limits={"budget_usd": 1})
    assert (done.run.exit_code, done.tasks["pending"], provider.requests) == (8, 1, [])
    assert "web_search" in done.stop[1]
    assert trial(agent=SEARCHING).cost["unpriced_calls"] == 1


def test_a_model_outside_the_definition_is_priced_from_the_table_or_stops_the_run(
    trial, provider, monkeypatch
):
    agent = """
        async def answer(request):
            name = request.params["name"]
            reply = await request.openai.chat.completions.create(**chat(request) | {"model": name})
            return reply.choices[0].message.content
    """
    for name, value in provider.environment.items():
        monkeypatch.setenv(name, value)
    usual = {"agent": agent, "model": {"base_url": None}, "limits": {"budget_usd": 1}}
    provider.script = in_turn(completion(usage=CHAT_USAGE))
    # $2.50 in, $1.25 cached and $10 out for a million.
    trial(arm={"params": {"name": "gpt-4o-2024-08-06"}}, beyond_bill=0.003375, **usual)
    done = trial(arm={"params": {"name": "home-made"}}, **usual)
    assert [request["body"]["model"] for request in provider.requests] == ["gpt-4o-2024-08-06"]
    assert (done.stop[0], done.tasks["pending"]) == ("unpriced", 1)
    assert "home-made" in done.stop[1]


def test_an_agents_own_cap_and_n_are_reserved_before_it_sends(trial, provider):
    agent = """
        async def answer(request):
            await request.openai.chat.completions.create(**chat(request), max_tokens=1000, n=10)
    """
    done = trial(agent=agent, model={"max_output_tokens": None}, limits={"budget_usd": 0.039})
    assert (done.stop[0], provider.requests) == ("budget", [])


def test_the_cost_that_an_arm_reports_is_on_the_bill(trial):
    assert trial(agent=REPORTING, cases=sums(2), beyond_bill=0.5).first["cost_usd"] == 0.25


def test_max_cost_usd_makes_the_budget_hold_for_reported_spend(trial):
    limits = {"budget_usd": 1.1}
    arm = {"max_cost_usd": 0.3}
    done = trial(agent=REPORTING, arm=arm, cases=sums(10), limits=limits, beyond_bill=1)
    assert (done.run.exit_code, done.tasks["done"], done.tasks["pending"]) == (8, 4, 6)


def test_what_earlier_turns_reported_counts_when_a_later_one_fails(trial):
    cases = [{"id": "talk", "turns": ["one", "two"], "input": "crash", "expected": "1000"}]
    done = trial(agent=REPORTING, arm={"max_cost_usd": 0.8}, cases=cases, beyond_bill=0.5)
    assert (done.failure, done.cost["unconfirmed_usd"]) == ("agent_error", 0.3)


def test_a_reported_cost_that_cannot_be_dollars_fails_the_answer_and_not_the_run(trial):
    done = trial(agent="def answer(request): return {'output': '1000', 'cost_usd': 1e300}")
    assert (done.failure, done.tasks["done"]) == ("agent_error", 1)
