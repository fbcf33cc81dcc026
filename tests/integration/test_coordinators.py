"""One suite for both coordinators: the one in process, and the one on Redis."""

import asyncio

import pytest

from fairsweep_definitions.schema.definition import Limits
from fairsweep_workers.coordinator.events import Halted
from fairsweep_workers.gateway.admission import Admission
from tests.support.coordinators import LocalBench, RedisBench, play


@pytest.fixture(params=["local", "redis"])
def bench(request, tmp_path):
    if request.param == "local":
        return LocalBench()
    return RedisBench(request.getfixturevalue("redis_server"), tmp_path)


def test_a_reservation_waits_while_another_can_settle_and_is_refused_when_none_can(bench):
    async def scene():
        await bench.grant(100, final=True)
        first = bench.ask(70)
        assert (await bench.coordinator.admit(first)).action == "go"
        assert await bench.decide(40) == ("wait", "budget")
        await bench.settle(first, cost=65)
        assert await bench.decide(40) == ("refuse", "budget")
        assert await bench.decide(35) == ("go", "")
        assert await bench.gauges() == (100, 35)

    play(bench, scene)


def test_a_reservation_waits_for_a_grant_that_is_not_final(bench):
    async def scene():
        assert await bench.decide(1) == ("wait", "budget")
        await bench.grant(1, final=False)
        assert await bench.decide(1) == ("go", "")

    play(bench, scene)


def test_settling_twice_counts_once_and_an_unknown_outcome_keeps_its_reservation(bench):
    async def scene():
        await bench.grant(10**15, final=True)
        known, unknown = bench.ask(10**14 + 1), bench.ask(50)
        for ask in (known, unknown):
            await bench.coordinator.admit(ask)
        for _ in range(2):
            await bench.settle(known, cost=10**14 - 3)
            await bench.settle(unknown, status="timeout", unconfirmed=50)
        assert await bench.gauges() == (10**14 + 47, 0)

    play(bench, scene)


def test_spend_that_was_only_reported_afterwards_counts(bench):
    async def scene():
        await bench.grant(100, final=True)
        await bench.settle(bench.ask(), cost=90, unreserved=True)
        assert await bench.decide(20) == ("refuse", "budget")

    play(bench, scene)


def test_tasks_that_hold_cost_holds_do_not_wait_for_each_other(bench):
    async def scene():
        await bench.grant(100, final=True)
        assert await bench.decide(90, limiter="") == ("go", "")
        assert await bench.decide(20) == ("wait", "budget")
        assert await bench.decide(20, has_cost_hold=True) == ("refuse", "budget")

    play(bench, scene)


def test_a_drain_lets_only_answers_that_have_begun_go_on(bench):
    async def scene():
        await bench.halt("paused", drain_s=60)
        assert await bench.decide() == ("refuse", "paused")
        assert await bench.decide(continuing=True) == ("go", "")
        await bench.record(Halted(kind="halted", epoch=1, cause="no_credit", detail=""))
        assert await bench.decide(continuing=True) == ("refuse", "no_credit")

    play(bench, scene)


@pytest.mark.parametrize("cost", ["request_s", "token_s"])
def test_a_limiter_spaces_its_sends_and_other_limiters_are_free(bench, cost):
    async def scene():
        assert await bench.decide(**{cost: 600}) == ("go", "")
        decision = await bench.coordinator.admit(bench.ask())
        assert decision[:2] == ("wait", "throttled")
        assert 500 < decision.seconds < 600
        assert await bench.decide(limiter="another") == ("go", "")

    play(bench, scene)


def test_tokens_that_were_not_used_are_handed_back(bench):
    async def scene():
        await bench.decide(token_s=600)
        await bench.pace(refund_s=599.5)
        assert await bench.decide() == ("go", "")

    play(bench, scene)


def test_a_shorter_retry_after_does_not_cut_a_longer_one_short(bench):
    async def scene():
        await bench.pace(block_s=86400, slow=True)
        await bench.pace(block_s=1, slow=True)
        assert (await bench.coordinator.admit(bench.ask())).seconds > 86000

    play(bench, scene)


