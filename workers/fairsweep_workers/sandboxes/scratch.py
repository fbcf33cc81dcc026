"""Tasks' folders on this machine, which go when the task does, or its process."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_workers.processes.orphans import REMOVE, own_folder

_BLOCK = 512


class TaskFolder:
    """All that one task has on disk. A sandbox can write only to the first four."""

    def __init__(self) -> None:
        # A cleaner of old temporary files may have taken it, under a worker that was long idle.
        own_folder().mkdir(mode=0o700, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(prefix="", dir=own_folder()))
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
            ["/bin/sh", "-c", REMOVE, "sh", self.root],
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
