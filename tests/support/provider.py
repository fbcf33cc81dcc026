"""An OpenAI-compatible provider on a real socket, which keeps its own bill and can misbehave.

It answers by the model's name: `judge` approves, `echo` repeats the user, and any other adds up
the "A + B" in the prompt (`wrong` gets it wrong). `script` can take over any request.
Run as a module, it serves from its own process and reports its bill at `/bill`.
"""

import argparse
import asyncio
import inspect
import json
import random
import re
import threading
import time
from collections import Counter

from aiohttp import web

OUTPUT_TOKENS = 20
PRICE = {"input": 1.0, "output": 4.0}


def error(status, code, headers=None, message=None):
    body = {"error": {"message": message or code, "type": code, "code": code}}
    return web.json_response(body, status=status, headers=headers)


def last_user_text(body):
    said = body.get("messages") or body.get("input") or ""
    if isinstance(said, str):
        return said
    texts = [m["content"] for m in said if isinstance(m, dict) and m.get("role") == "user"]
    content = texts[-1] if texts else ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class Provider:
    """`script(body)` may be async. It returns None (answer as usual), the reply's text, a dict of
    fields for the reply's choice, or an aiohttp response, which is sent unbilled."""

    def __init__(self, latency=0.0, rps=0, fail_rate=0.0, quota=None, keep_requests=True):
        self.latency, self.rps, self.fail_rate, self.quota = latency, rps, fail_rate, quota
        self.script = None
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
        usual = {"base_url": self.url, "price": PRICE, "max_output_tokens": OUTPUT_TOKENS}
        return {"model": name, **usual, **settings}

    @property
    def environment(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "test-key-not-real"}

    @property
    def billed(self):
        return self.counts["billed"]

    @property
    def bill_usd(self):
        return sum(self.counts[f"{side}_tokens"] * PRICE[side] for side in PRICE) / 1e6

    def start(self, host="127.0.0.1", port=0):
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._listen(host, port), self._loop).result()
        return self

    def stop(self):
        self.open.set()
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _listen(self, host, port):
        server = web.Server(self._handle, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, host, port, backlog=4096).start()
        self.url = f"http://{host}:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, request):
        if request.method == "GET":
            busy = self.last_reply_at - self.billed_at[0] if self.billed_at else 0
            return web.json_response({**self.counts, "busy_seconds": busy, "peak": self.peak})
        body = json.loads(await request.content.read())
        self.counts["requests"] += 1
        if self.keep_requests:
            headers = {name.lower(): value for name, value in request.headers.items()}
            sent = {"path": request.path, "headers": headers, "at": time.monotonic()}
            self.requests.append({"body": body, **sent})
        scripted = self.script(body) if self.script else None
        if inspect.isawaitable(scripted):
            scripted = await scripted
        refusal = scripted if isinstance(scripted, web.StreamResponse) else self._turn_away()
        if refusal is not None:
            return refusal
        usage = self._charge(body)
        await self._take_time()
        return self._reply(request.path, body, scripted, usage)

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

    def _charge(self, body):
        prompt = json.dumps(body.get("messages") or body.get("input"))
        tokens_in, tokens_out = len(prompt) // 8 + 1, OUTPUT_TOKENS
        if "embed" in body["model"]:
            tokens_out = 0
        self.counts.update(billed=1, input_tokens=tokens_in, output_tokens=tokens_out)
        self.counts["repeats"] += (body["model"], prompt) in self._seen
        self._seen.add((body["model"], prompt))
        self.by_model[body["model"]] += 1
        self.billed_at.append(time.monotonic())
        return tokens_in, tokens_out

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

    def _reply(self, path, body, scripted, usage):
        text = scripted if isinstance(scripted, str) else self._text(body)
        shared = {"id": f"reply-{self.billed}", "model": body["model"], "created": 1}
        if path.endswith("/embeddings"):
            data = [{"object": "embedding", "index": 0, "embedding": [0.6, 0.8]}]
            tokens = {"prompt_tokens": usage[0], "total_tokens": usage[0]}
            return web.json_response({**shared, "object": "list", "data": data, "usage": tokens})
        if path.endswith("/responses"):
            return _response(shared, body, text, usage)
        choice = {"index": 0, "message": {"role": "assistant", "content": text}}
        choice |= {"finish_reason": "stop"} | (scripted if isinstance(scripted, dict) else {})
        return _completion(shared, body, choice, usage)


def _events(*documents):
    lines = [f"data: {json.dumps(document)}\n\n" for document in documents]
    return web.Response(text="".join(lines) + "data: [DONE]\n\n", content_type="text/event-stream")


def _completion(shared, body, choice, usage):
    tokens = {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    if not body.get("stream"):
        whole = {"object": "chat.completion", "choices": [choice], "usage": tokens}
        return web.json_response(shared | whole)
    shared = shared | {"object": "chat.completion.chunk"}
    chunks = [
        shared | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]},
        shared | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append(shared | {"choices": [], "usage": tokens})
    return _events(*chunks)


def _response(shared, body, text, usage):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    tokens = {"input_tokens": usage[0], "output_tokens": usage[1], "total_tokens": sum(usage)}
    tokens["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    tokens["output_tokens_details"] = {"reasoning_tokens": 0}
    response = shared | {"object": "response", "status": "completed", "created_at": 1}
    response |= {"output": [message | {"content": content}], "usage": tokens}
    response |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    if not body.get("stream"):
        return web.json_response(response)
    delta = {"type": "response.output_text.delta", "delta": text}
    return _events(delta, {"type": "response.completed", "response": response})


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0)
    parser.add_argument("--lifetime", type=float, default=3600)
    options = parser.parse_args()
    provider = Provider(options.latency, keep_requests=False).start(options.host, options.port)
    print(provider.url, flush=True)
    time.sleep(options.lifetime)
