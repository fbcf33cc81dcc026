"""Whole runs that meet a provider's less usual endpoints, endings and prices."""

import json
import sys

import pytest
from aiohttp import web

from tests.support.trials import in_turn

USAGE = {"input_tokens": 1000, "output_tokens": 100}
CLAUDE = {"provider": "anthropic"}


def message(text, stop_reason):
    content = [{"type": "text", "text": text}]
    return web.json_response({"content": content, "stop_reason": stop_reason, "usage": USAGE})


def test_half_an_answer_is_not_scored(trial, provider):
    provider.script = in_turn(message("10", "pause_turn"))
    done = trial(model=CLAUDE, beyond_bill=0.0014)
    assert (done.failure, "unfinished" in done.message) == ("provider", True)


def test_an_agent_that_continues_a_paused_reply_is_scored(trial, provider):
    agent = """
        async def answer(request):
            while True:
                reply = await request.anthropic.messages.create(**chat(request), max_tokens=200)
                if reply.stop_reason != "pause_turn":
                    return reply.content[0].text
    """
    provider.script = in_turn(message("10", "pause_turn"))
    assert trial(agent=agent, model=CLAUDE, beyond_bill=0.0014).output == "1000"


def test_a_policys_refusal_is_sent_once(trial, provider):
    failed = {"status": "failed", "output": [], "error": {"code": "bio_policy", "message": "No."}}
    provider.script = lambda body: web.json_response(failed)
    done = trial(model={"api": "responses"})
    assert (done.failure, done.sends) == ("filtered", ["filtered"])


@pytest.mark.parametrize(("place", "sends"), [("global", 1), ("us", 0)])
def test_inference_within_the_us_reserves_a_tenth_more(trial, provider, place, sends):
    """A cap this low is not lowered, and it comes to $0.10."""
    price, options = {"input": 0, "output": 1000}, {"inference_geo": place}
    model = CLAUDE | {"price": price, "options": options, "max_output_tokens": 100}
    trial(model=model, limits={"budget_usd": 0.105}, beyond_bill=None)
    assert len(provider.requests) == sends


def test_an_agent_counts_and_compacts_through_the_gateway(trial, provider):
    async def count(request):
        return web.json_response({"input_tokens": 993})

    async def compact(request):
        return web.json_response({"id": "7", "output": [], "usage": USAGE})

    provider.routes |= {"POST .*/input_tokens": count, "POST .*/compact": compact}
    agent = """
        async def answer(request):
            responses, asked = request.openai.responses, {"model": "adder", "input": "Hello"}
            counted = await responses.input_tokens.count(**asked)
            return str(counted.input_tokens + int((await responses.compact(**asked)).id))
    """
    assert trial(agent=agent, limits={"budget_usd": 1}, beyond_bill=0.0014).output == "1000"


INTERACTING = {
    "whole": """
        async def answer(request):
            reply = await request.gemini.aio.interactions.create(model="adder", input="Hello")
            return reply.output_text
    """,
    "streamed": """
        async def answer(request):
            create = request.gemini.aio.interactions.create
            events = await create(model="adder", input="Hello", stream=True)
            return "".join([each.delta.text async for each in events if hasattr(each, "delta")])
    """,
}


@pytest.mark.parametrize("agent", INTERACTING.values(), ids=INTERACTING)
def test_geminis_interactions_are_metered(trial, provider, agent):
    usage = {"total_input_tokens": 1000, "total_output_tokens": 40, "total_thought_tokens": 60}
    ended = {"id": "one", "status": "completed", "usage": usage}
    step, text = {"type": "model_output"}, {"type": "text", "text": "1000"}
    events = [
        {"event_type": "step.start", "index": 0, "step": step},
        {"event_type": "step.delta", "index": 0, "delta": text},
        {"event_type": "interaction.completed", "interaction": ended},
    ]

    async def interact(request):
        if not (await request.json()).get("stream"):
            return web.json_response(ended | {"steps": [step | {"content": [text]}]})
        body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return web.Response(text=body, content_type="text/event-stream")

    provider.routes["POST /v1(beta)?/interactions"] = interact
    done = trial(agent=agent, model={"provider": "gemini"}, beyond_bill=0.0014)
    assert (done.output, done.first["cost_usd"]) == ("1000", 0.0014)


@pytest.mark.parametrize(
    ("asking", "then", "failure"),
    [
        ("moderations.create(input='Hello')", "return 'no idea'", "crashed"),
        ("responses.create(model='adder', background=True)", "raise", "crashed"),
        ("models.list()", "raise", "crashed"),
        ("models.list()", "await create(**chat(request)); raise", "agent_error"),
    ],
)
def test_an_endpoint_that_the_gateway_lacks_is_not_the_agents_failure(trial, asking, then, failure):
    agent = f"""
        async def answer(request):
            create = request.openai.chat.completions.create
            try:
                await request.openai.{asking}
            except Exception:
                {then}
    """
    assert trial(agent=agent).failure == failure


def test_a_command_that_posts_to_such_an_endpoint_is_not_measured(trial):
    program = (
        "import os, urllib.request as web\n"
        "key = {'x-api-key': os.environ['OPENAI_API_KEY']}\n"
        "web.urlopen(web.Request(os.environ['OPENAI_BASE_URL'] + '/moderations', b'', key))"
    )
    done = trial(arm={"command": [sys.executable, "-c", program]})
    assert (done.failure, "/v1/moderations" in done.message) == ("crashed", True)
