"""The kinds of arm, and what each is given."""

import asyncio
import json
import sys

import pytest
from aiohttp import web

from fairsweep_definitions.errors import SetupError
from tests.support.cli import sums
from tests.support.provider import Provider, error
from tests.support.sweeps import EXACT
from tests.support.trials import in_turn

GOLD = "golden"
TOOL = {"name": "add", "description": "Adds.", "parameters": {"type": "object"}}
HISTORY = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hi."}]
CASE = {
    "id": "full",
    "input": "What is 2 + 3?",
    "context": ["Sums are easy."],
    "history": HISTORY,
    "tools": [TOOL],
    "expected": GOLD,
    "expected_tools": [GOLD],
    "criteria": GOLD,
    "metadata": {"locale": "en", "solution": GOLD},
}
SHOWING = """
    def answer(request):
        return json.dumps({name: value for name, value in vars(request).items() if name[0] != "_"})
"""
CALLING = """
import json, os, sys, urllib.error, urllib.request
from pathlib import Path

def call(key, said):
    body = {"model": os.environ["OPENAI_MODEL"], "messages": [{"role": "user", "content": said}]}
    url, headers = os.environ["OPENAI_BASE_URL"], {"Authorization": f"Bearer {key}"}
    request = urllib.request.Request(url + "/chat/completions", json.dumps(body).encode(), headers)
    try:
        return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
    except urllib.error.HTTPError as error:
        return error.code

said, key, last = json.load(sys.stdin)["input"], os.environ["OPENAI_API_KEY"], Path("last-key")
facts = {"stale": call(last.read_text(), said) if last.exists() else None}
facts["real"] = os.environ.get("MY_KEY")
last.write_text(key)
print(json.dumps({"output": str(call(key, said)), "metadata": facts}))
"""


@pytest.fixture
def service():
    service = Provider().start()
    yield service
    service.stop()


def python(source):
    return {"command": [sys.executable, "-S", "-c", source], "model": None}


def test_all_eight_kinds_of_arm_answer(trial, service):
    service.script = lambda body: web.json_response({"output": "from the service"})
    rows = [{"case": "sum-0", "output": "recorded"}]
    (trial.folder / "old.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arms = {
        "model": {"model": "adder"},
        "python": {"python": "agent:answer"},
        "http": {"http": service.url},
        "command": {"command": ["echo", "from the command"]},
        "replay": {"replay": "old.jsonl"},
        "constant": {"constant": "42"},
        "oracle": {"oracle": "It is {{ expected }}", "control": {"must": "fail", "rate": 0.5}},
        "shuffle": {"shuffle": "model", "control": {"must": "fail", "rate": 0.5}},
    }
    for name in ("oracle", "shuffle"):
        arms[name]["control"]["gating"] = False
    done = trial(agent="def answer(request): return request.id", arms=arms, cases=sums(12))
    outputs = {name: reps[0]["answer"]["output"] for name, reps in done.reps("sum-0").items()}
    assert outputs.pop("shuffle") in {case["expected"] for case in sums(12)[1:]}
    assert outputs == {
        "model": "1000",
        "python": "sum-0",
        "http": "from the service",
        "command": "from the command",
        "replay": "recorded",
        "constant": "42",
        "oracle": "It is 1000",
    }
    assert done.reps("sum-1")["replay"][0]["results"][0]["state"] == "not_measured"


def test_every_agent_is_given_the_same_request_and_no_gold(trial, provider, service):
    service.script = lambda body: web.Response(text=json.dumps(body))
    shared = {"system": "Be brief.", "params": {"top_k": 5}}
    kinds = {
        "python": {"python": "agent:answer"},
        "http": {"http": service.url},
        "command": {"command": ["cat"]},
        "model": {"model": "adder"},
    }
    arms = {name: kind | shared for name, kind in kinds.items()}
    reps = trial(agent=SHOWING, arms=arms, cases=[CASE], expose=["locale"]).reps("full")
    expected = {name: CASE[name] for name in ("id", "input", "context", "history", "tools")}
    expected |= shared | {"rep": 1, "metadata": {"locale": "en"}, "model": None}
    for name in ("python", "http", "command"):
        given = json.loads(reps[name][0]["answer"]["output"])
        assert given.pop("session")
        # A service may refuse a key that it does not know, so it gets `images` only with some.
        assert given == expected | ({"images": []} if name == "python" else {})
    assert GOLD not in str(provider.requests)


def test_a_model_arm_is_offered_the_history_and_tools_and_its_calls_are_recorded(trial, provider):
    calls = [{"function": {"name": "add", "arguments": text}} for text in ('{"a": 2}', "{oops")]
    provider.script = lambda body: {"message": {"content": None, "tool_calls": calls}}
    done = trial(cases=[CASE], arm={"system": "Be brief."}, model={"options": {"seed": 7}})
    body = provider.requests[0]["body"]
    assert body["messages"] == [
        {"role": "system", "content": "Be brief."},
        *HISTORY,
        {"role": "user", "content": "Context:\n\nSums are easy.\n\nWhat is 2 + 3?"},
    ]
    assert (body["tools"], body["seed"]) == ([{"type": "function", "function": TOOL}], 7)
    recorded = [(call["name"], call["arguments"]) for call in done.first["answer"]["tool_calls"]]
    assert recorded == [("add", {"a": 2}), ("add", "{oops")]


