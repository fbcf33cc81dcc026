"""Noting the files that users' code reads, since its modules can keep what they read."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from stat import S_ISREG
from typing import Any

_NOT_DATA = (".py", ".pyc")
_NOT_FILES = ("/proc/", "/sys/", "/dev/")

_is_noting = ContextVar("is_noting", default=False)
_read: dict[str, tuple[int, ...]] = {}
_changes = 0


@contextmanager
def noting_reads() -> Iterator[None]:
    _listen()
    token = _is_noting.set(True)
    try:
        yield
    finally:
        _is_noting.reset(token)


def changes_seen() -> int:
    """A number that rises whenever a file is found to have changed since it was read."""
    global _changes
    if any(_stamp(path) != stamp for path, stamp in _read.copy().items()):
        _read.clear()
        _changes += 1
    return _changes


@cache
def _listen() -> None:
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or not _is_noting.get():
        return
    is_written = event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT)
    if is_written or not isinstance(arguments[0], str | bytes | os.PathLike):
        return
    path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100 - pathlib is slower
    if path not in _read and not path.endswith(_NOT_DATA) and not path.startswith(_NOT_FILES):
        _read[path] = _stamp(path)


def _stamp(path: str) -> tuple[int, ...]:
    try:
        found = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return ()
    return (found.st_ino, found.st_size, found.st_ctime_ns) if S_ISREG(found.st_mode) else ()
