"""What the benchmarks share: a scratch folder with real processes, and a table of targets."""

import argparse
import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.support.cli import fairsweep
from tests.support.processes import RedisServer, Spawner
from tests.support.provider import OUTPUT_TOKENS, PRICE
from tests.support.sweeps import start_workers

LEAN_PROVIDER = shlex.join([sys.executable, str(Path(__file__).with_name("lean_provider.py"))])


def parser_for(description, parts=()):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--provider-command",
        default=LEAN_PROVIDER,
        help="another stand-in that takes the same flags and serves the same /stats",
    )
    if parts:
        parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    return parser


def timed(folder, *arguments):
    started = time.monotonic()
    finished = fairsweep(*arguments, cwd=folder)
    assert finished.returncode == 0, finished.stderr
    return time.monotonic() - started


class BilledProvider:
    def __init__(self, command, **flags):
        arguments = [word for name, value in flags.items() for word in (f"--{name}", str(value))]
        self.process = subprocess.Popen(
            [*shlex.split(command), *arguments], stdout=subprocess.PIPE, text=True
        )
        self.url = self.process.stdout.readline().strip()

    def model(self, name="adder", **settings):
        usual = {"base_url": self.url, "price": PRICE, "max_output_tokens": OUTPUT_TOKENS}
        return {"model": name, **usual, **settings}

    def stats(self):
        with urllib.request.urlopen(self.url.removesuffix("/v1") + "/stats") as reply:
            return Counter(json.load(reply))

    @property
    def bill_usd(self):
        stats = self.stats()
        tokens = stats["prompt_tokens"], stats["completion_tokens"]
        return (tokens[0] * PRICE["input"] + tokens[1] * PRICE["output"]) / 1e6

    def stop(self):
        self.process.kill()
        self.process.communicate()


class Rig(ExitStack):
    """Everything that it starts ends with it."""

    def __enter__(self):
        super().__enter__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.out = self.folder / "out"
        self.spawn = Spawner(self.folder)
        self.callback(self.spawn.close)
        return self

    def provider(self, command, **flags):
        provider = BilledProvider(command, **flags)
        self.callback(provider.stop)
        return provider

    def fleet(self, workers, concurrency, *, durable=True):
        """Starts Redis and workers, and returns the flags that send a run to them."""
        self.redis = RedisServer(self.folder, "--appendonly", "yes" if durable else "no").start()
        self.callback(self.redis.kill)
        self.workers = start_workers(self.spawn, self.redis, workers, "--concurrency", concurrency)
        return ("--broker", self.redis.url)


class Targets:
    def __init__(self):
        self.missed = 0
        print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")

    def note(self, what, figure):
        print(f"{'':7}{what}: {figure}", flush=True)

    def check(self, what, figure, *, met):
        self.missed += not met
        print(f"{'met' if met else 'MISSED':7}{what}: {figure}", flush=True)

    def exit(self):
        sys.exit(1 if self.missed else 0)
