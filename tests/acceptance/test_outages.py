"""A provider that is down, overloaded or refusing. Every agent is right."""

import asyncio
import sys
import time

import pytest
from aiohttp import web

from tests.support.cli import document, fairsweep, sums, wait_until, write_definition
from tests.support.processes import free_port
from tests.support.provider import Provider, error, is_canary, last_user_text
from tests.support.sweeps import EXACT, RUBRIC, RUN, all_done, status, write_sweep

STEPS_AGENT = """
async def answer(request):
    for step in range(5):
        said = [{"role": "user", "content": f"{request.input} Step {step}."}]
        reply = await request.openai.chat.completions.create(model=request.model, messages=said)
    return reply.choices[0].message.content
"""
IMPATIENT_COMMAND = """
import json, os, sys, urllib.request

said = [{"role": "user", "content": json.load(sys.stdin)["input"]}]
body = json.dumps({"model": os.environ["OPENAI_MODEL"], "messages": said}).encode()
key = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
asking = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)
try:
    # It gives up soon, but only while the test's provider is down.
    reply = urllib.request.urlopen(asking, timeout=4 if os.path.exists("down") else None)
    print(json.load(reply)["choices"][0]["message"]["content"])
except OSError:
    open("gave-up", "w").close()
    print("I do not know")
"""


def fail_while(provider, is_failing, http_status=500):
    provider.script = lambda body: error(http_status, "trouble") if is_failing(body) else None


def outage(folder):
    return wait_until(lambda: status(folder / "out").get("outages"), "a model is down")[0]


def assert_perfect(result, tasks):
    assert result["tasks"] == all_done(tasks)
    assert {row["pass_rate"] for row in result["scores"]} == {1}


@pytest.mark.parametrize("http_status", [500, 529])
def test_an_outage_is_waited_out_with_one_probe_and_buys_nothing_again(
    tmp_path, provider, spawn, mode, http_status
):
    write_sweep(tmp_path, provider, 12, agent=STEPS_AGENT, attempts=1)
    fail_while(provider, lambda _: provider.billed >= 25, http_status)
    began, scheduler = time.time(), spawn(*RUN, *mode)
    down, shown = outage(tmp_path), status(tmp_path / "out")
    assert (down["model"], shown["waiting_on"]) == ("adder", "model down")
    assert began < down["since"] < time.time()
    assert "adder has been down since" in shown["waiting_detail"]
    before = len(provider.requests)
    wait_until(lambda: len(provider.requests) >= before + 3, "it has probed three times")
    first, *_, third = provider.requests[before : before + 3]
    assert third["at"] - first["at"] > 0.4
    provider.script = None
    result = scheduler.result()
    assert_perfect(result, 12)
    assert provider.counts["repeats"] == 0
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    assert "Waiting: model down" in scheduler.stderr


def test_a_provider_that_hangs_is_sent_only_canaries_until_it_is_back(
    tmp_path, provider, spawn, mode
):
    write_sweep(tmp_path, provider, 8, model={"timeout_s": 1.5}, attempts=1)
    provider.open.clear()
    scheduler = spawn(*RUN, *mode)
    assert "no reply" in outage(tmp_path)["error"]
    canaries = provider.counts["canaries"]
    wait_until(lambda: provider.counts["canaries"] > canaries, "it has probed again")
    assert provider.billed == 8
    provider.open.set()
    assert_perfect(scheduler.result(), 8)


def test_refused_connections_are_waited_out(tmp_path, spawn, mode):
    port = free_port()
    provider = Provider(latency=0.05).start(port=port)
    write_sweep(tmp_path, provider, 40, concurrency=4)
    provider.script = lambda _: provider.open.clear() if provider.billed > 8 else None
    scheduler = spawn(*RUN, *mode)
    wait_until(lambda: not provider.open.is_set(), "it is under way")
    provider.latency = 60
    provider.stop()
    assert "cannot connect" in outage(tmp_path)["error"]
    again = Provider().start(port=port)
    assert_perfect(scheduler.result(), 40)
    again.stop()


@pytest.mark.parametrize("down", ["adder", "judge"])
def test_other_models_go_on(tmp_path, provider, spawn, mode, down):
    write_definition(
        tmp_path,
        cases=sums(20),
        models={name: provider.model(name) for name in ("adder", "spare", "judge")},
        judge="judge",
        arms={name: {"model": name} for name in ("adder", "spare")},
        checks={"correct": EXACT, "sound": RUBRIC},
        limits={"concurrency": 4},
    )
    fail_while(provider, lambda body: body["model"] == down)
    scheduler = spawn(*RUN, *mode)
    wait_until(lambda: provider.by_model["spare"] >= 20, "the other arm has all its answers")
    provider.script = None
    assert_perfect(scheduler.result(), 40)


