"""The soak's provider: it fails on demand, and knows which calls it was fair to buy again."""

import asyncio
import itertools
import json
import math
import time
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import urlsplit

from aiohttp import web

from tests.support.provider import Provider, error, is_canary

LATENCY_S = 0.1
# How long a reply may take to reach Redis, or the ledger, on a loaded machine.
SETTLING_S = 2.0


@dataclass
class Span:
    start: float
    end: float = math.inf

    def meets(self, start, end):
        return self.start <= end and start <= self.end


@dataclass
class Purchase:
    at: float
    sender: str
    hung: bool
    was_built_on: float = math.inf  # when its conversation's next call came


class AuditedProvider(Provider):
    """Each process sends a key of its own, so a call bought again is traced to its first buyer."""

    def __init__(self):
        super().__init__(latency=LATENCY_S)
        self.script = self._take
        self.down_until, self.down_with, self.calls_to_hang = 0.0, 500, 0
        self.hits = defaultdict(list)  # by sender: when it was dead, or frozen for long
        self.unrecordable = []  # when Redis or the scheduler was away
        self.forgettings = []  # when Redis lost what it held
        self._purchases = defaultdict(list)
        self._closing, self._is_listening = asyncio.Event(), True

    def refuse_connections(self):
        """Stop listening, and drop each open connection when it is next used."""
        self._is_listening = False
        (site,) = self._runner.sites
        asyncio.run_coroutine_threadsafe(site.stop(), self._loop).result()

    def listen_again(self):
        address = urlsplit(self.url)

        async def listen():
            await web.TCPSite(self._runner, address.hostname, address.port, backlog=4096).start()

        asyncio.run_coroutine_threadsafe(listen(), self._loop).result()
        self._is_listening = True

    async def _handle(self, request):
        if self._is_listening:
            return await super()._handle(request)
        request.transport.abort()
        return web.Response()

    def _take(self, body):
        now, sender = time.monotonic(), self.requests.pop()["headers"]["authorization"]
        if now < self.down_until:
            return error(self.down_with, "server_error")
        if is_canary(body):
            return None
        earlier = self._purchases[_key(body["model"], body["messages"])]
        # A request that always hangs is poisonous, and rightly errors.
        hung = self.calls_to_hang > 0 and not earlier
        earlier.append(Purchase(now, sender.removeprefix("Bearer "), hung))
        for before in self._purchases.get(_key(body["model"], body["messages"][:-2]), ())[-1:]:
            before.was_built_on = min(before.was_built_on, now)
        if hung:
            self.calls_to_hang -= 1
            self.charge(body)
            return self._hang()
        return None

    async def _hang(self):
        await self._closing.wait()
        return error(504, "timeout")

    def stop(self):
        self._loop.call_soon_threadsafe(self._closing.set)
        super().stop()

    def unexcused(self):
        """The purchases that were made again though they were not in flight at a fault."""
        return [
            (prompt[-80:], first, again)
            for prompt, purchases in self._purchases.items()
            for first, again in itertools.pairwise(purchases)
            if not (first.hung or self._was_in_flight(first, again))
        ]

    def _was_in_flight(self, first, again):
        safe_at = first.at + LATENCY_S + SETTLING_S
        for span in sorted(self.unrecordable, key=lambda span: span.start):
            if span.meets(first.at, safe_at):
                safe_at = max(safe_at, span.end + SETTLING_S)
        # Redis had a reply before the next call was let go, and then only both together lose it.
        if first.was_built_on < again.at and not any(
            first.at <= moment <= min(safe_at, again.at) for moment in self.forgettings
        ):
            return False
        return any(hit.meets(first.at, min(safe_at, again.at)) for hit in self.hits[first.sender])


def _key(model, messages):
    return json.dumps([model, messages])
