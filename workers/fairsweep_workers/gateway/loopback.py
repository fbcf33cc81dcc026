"""The gateway as an HTTP endpoint on loopback, for agents that run as their own process."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.protocols.base import Family
from fairsweep_workers.gateway.relay import (
    Incoming,
    Relayed,
    models_of,
    read_request,
    refusal,
    relay,
    turn_away,
)
from fairsweep_workers.gateway.replies import EVENT_STREAM, TooLarge, is_stream
from fairsweep_workers.gateway.transport import read_bounded

KEEP_ALIVE_S = 15.0

_KEY_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY")
_ROOT_VARIABLES = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "GOOGLE_GEMINI_BASE_URL")
_MODEL_VARIABLES: dict[Family, str] = {
    "openai": "OPENAI_MODEL",
    "anthropic": "ANTHROPIC_MODEL",
    "gemini": "GEMINI_MODEL",
}


class LoopbackProxy:
    """Listens from its first use. Each key opens one task's channel, and dies with the task."""

    def __init__(self) -> None:
        self._channels: dict[str, tuple[AgentChannel, str]] = {}
        self._held_to_one_model: set[AgentChannel] = set()
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server)
        self._starting = asyncio.Lock()

    @asynccontextmanager
    async def environment(
        self, channel: AgentChannel, alias: str, *, one_model: bool = False
    ) -> AsyncIterator[dict[str, str]]:
        """The variables that point each provider's SDK at this channel."""
        async with self._starting:
            if not self._runner.sites:
                await self._runner.setup()
                await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        key, root = f"fairsweep-{secrets.token_urlsafe(24)}", self.url
        variables = dict.fromkeys(_KEY_VARIABLES, key) | dict.fromkeys(_ROOT_VARIABLES, root)
        variables |= dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{root}/v1")
        models = channel.gateway.models
        for family, variable in _MODEL_VARIABLES.items():
            if names := models_of(family, models, alias):
                variables[variable] = models[names[0]].model
        self._channels[key] = (channel, alias)
        if one_model:
            self._held_to_one_model.add(channel)
        try:
            yield variables
        finally:
            del self._channels[key]
            self._held_to_one_model.discard(channel)

    @property
    def port(self) -> int:
        return int(self._runner.addresses[0][1])

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    async def close(self) -> None:
        if self._runner.sites:
            await self._runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        found = next(filter(None, map(self._channels.get, _keys_in(request))), None)
        if found is None:
            return _response(refusal(401, "this key belongs to no running task"))
        incoming = await _read(request)
        if isinstance(incoming, Relayed):
            return _response(turn_away(found[0], request.method, incoming))
        if found[0] in self._held_to_one_model:
            incoming = incoming._replace(model_name=None)
        relaying = asyncio.create_task(relay(*found, incoming))
        try:
            if incoming.route.protocol.wants_stream(incoming.route.ending, incoming.request):
                await asyncio.wait([relaying], timeout=KEEP_ALIVE_S)
                if not relaying.done():
                    return await _kept_alive(request, incoming, relaying)
            return _response(await relaying)
        finally:
            relaying.cancel()


def _keys_in(request: web.BaseRequest) -> list[str]:
    keys = [request.headers.get(name, "") for name in ("x-api-key", "x-goog-api-key")]
    bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
    return [bearer, *keys, request.query.get("key", "")]


async def _read(request: web.BaseRequest) -> Incoming | Relayed:
    try:
        content = await read_bounded(request.content)
    except TooLarge:
        return refusal(413, "the request is too large")
    except ConnectionError:
        return refusal(400, "the request broke off")
    query = request.query_string
    return read_request(request.method, request.path, query, request.headers, content)


def _response(relayed: Relayed) -> web.Response:
    return web.Response(status=relayed.status, headers=relayed.headers, body=relayed.body)


async def _kept_alive(
    request: web.BaseRequest, incoming: Incoming, relaying: asyncio.Task[Relayed]
) -> web.StreamResponse:
    """Clients give up on a silent stream. Once it has begun, an error can only be an event."""
    protocol = incoming.route.protocol
    response = web.StreamResponse(headers={"content-type": EVENT_STREAM})
    with suppress(ConnectionError):
        await response.prepare(request)
        while not relaying.done():
            await response.write(protocol.keep_alive)
            await asyncio.wait([relaying], timeout=KEEP_ALIVE_S)
        _, content_type, body = relaying.result()
        if not is_stream(content_type):
            body = protocol.error_event + b" ".join(body.splitlines()) + b"\n\n"
        await response.write_eof(body)
    return response
