"""What an answer that starts again is served, and what it buys."""

import asyncio

import pytest

from fairsweep import InputError
from tests.support.cli import sums
from tests.support.long_agents import LONG_AGENT
from tests.support.provider import Said, error, last_user_text
from tests.support.sweeps import all_done
from tests.support.trials import in_turn

FIVE = {"agent": LONG_AGENT, "arm": {"params": {"calls": 5}}}
ASK = """
    async def ask(request, text, **more):
        said = [{"role": "user", "content": text}]
        reply = await request.openai.chat.completions.create(model="adder", messages=said, **more)
        return reply.choices[0].message.content
"""
# Each makes a plain call and a streamed one of the same words, and then one that quotes both.
SDKS = {
    "chat": """
    async def say(request, text, stream):
        said = [{"role": "user", "content": text}]
        create = request.openai.chat.completions.create
        reply = await create(model="adder", messages=said, stream=stream, user=request.session)
        if not stream:
            return reply.choices[0].message.content
        return "".join([chunk.choices[0].delta.content or "" async for chunk in reply])
    """,
    "responses": """
    async def say(request, text, stream):
        if not stream:
            return (await request.openai.responses.create(model="adder", input=text)).output_text
        events = await request.openai.responses.create(model="adder", input=text, stream=True)
        return [event async for event in events][-1].response.output_text
    """,
    "anthropic": """
    async def say(request, text, stream):
        said = [{"role": "user", "content": text}]
        asking = {"model": "adder", "messages": said, "max_tokens": 50}
        if not stream:
            return (await request.anthropic.messages.create(**asking)).content[-1].text
        async with request.anthropic.messages.stream(**asking) as streamed:
            return await streamed.get_final_text()
    """,
    "gemini": """
    async def say(request, text, stream):
        models, asking = request.gemini.aio.models, {"model": "adder", "contents": text}
        if not stream:
            return (await models.generate_content(**asking)).text
        chunks = await models.generate_content_stream(**asking)
        return "".join([chunk.text or "" async for chunk in chunks])
    """,
}
PROGRAM = """
    import json, os, sys, urllib.request
    messages = [{"role": "user", "content": json.load(sys.stdin)["input"]}]
    for _ in range(3):
        asking = urllib.request.Request(
            os.environ["OPENAI_BASE_URL"] + "/chat/completions",
            json.dumps({"model": "adder", "messages": messages}).encode(),
            {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
        )
        messages.append(json.load(urllib.request.urlopen(asking))["choices"][0]["message"])
    print(*(message["content"] for message in messages[1:]))
"""


def test_a_third_of_the_money_and_then_the_rest_buys_each_of_800_calls_once(sweep, provider):
    stopped = sweep.go(agent=LONG_AGENT, cases=sums(40), options={"budget_usd": 0.13})
    assert stopped.stop[0] == "budget"
    assert 200 < provider.billed < 400
    assert stopped.cost["wasted_usd"] == 0
    done = sweep.go(options={"budget_usd": 10})
    assert (done.tasks, provider.billed, done.cost["wasted_usd"]) == (all_done(40), 800, 0)
    (arm,) = done.result["arms"]
    assert arm["cost_per_answer_usd"] == pytest.approx(provider.bill_usd / 40)
    assert not [warning for warning in done.result["warnings"] if "stored call" in warning]


@pytest.mark.parametrize("sdk", SDKS)
def test_plain_and_streamed_replies_are_served_in_each_protocol(sweep, provider, sdk):
    agent = SDKS[sdk] + (
        "\n    async def answer(request):"
        "\n        heard = [await say(request, 'Hello', stream) for stream in (False, True)]"
        "\n        return ' '.join([*heard, await say(request, str(heard), False)])"
    )
    model = {"provider": sdk} if sdk in ("anthropic", "gemini") else {}
    assert sweep.go(2, agent=agent, model=model).tasks["pending"] == 1
    assert (sweep.go().output, provider.billed) == ("r1 r2 r4", 3)
    assert [call["text"] for call in sweep.calls()] == ["r1", "r2", "r4"]


