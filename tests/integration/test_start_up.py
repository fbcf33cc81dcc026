"""What a command imports before it can work, and the fork server that spares the tests that."""

import os
import signal
import sys

import pytest

from tests.support.cli import fairsweep, sums, wait_until, write_definition
from tests.support.fork_server import FRESH
from tests.support.sweeps import EXACT, RUN, write_sweep

TELLING_AGENT = """
import os, pathlib, sys, time

def answer(request):
    facts = os.getpid(), os.getppid(), os.getsid(0), int("celery" in sys.modules)
    pathlib.Path("telling").write_text(" ".join(map(str, facts)))
    os.rename("telling", "told")
    time.sleep(60)
"""


def imported_by(*arguments, cwd):
    done = fairsweep(*arguments, cwd=cwd, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_command_imports_no_heavy_library_that_it_does_not_use(tmp_path, provider):
    write_sweep(tmp_path, provider, 1)
    unused = {"celery", "fpdf", "kombu", "openai", "openpyxl", "redis", "scipy.stats"}
    unused |= {"anthropic", "google.genai"}
    assert imported_by(*RUN, cwd=tmp_path) & (unused | {"aiohttp"}) == {"aiohttp"}
    write_definition(tmp_path, cases=sums(1), arms={"it": {"oracle": True}}, checks={"is": EXACT})
    assert not imported_by("run", "benchmark.yaml", cwd=tmp_path) & (unused | {"aiohttp"})
    unused |= {"aiohttp", "numpy", "pydantic"}
    assert imported_by("--help", cwd=tmp_path) & (unused | {"typer"}) == {"typer"}


@pytest.mark.parametrize("env", [{}, FRESH], ids=["forked", "fresh"])
def test_a_spawned_command_is_a_real_child_either_way(tmp_path, provider, spawn, env):
    write_sweep(tmp_path, provider, 1, agent=TELLING_AGENT)
    child = spawn(*RUN, env=env)
    wait_until((tmp_path / "told").exists, "the agent runs")
    pid, parent, session, preloaded = map(int, (tmp_path / "told").read_text().split())
    assert (pid, session, parent) == (child.process.pid, child.process.pid, os.getpid())
    assert preloaded == (not env and sys.platform == "linux")
    child.kill()
    assert child.process.returncode == -signal.SIGKILL
