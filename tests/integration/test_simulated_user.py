"""A model that plays the user: what each side is told, who pays, and whose failure it is."""

import asyncio
import json

import pytest

import fairsweep
from tests.support.cli import document
from tests.support.cli import fairsweep as command_line
from tests.support.provider import PRICE, error
from tests.support.workspaces import define, reps, results, run, said, shell, write_files

CASES = [{"id": "one", "input": "Change my flight.", "metadata": {"booking": "ZX81"}}]
AGENT = (
    "def answer(request):\n    return f'{len(request.history)} {request.input} {request.metadata}'"
)


def talk(provider, **user):
    instructions = "Your booking is {{ metadata.booking }}."
    return {
        "cases": CASES,
        "models": {"echo": provider.model("echo"), "caller": provider.model("caller")},
        "user": {"model": "caller", "instructions": instructions, **user},
    }


def user_says(*lines):
    """Its reply depends on how many it has given, the opening message included."""

    def script(body):
        if body["model"] == "caller":
            return lines[sum(said["role"] == "assistant" for said in body["messages"]) - 1]
        return None

    return script


def asked_of(provider, model):
    return [
        sent["body"]["messages"] for sent in provider.requests if sent["body"]["model"] == model
    ]


def test_it_talks_with_each_kind_of_arm_until_it_is_done_and_has_its_own_bill(tmp_path, provider):
    write_files(tmp_path, {"talker.py": AGENT})
    provider.script = user_says("Friday.", "The early one.", "[DONE]")
    arms = {
        "model": {"model": "echo"},
        "python": {"python": "talker:answer"},
        "command": shell("wc -c"),
        "constant": {"constant": "No."},
    }
    define(tmp_path, arms, **talk(provider), limits={"max_calls": 3})
    done = command_line("run", "benchmark.yaml", "--out", "out", "--json", cwd=tmp_path)
    found, cost = reps(tmp_path), document(done)["cost"]
    assert said(found["model"]) == "The early one."
    assert said(found["python"]) == "4 The early one. {}"
    assert [turn["content"] for turn in found["command"]["dialogue"][::2]] == [
        "Change my flight.",
        "Friday.",
        "The early one.",
    ]
    assert provider.by_model == {"echo": 3, "caller": 9}
    assert all("ZX81" in messages[0]["content"] for messages in asked_of(provider, "caller"))
    assert "ZX81" not in json.dumps(asked_of(provider, "echo"))

    tokens = [len(json.dumps(messages)) // 8 + 1 for messages in asked_of(provider, "echo")]
    agents_own = (sum(tokens) * PRICE["input"] + 3 * 20 * PRICE["output"]) / 1e6
    assert cost["agent_usd"] == pytest.approx(agents_own) == found["model"]["cost_usd"]
    assert cost["user_usd"] == pytest.approx(provider.bill_usd - agents_own)
    assert (cost["total_usd"], cost["wasted_usd"]) == (pytest.approx(provider.bill_usd), 0)
    assert "simulated user $" in command_line("report", "out", cwd=tmp_path).stdout


def test_max_turns_ends_it_and_its_time_is_not_the_agents(tmp_path, provider):
    async def slow_and_never_done(body):
        await asyncio.sleep(1.1)
        return "And another thing."

    provider.script = slow_and_never_done
    write_files(tmp_path, {"talker.py": "async def answer(request):\n    return request.input"})
    definition = talk(provider, max_turns=3) | {"limits": {"timeout_s": 2}}
    definition["models"]["caller"]["timeout_s"] = 60
    rep = run(tmp_path, {"agent": {"python": "talker:answer"}}, **definition)["agent"]
    assert (said(rep), provider.billed) == ("And another thing.", 2)


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (lambda: error(500, "server_error"), "its call failed"),
        (lambda: " ", "its reply was empty"),
        (lambda: "<think>Time for [DONE]?</think>", "its reply was empty"),
        (lambda: {"finish_reason": "length"}, "raise max_output_tokens"),
        (lambda: {"finish_reason": "content_filter"}, "filtered"),
    ],
)
def test_its_failure_is_never_the_agents(tmp_path, provider, reply, why):
    provider.spares_canaries = True
    provider.script = lambda body: reply() if body["model"] == "caller" else None
    arms, definition = {"model": {"model": "echo"}}, talk(provider) | {"limits": {"attempts": 1}}
    result = results(run(tmp_path, arms, **definition)["model"])["any"]
    assert (result["state"], result["details"]["cause"]) == ("not_measured", "user")
    assert why in result["reason"]
    provider.script = lambda body: "[DONE]" if body["model"] == "caller" else None
    again = run(tmp_path, arms, {"retry_errors": True}, **definition)["model"]
    assert results(again)["any"]["passed"]


def test_a_conversation_that_broke_off_goes_on_with_nothing_bought_twice(tmp_path, provider):
    provider.script, provider.quota = user_says("Friday.", "The early one.", "[DONE]"), 4
    arms = {"model": {"model": "echo"}}
    assert run(tmp_path, arms, **talk(provider))["model"]["status"] == "pending"
    provider.quota = None
    assert said(run(tmp_path, arms, **talk(provider))["model"]) == "The early one."
    assert provider.by_model == {"echo": 3, "caller": 3}


def test_other_instructions_outdate_the_answers(tmp_path, provider):
    provider.script = user_says("[DONE]")
    run(tmp_path, {"model": {"model": "echo"}}, **talk(provider))
    for change, named in (
        ({"instructions": "Be rude."}, "instructions"),
        ({"max_turns": 2}, "user"),
    ):
        with pytest.raises(fairsweep.InputError, match=f"discard paid answers.*{named}"):
            run(tmp_path, {"model": {"model": "echo"}}, **talk(provider, **change))


def test_the_estimate_covers_the_longest_conversation(tmp_path, provider):
    provider.script = lambda body: "And another thing."
    define(tmp_path, {"model": {"model": "echo"}}, **talk(provider, max_turns=6))
    estimate = document(command_line("estimate", "benchmark.yaml", "--json", cwd=tmp_path))
    fairsweep.run(tmp_path / "benchmark.yaml", out=tmp_path / "out")
    assert provider.billed == 11
    assert estimate["cost"]["low_usd"] <= provider.bill_usd <= estimate["cost"]["high_usd"]


@pytest.mark.parametrize(
    ("lines", "heard"),
    [
        (["Go ahead. [DONE]", "Unsaid."], ["Go ahead."]),
        (["**[DONE]**\n好的", "Unsaid."], ["好的"]),
        (['"[ DONE ]".', "Unsaid."], []),
        (["<think>Not [DONE]. I can pay 70.</think>\nMonday.", "DONE"], ["Monday."]),
        (["I can pay 70.\n</think>\n\nMonday. [DONE]"], ["Monday."]),
    ],
)
def test_the_agent_hears_its_words_and_no_mark_or_thinking(tmp_path, provider, lines, heard):
    provider.script = user_says(*lines)
    run(tmp_path, {"model": {"model": "echo"}}, **talk(provider))
    assert [messages[-1]["content"] for messages in asked_of(provider, "echo")][1:] == heard
