"""Asking a scheduler to stop, and starting one in the background."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairsweep.ledger.batches import open_batches
from fairsweep.ledger.database import find_benchmark
from fairsweep.ledger.lock import has_scheduler, lock_holder
from fairsweep.ledger.reader import Ledger
from fairsweep.watching.advice import is_silent, is_stopping
from fairsweep.watching.status import read_status
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_workers.coordinator.broker import BROKER_VARIABLE, Broker, run_key

LOG_FILE = "scheduler.log"
_REQUEST_FILE = "stop-request"
# The request to cancel without waiting for the calls in flight.
CANCEL_NOW = "cancelled now"


def request_stop(run: str | Path, cause: str, broker: str | None = None) -> bool:
    """Ask the run's scheduler to drain and stop. Returns False if none is running."""
    status = read_status(run, broker)
    if status["status"] != "running":
        return False
    try:
        (find_benchmark(run)[0] / _REQUEST_FILE).write_text(cause, encoding="utf-8")
    except InputError:
        with Broker(str(broker)).session() as client:
            client.hset(run_key(status["run"], "state"), "request", cause)
    except OSError as error:
        fix = "Send its scheduler SIGTERM, which stops it as cleanly."
        raise SetupError(f"the run's folder cannot be written: {error}", fix=fix) from None
    return True


def wait_for(run: str | Path) -> Path:
    """The run's folder, once its scheduler has stored the result and let go of it."""
    with Ledger.open(run) as ledger:
        folder = ledger.folder
    while has_scheduler(folder):
        time.sleep(0.2)
    return folder


def has_unwatched_batches(run: str | Path) -> bool:
    """Whether the run is on this machine, with batches at a provider and no scheduler."""
    try:
        ledger = Ledger.open(run)
    except InputError:
        return False
    with ledger:
        return ledger.state().status != "running" and bool(open_batches(ledger))


def stop_request(folder: Path) -> str | None:
    """It stays until its scheduler has stopped, so that a resume can tell that it will."""
    try:
        return (folder / _REQUEST_FILE).read_text(encoding="utf-8") or None
    except FileNotFoundError:
        return None


def clear_stop_request(folder: Path) -> None:
    (folder / _REQUEST_FILE).unlink(missing_ok=True)


def is_leaving(folder: Path) -> bool:
    """Whether the run has a scheduler that is stopping, or is storing the result."""
    if not (has_scheduler(folder) and (holder := lock_holder(folder))):
        return False
    try:
        status = read_status(folder)
    except InputError:
        return False
    if status["status"] != "running":
        return bool(holder.since < status["updated_at"])
    return not is_silent(status) and (is_stopping(status) or stop_request(folder) is not None)


def resume_detached(
    folder: Path, options: Sequence[str] = (), broker: str | None = None
) -> "subprocess.Popen[bytes]":
    """Start `fairsweep resume` so that it outlives this process. It logs to the run's folder."""
    if has_scheduler(folder) and not is_leaving(folder):
        raise InputError("this run is already running", file=folder)
    folder = folder.resolve()
    # -P keeps modules in the working folder from shadowing the ones that fairsweep imports.
    command = [sys.executable, "-P", "-m", "fairsweep", "resume", str(folder), *options]
    with (folder / LOG_FILE).open("ab") as log:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=os.environ | ({BROKER_VARIABLE: broker} if broker else {}),
            start_new_session=True,
        )


def resume_in_background(
    folder: Path, broker: str | None, options: Sequence[str] = ()
) -> dict[str, Any]:
    """Start a detached scheduler, and return the run's status once it has taken over."""
    stored_at = read_status(folder)["updated_at"]
    scheduler = resume_detached(folder, options, broker)
    while True:
        code, status = scheduler.poll(), read_status(folder)
        if status["updated_at"] > stored_at or status["status"] == "finished":
            return status
        if code is not None:
            problem = f"the background scheduler exited with {code}"
            raise SetupError(problem, fix=f"See {folder / LOG_FILE}.")
        time.sleep(0.05)