def test_a_prompt_is_the_whole_user_message(trial):
    arm = {"prompt": "[{{ metadata.locale }}] {{ input }} {{ context[0] }}"}
    done = trial(cases=[CASE], arm=arm, model={"name": "echo"}, expose=["locale"])
    assert done.output == "[en] What is 2 + 3? Sums are easy."


def test_turns_are_answered_in_order_in_one_session_and_join_the_history(trial, provider, service):
    service.script = lambda body: web.json_response(
        {"output": body["input"].upper(), "tool_calls": [body["input"]]}
    )
    cases = [{"id": "talk", "history": HISTORY, "turns": ["a", "b"], "input": "c", "expected": "C"}]
    arms = {"http": {"http": service.url}, "model": {"model": "adder"}}
    done = trial(cases=cases, arms=arms, checks={"correct": EXACT})
    bodies = [request["body"] for request in service.requests]
    history = bodies[-1]["history"]
    said = [each["content"] for each in history if each["content"] and each["role"] != "tool"]
    assert said == ["Hello.", "Hi.", "a", "A", "b", "B"]
    calls = [call for each in history for call in each.get("tool_calls", ())]
    assert [call["function"]["name"] for call in calls] == ["a", "b"]
    results = [each["tool_call_id"] for each in history if each["role"] == "tool"]
    assert results == [call["id"] for call in calls]
    assert len({body["session"] for body in bodies}) == 1
    assert [call["name"] for call in done.first["answer"]["tool_calls"]] == ["a", "b", "c"]
    assert [len(request["body"]["messages"]) for request in provider.requests] == [3, 5, 7]


def test_an_agent_that_changes_its_request_changes_no_other_task(trial):
    agent = """
        def answer(request):
            request.params["seen"].append(1)
            return str(len(request.params["seen"]))
    """
    done = trial(agent=agent, arm={"params": {"seen": []}}, reps=3)
    assert [row["output"] for row in done.run.rows()] == ["1", "1", "1"]


@pytest.mark.parametrize(
    ("status", "failure"),
    [(500, "agent_error"), (422, "agent_error"), (504, "provider"), (404, "provider")],
)
def test_a_services_status_says_whose_fault_it_was(trial, service, status, failure):
    service.script = lambda body: error(status, "no") if body["id"] == "sum-0" else web.Response()
    done = trial(arms={"service": {"http": service.url}}, cases=sums(3), limits={"attempts": 1})
    assert done.failure == failure


def test_a_service_is_sent_its_key_which_is_needed_and_never_stored(trial, service, monkeypatch):
    service.script = lambda body: web.Response(text=service.requests[0]["headers"]["authorization"])
    arms = {"service": {"http": service.url, "api_key_env": "FAIRSWEEP_TEST_KEY"}}
    with pytest.raises(SetupError, match="FAIRSWEEP_TEST_KEY not set"):
        trial(arms=arms)
    monkeypatch.setenv("FAIRSWEEP_TEST_KEY", "service-key-1234")
    assert trial(arms=arms).output == "Bearer [key hidden]"
    assert service.requests[0]["headers"]["authorization"] == "Bearer service-key-1234"


def test_a_service_that_hangs_times_out(trial, service):
    service.script = lambda body: asyncio.Event().wait()
    done = trial(arms={"service": {"http": service.url}}, limits={"timeout_s": 0.3})
    assert (done.failure, done.check["passed"]) == ("timeout", False)


def test_a_command_is_metered_with_a_key_that_dies_with_its_task(trial, provider, monkeypatch):
    monkeypatch.setenv("MY_KEY", "the-real-key-1234")
    provider.script = in_turn(error(503, "down"))
    arm = python(CALLING) | {"model": "adder"}
    done = trial(arm=arm, model={"api_key_env": "MY_KEY"}, reps=2, limits={"concurrency": 1})
    answers = [rep["answer"] for rep in done.reps("sum-0")["solver"]]
    assert [answer["output"] for answer in answers] == ["1000", "1000"]
    assert {answer["metadata"]["stale"] for answer in answers} == {None, 401}
    assert {answer["metadata"]["real"] for answer in answers} == {None}
    assert provider.requests[-1]["headers"]["authorization"] == "Bearer the-real-key-1234"


def test_a_command_that_swallows_a_refusal_stays_pending(trial, provider):
    provider.quota = 0
    done = trial(arm=python(CALLING) | {"model": "adder"})
    assert (done.stop[0], done.first["status"]) == ("no_credit", "pending")


@pytest.mark.parametrize(
    ("source", "failure", "said"),
    [
        ("import sys; sys.exit('it broke')", "agent_error", "exited with 1: it broke"),
        ("import sys; sys.exit(75)", "provider", "exited with 75"),
        ("while True: print('x' * 65536)", "agent_error", "32 MB"),
        ('print(\'{"output": "1", "extra": 1}\')', "agent_error", "extra"),
    ],
)
def test_a_commands_ending_says_whose_fault_it_was(trial, source, failure, said):
    done = trial(arm=python(source), limits={"attempts": 1})
    assert done.failure == failure
    assert said in done.message


def test_a_command_need_not_read_its_request_and_its_children_do_not_hold_it(trial):
    cases = [{"id": "long", "input": "x" * 1_000_000, "expected": "1000"}]
    arm = {"command": ["sh", "-c", "sleep 1000 & echo 1000"], "model": None}
    assert trial(arm=arm, cases=cases).output == "1000"


def test_a_command_that_hangs_is_ended(trial):
    done = trial(arm={"command": ["sleep", "1000"], "model": None}, limits={"timeout_s": 0.3})
    assert done.failure == "timeout"
