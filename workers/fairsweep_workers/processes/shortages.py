"""Whether this machine has run out of disk or memory."""

import contextlib
import os
import re
from functools import cache
from pathlib import Path

from fairsweep_definitions.errors.limits import MEGABYTE

# A disk is full with less free than both of these. A write can fail before its last block goes.
_LEAST_DISK, _LEAST_SHARE = 16 * MEGABYTE, 0.02
_LEAST_FILES = 16
_LEAST_MEMORY_KB = 64 * 1024
_CGROUPS = Path("/sys/fs/cgroup")


def lacks_disk(folder: Path, wanted: int = 0) -> bool:
    """Whether the folder's disk is full, or has no room for `wanted` bytes."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    if disk.f_flag & os.ST_RDONLY or not disk.f_blocks:
        return False
    free = disk.f_frsize * (disk.f_bavail if os.geteuid() else disk.f_bfree)
    least = min(_LEAST_DISK, _LEAST_SHARE * disk.f_frsize * disk.f_blocks)
    return free < max(least, wanted) or (disk.f_files > 0 and disk.f_favail < _LEAST_FILES)


def lacks_memory() -> bool:
    available = re.search(r"MemAvailable: *(\d+)", _text(Path("/proc/meminfo")))
    return available is not None and int(available[1]) < _LEAST_MEMORY_KB


def kills_for_memory() -> int:
    """How many processes of our cgroup the kernel has ended for lack of memory.

    A container has a cgroup of its own, so one that passes its own limit is not among them.
    """
    counts = (re.search(r"oom_kill (\d+)", _text(file)) for file in _counters())
    return next((int(count[1]) for count in counts if count), 0)


@cache
def _counters() -> list[Path]:
    """The file that holds that count, in either version of cgroups."""
    files = []
    for line in _text(Path("/proc/self/cgroup")).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.oom_control" if controllers else "memory.events"
            # In a container, our own group can be mounted as the root.
            files += [_CGROUPS / controllers / inner / name for inner in (group.lstrip("/"), "")]
    return [file for file in files if os.path.exists(file)][:1]  # noqa: PTH110 (it never raises)


def _text(file: Path) -> str:
    with contextlib.suppress(OSError):
        return file.read_text(errors="replace")
    return ""
