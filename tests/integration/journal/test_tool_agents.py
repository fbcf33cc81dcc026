"""An agent with tools that returns only text: its calls are known, and its noise costs nothing."""

import json

import pytest

from tests.support.provider import Said
from tests.support.real_agents import step_of

NO_SHELL = {"type": "forbidden_tools", "names": ["shell"], "floor": {"not_derivable": "Any tool."}}
# It speaks each protocol itself, and invents its calls' ids as real clients do.
AGENT = """
    import secrets, urllib.request

    def turns(protocol, command, result):
        name, arguments = secrets.token_hex(6), {"command": command}
        function = {"name": "shell", "arguments": json.dumps(arguments)}
        return {
            "chat": [
                {"role": "assistant", "tool_calls": [{"id": name, "type": "function", "function": function}]},
                {"role": "tool", "tool_call_id": name, "content": result}],
            "responses": [
                {"type": "function_call", "call_id": name, **function},
                {"type": "function_call_output", "call_id": name, "output": result}],
            "anthropic": [
                {"role": "assistant", "content": [{"type": "tool_use", "id": name, "name": "shell", "input": arguments}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": name, "content": result}]}],
            "gemini": [
                {"role": "model", "parts": [{"function_call": {"id": name, "name": "shell", "args": arguments}}]},
                {"role": "user", "parts": [{"function_response": {"id": name, "name": "shell", "response": {"output": result}}}]}],
        }[protocol]

    async def ask(request, text, *done, tools=True):
        protocol, schema = request.params["protocol"], {"type": "object"}
        said = [turn for each in done for turn in turns(protocol, *each)]
        chat, asking = [{"role": "user", "content": text}, *said], {"model": "adder"}
        if protocol == "gemini":
            config = {"tools": [{"function_declarations": [{"name": "shell"}]}]}
            contents = [{"role": "user", "parts": [{"text": text}]}, *said]
            await request.gemini.aio.models.generate_content(**asking, contents=contents, config=config)
        elif protocol == "anthropic":
            offered = [{"name": "shell", "input_schema": schema}]
            async with request.anthropic.messages.stream(**asking, messages=chat, max_tokens=50, tools=offered) as stream:
                await stream.get_final_message()
        elif protocol == "responses":
            offered = [{"type": "function", "name": "shell", "parameters": schema}]
            await request.openai.responses.create(**asking, input=chat, tools=offered)
        else:
            offered = {"tools": [{"type": "function", "function": {"name": "shell"}}]} if tools else {}
            await request.openai.chat.completions.create(**asking, messages=chat, **offered)

    async def answer(request):
"""  # noqa: E501
TWO_STEPS = """
        first, second = ("step 0", os.environ["RESULT"]), ("step 1", "fine")
        await ask(request, "Go.")
        await ask(request, "Go.", first)
        await ask(request, "Go.", first, second)
        return "1000"
"""
PROVIDERS = {"chat": "openai", "responses": "openai", "anthropic": "anthropic", "gemini": "gemini"}


def two_commands(body):
    step = step_of(body)
    return Said("Next.", calls=[("shell", {"command": f"step {step}"})] * (step < 2))


@pytest.fixture
def go(sweep, provider, monkeypatch):
    provider.script = two_commands

    def go(steps=TWO_STEPS, credit=None, result="ok", protocol="chat", **settings):
        monkeypatch.setenv("RESULT", result)
        model = {"provider": PROVIDERS[protocol], "max_output_tokens": 4000}
        if protocol in ("anthropic", "gemini"):
            model["base_url"] = provider.url.removesuffix("/v1")
        arm, checks = {"params": {"protocol": protocol}}, {"no_shell": NO_SHELL}
        return sweep.go(
            credit, agent=AGENT + steps, arm=arm, model=model, checks=checks, **settings
        )

    return go


def calls_of(done):
    calls = done.first["answer"].get("tool_calls")
    return calls and [(call["arguments"]["command"], call.get("result")) for call in calls]


@pytest.mark.parametrize("protocol", PROVIDERS)
def test_noise_is_served_and_the_calls_are_those_of_the_last_try(go, sweep, provider, protocol):
    go(credit=2, result="3 passed in 0.52s", protocol=protocol)
    done = go(result="3 passed in 0.61s", protocol=protocol)
    assert (provider.billed, done.cost["wasted_usd"]) == (3, 0)
    assert [call["despite_noise"] for call in sweep.calls()] == [False, True, False]
    assert any("was served 1 stored call " in warning for warning in done.result["warnings"])
    results = ["3 passed in 0.61s", "fine"]
    results = [{"output": text} for text in results] if protocol == "gemini" else results
    assert calls_of(done) == list(zip(["step 0", "step 1"], results, strict=True))
    assert done.result["scores"][0]["pass_rate"] == 0


@pytest.mark.parametrize(
    ("result", "why"),
    [
        ("2 passed in 0.52s", 'messages[2].content was "3 passed in 0.52s" and then "2 passed'),
        ("3 passed in 0.61s", 'the stored reply uses "0.52s", which has changed'),
    ],
)
def test_what_could_matter_is_bought_again(go, provider, result, why):
    provider.script = lambda body: Said("It took 0.52s.") if step_of(body) else two_commands(body)
    go(credit=2, result="3 passed in 0.52s")
    done = go(result=result)
    assert provider.billed == 4
    assert why in " ".join(done.result["warnings"])


def test_a_lookalike_is_served_whatever_cap_the_gateway_sent(go, provider):
    go(credit=2, result="in 0.52s", options={"budget_usd": 0.01})
    go(result="in 0.61s", options={"budget_usd": 100})
    caps = [request["body"].get("max_tokens") for request in provider.requests]
    assert (provider.billed, caps[1] != caps[-1]) == (3, True), caps


def test_a_sub_agents_calls_and_one_that_was_never_answered_are_there(go, provider):
    def script(body):
        who = body["messages"][0]["content"]
        return Said("Next.", calls=[("shell", {"command": f"{who} {step_of(body)}"})])

    provider.script = script
    done = go("""
        await ask(request, "main")
        await ask(request, "sub")
        await ask(request, "sub", ("sub 0", "found"))
        await ask(request, "main", ("main 0", "reported"))
        return "1000"
    """)
    assert calls_of(done) == [
        ("main 0", "reported"), ("sub 0", "found"), ("sub 1", None), ("main 1", None)
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("asking", "answer", "settings", "calls"),
    [
        ("", "1000", {}, []),
        ("tools=False", "1000", {}, None),
        ("", "1000", {"store_calls": False}, None),
        ("('asked elsewhere', 'ok')", "1000", {}, None),
        ("", {"output": "1000", "messages": [{"role": "robot"}]}, {}, None),
    ],
)
def test_no_calls_is_said_only_when_it_is_known(go, provider, asking, answer, settings, calls):
    provider.script = lambda body: "Done."
    steps = f"        await ask(request, 'Go.', {asking})\n        return {json.dumps(answer)}"
    done = go(steps, **settings)
    assert calls_of(done) == calls
    assert done.result["scores"][0]["pass_rate"] == (None if calls is None else 1)
