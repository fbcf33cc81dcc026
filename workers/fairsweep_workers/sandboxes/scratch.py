"""Tasks' folders on this machine, which go when the task does, or its process."""

import contextlib
import os
import subprocess
import tempfile
import threading
from collections.abc import AsyncIterator
from pathlib import Path

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.runtime.threads import in_thread

# An agent can take away its own permissions, or nest folders deeper than Python can recurse.
_REMOVE = 'PATH=$PATH:/usr/bin:/bin; rm -rf "$1" || { chmod -R u+rwX "$1"; rm -rf "$1"; }'
# It waits until its stdin closes. Each line that it reads names a container engine in use.
_JANITOR = f"""
while read -r engine; do used=$engine; done
[ -z "$used" ] || "$used" rm --force $("$used" ps --all --quiet --filter "label=$2")
{_REMOVE}
[ ! -e "$1" ] || {{ sleep 2; {_REMOVE}; }}
"""
_BLOCK = 512


class Janitor:
    """A shell that removes this process's folders and containers when it ends, even by kill -9."""

    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="fairsweep-")).resolve()
        self.label = f"fairsweep.owner={self.root.name}"
        self._engine: str | None = None
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "sh", self.root, self.label],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            start_new_session=True,
        )

    def watch_containers(self, engine: str) -> None:
        if engine != self._engine and self._shell.stdin:
            self._engine = engine
            # Without the shell, only this safety net is lost.
            with contextlib.suppress(OSError):
                self._shell.stdin.write(os.fsencode(f"{engine}\n"))


_janitors: dict[int, Janitor] = {}
_hiring = threading.Lock()


def janitor() -> Janitor:
    with _hiring:
        if os.getpid() not in _janitors:
            _janitors[os.getpid()] = Janitor()
        return _janitors[os.getpid()]


class TaskFolder:
    """All that one task has on disk. A sandbox can write only to the first four."""

    def __init__(self) -> None:
        # A cleaner of old temporary files may have taken it, under a worker that was long idle.
        janitor().root.mkdir(mode=0o700, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(prefix="", dir=janitor().root))
        self.workspace, self.home = self.root / "workspace", self.root / "home"
        self.tmp, self.shared_memory = self.root / "tmp", self.root / "shm"
        self.sources, self.bridge = self.root / "sources", self.root / "bridge"
        self.original = self.root / "original"
        self._writable = (self.workspace, self.home, self.tmp, self.shared_memory)
        for folder in (*self._writable, self.sources, self.bridge, self.original):
            folder.mkdir()

    def bytes_used(self) -> int:
        """It can be called while a command is changing the files."""
        total, waiting = 0, [os.fspath(folder) for folder in self._writable]
        while waiting:
            with contextlib.suppress(OSError), os.scandir(waiting.pop()) as listing:
                for item in listing:
                    with contextlib.suppress(OSError):
                        # An empty file takes no block, and a million of them still fill a disk.
                        total += _BLOCK * max(item.stat(follow_symlinks=False).st_blocks, 1)
                        if item.is_dir(follow_symlinks=False):
                            waiting.append(item.path)
        return total

    def remove(self) -> None:
        subprocess.run(
            ["/bin/sh", "-c", _REMOVE, "sh", self.root],
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


@contextlib.asynccontextmanager
async def task_folder() -> AsyncIterator[TaskFolder]:
    try:
        folder = TaskFolder()
    except OSError as error:
        raise WorkspaceError(f"no temporary folder can be made: {error}") from None
    try:
        yield folder
    finally:
        await in_thread(folder.remove)
