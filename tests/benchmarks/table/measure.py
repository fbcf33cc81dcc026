"""A row of the table, and timing one piece of work in a process of its own."""

import importlib
import json
import multiprocessing
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from fairsweep.cli.app import main
from tests.benchmarks.rig import LEAN_PROVIDER
from tests.support.cli import environment
from tests.support.provider import Provider

# A second of imports in each figure would hide how a row grows. They have their own row.
IMPORTED = (
    "fairsweep.api", "fairsweep.reducer.assembly", "fairsweep.reports.writers.printing", "aiohttp",
)  # fmt: skip
RUN = ("run", "benchmark.yaml", "--out", "out")
ROWS = []


class Unavailable(Exception):
    """A peer that is not installed here."""


class Peer(NamedTuple):
    """Another tool on the same work, or the least that plain Python could do for it."""

    name: str
    work: Callable


class Trial(NamedTuple):
    work: Callable
    peer: Peer


def cpu_of_children():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


class Row(NamedTuple):
    """`trial(bench, size)` writes the inputs, untimed, and returns a Trial."""

    name: str
    size: int
    unit: str
    trial: Callable
    clock: Callable = cpu_of_children
    most_of_peer: float | None = None


def row(name, size, unit, **options):
    def register(trial):
        ROWS.append(Row(name, size, unit, trial, **options))
        return trial

    return register


class Bench:
    """What rows share."""

    def __init__(self, rig):
        self.rig, self.made = rig, {}
        for module in IMPORTED:
            importlib.import_module(module)

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.rig.folder))

    def once(self, make, *arguments):
        if (make, arguments) not in self.made:
            self.made[make, arguments] = make(self, *arguments)
        return self.made[make, arguments]

    @cached_property
    def lean_provider(self):
        return self.rig.provider(LEAN_PROVIDER)

    @cached_property
    def provider(self):
        provider = Provider(keep_requests=False).start()
        self.rig.callback(provider.stop)
        return provider


def seconds(work, clock=time.monotonic):
    """Its failure is raised here, with the end of what it printed."""
    with tempfile.TemporaryFile() as printed:

        def quietly():
            for stream in (sys.stdout, sys.stderr):
                os.dup2(printed.fileno(), stream.fileno())
            for name in os.environ.keys() - environment().keys():
                del os.environ[name]
            work()

        began, child = clock(), multiprocessing.get_context("fork").Process(target=quietly)
        child.start()
        child.join()
        taken = clock() - began
        printed.seek(max(printed.seek(0, os.SEEK_END) - 1500, 0))
        assert child.exitcode == 0, printed.read().decode(errors="replace")
    return taken


def command(folder, *words, variables=None):
    """The work of one `fairsweep` command."""

    def work():
        os.chdir(folder)
        os.environ.update(variables or {})
        sys.argv = ["fairsweep", *map(str, words)]
        try:
            main()
        except SystemExit as ending:
            if ending.code:
                raise

    return work


def program(folder, *words, variables=None):
    """The work of any program, from its start."""
    return lambda: subprocess.run(
        list(map(str, words)), cwd=folder, env=environment(**variables or {}), check=True
    )


def then_measured(work, folder):
    """A run that scores nothing would be quick, and prove nothing."""

    def checked():
        work()
        result = json.loads((folder / "out/result.json").read_text())
        assert result["tasks"]["done"] == result["tasks"]["planned"], result["tasks"]
        assert any(score["pass_rate"] for score in result["scores"]), result["scores"]

    return checked


def prose(draw: random.Random, words):
    """Some words are common and most are rare, as in real text."""
    return " ".join(f"w{int(draw.paretovariate(0.3)) % 9973}x" for _ in range(words))


def write_lines(path, rows):
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path.name