def test_after_outage_s_the_run_stops_with_its_tasks_pending(tmp_path, provider, mode):
    write_sweep(tmp_path, provider, 60, outage_s=0.5, attempts=1)
    fail_while(provider, lambda _: provider.billed >= 10, 503)
    stopped = fairsweep(*RUN, *mode, cwd=tmp_path)
    result = document(stopped)
    assert (stopped.returncode, result["stop_cause"]) == (8, "outage")
    assert "503" in result["stop_detail"]
    assert (result["tasks"]["done"], result["tasks"]["errored"]) == (10, 0)
    provider.script = None
    assert_perfect(document(fairsweep("resume", "out", "--json", cwd=tmp_path)), 60)


def test_a_model_that_never_answers_at_its_address_is_a_set_up_error(tmp_path, provider, mode):
    write_sweep(tmp_path, provider, 3, outage_s=0.5, attempts=1)
    provider.script = lambda _: web.Response(text="<h1>Sign in</h1>", content_type="text/html")
    stopped = fairsweep(*RUN, *mode, cwd=tmp_path)
    assert (stopped.returncode, document(stopped)["stop_cause"]) == (3, "unreachable")
    assert document(stopped)["tasks"]["pending"] == 3


def test_requests_that_fail_by_themselves_end_alone_each_with_its_cause(tmp_path, provider, mode):
    faults = {
        "What is 0 +": lambda: error(500, "poison"),
        "What is 1 +": lambda: error(429, "rate_limit_exceeded", {"retry-after": "0.2"}),
        "What is 2 +": lambda: error(403, "not_this_prompt"),
        "What is 3 +": lambda: error(529, "overloaded_error"),
    }
    provider.script = lambda body: faults.get(last_user_text(body)[:11], lambda: None)()
    write_sweep(tmp_path, provider, 10, attempts=2, outage_s=2)
    result = document(fairsweep(*RUN, *mode, cwd=tmp_path))
    assert result["tasks"] == all_done(10) | {"done": 6, "errored": 4}
    assert result["scores"][0]["pass_rate"] == 1
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    said = [last_user_text(request["body"])[:11] for request in provider.requests]
    assert said.count("What is 0 +") == 2
    reasons = fairsweep("export", "out", cwd=tmp_path).stdout
    assert all(code in reasons for code in ("poison", "429", "not_this_prompt", "529"))


@pytest.mark.parametrize("seconds", ["0.1", "86400"])
def test_a_model_that_only_ever_throttles_stops_the_run(tmp_path, provider, mode, seconds):
    provider.script = lambda _: error(429, "rate_limit_exceeded", {"retry-after": seconds})
    write_sweep(tmp_path, provider, 2, outage_s=0.3)
    result = document(fairsweep(*RUN, *mode, cwd=tmp_path))
    assert (result["stop_cause"], result["tasks"]["pending"]) == ("outage", 2)


def test_an_agent_whose_client_gives_up_during_an_outage_is_not_scored_for_it(
    tmp_path, provider, spawn, mode
):
    (tmp_path / "agent.py").write_text(IMPATIENT_COMMAND)
    (tmp_path / "down").touch()
    write_definition(
        tmp_path,
        cases=sums(1),
        models={"adder": provider.model()},
        arms={"solver": {"command": [sys.executable, "-S", "agent.py"], "model": "adder"}},
        checks={"correct": EXACT},
        limits={"attempts": 1, "timeout_s": 3},
    )
    fail_while(provider, lambda _: (tmp_path / "down").exists())
    scheduler = spawn(*RUN, *mode)
    wait_until((tmp_path / "gave-up").exists, "the agent's client has given up")
    (tmp_path / "down").unlink()
    assert_perfect(scheduler.result(), 1)


@pytest.mark.parametrize("accepted", [0, 10])
def test_a_model_that_rejects_everything_stops_the_run_and_scores_nothing(
    tmp_path, provider, mode, accepted
):
    agent = STEPS_AGENT.replace("range(5)", "range(1)")
    write_sweep(tmp_path, provider, 70, agent=agent, concurrency=8)
    fail_while(provider, lambda _: provider.billed >= accepted, 400)
    stopped = fairsweep(*RUN, *mode, cwd=tmp_path)
    result = document(stopped)
    assert (stopped.returncode, result["stop_cause"]) == (8, "rejected")
    assert "HTTP 400: trouble" in result["stop_detail"]
    assert result["tasks"] == all_done(70) | {"done": accepted, "pending": 70 - accepted}


def test_a_rejection_counts_against_an_agent_whose_other_requests_are_accepted(
    tmp_path, provider, mode
):
    async def reject_most_at_once(body):
        if is_canary(body) or "What is 5 +" in last_user_text(body):
            return await asyncio.sleep(0.2)
        return error(400, "unheard_of")

    provider.script = reject_most_at_once
    write_sweep(tmp_path, provider, 6, agent=STEPS_AGENT.replace("range(5)", "range(1)"))
    result = document(fairsweep(*RUN, *mode, cwd=tmp_path))
    assert result["tasks"] == all_done(6)
    assert result["scores"][0]["pass_rate"] == pytest.approx(1 / 6)
