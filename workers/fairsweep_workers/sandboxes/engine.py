"""The container engine, Podman or Docker: finding it, and asking it for one thing.

It runs in our own folder, since Podman leaves a file there when a container runs out of memory.
"""

import contextlib
import os
import shutil
import subprocess
from functools import cache

from fairsweep_definitions.checks.core.commands import CommandResult, WorkspaceError
from fairsweep_definitions.runtime.timing.stopwatch import TimeLimit
from fairsweep_workers.processes.groups import ProcessGroup
from fairsweep_workers.processes.orphans import own_folder

ENGINE_VARIABLE = "FAIRSWEEP_CONTAINER_ENGINE"
ENGINE_TIMEOUT_S = 120
SHOWN_COMPLAINT = 600

_ENGINES = ("podman", "docker")
# Docker's client adds these to every container if its own settings name a proxy.
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")


def find_engine() -> str:
    chosen = os.environ.get(ENGINE_VARIABLE, "").strip()
    names = (chosen,) if chosen else _ENGINES
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise WorkspaceError(f"the sandbox did not start: {' or '.join(names)} is not installed")


async def ask(*words: str, timeout_s: float = ENGINE_TIMEOUT_S) -> CommandResult:
    """The client ends with this process, so that it makes nothing after the watchdog has swept."""
    try:
        client = await ProcessGroup.start(
            [find_engine(), *words], dict(os.environ), own_folder(), b""
        )
    except OSError as error:
        raise WorkspaceError(f"the container engine did not start: {error}") from None
    with contextlib.closing(client):
        try:
            async with TimeLimit(timeout_s):
                await client.wait()
        except TimeoutError:
            client.kill(f"took more than {timeout_s:g} s")
            await client.wait()
    stdout, stderr = (text.decode(errors="replace") for text in (client.stdout, client.stderr()))
    return CommandResult(client.exit_code, stdout, stderr, client.limit)


async def require(problem: str, *words: str) -> str:
    """What the engine printed. If it fails, `problem` begins the WorkspaceError."""
    result = await ask(*words)
    if result.exit_code:
        raise WorkspaceError(f"{problem}: {result.last_words(SHOWN_COMPLAINT) or result.ending}")
    return result.stdout


async def require_engine() -> None:
    await require("the container engine does not work", "ps", "--quiet")


def ask_now(*words: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """For code that cannot await, and for work that a cancelled task must still finish."""
    try:
        return subprocess.run(
            [find_engine(), *words],
            input=stdin,
            capture_output=True,
            cwd=own_folder(),
            timeout=ENGINE_TIMEOUT_S,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise WorkspaceError(f"the container engine gave no answer to `{words[0]}`") from None


@cache
def is_podman(engine: str) -> bool:
    return b"podman" in ask_now("--version").stdout.lower()


@cache
def own_user(engine: str) -> str:
    """The user inside who is this user outside, and so can write to the task's folder."""
    if is_podman(engine) or b"rootless" in ask_now("info", "--format={{.SecurityOptions}}").stdout:
        return "0:0"
    return f"{os.getuid()}:{os.getgid()}"


def without_proxies(engine: str) -> list[str]:
    if is_podman(engine):
        return ["--http-proxy=false"]
    return [f"--env={each}=" for name in _PROXY_VARIABLES for each in (name, name.upper())]