def test_being_throttled_slows_a_limiter_that_has_no_limit(bench):
    async def scene():
        assert [await bench.decide() for _ in range(3)] == [("go", "")] * 3
        await bench.pace(block_s=1e-6, slow=True)
        assert ("wait", "throttled") in [await bench.decide() for _ in range(20)]

    play(bench, scene)


def test_a_later_halt_shortens_a_drain_and_never_lengthens_it(bench):
    async def scene():
        for cause, drain_s in (("paused", 60), ("cancelled", 0), ("interrupted", 60)):
            await bench.halt(cause, drain_s)
        assert (await bench.decide(continuing=True))[0] == "refuse"

    play(bench, scene)


def test_a_cost_holds_holder_does_not_queue_behind_those_who_wait_for_its_money(bench):
    async def scene():
        await bench.grant(100, final=True)
        await bench.decide(90, limiter="")
        admission = Admission(bench.coordinator, Limits(), is_contended=lambda: False)
        asks = [admission.wait(bench.caller, bench.ask(20)) for _ in range(8)]
        waiting = list(map(asyncio.create_task, asks))
        # Two round trips, by which time all of them have been told to wait.
        for _ in range(2):
            await asyncio.sleep(0)
            await bench.decide()
        await asyncio.wait_for(admission.wait(bench.caller, bench.ask(5, has_cost_hold=True)), 30)
        assert not any(task.done() for task in waiting)

    play(bench, scene)


def test_every_step_can_be_repeated_with_no_further_effect(bench):
    async def scene():
        await bench.grant(100, final=True)
        send, cost_hold = bench.ask(60, token_s=600), bench.ask(30, limiter="")
        for ask in (send, send, cost_hold, cost_hold):
            assert (await bench.coordinator.admit(ask)).action == "go"
        assert await bench.gauges() == (90, 90)
        await bench.record(await bench.pace(refund_s=200))
        assert 300 < (await bench.coordinator.admit(bench.ask())).seconds < 400
        reported = bench.ask()
        for _ in range(2):
            await bench.record(Halted(kind="halted", epoch=1, cause="no_credit", detail=""))
            assert (await bench.coordinator.admit(cost_hold)).action == "go"
            await bench.settle(send, cost=5)
            await bench.settle(reported, cost=2, unreserved=True)
        assert await bench.gauges() == (37, 30)

    play(bench, scene)


async def begin_send(bench, **settings):
    """Returns a function that ends the send with this outcome."""
    ask = bench.ask(**settings)
    decision = await bench.coordinator.admit(ask)
    assert decision.action == "go"
    report = {"sent_at": decision.now, "probe": ask.probe, "status": "timeout", "message": ""}
    report |= {"costly": True, "reserved": 0}
    return lambda outcome, margin=0: bench.settle(
        ask, report=report | {"outcome": outcome, "margin": margin}
    )


def test_a_model_is_down_from_a_failed_canary_until_a_later_send_is_answered(bench):
    async def scene():
        slow, *hung = [await begin_send(bench) for _ in range(6)]
        for end in hung:
            await end("failed")
        chosen = bench.ask()
        for _ in range(2):
            assert (await bench.coordinator.admit(chosen))[:2] == ("probe", "canary")
        assert await bench.decide() == ("wait", "suspect")
        await (await begin_send(bench, probe="canary"))("failed")
        await slow("answered")
        assert (await bench.coordinator.admit(bench.ask(peek=True))).health["down_since"]
        assert ("wait", "down") in [await bench.decide() for _ in range(2)]
        await (await begin_send(bench, probe="canary"))("answered")
        assert await bench.decide() == ("go", "")

    play(bench, scene)


def test_a_margin_that_one_send_found_is_asked_of_every_later_one(bench):
    async def scene():
        await (await begin_send(bench))("answered", margin=70)
        decision = await bench.coordinator.admit(bench.ask(margin=69))
        assert (decision.action, decision.health["margin"]) == ("reprice", 70)
        assert await bench.decide(margin=70) == ("go", "")

    play(bench, scene)
