"""The providers' real SDK clients, with the gateway as their transport."""

import asyncio
import contextlib
import functools
import importlib
import ssl
import time
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import httpx2

from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.protocols.base import Family
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from fairsweep_workers.gateway.relay import Incoming, read_request, relay, turn_away

if TYPE_CHECKING:
    from google.genai import Client as GeminiClient

# Explicit values stop a client from reading its provider's variables. No socket is ever opened.
_KEY = "metered-by-fairsweep"
_ADDRESS = "http://gateway.invalid"
# Each task has its own client, which would otherwise parse this, add the slash and parse it again.
_OPENAI_ADDRESS = httpx2.URL(f"{_ADDRESS}/v1/")
# With its default time-out, Anthropic's SDK refuses a long call that is not streamed.
_LONG_WAIT_S = 3600
_MODULES: dict[Family, str] = {
    "openai": "openai.resources.chat",
    "anthropic": "anthropic.resources.messages",
    "gemini": "google.genai",
}


def import_sdks(models: Iterable[PlannedModel]) -> None:
    """Import those that are installed, which takes too long to do on an agent's clock."""
    for family in {PROTOCOLS[model.protocol].family for model in models}:
        with contextlib.suppress(ImportError):
            importlib.import_module(_MODULES[family])


def new_client(family: Family, channel: AgentChannel, alias: str, *, sync: bool) -> Any:
    """Raises ImportError if the SDK is not installed. Google's client is both kinds in one."""
    transport = _Transport(channel, alias)
    if family == "gemini":
        return _gemini_client(transport)
    http_client = _Client(transport) if sync else _AsyncClient(transport)
    settings: dict[str, Any] = {"api_key": _KEY, "max_retries": 0, "http_client": http_client}
    if family == "anthropic":
        from anthropic import Anthropic, AsyncAnthropic

        settings |= {"base_url": _ADDRESS, "timeout": _LONG_WAIT_S}
        return _in_order((Anthropic if sync else AsyncAnthropic)(**settings))
    from openai import AsyncOpenAI, OpenAI

    return _in_order((OpenAI if sync else AsyncOpenAI)(base_url=_OPENAI_ADDRESS, **settings))


def _in_order(client: Any) -> Any:
    """Left to look its platform up on threads, a client sends its first calls in any order.

    The journal tells equal requests apart by their order, and the platform is not sent on.
    """
    client._platform = "Unknown"
    return client


def _gemini_client(transport: "_Transport") -> "GeminiClient":
    from google.genai import Client, types

    # Given no TLS context, each client would load the system's certificates several times.
    unused = _empty_tls_context()
    options = types.HttpOptions(
        base_url=_ADDRESS,
        httpx_client=_Client(transport),
        httpx_async_client=_AsyncClient(transport),
        client_args={"verify": unused},
        async_client_args={"verify": unused, "ssl": unused},
    )
    return Client(vertexai=False, api_key=_KEY, http_options=options)


@functools.cache
def _empty_tls_context() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class _Transport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(self, channel: AgentChannel, alias: str) -> None:
        self._channel, self._alias = channel, alias

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        relaying = self._relay(request, await request.aread())
        if self._on_gateways_loop():
            return await relaying
        future = asyncio.run_coroutine_threadsafe(relaying, self._channel.loop)
        return await asyncio.wrap_future(future)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if self._on_gateways_loop():
            self._channel.fail(
                "crashed",
                "an async agent used a blocking client:"
                " await request.openai, request.anthropic or request.gemini.aio instead",
            )
            raise RuntimeError("a blocking call would stop the event loop")
        if self._channel.closed.done():
            # A thread cannot be cancelled, and one that retries on any Exception would never end.
            raise asyncio.CancelledError
        relaying = self._relay(request, request.read())
        return asyncio.run_coroutine_threadsafe(relaying, self._channel.loop).result()

    async def _relay(self, request: httpx2.Request, content: bytes) -> httpx2.Response:
        began, path, query = time.monotonic(), request.url.path, request.url.query.decode()
        read = read_request(request.method, path, query, request.headers, content)
        if isinstance(read, Incoming):
            relayed = await relay(self._channel, self._alias, read)
        else:
            relayed = turn_away(self._channel, request.method, read)
        response = httpx2.Response(
            relayed.status, headers=relayed.headers, content=relayed.body, request=request
        )
        response.elapsed = timedelta(seconds=time.monotonic() - began)
        return response

    def _on_gateways_loop(self) -> bool:
        try:
            return asyncio.get_running_loop() is self._channel.loop
        except RuntimeError:
            return False


class _Plain:
    """A client with no cookies, redirects, time-outs or default headers: the gateway uses none."""

    def __init__(self, transport: _Transport) -> None:
        super().__init__(transport=transport, trust_env=False)  # type: ignore[call-arg]
        self._gateway = transport

    def build_request(
        self, method: str, url: httpx2.URL | str, *, timeout: object = None, **parts: Any
    ) -> httpx2.Request:
        return httpx2.Request(method, url, **parts)


class _Client(_Plain, httpx2.Client):
    def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        return self._gateway.handle_request(request)


class _AsyncClient(_Plain, httpx2.AsyncClient):
    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        return await self._gateway.handle_async_request(request)
