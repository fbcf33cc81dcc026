"""Real `openai` clients whose transport is the gateway."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import httpx2
import openai

from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.relay import Relayed, relay

# Explicit values stop the client from reading OPENAI_* variables. No socket is ever opened.
_SETTINGS: dict[str, Any] = {
    "api_key": "metered-by-fairsweep",
    "base_url": "http://gateway.invalid/v1",
    "max_retries": 0,
}


def async_client(channel: AgentChannel, alias: str) -> openai.AsyncOpenAI:
    http_client = httpx2.AsyncClient(transport=_Transport(channel, alias), trust_env=False)
    return openai.AsyncOpenAI(http_client=http_client, **_SETTINGS)


def sync_client(channel: AgentChannel, alias: str) -> openai.OpenAI:
    http_client = httpx2.Client(transport=_Transport(channel, alias), trust_env=False)
    return openai.OpenAI(http_client=http_client, **_SETTINGS)


class _Transport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(self, channel: AgentChannel, alias: str) -> None:
        self._channel, self._alias = channel, alias

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        relaying = self._relay(request, await request.aread())
        if self._on_gateways_loop():
            return _response(await relaying)
        future = asyncio.run_coroutine_threadsafe(relaying, self._channel.loop)
        return _response(await asyncio.wrap_future(future))

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._on_gateways_loop():
            self._channel.fail(
                "crashed", "an async agent used request.openai_sync: await request.openai instead"
            )
            raise RuntimeError("a blocking call would stop the event loop")
        if self._channel.closed.done():
            # A thread cannot be cancelled, and one that retries on any Exception would never end.
            raise asyncio.CancelledError
        relaying = self._relay(request, request.read())
        return _response(asyncio.run_coroutine_threadsafe(relaying, self._channel.loop).result())

    def _relay(self, request: httpx2.Request, content: bytes) -> Coroutine[Any, Any, Relayed]:
        return relay(self._channel, self._alias, request.method, request.url.path, content)

    def _on_gateways_loop(self) -> bool:
        try:
            return asyncio.get_running_loop() is self._channel.loop
        except RuntimeError:
            return False


def _response(relayed: Relayed) -> httpx2.Response:
    return httpx2.Response(relayed.status, headers=relayed.headers, content=relayed.body)
