"""The least that plain Python could do for a row's work."""

import asyncio
import json
import sqlite3
import subprocess

import aiohttp

from tests.benchmarks.table.measure import Peer

BARE_SANDBOX = "bwrap --unshare-all --as-pid-1 --ro-bind / / --proc /proc --dev /dev"


def storing(folder, name="rows into SQLite", each=lambda case: None):
    def work():
        with sqlite3.connect(folder / "floor.sqlite") as database:
            database.execute("CREATE TABLE results (id TEXT PRIMARY KEY, body TEXT)")
            for case in map(json.loads, (folder / "cases.jsonl").read_text().splitlines()):
                body = json.dumps([case, repr(each(case))])
                database.execute("INSERT INTO results VALUES (?, ?)", (case["id"], body))

    return Peer(name, work)


def posting(url, calls):
    body = {"model": "adder", "messages": [{"role": "user", "content": "What is 1 + 1000?"}]}

    async def post_all():
        async with aiohttp.ClientSession() as session:
            for _ in range(calls):
                async with session.post(f"{url}/chat/completions", json=body) as reply:
                    await reply.json()

    return Peer("bare aiohttp", lambda: asyncio.run(post_all()))


def starting(name, words, times):
    def work():
        for _ in range(times):
            subprocess.run(words, input=b"{}", capture_output=True, check=True)

    return Peer(name, work)


def sandboxes(times, *words):
    return starting("bare bubblewrap", [*BARE_SANDBOX.split(), *(words or ["cat"])], times)


def scanning(run, table="scenarios", column="results", each=json.loads):
    def work():
        database = sqlite3.connect(f"file:{run}/ledger.sqlite?mode=ro", uri=True)
        for (stored,) in database.execute(f"SELECT {column} FROM {table}"):
            each(stored)

    return Peer("decoding its rows", work)
