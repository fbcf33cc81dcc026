"""`sandbox: none`: a folder and an environment of its own, and the whole machine within reach."""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from fairsweep_workers.sandboxes import programs
from fairsweep_workers.sandboxes.sandbox import Command, Launch, Sandbox, TaskFolder


class Unconfined(Sandbox):
    confines = False

    def fix(self) -> str:
        return "Set TMPDIR to a folder that you can write to."

    def sources_path(self, folder: TaskFolder) -> str:
        return str(folder.sources)

    def home_path(self, folder: TaskFolder) -> str:
        return str(folder.home)

    def shows(self, path: Path) -> bool:
        return True

    @contextlib.asynccontextmanager
    async def launching(self, command: Command, folder: TaskFolder) -> AsyncIterator[Launch]:
        search_path = [programs.search_path(command.program, self.mounts), *os.get_exec_path()]
        environment = {
            "PATH": os.pathsep.join(search_path),
            "HOME": str(folder.home),
            "TMPDIR": str(folder.tmp),
            "LANG": "C.UTF-8",
        }
        words = command.words
        if command.installation:
            words, environment = command.installation.starting(words, environment)
        yield Launch(self.under_init(words), environment | command.environment)
