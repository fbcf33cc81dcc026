"""One suite for both coordinators: the one in process, and the one on Redis."""

import asyncio
import itertools
import uuid

import pytest

from fairsweep.ledger.writer import Epoch
from fairsweep.scheduler.on_broker import OnBroker
from fairsweep_definitions.loading.prepare import prepare
from fairsweep_workers.coordinator.local import LocalCoordinator
from fairsweep_workers.coordinator.protocol import Ask
from fairsweep_workers.coordinator.shared import SharedCoordinator
from fairsweep_workers.events import Assignment, Halted, Paced, released
from fairsweep_workers.fleet.broker import Broker, run_key
from fairsweep_workers.gateway.admission import Caller
from tests.support.cli import sums
from tests.support.sweeps import EXACT

PLAN = {"name": "t", "cases": sums(1), "arms": {"a": {"constant": ""}}, "checks": {"c": EXACT}}


def assignment(offer):
    return Assignment(task="1:1:1", offer=offer, epoch=1, arm="a", rep=1, case={})


class Bench:
    """A coordinator with one task under way, and the scheduler's controls over it."""

    def ask(self, amount=0, **settings):
        return Ask(self.caller.stand_in("agent", "m", amount), **({"lane": "lane"} | settings))

    async def decide(self, amount=0, **settings):
        return (await self.coordinator.admit(self.ask(amount, **settings)))[:2]

    async def settle(self, ask, **outcome):
        await self.record(ask.stand_in | {"status": "ok", "unconfirmed": 0} | outcome)

    async def pace(self, block_s=0, slow=False, refund_s=0):
        news = Paced(kind="paced", lane="lane", block_s=block_s, slow=slow, refund_s=refund_s)
        await self.record(news)


class LocalBench(Bench):
    async def open(self):
        self.coordinator, self.caller = LocalCoordinator(), Caller(assignment("first"))

    async def close(self):
        self.coordinator.take_events()

    async def grant(self, granted, final):
        self.coordinator.granted, self.coordinator.final = granted, final

    async def halt(self, cause, drain_s):
        self.coordinator.halt(cause, drain_s)

    async def record(self, event):
        self.coordinator.record(event)

    async def gauges(self):
        return self.coordinator.used, self.coordinator.held


class RedisBench(Bench):
    def __init__(self, server, folder):
        self.server, self.folder, self.run = server, folder, uuid.uuid4().hex
        self.broker = Broker(server.url)

    def new_scheduler(self, folder=None):
        return OnBroker(self.broker, self.run, prepare(PLAN).plan, folder or self.folder, [])

    async def open(self):
        self.scheduler, self.client = self.new_scheduler(), self.broker.async_client()
        await self.scheduler.take_over(None)
        await self.scheduler.begin(Epoch(1, "", 0))
        self.coordinator = SharedCoordinator(self.client, self.run)
        await self.scheduler.offer([assignment("first")])
        self.caller = Caller(await self.claim("first"))

    async def claim(self, offer):
        launch = self.server.client.hget(run_key(self.run, "state"), "plan")
        return await self.coordinator.claim("1:1:1", offer, launch or "")

    async def close(self):
        await self.scheduler.close(settled=False)
        await self.client.aclose()

    async def grant(self, granted, final):
        self.scheduler.confirm(granted, final)
        await self.scheduler.listen()

    async def halt(self, cause, drain_s):
        self.scheduler.halt(cause, drain_s)
        await self.scheduler.listen()

    async def record(self, event):
        self.coordinator.record(event)
        await self.coordinator.flush()

    async def gauges(self):
        gauges = (await self.scheduler.listen()).gauges
        return gauges.used, gauges.held

    def expire(self, offer):
        self.server.client.zadd(run_key(self.run, "expiry"), {offer: 0})


def play(bench, scene):
    async def whole():
        await bench.open()
        try:
            await scene()
        finally:
            await bench.close()

    asyncio.run(whole())


@pytest.fixture
def on_redis(redis_server, tmp_path):
    return RedisBench(redis_server, tmp_path)


@pytest.fixture(params=["local", "redis"])
def bench(request):
    return LocalBench() if request.param == "local" else request.getfixturevalue("on_redis")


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


def test_tasks_that_hold_pledges_do_not_wait_for_each_other(bench):
    async def scene():
        await bench.grant(100, final=True)
        assert await bench.decide(90, lane="") == ("go", "")
        assert await bench.decide(20) == ("wait", "budget")
        assert await bench.decide(20, pledged=True) == ("refuse", "budget")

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
def test_a_lane_spaces_its_sends_and_other_lanes_are_free(bench, cost):
    async def scene():
        assert await bench.decide(**{cost: 600}) == ("go", "")
        decision = await bench.coordinator.admit(bench.ask())
        assert decision[:2] == ("wait", "throttled")
        assert 500 < decision.seconds < 600
        assert await bench.decide(lane="another") == ("go", "")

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


