"""Making room for the sockets and pipes of many tasks at once."""

import contextlib
import fcntl
import os
import resource
from pathlib import Path

# The most that macOS allows.
_OPEN_FILES = 10_240
_USUAL_FILES = 1_000


def allow_many_files() -> None:
    """A shell's usual limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    # Linux stops a threaded process each time that its table of files doubles, so do that once.
    with contextlib.suppress(OSError), Path(os.devnull).open("rb") as any_file:
        os.close(fcntl.fcntl(any_file, fcntl.F_DUPFD_CLOEXEC, _USUAL_FILES))
