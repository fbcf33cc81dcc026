"""The lock that lets one scheduler write a run. The kernel frees it when its holder dies."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairsweep_definitions.errors import InputError

LOCK_FILE = "scheduler.lock"


@contextmanager
def scheduler_lock(folder: Path) -> Iterator[None]:
    with (folder / LOCK_FILE).open("a") as file:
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
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)


def has_scheduler(folder: Path) -> bool:
    try:
        with (folder / LOCK_FILE).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
