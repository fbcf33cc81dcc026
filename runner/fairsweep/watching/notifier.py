"""`notify`: telling someone that a run has finished, stopped or stalled.

It is a process of its own, so it outlives a scheduler that is killed, sees one that is hung, and
can harm neither. It ends when its stdin does, and prints only what went wrong.
"""

import asyncio
import contextlib
import html
import json
import os
import select
import shutil
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

from fairsweep.formats import count, money
from fairsweep.ledger.reader import Ledger
from fairsweep.watching.advice import published
from fairsweep.watching.status import as_abandoned, read_status
from fairsweep_definitions.errors import FairsweepError
from fairsweep_definitions.schema.definition import Notify

STALL_S = 600
_LOOK_EVERY_S = 10
_PATIENCE_S = 20
_TRIES = 3
_WARNING = "Warning: notify failed, which does not affect the run"


def obstacles(notify: Notify | None, app_dir: Path) -> Iterator[str]:
    """What can be seen at the start to keep a message from going."""
    if notify and notify.url_env and not _address(notify.url_env):
        yield f"notify will tell nobody: ${notify.url_env} holds no http or https address."
    if notify and notify.command:
        program = notify.command[0]
        if not shutil.which(app_dir / program if os.sep in program else program):
            yield f"notify will tell nobody: {program} is not a program that can be run."


@contextlib.asynccontextmanager
async def notifying(ledger: Ledger, warn: Callable[[str], None]) -> AsyncIterator[None]:
    """Watch the run during the block, and tell of how the block leaves it."""
    watcher = None
    if ledger.plan.definition.notify:
        command = [sys.executable, "-P", "-m", __name__, str(ledger.folder.resolve())]
        try:
            # Its own session keeps Ctrl-C, and a terminal that closes, from it.
            watcher = await asyncio.create_subprocess_exec(
                *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        except OSError as error:
            warn(f"{_WARNING}: {error}.")
    try:
        yield
    finally:
        if watcher:
            # A line, since a process that an agent has forked could hold the pipe open.
            failures, _ = await watcher.communicate(b"\n")
            for failure in dict.fromkeys(failures.decode(errors="replace").splitlines()):
                warn(f"{_WARNING}: {failure}.")


class StallClock:
    """Finds each time that a run has neither finished a task nor spent for ten minutes."""

    def __init__(self) -> None:
        self._progress: object = None
        self._since: float | None = None

    def strikes(self, status: dict[str, Any], now: float) -> bool:
        progress = (status["tasks"], status["cost"]["total_usd"])
        # A batch is meant to take hours.
        if progress != self._progress or status["waiting_on"] == "batch":
            self._progress, self._since = progress, now
        if self._since is None or now - self._since < STALL_S or status["status"] != "running":
            return False
        self._since = None
        return True


def watch(folder: Path) -> None:
    with Ledger.open(folder) as ledger:
        settings, app_dir = ledger.plan.definition.notify, Path(ledger.state().app_dir)
    assert settings
    clock = StallClock()
    while not select.select([sys.stdin], [], [], _LOOK_EVERY_S)[0]:
        with contextlib.suppress(FairsweepError):
            if clock.strikes(status := read_status(folder), time.monotonic()):
                _tell(settings, app_dir, "stalled", status)
    status = read_status(folder)
    status = as_abandoned(status) if status["status"] == "running" else status
    _tell(settings, app_dir, status["status"], status)


def _tell(notify: Notify, app_dir: Path, event: str, status: dict[str, Any]) -> None:
    verdict = f", {status['verdict']}" if status["verdict"] else ""
    tasks, spent = status["tasks"], money(status["cost"]["total_usd"])
    done = f"{tasks['done']:,} of {count(tasks['planned'], 'task')} done"
    text = f"{status['name']} has {event}{verdict}: {done}, {spent} spent."
    text = " ".join(filter(None, [text, status["waiting_detail"], f"Run {status['run']}."]))
    message = published(status) | {"event": event, "text": text}
    failures = [
        notify.command and _run(notify.command, app_dir, message),
        notify.url_env and asyncio.run(_post(notify.url_env, message)),
    ]
    for failure in filter(None, failures):
        with contextlib.suppress(OSError):  # The scheduler may be gone.
            os.write(sys.stdout.fileno(), f"{failure}\n".encode(errors="replace"))


def _run(command: list[str], app_dir: Path, message: dict[str, Any]) -> str | None:
    try:
        # What it prints is dropped, since that can hold a webhook's address too.
        code = subprocess.run(
            command,
            input=json.dumps(message).encode() + b"\n",
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=app_dir,
            timeout=_PATIENCE_S,
            check=False,
        ).returncode
    except subprocess.TimeoutExpired:
        return f"{command[0]} took more than {_PATIENCE_S} s"
    except OSError as error:
        return f"{command[0]} could not be run: {error.strerror}"
    return f"{command[0]} exited with {code}" if code else None


def _address(variable: str) -> str | None:
    address = os.environ.get(variable, "").strip()
    return address if address.startswith(("http://", "https://")) else None


async def _post(variable: str, message: dict[str, Any]) -> str | None:
    """No error's own words are passed on, since they can hold the address."""
    import aiohttp

    if not (address := _address(variable)):
        return f"${variable} holds no http or https address"
    # Chat services show `text`, and would take <...> in it for a link or a mention.
    body = message | {"text": html.escape(message["text"], quote=False)}
    timeout = aiohttp.ClientTimeout(total=_PATIENCE_S / 2)
    async with aiohttp.ClientSession(timeout=timeout, trust_env=True) as session:
        for attempt in range(_TRIES):
            await asyncio.sleep(attempt)
            try:
                async with session.post(address, json=body, allow_redirects=False) as reply:
                    code = reply.status
            except (aiohttp.ClientError, OSError, ValueError) as error:
                failure = f"could not be reached ({type(error).__name__})"
                continue
            if code < HTTPStatus.MULTIPLE_CHOICES:
                return None
            failure = f"answered {code}"
            if code < HTTPStatus.INTERNAL_SERVER_ERROR and code != HTTPStatus.TOO_MANY_REQUESTS:
                break
    return f"the webhook in ${variable} {failure}"


if __name__ == "__main__":
    watch(Path(sys.argv[1]))
