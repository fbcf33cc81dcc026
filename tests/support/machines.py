"""A small disk, and a signal to a whole service."""

import contextlib
import os
import signal
from pathlib import Path


def on_small_disk(folder, megabytes):
    """Words to put before a command, to give it a TMPDIR of this size that ends with it."""
    folder.mkdir(exist_ok=True)
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && TMPDIR=$0 exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(folder)]


def family_of(pid):
    """The process and all its descendants, parents first."""
    parents = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            parents[int(file.parent.name)] = int(file.read_bytes().rpartition(b")")[2].split()[1])
    family = [pid]
    for member in family:
        family += sorted(child for child, parent in parents.items() if parent == member)
    return family


def stop_service(background, *, children_first=False):
    """SIGTERM to a command and all that it started, as systemd sends it."""
    family = family_of(background.process.pid)
    for pid in reversed(family) if children_first else family:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