def test_being_throttled_slows_a_lane_that_has_no_limit(bench):
    async def scene():
        assert [await bench.decide() for _ in range(3)] == [("go", "")] * 3
        await bench.pace(block_s=1e-6, slow=True)
        assert ("wait", "throttled") in [await bench.decide() for _ in range(20)]

    play(bench, scene)


def test_a_duplicate_message_gets_no_lease(on_redis):
    async def scene():
        assert await on_redis.claim("first") is None
        await on_redis.record(released(assignment("first"), "paused"))
        assert await on_redis.claim("first") is None

    play(on_redis, scene)


def test_a_reservation_that_is_asked_for_twice_is_made_once(on_redis):
    async def scene():
        await on_redis.grant(100, final=True)
        ask = on_redis.ask(60)
        assert [(await on_redis.coordinator.admit(ask)).action for _ in range(2)] == ["go", "go"]
        assert await on_redis.gauges() == (60, 60)

    play(on_redis, scene)


def test_an_expired_lease_is_fenced_and_its_send_unconfirmed_until_a_late_receipt(on_redis):
    async def scene():
        await on_redis.grant(100, final=True)
        ask = on_redis.ask(60)
        await on_redis.coordinator.admit(ask)
        on_redis.expire("first")
        news = await on_redis.scheduler.listen()
        assert news.events == [ask.stand_in, released(assignment("first"), "lost")]
        assert await on_redis.gauges() == (60, 0)
        assert await on_redis.decide() == ("refuse", "lease")
        await on_redis.settle(ask, cost=7)
        assert await on_redis.gauges() == (7, 0)

    play(on_redis, scene)


def test_without_a_scheduler_a_worker_claims_nothing_but_finishes_what_it_started(on_redis):
    async def scene():
        await on_redis.grant(100, final=False)
        await on_redis.scheduler.offer([assignment("second")])
        on_redis.server.client.delete(run_key(on_redis.run, "scheduler"))
        assert await on_redis.claim("second") is None
        assert await on_redis.decide(200) == ("refuse", "scheduler_gone")
        assert await on_redis.decide(50) == ("go", "")

    play(on_redis, scene)


def test_state_that_a_restarted_redis_read_from_disk_is_void(on_redis):
    async def scene():
        await on_redis.grant(100, final=True)
        on_redis.server.client.save()
        on_redis.server.kill()
        on_redis.server.start()
        assert on_redis.server.client.hexists(run_key(on_redis.run, "leases"), "first")
        assert await on_redis.decide(1) == ("refuse", "lease")
        assert any([(await on_redis.scheduler.listen()).epoch_lost for _ in range(3)])

    play(on_redis, scene)


def test_a_worker_keeps_events_until_they_are_committed_and_sends_them_again(on_redis):
    async def scene():
        event = released(assignment("first"), "paused")
        await on_redis.record(event)
        on_redis.server.client.flushall()
        await on_redis.coordinator.reconcile(b"another-server:", b"0-0")
        ((entry, fields),) = on_redis.server.client.xrange(run_key(on_redis.run, "events"))
        assert b'"paused"' in fields[b"events"]
        assert on_redis.coordinator.has_uncommitted
        era = on_redis.server.client.info()["run_id"].encode() + b":"
        await on_redis.coordinator.reconcile(era, entry)
        assert not on_redis.coordinator.has_uncommitted

    play(on_redis, scene)


def test_a_message_that_was_popped_and_lost_is_sent_again(on_redis):
    async def scene():
        queue = run_key(on_redis.run, "queue")
        await on_redis.scheduler.offer([assignment("second")])
        on_redis.server.client.delete(queue)
        for _ in itertools.takewhile(lambda _: not on_redis.server.client.llen(queue), range(999)):
            await on_redis.scheduler.listen()
        (message,) = on_redis.server.client.lrange(queue, 0, -1)
        assert b'"second"' in message

    play(on_redis, scene)


def test_a_scheduler_in_another_folder_is_refused_while_the_first_lives(on_redis, tmp_path):
    async def scene():
        rival = on_redis.new_scheduler(tmp_path / "copy")
        taking = asyncio.ensure_future(rival.take_over(Epoch(1, "", 0)))
        while not taking.done():
            await on_redis.scheduler.listen()
        assert "another scheduler" in str(taking.exception())
        await rival.close(settled=False)
        assert await on_redis.decide() == ("go", "")

    play(on_redis, scene)
