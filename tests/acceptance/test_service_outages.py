"""An `http` arm's service that is down, or that fails some cases by themselves."""

import asyncio
from collections import Counter

import pytest
from aiohttp import web

import fairsweep
from tests.support.cli import sums, wait_until, write_definition
from tests.support.processes import free_port
from tests.support.provider import error
from tests.support.sweeps import EXACT, RUN, all_done, status
from tests.support.trials import Trial


def serve(folder, provider, count, fault, **limits):
    """The service is right unless `fault(case, answers so far)` gives a status. Counts answers."""
    cases, answered = sums(count), Counter()
    gold = {case["id"]: case["expected"] for case in cases}

    def script(body):
        if http_status := fault(body["id"], answered.total()):
            return error(http_status, "trouble")
        answered[body["id"]] += 1
        return web.json_response({"output": gold[body["id"]]})

    provider.script = script
    arms = {"mine": {"http": provider.url}}
    write_definition(folder, cases=cases, arms=arms, checks={"correct": EXACT}, limits=limits)
    return answered


def run(folder):
    return Trial(fairsweep.run(folder / "benchmark.yaml", out=folder / "out"), "sum-0")


@pytest.mark.parametrize(("http_status", "after"), [(500, 20), (503, 0), (500, 59)])
def test_an_outage_is_named_and_waited_out(tmp_path, provider, spawn, mode, http_status, after):
    down = [http_status]
    answered = serve(
        tmp_path,
        provider,
        60,
        lambda _, sofar: sofar >= after and down[0],
        attempts=1,
        concurrency=8,
    )
    scheduler = spawn(*RUN, *mode)
    shown = wait_until(lambda: (now := status(tmp_path / "out")).get("outages") and now, "down")
    assert shown["waiting_on"] == "service down"
    assert "mine's service has been down since" in shown["waiting_detail"]
    assert f"HTTP {http_status}" in shown["outages"][0]["error"]
    down[0] = None
    result = scheduler.result()
    assert (result["tasks"], result["scores"][0]["pass_rate"]) == (all_done(60), 1)
    # The service can come back between a probe and its canary.
    assert answered.total() <= 61


def test_an_outage_that_only_the_first_offer_meets_is_waited_out(tmp_path, provider):
    down = [500]
    answered = serve(tmp_path, provider, 8, lambda _, sofar: sofar >= 7 and down[0], concurrency=8)
    reply = provider.script

    async def first_arrives_last(body):
        if len(provider.requests) == 1:
            while answered.total() < 7:
                await asyncio.sleep(0.01)
        down[0] = len(provider.requests) < 14 and 500
        return reply(body)

    provider.script = first_arrives_last
    assert run(tmp_path).result["scores"][0]["pass_rate"] == 1


@pytest.mark.parametrize("failing", [(2, 5, 8), (2, 5, 8, 9)])
def test_failures_in_the_last_window_get_a_canary_and_no_second_try(tmp_path, provider, failing):
    def fault(case, _):
        return len(provider.requests) in failing and 500

    serve(tmp_path, provider, 8, fault, concurrency=8)
    assert run(tmp_path).result["scores"][0]["pass_rate"] == 5 / 8


def hang(provider, is_hung):
    reply = provider.script

    async def script(body):
        if is_hung(body["id"]):
            await asyncio.sleep(60)
        return reply(body)

    provider.script = script


def test_a_service_that_hangs_for_a_while_is_waited_for(tmp_path, provider):
    serve(tmp_path, provider, 30, lambda *_: None, concurrency=4, timeout_s=3)
    hang(provider, lambda _: 10 < len(provider.requests) <= 20)
    assert run(tmp_path).result["scores"][0]["pass_rate"] == 1


def test_cases_that_a_service_is_too_slow_for_fail_and_are_asked_once(tmp_path, provider):
    slow = [f"sum-{number}" for number in range(6)]
    serve(tmp_path, provider, 12, lambda *_: None, timeout_s=3)
    hang(provider, slow.__contains__)
    assert run(tmp_path).result["scores"][0]["pass_rate"] == 0.5
    assert sorted(filter(slow.__contains__, (r["body"]["id"] for r in provider.requests))) == slow


def test_a_500_among_good_replies_is_the_agents_failure(tmp_path, provider, spawn, mode):
    serve(tmp_path, provider, 40, lambda case, _: case in ("sum-3", "sum-17") and 500)
    result = spawn(*RUN, *mode).result()
    assert (result["tasks"], result["scores"][0]["pass_rate"]) == (all_done(40), 0.95)


def test_an_agent_that_fails_now_and_then_gets_no_second_try(tmp_path, provider):
    def fault(case, _):
        return len(provider.requests) % 4 == 2 and 500

    serve(tmp_path, provider, 40, fault, concurrency=1)
    assert (run(tmp_path).result["scores"][0]["pass_rate"], len(provider.requests)) == (0.75, 40)


@pytest.mark.parametrize(("http_status", "rate", "errored"), [(500, 0.25, 0), (504, 1, 6)])
def test_last_cases_that_keep_failing_are_judged_by_a_canary(
    tmp_path, provider, http_status, rate, errored
):
    good = set()

    def fault(case, sofar):
        good.update([case] * (sofar < 2))
        return case not in good and http_status

    answered = serve(tmp_path, provider, 8, fault, concurrency=1, attempts=1)
    done = run(tmp_path)
    assert (done.result["scores"][0]["pass_rate"], done.tasks["errored"]) == (rate, errored)
    # One canary ends the false alarm, and one speaks for all the rest.
    assert answered.total() == 2 + 2


def test_a_long_outage_stops_the_run_with_its_tasks_pending(tmp_path, provider):
    serve(tmp_path, provider, 10, lambda _, sofar: sofar >= 4 and 500, outage_s=0.3)
    done = run(tmp_path)
    assert (done.stop[0], done.tasks["done"], done.tasks["pending"]) == ("outage", 4, 6)
    assert "mine's service answered nothing" in done.stop[1]


def test_a_service_that_was_never_there_stops_the_run(tmp_path):
    arms = {"mine": {"http": f"http://127.0.0.1:{free_port()}/"}}
    limits = {"outage_s": 0.3, "attempts": 1}
    write_definition(tmp_path, cases=sums(5), arms=arms, checks={"correct": EXACT}, limits=limits)
    done = run(tmp_path)
    assert (done.stop[0], done.tasks["pending"]) == ("unreachable", 5)
