"""The locks that let one scheduler have a run. The kernel frees them when their holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fairsweep_definitions.data.encoding import digest, dumps, loads
from fairsweep_definitions.errors import InputError

LOCK_FILE = "scheduler.lock"


class Holder(NamedTuple):
    """The process that holds a run's lock, and when it took it."""

    pid: int
    host: str
    since: float


@contextmanager
def scheduler_lock(folder: Path) -> Iterator[None]:
    with (folder / LOCK_FILE).open("ab", buffering=0) as file:
        # A reader that is asking whether the lock is held holds it for an instant.
        for _ in range(10):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(0.02)
        else:
            raise InputError(
                "another scheduler is already running this run",
                file=folder,
                fix="Watch it with `fairsweep status`, or stop it with `fairsweep pause`.",
            )
        with suppress(OSError):  # a full disk is reported by the ledger
            file.truncate(0)
            file.write(dumps([os.getpid(), os.uname().nodename, time.time()]))
        try:
            yield
        finally:
            with suppress(OSError):
                file.truncate(0)
            fcntl.flock(file, fcntl.LOCK_UN)


def lock_holder(folder: Path) -> Holder | None:
    """For a run that has a scheduler. None in the instant before it has written its name."""
    try:
        return Holder(*loads((folder / LOCK_FILE).read_bytes()))
    except (OSError, ValueError):
        return None


@contextmanager
def only_copy_lock(run_id: str, folder: Path) -> Iterator[None]:
    """Keep every other copy of this run on this machine from buying the same answers."""
    path = Path(os.environ.get("TMPDIR") or "/tmp") / f"fairsweep-{digest(run_id)}.lock"
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError:
        descriptor = None
    if descriptor is None:  # a run must not depend on a temporary folder
        yield
        return
    with os.fdopen(descriptor, "r+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            other = os.fsdecode(file.read())
            raise InputError(
                f"this is a copy of a run that is still going in {other}, and both would buy the"
                " same answers",
                file=folder,
                fix=f"Let that one finish, or stop it with `fairsweep pause {other}`.",
            ) from None
        with suppress(OSError):
            file.truncate()
            file.write(os.fsencode(folder.resolve()))
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def has_scheduler(folder: Path) -> bool:
    try:
        with (folder / LOCK_FILE).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
