"""What only the coordinator on Redis has: leases, epochs, and a server that can fail."""

import asyncio
import itertools

import pytest
import redis

from fairsweep.ledger.writer import Epoch
from fairsweep_workers.coordinator.broker import RUNS_KEY, run_key
from fairsweep_workers.coordinator.events import released
from tests.support.coordinators import RedisBench, assignment, play


@pytest.fixture
def on_redis(redis_server, tmp_path):
    return RedisBench(redis_server, tmp_path)


def test_a_duplicate_message_gets_no_lease(on_redis):
    async def scene():
        assert await on_redis.claim("first") is None
        await on_redis.record(released(assignment("first"), "paused"))
        assert await on_redis.claim("first") is None

    play(on_redis, scene)


def test_an_expired_lease_is_fenced_and_its_send_unconfirmed_until_a_late_receipt(on_redis):
    async def scene():
        await on_redis.grant(100, final=True)
        ask = on_redis.ask(60)
        await on_redis.coordinator.admit(ask)
        on_redis.expire("first")
        news = await on_redis.scheduler.listen()
        assert news.events == [ask.reservation, released(assignment("first"), "lost")]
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
        (_, first), (entry, last) = on_redis.server.client.xrange(run_key(on_redis.run, "events"))
        assert b'"paused"' in first[b"events"]
        assert b'"accounted"' in last[b"events"]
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


def test_leases_outlast_a_time_in_which_nobody_could_reach_redis(on_redis):
    async def scene():
        on_redis.expire("first")
        on_redis.server.client.delete(run_key(on_redis.run, "scheduler"))
        assert (await on_redis.scheduler.listen()).events == []
        assert await on_redis.decide() == ("go", "")

    play(on_redis, scene)


def test_a_full_redis_is_still_emptied_and_takes_new_offers_once_it_has_room(on_redis):
    async def scene():
        client, event = on_redis.server.client, released(assignment("first"), "paused")
        await on_redis.record(event)
        client.config_set("maxmemory", 1)
        await on_redis.scheduler.offer([assignment("second")])
        news = await on_redis.scheduler.listen()
        assert news.events == [event]
        assert "out of memory" in news.gauges.stall[1]
        client.config_set("maxmemory", 0)
        await on_redis.scheduler.listen()
        assert await on_redis.claim("second") == assignment("second")

    play(on_redis, scene)


def test_workers_find_a_run_whose_redis_was_emptied_during_the_take_over(on_redis):
    async def scene():
        client = on_redis.server.client
        await on_redis.scheduler.take_over(None)
        client.flushall()
        await on_redis.scheduler.begin(Epoch(2, "", 0))
        assert client.sismember(RUNS_KEY, on_redis.run)
        assert client.exists(run_key(on_redis.run, "plan"))

    play(on_redis, scene)


def test_all_that_a_killed_scheduler_would_leave_expires(on_redis):
    async def scene():
        await on_redis.decide(limiter="")
        await on_redis.record(released(assignment("other"), "paused"))
        await on_redis.scheduler.publish({"status": "running", "launch": {}})
        client = on_redis.server.client
        keys = client.keys(run_key(on_redis.run, "*"))
        assert len(keys) > 8
        assert [key for key in keys if client.ttl(key) < 0] == []

    play(on_redis, scene)


def test_a_scripts_error_on_a_worker_reaches_the_scheduler_and_loses_no_event(on_redis):
    async def scene():
        client, holds = on_redis.server.client, run_key(on_redis.run, "holds")
        client.set(holds, "not a hash")
        assert await on_redis.decide() == ("refuse", "broker_error")
        await on_redis.settle(on_redis.ask(), cost=7)
        with pytest.raises(redis.ResponseError, match=r"on a worker.*WRONGTYPE"):
            await on_redis.scheduler.listen()
        client.delete(holds)
        await on_redis.scheduler.take_over(Epoch(1, "", 0))
        await on_redis.coordinator.reconcile(b"mended:1", b"0-0")
        assert [event["cost"] for event in (await on_redis.scheduler.listen()).events] == [7]

    play(on_redis, scene)


@pytest.mark.parametrize(
    "command",
    [
        ("ACL", "SETUSER", "default", "-evalsha"),
        ("CONFIG", "SET", "min-replicas-to-write", "1"),
        ("ACL", "SETUSER", "default", "resetpass", ">changed"),
    ],
)
def test_an_error_that_waiting_cannot_mend_is_not_waited_for(on_redis, command):
    async def scene():
        on_redis.server.client.execute_command(*command)
        on_redis.server.client.client_kill_filter(_type="normal", skipme=True)
        assert await on_redis.decide() == ("refuse", "broker_error")
        with pytest.raises(redis.RedisError):
            for _ in range(3):
                await on_redis.scheduler.listen()

    play(on_redis, scene)
