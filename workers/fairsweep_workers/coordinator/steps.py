"""A worker's atomic steps on Redis, sent together: a round trip costs far more than a step."""

import asyncio
import hashlib
from typing import Any, NamedTuple

import redis
import redis.asyncio
import structlog

from fairsweep_workers.coordinator.broker import run_key
from fairsweep_workers.coordinator.scripts import script

log = structlog.get_logger()

_SCRIPTS = ("claim", "admit", "record")
_RECONNECT_S = 0.25


class _Step(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    reply: asyncio.Future[Any]


class Steps:
    """Every step is safe to repeat, so each is retried for as long as Redis is away."""

    def __init__(self, client: redis.asyncio.Redis, run_id: str) -> None:
        self._client, self._prefix = client, run_key(run_id)
        self._hashes = {name: hashlib.sha1(script(name).encode()).hexdigest() for name in _SCRIPTS}
        self._waiting: list[_Step] = []
        self._sending: asyncio.Task[None] | None = None
        self._is_away = False

    def run(self, name: str, *arguments: Any) -> asyncio.Future[Any]:
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append(_Step(name, arguments, reply))
        if self._sending is None:
            self._sending = asyncio.create_task(self._send_all())
        return reply

    async def _send_all(self) -> None:
        while self._waiting:
            steps, self._waiting = self._waiting, []
            try:
                replies = await self._send(steps)
            except (redis.RedisError, OSError) as error:
                if not self._is_away:
                    log.warning("broker_unreachable", error=str(error))
                self._is_away, self._waiting = True, steps + self._waiting
                await asyncio.sleep(_RECONNECT_S)
                continue
            self._is_away = False
            for step, reply in zip(steps, replies, strict=True):
                if not step.reply.done():
                    step.reply.set_result(reply)
        self._sending = None

    async def _send(self, steps: list[_Step]) -> list[Any]:
        pipeline = self._client.pipeline(transaction=False)
        for step in steps:
            pipeline.evalsha(self._hashes[step.name], 1, self._prefix, *step.arguments)
        try:
            return await pipeline.execute()
        except redis.exceptions.NoScriptError:
            # A restart empties the script cache.
            for name in _SCRIPTS:
                await self._client.script_load(script(name))
            return await self._send(steps)
