"""A workspace as a Python agent holds it."""

import contextlib
import stat
from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from fairsweep_definitions.runtime.threads import on_loop
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.files import Files
from fairsweep_workers.workspaces.opened import OpenWorkspace


class Workspace:
    """One task's folder, and the sandbox in which commands run there. It lasts for all its turns.

    `read` and `write` raise PermissionError for a path that leads outside it.
    """

    def __init__(self, opened: OpenWorkspace) -> None:
        self._opened, self._files = opened, Files(opened.folder.workspace)

    @property
    def path(self) -> Path:
        """The folder on this machine. What you do to it directly is not confined."""
        return self._files.root

    def read(self, path: str | PathLike[str]) -> str:
        """A file's text."""
        return self._files.read(self._resolved(path)).decode(errors="replace")

    def write(self, path: str | PathLike[str], content: str | bytes) -> None:
        """Write a file, and any folders above it."""
        inner, mode = self._resolved(path), None
        with contextlib.suppress(FileNotFoundError):
            mode = (self.path / inner).lstat().st_mode
        if mode and stat.S_ISDIR(mode):
            raise IsADirectoryError(fspath(path))
        data = content.encode() if isinstance(content, str) else content
        self._files.write(inner, data, mode and stat.S_IMODE(mode))

    def run(
        self, command: str | Sequence[str], *, timeout_s: float | None = None, stdin: str = ""
    ) -> Any:
        """Run a list of words, or a line for `sh`, in the sandbox. It gives a `CommandResult`.

        Await it in async code. Anywhere else it blocks.
        """
        words = ["sh", "-c", command] if isinstance(command, str) else list(map(fspath, command))
        if not words:
            raise ValueError("the command is empty")
        running = self._opened.run_for_agent(Command(words, timeout_s, stdin.encode()))
        return on_loop(running, self._opened.loop)

    def _resolved(self, path: str | PathLike[str]) -> str:
        return self._files.resolved(
            fspath(path).removeprefix(f"{self._opened.sandbox.workspace_path}/")
        )
