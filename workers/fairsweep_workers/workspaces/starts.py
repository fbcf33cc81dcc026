"""Bringing a task's folder to the state that it starts from, with nothing made twice."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from pathlib import Path

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.errors.limits import MEGABYTE
from fairsweep_definitions.loading.workspace_start import Start
from fairsweep_definitions.runtime.folders import digest_folder
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.sandboxes.room import capacity
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.files import Files, encoded
from fairsweep_workers.workspaces.shelf import Shelf
from fairsweep_workers.workspaces.trees import Layer, Listing, Making, Repository
from fairsweep_workers.workspaces.workspace import OpenWorkspace

_SHOWN_OUTPUT = 400
_LARGEST_BLOCK = 2**16
# Python and make take a file for unchanged if it is rewritten within the same second.
_STARTING_AGE_S = 60
# Many only wait for a download, so they take no core from other runs' checks.
_SETUPS_ON_A_CORE = 2


class Starts:
    """One run's starting states in one process. What goes wrong is a WorkspaceError."""

    def __init__(self, plan: Plan, settings: WorkspaceSettings, app_dir: Path) -> None:
        self._plan, self._settings, self._app_dir = plan, settings, app_dir
        self._repositories, self._layers = Shelf[Repository](), Shelf[Layer]()
        cores = int(capacity()[0])
        self._copying = asyncio.Semaphore(cores)
        self._setting_up = asyncio.Semaphore(cores * _SETUPS_ON_A_CORE)

    @contextlib.asynccontextmanager
    async def made(
        self, opened: OpenWorkspace, case: str, start: Start, begin: Callable[[], Awaitable[None]]
    ) -> AsyncIterator[Making]:
        """`begin` starts the sandbox, once the files are there."""
        workspace, repository, lent = opened.folder.workspace, None, Listing()
        with preparing():
            if start.copy:
                repository, lent = await self._lend(start.copy, workspace)
            await in_thread(self._write, opened, start, repository)
            await begin()
            layer = await self._set_up(opened, case, start, lent)
        yield Making(repository, lent, layer)
        # After an error a thread may still be writing there, so the copy is not used again.
        await opened.end_commands()
        if repository and opened.sandbox.confines and not opened.is_exposed:
            repository.take_back(workspace, lent)

    def require_unchanged(self, name: str, folder: Path) -> None:
        if digest_folder(folder, self._settings.ignore) != self._plan.workspace.folders.get(name):
            raise WorkspaceError(f"{name} is not as it was when the run was launched")

    async def _lend(self, name: str, workspace: Path) -> tuple[Repository, Listing]:
        """One at a time, so that a task further back in the line may get a copy that came back."""
        async with self._repositories.finding(name) as repository, self._copying:
            if repository is None:
                repository = await in_thread(Repository, self._app_dir / name)
                await in_thread(self.require_unchanged, name, repository.files)
                self._repositories.put(name, repository)
            return repository, await in_thread(repository.lend, workspace)

    def _write(self, opened: OpenWorkspace, start: Start, repository: Repository | None) -> None:
        root, code = opened.folder.workspace, self._plan.workspace.code
        at_most = repository.bytes_used if repository else 0
        for path, text in start.files.items():
            Files(root).write(path, content := encoded(text), age_s=_STARTING_AGE_S)
            at_most += len(content) + _LARGEST_BLOCK * len(Path(path).parts)
        is_near_limit = at_most > self._settings.disk_mb * MEGABYTE
        if is_near_limit and (overuse := opened.sandbox.disk_overuse(opened.folder)):
            raise WorkspaceError(f"before any command ran, the workspace {overuse}")
        # The workspace's own file of the same name is the one that `setup` would find.
        opened.show_sources([name for name in code if not os.path.lexists(root / name)])

    async def _set_up(
        self, opened: OpenWorkspace, case: str, start: Start, lent: Listing
    ) -> Layer | None:
        sandbox, folder = opened.sandbox, opened.folder
        # A container's state is more than its folder, and an unconfined folder's path varies.
        if not start.setup or sandbox.keeps_state or not sandbox.confines:
            return await self._run_setup(opened, start, lent)
        key = digest(case, start.copy, start.files, start.setup)
        async with self._layers.finding(key) as layer:
            if layer is None:
                layer = await self._run_setup(opened, start, lent)
                assert layer is not None
                await in_thread(layer.keep_others, folder)
                self._layers.put(key, layer)
                return layer
        await in_thread(layer.lay_on, folder)
        return layer

    async def _run_setup(self, opened: OpenWorkspace, start: Start, lent: Listing) -> Layer | None:
        if start.setup:
            command = Command(start.setup, self._plan.definition.limits.timeout_s)
            async with self._setting_up:
                result = await opened.run(command)
            if result.exit_code:
                problem = f"the workspace's setup {result.ending}"
                raise WorkspaceError(f"{problem}: {result.last_words(_SHOWN_OUTPUT)}".rstrip(": "))
        elif not (start.files or opened.sandbox.keeps_state):
            return None
        return await in_thread(Layer, opened.folder, lent)


@contextlib.contextmanager
def preparing() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise WorkspaceError(f"the workspace could not be made: {error}") from None
