"""Model arms and judges on each protocol, against the stand-in's own bill."""

import pytest
from aiohttp import web

from tests.support.cli import sums
from tests.support.provider import Said, error, gemini, messages
from tests.support.trials import in_turn

PROTOCOLS = {
    "chat": {},
    "responses": {"api": "responses"},
    "messages": {"provider": "anthropic"},
    "gemini": {"provider": "gemini"},
}
each_protocol = pytest.mark.parametrize("model", PROTOCOLS.values(), ids=PROTOCOLS)
CLAUDE, GEMINI = PROTOCOLS["messages"], PROTOCOLS["gemini"]
SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "additionalProperties": False}
TOOLS = [{"name": "add", "description": "Adds.", "parameters": SCHEMA}, {"name": "now"}]
ASKED = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
HISTORY = [
    {"role": "user", "content": "Add one."},
    {"role": "assistant", "content": "", "tool_calls": [ASKED]},
    {"role": "tool", "tool_call_id": "c1", "content": "one more"},
    {"role": "assistant", "content": "Done."},
]


@each_protocol
def test_tools_and_thinking_come_back_the_same_on_every_protocol(trial, provider, model):
    provider.reasoning_tokens = 7
    provider.script = lambda body: Said("1000", "Let me see.", [("add", {"a": 2}), ("now", {})])
    cases = [sums(1)[0] | {"tools": TOOLS, "history": HISTORY}]
    done = trial(model=model, arm={"system": "Be brief."}, cases=cases, limits={"budget_usd": 1})
    answer = done.first["answer"]
    assert (answer["output"], answer["reasoning"]) == ("1000", "Let me see.")
    calls = [(call["name"], call.get("arguments", {})) for call in answer["tool_calls"]]
    assert calls == [("add", {"a": 2}), ("now", {})]
    sent = provider.requests[0]["content"].decode()
    assert all(text in sent for text in ("Be brief.", "one more", "Adds.", "additionalProperties"))
    assert (done.cost["unpriced_calls"], done.cost["unconfirmed_usd"]) == (0, 0)


@each_protocol
def test_a_judge_rules_on_every_protocol(trial, provider, model):
    done = trial(judged=True, model=model)
    assert done.check["passed"]
    body = provider.requests[0]["body"]
    assert body.get("generationConfig", body)["temperature"] == 0


@each_protocol
def test_a_cut_off_or_filtered_reply_means_the_same_on_every_protocol(trial, provider, model):
    provider.script = in_turn(Said(ending="length"), Said(ending="filtered"))
    done = trial(model=model)
    assert (done.output, done.first["cut_off"]) == ("", True)
    assert trial(model=model).failure == "filtered"


@each_protocol
def test_the_caches_writes_and_reads_are_billed_at_their_own_rates(trial, provider, model):
    provider.caches = True
    provider.price |= {"cached_input": 0.1, "cache_write": 1.5}
    trial(model=model, reps=2, limits={"concurrency": 1})
    assert provider.counts["cached_tokens"] > 0


@pytest.mark.parametrize(
    ("model", "path", "header"),
    [(CLAUDE, "/v1/messages", "x-api-key"), (GEMINI, "/v1beta/models/adder:", "x-goog-api-key")],
)
def test_the_usual_variables_give_the_address_and_the_key(
    trial, provider, monkeypatch, model, path, header
):
    for name, value in provider.environment_for_all.items():
        monkeypatch.setenv(name, value)
    assert trial(model=model | {"base_url": None}).output == "1000"
    [request] = provider.requests
    assert request["path"].startswith(path)
    assert request["headers"][header] == "test-key-not-real"
    assert "authorization" not in request["headers"]


def test_a_thinking_judge_gets_room_to_think_and_no_temperature(trial, provider):
    options = {"thinking": {"type": "enabled", "budget_tokens": 30_000}}
    done = trial(judged=True, model=CLAUDE | {"options": options, "max_output_tokens": None})
    assert done.check["passed"]
    assert provider.requests[-1]["body"]["stream"]


def test_caching_marks_the_system_prompt_that_the_cases_share(trial, provider):
    mark = {"type": "ephemeral"}
    trial(model=CLAUDE | {"options": {"cache_control": mark}}, arm={"system": "Be brief."})
    assert provider.requests[0]["body"]["system"][0]["cache_control"] == mark


def test_geminis_options_go_where_it_wants_them(trial, provider):
    options = {"top_p": 0.5, "generationConfig": {"seed": 1}, "safety_settings": []}
    trial(model=GEMINI | {"options": options})
    body = provider.requests[0]["body"]
    assert body["generationConfig"] == {"topP": 0.5, "seed": 1, "maxOutputTokens": 20}
    assert body["safetySettings"] == []


def test_responses_takes_the_reasoning_effort_of_chat(trial, provider):
    trial(model={"api": "responses", "options": {"reasoning_effort": "low"}})
    assert provider.requests[0]["body"]["reasoning"] == {"effort": "low"}


def test_reasoning_outside_the_completion_count_is_reserved_and_billed(trial, provider):
    provider.reasoning_tokens = 10_000
    done = trial(model={"name": "grok-adder"}, cases=sums(30), limits={"budget_usd": 0.275})
    assert done.stop[0] == "budget"
    assert 0.1 < provider.bill_usd <= 0.275


LOW_CREDIT = "Your credit balance is too low to access the API."
DAILY = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}


@pytest.mark.parametrize(
    ("model", "reply", "cause"),
    [
        (CLAUDE, lambda: messages.error(400, "invalid_request_error", LOW_CREDIT), "no_credit"),
        (GEMINI, lambda: gemini.error(429, "RESOURCE_EXHAUSTED", "Over.", DAILY), "no_credit"),
        ({}, lambda: error(400, "x", message="This is not a chat model"), "bad_setup"),
    ],
)
def test_an_account_error_in_any_guise_leaves_every_task_pending(
    trial, provider, model, reply, cause
):
    provider.script = lambda body: reply()
    done = trial(model=model, cases=sums(5))
    assert (done.run.exit_code, done.stop[0], done.tasks["pending"]) == (8, cause, 5)


@pytest.mark.parametrize(
    ("said", "failure"),
    [("Content violates usage guidelines.", "filtered"), ("Blocked by a firewall.", "provider")],
)
def test_a_403_for_one_prompt_ends_that_case_alone(trial, provider, said, failure):
    cases = sums(4)

    def script(body):
        is_first = cases[0]["input"] in str(body)
        return web.json_response({"error": said}, status=403) if is_first else None

    provider.script = script
    done = trial(cases=cases)
    assert (done.failure, done.tasks["pending"]) == (failure, 0)
    assert said in done.message


def test_a_call_that_the_model_wrote_wrongly_is_its_own_failure(trial, provider):
    provider.script = lambda body: error(400, "tool_use_failed")
    done = trial()
    assert (done.failure, done.check["passed"]) == ("agent_error", False)