def test_a_command_is_served_too(sweep, provider):
    sweep.go(2, arm=sweep.command(PROGRAM))
    assert (sweep.go().output, provider.billed) == ("r1 r2 r4", 3)


def test_a_model_arm_is_served_its_earlier_turns(sweep, provider):
    sweep.go(2, cases=[sums(1)[0] | {"turns": ["One", "Two"]}])
    replies = [turn["content"] for turn in sweep.go().first["dialogue"][1::2]]
    assert (replies, provider.billed) == (["r1", "r2"], 3)


def test_a_simulated_user_is_served_what_it_said(sweep, provider):
    sweep.go(3, user={"model": "adder", "instructions": "Chat.", "max_turns": 3})
    done = sweep.go()
    assert (done.tasks, provider.billed, done.cost["wasted_usd"]) == (all_done(1), 5, 0)
    assert [call["purpose"] for call in sweep.calls()] == ["agent", "user"] * 2 + ["agent"]


def test_retry_errors_asks_a_simulated_user_again_for_what_broke_it_off(sweep, provider):
    provider.script = in_turn("Hello", Said(""))
    errored = sweep.go(user={"model": "adder", "instructions": "Chat.", "max_turns": 2})
    assert errored.failure == "user"
    assert (sweep.go(options={"retry_errors": True}).tasks, provider.billed) == (all_done(1), 4)


def test_equal_requests_keep_their_own_replies_and_parallel_ones_their_order(sweep, provider):
    agent = ASK + """
    async def answer(request):
        arrived = []
        async def sample(wait):
            await asyncio.sleep(wait)
            arrived.append(reply := await ask(request, "Pick one."))
            return reply
        asked = await asyncio.gather(sample(0), sample(0.01), sample(0.02))
        again = await ask(request, "Pick one.")
        return await ask(request, f"{asked} {arrived} {again}")
    """  # fmt: skip
    numbered, finished = provider.script, []

    async def last_first(body):
        reply = numbered(body)
        later = {"r1": 2, "r2": 1}.get(reply, 0)
        while len(finished) < later:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1 * bool(later))
        finished.append(reply)
        return reply

    provider.script = last_first
    sweep.go(4, agent=agent)
    refused = last_user_text(provider.requests[-1]["body"])
    sweep.go()
    assert last_user_text(provider.requests[-1]["body"]) == refused
    assert provider.billed == 5
    assert len({call["text"] for call in sweep.calls()}) == 5


def test_reps_and_arms_never_share_a_reply(sweep, provider):
    arm = {"model": "adder", "python": "agent:answer", "params": {"calls": 3}}
    sweep.go(5, agent=LONG_AGENT, arms={"one": arm, "two": dict(arm)}, reps=2)
    reps = [rep for reps in sweep.go().reps("sum-0").values() for rep in reps]
    heard = [word for rep in reps for word in rep["answer"]["output"].split()]
    assert len(set(heard)) == len(heard) == provider.billed == 12


def test_a_served_answer_keeps_the_time_and_cost_of_its_calls(sweep, provider):
    provider.latency = 0.1
    sweep.go(4, **FIVE)
    provider.latency = 0
    first = sweep.go().first
    assert first["latency_ms"] >= 400
    assert first["cost_usd"] == pytest.approx(provider.bill_usd)


def test_a_clock_in_the_prompt_is_bought_again_and_the_run_says_what_differed(sweep, provider):
    agent = ASK + """
    async def answer(request):
        await ask(request, "Plan.")
        for step in range(3):
            await ask(request, f"Step {step}. The time is {os.environ['CLOCK']}.")
        return "1000"
    """  # fmt: skip
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLOCK", "9:15")
        sweep.go(3, agent=agent)
        patch.setenv("CLOCK", "9:40")
        done = sweep.go()
    assert (done.tasks, provider.billed) == (all_done(1), 6)
    lost = [call["cost_usd"] for call in sweep.calls() if call["wasted"]]
    assert (len(lost), sum(lost)) == (2, pytest.approx(done.cost["wasted_usd"]))
    (warning,) = (warning for warning in done.result["warnings"] if "stored call" in warning)
    assert "2 stored calls ($0.000" in warning
    assert (
        'messages[0].content was "Step 0. The time is 9:15." and then "Step 0. The time is 9:40."'
    ) in warning


