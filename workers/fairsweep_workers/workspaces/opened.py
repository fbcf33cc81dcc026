"""A workspace while its task is using it."""

import asyncio
import dataclasses
import shutil
from collections.abc import Callable, Collection, Coroutine
from typing import Any

from fairsweep_definitions.checks.core.commands import CommandResult, WorkspaceError
from fairsweep_definitions.data.changes import Changes
from fairsweep_definitions.loading.workspace_start import kept_as, pointed_at
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_workers.sandboxes.sandbox import Command, Sandbox
from fairsweep_workers.sandboxes.scratch import TaskFolder
from fairsweep_workers.workspaces.changes import find_changes
from fairsweep_workers.workspaces.files import copy_folder


class OpenWorkspace:
    """A task's folder, its sandbox and its commands. `on_fault` hears if the sandbox fails."""

    def __init__(self, sandbox: Sandbox, folder: TaskFolder, environment: dict[str, str]) -> None:
        self.folder, self.loop = folder, asyncio.get_running_loop()
        self.on_fault: Callable[[str], object] = lambda _: None
        self.sandbox, self._environment = sandbox, environment
        self._sources: Collection[str] = ()
        self._running: set[asyncio.Task[CommandResult]] = set()
        self._is_over = False

    def show_sources(self, sources: Collection[str]) -> None:
        """From now on commands can read these files of the definition's folder, and no others."""
        shutil.rmtree(self.folder.sources)
        self.folder.sources.mkdir()
        for source in sources:
            target = self.folder.sources / kept_as(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.sandbox.app_dir / source, target)
        self._sources = sources

    def mark_start(self) -> None:
        """What differs from now on is the agent's doing."""
        copy_folder(self.folder.workspace, self.folder.original, self.sandbox.settings.ignore)

    async def run(self, command: Command) -> CommandResult:
        """Run one of the definition's commands, in which a word can name a source."""
        words = pointed_at(self.sandbox.sources_path(self.folder), self._sources, command.words)
        command = dataclasses.replace(self._with_variables(command), words=words)
        return await self._tracked(self.sandbox.run(command, self.folder))

    async def run_for_agent(self, command: Command) -> CommandResult:
        # A model's choice of words must not decide what the sandbox shows.
        command = dataclasses.replace(self._with_variables(command), shown_for=["sh"])
        return await self._tracked(self.sandbox.run_leniently(command, self.folder))

    async def changes(self) -> Changes | None:
        await self.end_commands()
        ignore = self.sandbox.settings.ignore
        return await in_thread(find_changes, self.folder.original, self.folder.workspace, ignore)

    async def end_commands(self) -> None:
        self._is_over = True
        for task in self._running:
            if not task.cancelling():
                task.cancel()
        if self._running:
            await asyncio.wait(self._running)

    def _with_variables(self, command: Command) -> Command:
        return dataclasses.replace(command, environment=self._environment | command.environment)

    async def _tracked(self, running: Coroutine[Any, Any, CommandResult]) -> CommandResult:
        if self._is_over:
            running.close()
            raise WorkspaceError("the task is over")
        task = asyncio.create_task(running)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        try:
            return await task
        except WorkspaceError as error:
            self.on_fault(str(error))
            raise
