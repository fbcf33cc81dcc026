"""The gateway as an HTTP endpoint on loopback, for agents that run as their own process."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.relay import Relayed, refusal, relay
from fairsweep_workers.gateway.transport import TooLarge, read_bounded


class LoopbackProxy:
    """Listens from its first use. Each key opens one task's channel, and dies with the task."""

    def __init__(self) -> None:
        self._channels: dict[str, tuple[AgentChannel, str]] = {}
        self._runner = web.ServerRunner(web.Server(self._handle, access_log=None))
        self._starting = asyncio.Lock()

    @asynccontextmanager
    async def environment(self, channel: AgentChannel, alias: str) -> AsyncIterator[dict[str, str]]:
        """The variables that point an OpenAI client at this channel."""
        async with self._starting:
            if not self._runner.sites:
                await self._runner.setup()
                await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        key = f"fairsweep-{secrets.token_urlsafe(24)}"
        url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        self._channels[key] = (channel, alias)
        try:
            yield {
                "OPENAI_BASE_URL": url,
                "OPENAI_API_BASE": url,
                "OPENAI_API_KEY": key,
                "OPENAI_MODEL": channel.gateway.models[alias].model,
            }
        finally:
            del self._channels[key]

    async def close(self) -> None:
        if self._runner.sites:
            await self._runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        relayed = await self._relay(request)
        return web.Response(status=relayed.status, headers=relayed.headers, body=relayed.body)

    async def _relay(self, request: web.BaseRequest) -> Relayed:
        found = self._channels.get(request.headers.get("authorization", "").removeprefix("Bearer "))
        if found is None:
            return refusal(401, "this key belongs to no running task")
        try:
            content = await read_bounded(request.content)
        except TooLarge:
            return refusal(413, "the request is too large")
        except ConnectionError:
            return refusal(400, "the request broke off")
        return await relay(*found, request.method, request.path, content)