def test_calls_that_an_interrupted_answer_had_not_reached_are_no_difference(sweep, provider):
    agent = ASK + """
    async def answer(request):
        for text in os.environ["ORDER"].split():
            await ask(request, text)
        return "1000"
    """  # fmt: skip
    with pytest.MonkeyPatch.context() as patch:
        for credit, order in ((1, "a b c"), (1, "b c a"), (None, "a b c")):
            patch.setenv("ORDER", order)
            done = sweep.go(credit, agent=agent)
    assert (provider.billed, done.cost["wasted_usd"]) == (3, 0)
    assert not [warning for warning in done.result["warnings"] if "stored call" in warning]


def test_retry_errors_buys_only_from_the_call_that_failed(sweep, provider):
    provider.spares_canaries = True
    numbered = provider.script
    provider.script = lambda body: error(403, "no") if provider.billed == 3 else numbered(body)
    errored = sweep.go(**FIVE)
    assert errored.tasks["errored"] == 1
    assert errored.cost["wasted_usd"] == errored.cost["total_usd"]
    provider.script = numbered
    done = sweep.go(options={"retry_errors": True})
    assert (done.output, provider.billed) == ("r1 r2 r3 r4 r5", 5)
    (canary,) = [receipt for receipt in done.first["receipts"] if receipt["status"] == "probe"]
    assert done.cost["wasted_usd"] == canary["cost_usd"]


def test_a_filtered_reply_gets_no_second_chance(sweep, provider):
    agent = ASK + """
    async def answer(request):
        return f"{await ask(request, 'One') or 'nothing'} {await ask(request, 'Two')}"
    """  # fmt: skip
    provider.script = in_turn({"message": {"content": None}, "finish_reason": "content_filter"})
    sweep.go(1, agent=agent)
    assert (sweep.go().output, provider.billed) == ("nothing Two", 2)


def test_an_agent_that_retries_at_a_reply_gets_another_only_at_its_last_attempt(sweep, provider):
    agent = ASK + """
    async def answer(request):
        heard = [await ask(request, "One"), await ask(request, "Two")]
        if heard[1] == "r2":
            raise fairsweep.Retry("that broke the tool")
        return " ".join(heard)
    """  # fmt: skip
    done = sweep.go(agent=agent, limits={"attempts": 3})
    assert (done.output, provider.billed) == ("r1 r3", 3)
    assert [call["wasted"] for call in sweep.calls()] == [False, True, False]


def test_a_judges_junk_is_served_until_its_ruling_and_not_to_retry_errors(sweep, provider):
    provider.script = lambda body: Said("junk")
    sweep.go(2, judged=True)
    assert (sweep.go().tasks["errored"], provider.billed) == (1, 3)
    provider.script = None
    assert (sweep.go(options={"retry_errors": True}).tasks, provider.billed) == (all_done(1), 4)


@pytest.mark.parametrize(("flag", "billed"), [("redo_changed", 8), ("keep_answers", 5)])
def test_a_change_to_an_arm_with_begun_answers_needs_a_flag(sweep, provider, flag, billed):
    sweep.go(3, **FIVE)
    with pytest.raises(InputError, match=r"arm solver \(version; 1 answer\)"):
        sweep.go(arm=FIVE["arm"] | {"version": "2"})
    assert (sweep.go(options={flag: True}).tasks, provider.billed) == (all_done(1), billed)


def test_with_store_calls_off_nothing_is_kept_or_served(sweep, provider):
    stopped = sweep.go(3, store_calls=False, **FIVE)
    assert stopped.cost["wasted_usd"] == stopped.cost["total_usd"]
    assert (sweep.go().tasks, provider.billed, sweep.calls()) == (all_done(1), 8, [])
