"""Wrapping the public methods through which every SDK sends, and through which threads start.

No SDK has a hook for clients that someone else makes, and variables cannot tell tasks apart. So
these wrap httpx's transports and add an aiohttp middleware. Outside a task, each only passes on.
"""

import asyncio
import functools
import importlib.util
import os
import secrets
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import ModuleSpec
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web

from fairsweep_workers.arms.blocking import leave_the_loop
from fairsweep_workers.arms.own_clients.meter import Meter, Sent, current_meter, may_spend, metering
from fairsweep_workers.gateway.relay import Relayed

_HTTPX_MODULES = ("httpx", "httpx2")


@functools.cache
def install_hooks() -> None:
    """It imports no library: one that is not loaded yet is wrapped when an agent imports it."""
    _wrap(threading.Thread, "start", _start_thread)
    _wrap(ThreadPoolExecutor, "submit", _submit_job)
    _wrap(aiohttp.ClientSession, "request", _request_with_middleware)
    sys.meta_path.insert(0, _HttpxFinder({*_HTTPX_MODULES} - {*sys.modules}))
    for module in filter(None, map(sys.modules.get, _HTTPX_MODULES)):
        _wrap_httpx(module)


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        return wrapper(original, self, *args, **kwargs)

    setattr(owner, name, method)


def _meter_for(method: str, url: object, headers: Any) -> Meter | None:
    meter = current_meter.get()
    # A forked child has a copy of the meter, and no loop to serve it.
    if meter and meter.process == os.getpid() and may_spend(method, urlsplit(str(url)), headers):
        return meter
    return None


def _with_this_meter(function: Callable[..., Any]) -> Callable[..., Any]:
    return metering(current_meter.get())(functools.partial(function))


def _start_thread(start: Callable[..., None], thread: Any) -> None:
    if current_meter.get():
        thread.run = _with_this_meter(thread.run)
    start(thread)


def _submit_job(submit: Any, pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A pool may serve many tasks, so the meter goes with each job and not with its threads."""
    meter = current_meter.get()
    if meter is None:
        return submit(pool, function, *args, **kwargs)
    job = _with_this_meter(function)
    with metering(None):
        return submit(pool, job, *args, **kwargs)


class _HttpxFinder:
    def __init__(self, awaited: set[str]) -> None:
        self._awaited, self._finding = awaited, threading.local()

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name not in self._awaited or getattr(self._finding, "name", None) == name:
            return None
        self._finding.name = name
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._finding.name = None
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_wrap(module: Any) -> None:
            execute(module)
            if module.__name__ == name:
                _wrap_httpx(module)

        spec.loader.exec_module = execute_and_wrap
        return spec  # type: ignore[no-any-return]


def _wrap_httpx(httpx: Any) -> None:
    def response(relayed: Relayed) -> Any:
        stream = httpx.ByteStream(relayed.body)
        return httpx.Response(relayed.status, headers=relayed.headers, stream=stream)

    def send(original: Any, transport: Any, request: Any) -> Any:
        if meter := _meter_for(request.method, request.url, request.headers):
            sent = Sent(urlsplit(str(request.url)), request.headers, request.read())
            if meter.takes(sent):
                leave_the_loop(meter.channel)
                if relayed := meter.submit(sent).result():
                    return response(relayed)
        return original(transport, request)

    async def send_async(original: Any, transport: Any, request: Any) -> Any:
        if meter := _meter_for(request.method, request.url, request.headers):
            sent = Sent(urlsplit(str(request.url)), request.headers, await request.aread())
            if meter.takes(sent) and (relayed := await asyncio.wrap_future(meter.submit(sent))):
                return response(relayed)
        return await original(transport, request)

    _wrap(httpx.HTTPTransport, "handle_request", send)
    _wrap(httpx.AsyncHTTPTransport, "handle_async_request", send_async)


def _request_with_middleware(
    original: Any, session: Any, method: str, url: Any, **kwargs: Any
) -> Any:
    """Google's async client and LiteLLM send this way. The gateway itself uses `post`."""
    headers = {name.lower(): value for name, value in dict(kwargs.get("headers") or {}).items()}
    if meter := _meter_for(method.upper(), url, headers):
        ours = functools.partial(_middleware, meter)
        kwargs["middlewares"] = (*(kwargs.get("middlewares") or ()), ours)
    return original(session, method, url, **kwargs)


async def _middleware(meter: Meter, request: Any, send: Any) -> Any:
    content = await request.body.as_bytes() if request.body else b""
    sent = Sent(urlsplit(str(request.url)), request.headers, content)
    if not (meter.takes(sent) and (relayed := await asyncio.wrap_future(meter.submit(sent)))):
        return await send(request)
    # aiohttp makes a response only from a connection, so the reply is served once, on loopback.
    path = f"/{secrets.token_urlsafe()}"

    async def serve(asked: web.BaseRequest) -> web.Response:
        response = web.Response(status=404)
        if asked.path == path:
            response = web.Response(
                status=relayed.status, headers=relayed.headers, body=relayed.body
            )
        response.force_close()
        return response

    loop = asyncio.get_running_loop()
    server = await loop.create_server(web.Server(serve, access_log=None), "127.0.0.1", 0)
    try:
        port = server.sockets[0].getsockname()[1]
        request.url = request.url.build(scheme="http", host="127.0.0.1", port=port, path=path)
        request.proxy = None
        await request.update_body(b"")
        return await send(request)
    finally:
        server.close()
