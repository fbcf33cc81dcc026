"""The stand-in's server: its limits, its bill, and the protocol that answers each path."""

import asyncio
import inspect
import json
import random
import re
import threading
import time
from collections import Counter

from aiohttp import web

from tests.support.provider import chat, gemini, messages, responses
from tests.support.provider.common import (
    OUTPUT_TOKENS,
    PRICE,
    Said,
    Used,
    error,
    is_canary,
    last_user_text,
    prompt_of,
)

PROTOCOLS = {end: each for each in (chat, responses, messages, gemini) for end in each.ENDINGS}
_COUNTS = {"/count_tokens": "input_tokens", ":countTokens": "totalTokens"}


class Provider:
    """The stand-in provider.

    `script(body)` may be async. It returns None (answer as usual), the reply's text, a `Said`, a
    dict of fields for a chat completion's choice, or an aiohttp response, which is sent unbilled.
    `routes` maps a regular expression over "METHOD /path" to an async handler of the request.

    To be at its worst, it bills `reasoning_tokens` beyond any cap and `hidden_tokens` beyond the
    prompt, answers as the model `serves`, and with `caches` writes each new prompt to its cache.

    A script that fails every request is an outage. With `spares_canaries` it is not: the gateway's
    canaries then pass the script and the log by. They are on the bill, but never in `billed`.
    """

    def __init__(self, latency=0.0, rps=0, fail_rate=0.0, quota=None, keep_requests=True):
        self.latency, self.rps, self.fail_rate, self.quota = latency, rps, fail_rate, quota
        self.script = None
        self.spares_canaries = False
        self.routes = {}
        self.price, self.rebate_usd = dict(PRICE), 0.0
        self.reasoning_tokens = self.hidden_tokens = 0
        self.serves, self.caches = None, False
        self.keep_requests = keep_requests
        self.requests = []
        self.counts = Counter()
        self.by_model = Counter()
        self.billed_at = []
        self.in_flight = self.peak = 0
        self.last_reply_at = 0.0
        self.open = threading.Event()  # cleared, it holds every billed call in flight
        self.open.set()
        self._seen = set()
        self._random = random.Random(0)
        self._bucket, self._filled_at = None, 0.0

    def model(self, name="adder", **settings):
        """A definition's entry for one of this provider's models."""
        usual = {"base_url": self.url, "price": self.price, "max_output_tokens": OUTPUT_TOKENS}
        return {"model": name, **usual, **settings}

    @property
    def environment(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "test-key-not-real"}

    @property
    def environment_for_all(self):
        root = self.url.removesuffix("/v1")
        keys = dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "test-key-not-real")
        addresses = dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), root)
        return self.environment | keys | addresses

    @property
    def billed(self):
        return self.counts["billed"]

    @property
    def bill_usd(self):
        """`price` must name the cache's rates if the cache is used."""
        counts, price = self.counts, self.price
        cached, written = counts["cached_tokens"], counts["written_tokens"]
        micro = (counts["input_tokens"] - cached - written) * price["input"]
        micro += cached * price.get("cached_input", 0) + written * price.get("cache_write", 0)
        return (micro + counts["output_tokens"] * price["output"]) / 1e6 - self.rebate_usd

    def start(self, host="127.0.0.1", port=0):
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._listen(host, port), self._loop).result()
        return self

    def stop(self):
        self.open.set()
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _close(self):
        await self._runner.cleanup()
        if hung := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in hung:
                task.cancel()
            await asyncio.wait(hung, timeout=1)

    async def _listen(self, host, port):
        server = web.Server(self._handle, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, host, port, backlog=4096).start()
        self.url = f"http://{host}:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, request):
        for pattern, handler in self.routes.items():
            if re.fullmatch(pattern, f"{request.method} {request.path}"):
                return await handler(request)
        if request.method == "GET":
            busy = self.last_reply_at - self.billed_at[0] if self.billed_at else 0
            return web.json_response({**self.counts, "busy_seconds": busy, "peak": self.peak})
        content = await request.content.read()
        body = json.loads(content)
        if named := re.search(r"/models/(.+):", request.path):
            body["model"] = named[1]
        return await self._answer(request, content, body)

    async def _answer(self, request, content, body):
        protocol = next((PROTOCOLS[end] for end in PROTOCOLS if request.path.endswith(end)), chat)
        if self.spares_canaries and is_canary(body):
            return web.json_response(protocol.whole(body, Said("OK"), self.charge(body)))
        self.counts["requests"] += 1
        if self.keep_requests:
            headers = {name.lower(): value for name, value in request.headers.items()}
            sent = {"path": request.path, "headers": headers, "at": time.monotonic()}
            self.requests.append(
                {"body": body, "content": content, "query": request.query_string, **sent}
            )
        for ending, name in _COUNTS.items():
            if request.path.endswith(ending):
                return web.json_response({name: _tokens_in(body)})
        if (refusal := protocol.refuse(request, body)) is not None:
            return refusal
        scripted = self.script(body) if self.script else None
        if inspect.isawaitable(scripted):
            scripted = await scripted
        refusal = scripted if isinstance(scripted, web.StreamResponse) else self._turn_away()
        if refusal is not None:
            return refusal
        used = self.charge(body)
        await self._take_time()
        said = self.say(body, scripted)
        if body.get("stream") or request.query.get("alt") == "sse":
            events = protocol.stream(body, said, used)
            return web.Response(text=events, content_type="text/event-stream")
        return web.json_response(protocol.whole(body, said, used))

    def _turn_away(self):
        if self.quota is not None and self.billed >= self.quota:
            return error(429, "insufficient_quota")
        if self.rps:
            now = time.monotonic()
            refill = self.rps if self._bucket is None else (now - self._filled_at) * self.rps
            self._bucket, self._filled_at = min(self.rps, (self._bucket or 0) + refill), now
            if self._bucket < 1:
                self.counts["throttled"] += 1
                return error(429, "rate_limit_exceeded", {"retry-after": "1"})
            self._bucket -= 1
        return error(503, "overloaded") if self._random.random() < self.fail_rate else None

    def charge(self, body):
        """Put a request on the bill."""
        prompt = json.dumps(prompt_of(body))
        is_repeat = (body["model"], prompt) in self._seen
        used = Used(self.serves or body["model"], _tokens_in(body) + self.hidden_tokens, 0)
        if "embed" not in body["model"]:
            used.output, used.reasoning = OUTPUT_TOKENS, self.reasoning_tokens
        if self.caches and is_repeat:
            used.cached = used.input - 1
        elif self.caches and "contents" not in body:
            used.written = used.input - 1
        self.counts.update(
            input_tokens=used.input,
            output_tokens=used.output + used.reasoning,
            cached_tokens=used.cached,
            written_tokens=used.written,
        )
        if is_canary(body):
            self.counts["canaries"] += 1
            return used
        self.counts.update(billed=1, repeats=int(is_repeat))
        self._seen.add((body["model"], prompt))
        self.by_model[body["model"]] += 1
        self.billed_at.append(time.monotonic())
        return used

    async def _take_time(self):
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            if self.latency:
                await asyncio.sleep(self.latency)
            while not self.open.is_set():
                await asyncio.sleep(0.02)
        finally:
            self.in_flight -= 1
            self.last_reply_at = time.monotonic()

    def _text(self, body):
        model, said = body["model"], last_user_text(body)
        if "judge" in model:
            return '{"explanation": "Fine.", "score": 1}'
        terms = re.search(r"(\d+) \+ (\d+)", said)
        if "echo" in model or not terms:
            return said
        return str(int(terms[1]) + int(terms[2]) + ("wrong" in model))

    def say(self, body, scripted=None):
        if isinstance(scripted, Said):
            return scripted
        if isinstance(scripted, str):
            return Said(scripted)
        return Said(self._text(body), choice=scripted or {})


def _tokens_in(body):
    return len(json.dumps(prompt_of(body))) // 8 + 1
