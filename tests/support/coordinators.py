"""Each coordinator with one task under way, for tests that drive it step by step."""

import asyncio
import uuid

from fairsweep.ledger.writer import Epoch
from fairsweep.scheduler.dispatching.on_broker import BrokerDispatcher
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_workers.coordinator.broker import Broker, run_key
from fairsweep_workers.coordinator.events import Assignment, Paced
from fairsweep_workers.coordinator.local import LocalCoordinator
from fairsweep_workers.coordinator.on_redis import RedisCoordinator
from fairsweep_workers.coordinator.protocol import SendRequest
from fairsweep_workers.gateway.admission import Caller
from tests.support.cli import sums
from tests.support.sweeps import EXACT

PLAN = {"name": "t", "cases": sums(1), "arms": {"a": {"constant": ""}}, "checks": {"c": EXACT}}


def assignment(offer):
    return Assignment(task="1:1:1", offer=offer, epoch=1, arm="a", rep=1, case={})


class Bench:
    """A coordinator with one task under way, and the scheduler's controls over it."""

    def ask(self, amount=0, **settings):
        return SendRequest(
            self.caller.new_reservation("agent", "m", amount), **({"limiter": "limiter"} | settings)
        )

    async def decide(self, amount=0, **settings):
        return (await self.coordinator.admit(self.ask(amount, **settings)))[:2]

    async def settle(self, ask, **outcome):
        await self.record(ask.reservation | {"status": "ok", "unconfirmed": 0} | outcome)

    async def pace(self, block_s=0, slow=False, refund_s=0):
        paced = Paced(kind="paced", send=uuid.uuid4().hex, limiter="limiter")
        paced |= {"block_s": block_s, "slow": slow, "refund_s": refund_s}
        await self.record(paced)
        return paced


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
        return BrokerDispatcher(
            self.broker, self.run, prepare(PLAN).plan, folder or self.folder, []
        )

    async def open(self):
        self.scheduler, self.client = self.new_scheduler(), self.broker.async_client()
        await self.scheduler.take_over(None)
        await self.scheduler.begin(Epoch(1, "", 0))
        self.coordinator = RedisCoordinator(self.client, self.run)
        await self.scheduler.offer([assignment("first")])
        self.caller = Caller(await self.claim("first"))
        while await self.decide(peek=True) == ("wait", "joining"):
            await self.scheduler.listen()
            self.scheduler.confirm(0, final=False)

    async def claim(self, offer):
        launch = self.server.client.hget(run_key(self.run, "state"), "plan")
        return await self.coordinator.claim("1:1:1", offer, (launch or b"").decode())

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
