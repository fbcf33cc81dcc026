"""A stand-in provider that costs little CPU, since a benchmark shares its cores with it.

It prints its base URL, adds up the "A + B" in a prompt, approves as a judge, and keeps its bill
at /stats. A call is billed when it arrives, as it would be if the caller then died.
/v1/service answers as an `http` arm.
"""

import argparse
import asyncio
import random
import re
import time
from collections import Counter

import orjson

LENGTH = re.compile(rb"(?i)content-length: *(\d+)")
TERMS = re.compile(rb"(\d+) \+ (\d+)")
ACCURACY = re.compile(r"-p([\d.]+)$")
APPROVAL = '{"explanation": "The sum is right.", "score": 1}'
OUTPUT_TOKENS = 20


def answer(model, first, second):
    """A model named `*-p70` is right on 70 sums in 100, and always on the same ones."""
    accuracy = ACCURACY.search(model)
    is_wrong = accuracy and random.Random(f"{model}{first}").random() * 100 >= float(accuracy[1])
    return str(first + second + bool(is_wrong))


class Books:
    def __init__(self, options):
        self.options, self.counts, self.prompts = options, Counter(), set()
        self.first_call = self.last_reply = self.filled_at = 0.0
        self.bucket = 0.0

    def stats(self):
        return {**self.counts, "busy_seconds": self.last_reply - self.first_call}

    def refusal(self):
        now, options = time.monotonic(), self.options
        self.counts["requests"] += 1
        self.first_call = self.first_call or now
        if self.counts["billed"] >= options.quota:
            return "insufficient_quota"
        if options.rps:
            self.bucket = min(options.rps, self.bucket + (now - self.filled_at) * options.rps)
            self.filled_at = now
            if self.bucket < 1:
                self.counts["rate_limited"] += 1
                return "rate_limit_exceeded"
            self.bucket -= 1
        return None

    def complete(self, body):
        model, fingerprint = orjson.loads(body)["model"], hash(body)
        usage = {"prompt_tokens": len(body) // 6, "completion_tokens": OUTPUT_TOKENS}
        self.counts.update(usage, billed=1, in_flight=1, repeats=fingerprint in self.prompts)
        self.counts["peak_in_flight"] = max(self.counts["peak_in_flight"], self.counts["in_flight"])
        self.prompts.add(fingerprint)
        terms = TERMS.search(body)
        text = APPROVAL if "judge" in model else answer(model, int(terms[1]), int(terms[2]))
        choice = {"index": 0, "message": {"role": "assistant", "content": text}}
        return {
            "id": "reply",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [choice | {"finish_reason": "stop"}],
            "usage": usage | {"total_tokens": sum(usage.values())},
        }


class Connection(asyncio.Protocol):
    def __init__(self, books):
        self.books, self.buffer = books, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.buffer += data
        head, found, body = self.buffer.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if not found or len(body) < (int(length[1]) if length else 0):
            return
        self.buffer = b""
        if head.startswith(b"GET"):
            self.send(200, self.books.stats())
        elif head.startswith(b"POST /v1/service "):
            self.send(200, {"output": answer("", *map(int, TERMS.search(body).groups()))})
        elif code := self.books.refusal():
            self.send(429, {"error": {"code": code, "message": code}})
        elif latency := self.books.options.latency:
            asyncio.get_running_loop().call_later(latency, self.reply, self.books.complete(body))
        else:
            self.reply(self.books.complete(body))

    def reply(self, completion):
        self.books.counts["in_flight"] -= 1
        self.books.last_reply = time.monotonic()
        self.send(200, completion)

    def send(self, status, document):
        body, wait = orjson.dumps(document), b"Retry-After: 1\r\n" * (status == 429)
        head = b"HTTP/1.1 %d X\r\nContent-Type: application/json\r\nContent-Length: %d\r\n%s\r\n"
        if not self.transport.is_closing():
            self.transport.write(head % (status, len(body), wait) + body)


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0)
    parser.add_argument("--rps", type=float, default=0)
    parser.add_argument("--quota", type=float, default=float("inf"))
    books = Books(parser.parse_args())
    server = await asyncio.get_running_loop().create_server(
        lambda: Connection(books), "127.0.0.1", 0, backlog=4096
    )
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await asyncio.sleep(3600)


if __name__ == "__main__":
    asyncio.run(main())
