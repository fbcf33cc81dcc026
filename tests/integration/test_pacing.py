"""What keeps a provider busy, and the limits that it must not loosen."""

import asyncio

import pytest

from fairsweep.scheduler.dispatching.on_broker import BrokerDispatcher
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.schema.definition import Limits
from fairsweep_workers.coordinator.broker import WORKERS_KEY
from fairsweep_workers.coordinator.events import released
from fairsweep_workers.coordinator.protocol import Decision, SendRequest
from fairsweep_workers.gateway.admission import Admission, Caller
from tests.support.coordinators import PLAN, RedisBench, assignment, play

SERVICE = {"http": "http://127.0.0.1:9/answer"}


class LimitedBench(RedisBench):
    def __init__(self, server, folder, arm=None, **limits):
        super().__init__(server, folder)
        self.definition = PLAN | {"limits": limits} | ({"arms": {"agent": arm}} if arm else {})

    def new_scheduler(self, folder=None):
        plan = prepare(self.definition).plan
        return BrokerDispatcher(self.broker, self.run, plan, self.folder, [])


def test_no_worker_can_take_a_run_past_its_concurrency(redis_server, tmp_path):
    bench = LimitedBench(redis_server, tmp_path, concurrency=2)

    async def scene():
        await bench.scheduler.offer([assignment("second"), assignment("third")])
        assert await bench.claim("second")
        assert await bench.claim("third") is None
        await bench.record(released(assignment("first"), "paused"))
        assert await bench.claim("third")

    play(bench, scene)


@pytest.mark.parametrize(
    ("places", "arm", "window"),
    [(8, None, 16), (9, None, 8), (8, SERVICE, 8), (8, SERVICE | {"max_cost_usd": 0.1}, 16)],
)
def test_tasks_queue_only_behind_full_workers_and_never_under_a_soft_cap(
    redis_server, tmp_path, places, arm, window
):
    bench = LimitedBench(redis_server, tmp_path, arm, concurrency=8, budget_usd=1)
    worker = {"version": "", "concurrency": places, "running": 0, "refusals": {}, "caught_up": {}}
    worker["heartbeat_at"] = redis_server.client.time()[0] + 600
    redis_server.client.hset(WORKERS_KEY, "worker", dumps(worker))

    async def scene():
        assert (await bench.scheduler.listen()).gauges.window == window

    play(bench, scene)


class Turnstile:
    """A coordinator that takes a round trip to answer, and counts the asks that share one."""

    def __init__(self):
        self.passes, self.asking, self.most_at_once, self.order = 0, 0, 0, []

    async def admit(self, ask):
        self.asking += 1
        self.most_at_once = max(self.most_at_once, self.asking)
        await asyncio.sleep(0)
        self.asking -= 1
        if not self.passes:
            return Decision("wait", "budget")
        self.passes -= 1
        self.order.append(int(ask.reservation["offer"]))
        return Decision("go")


def test_a_long_queue_asks_little_while_it_waits_and_clears_in_crowds():
    async def scene():
        coordinator = Turnstile()
        admission = Admission(coordinator, Limits(), lambda: False)
        callers = [Caller(assignment(str(number))) for number in range(400)]
        asks = [SendRequest(each.new_reservation("agent", "model", 1), "any") for each in callers]
        waiting = asyncio.gather(*map(admission.wait, callers, asks))

        async def most_at_once_when_shut():
            for _ in range(20):
                await asyncio.sleep(0.001)
            coordinator.most_at_once = 0
            await asyncio.sleep(0.01)
            return coordinator.most_at_once

        assert await most_at_once_when_shut() <= 4
        coordinator.passes = 400
        await waiting
        assert coordinator.most_at_once > 32
        assert set(coordinator.order[:200]) <= set(range(204))

    asyncio.run(scene())
