"""Making a run's workspaces: one for each try at an answer, and one for each `command` check."""

import asyncio
import contextlib
import fcntl
import os
import tempfile
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from fairsweep_definitions.checks.core.commands import CheckCommand, CommandResult
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.loading.workspace_start import Start, start_of
from fairsweep_definitions.runtime.folders import entries
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.sandboxes.installation import installation_of
from fairsweep_workers.sandboxes.kinds import SANDBOXES
from fairsweep_workers.sandboxes.room import capacity
from fairsweep_workers.sandboxes.sandbox import Command, Sandbox, task_folder
from fairsweep_workers.workspaces.changes import apply_changes
from fairsweep_workers.workspaces.files import Files, encoded
from fairsweep_workers.workspaces.starts import Starts, preparing
from fairsweep_workers.workspaces.trees import Original
from fairsweep_workers.workspaces.workspace import OpenWorkspace

_LOOK_AGAIN_S = 0.02


class Workspaces:
    """The maker of one run's workspaces in one process. What goes wrong is a WorkspaceError."""

    def __init__(self, plan: Plan, app_dir: Path) -> None:
        self.plan, self._app_dir = plan, app_dir
        self.settings = plan.definition.workspace or WorkspaceSettings()
        self.sandbox = SANDBOXES[self.settings.sandbox](self.settings, app_dir)
        self._cores, self._starts = Cores(), Starts(plan, self.settings, app_dir)
        # Each holds a copy of its repository while it waits for a core.
        self._checking = asyncio.Semaphore(2 * int(capacity()[0]))
        self.require_unchanged = self._starts.require_unchanged

    @contextlib.asynccontextmanager
    async def for_agent(self, case: Case, arm: str, rep: int) -> AsyncIterator[OpenWorkspace]:
        planned = self.plan.arms[arm]
        sources = planned.code if planned.kind.command else ()
        sandbox = self.sandbox_of(case)
        async with sandbox.admitted(), self.empty(sandbox) as opened:
            file = planned.kind.agent_file
            with preparing():
                installation = await in_thread(installation_of, file.command[0]) if file else None
            is_metered = bool(planned.kind.command and planned.kind.is_metered)
            begin = partial(opened.start, installation, is_metered=is_metered)
            start, root = self._start_of(case, arm, rep), opened.folder.workspace
            async with self._starts.made(opened, case.id, start, begin) as making:
                with preparing():
                    await in_thread(opened.show_sources, sources, self.plan.arms[arm].folder)
                    opened.original = await in_thread(Original, root, making, self.settings.ignore)
                yield opened

    async def run_check(self, case: Case, arm: str, rep: int, check: CheckCommand) -> CommandResult:
        sandbox = self.sandbox_of(case)
        async with (
            sandbox.admitted(),
            self._checking,
            self.empty(sandbox) as opened,
            self._starts.made(opened, case.id, self._start_of(case, arm, rep), opened.start),
        ):
            with preparing():
                await in_thread(self._lay_over, opened, check)
                async with self._cores.one():
                    return await opened.run(Command(check.words, check.timeout_s))

    def sandbox_of(self, case: Case) -> Sandbox:
        return self.sandbox.for_case(self.plan.workspace.environments.get(case.id))

    @contextlib.asynccontextmanager
    async def empty(self, sandbox: Sandbox) -> AsyncIterator[OpenWorkspace]:
        environment = {
            name: os.environ.get(name, "") if value is None else value
            for name, value in self.settings.env.items()
        }
        async with task_folder() as folder:
            opened = OpenWorkspace(sandbox, folder, environment)
            try:
                yield opened
            finally:
                await opened.end_commands()

    def _start_of(self, case: Case, arm: str, rep: int) -> Start:
        expose, settings = self.plan.definition.expose, self.plan.arms[arm].settings
        model = self.plan.models.get(settings.model or "")
        with preparing():
            return start_of(
                self.settings, case, expose, settings, rep, model.model if model else None
            )

    def _lay_over(self, opened: OpenWorkspace, check: CheckCommand) -> None:
        opened.show_sources(())
        files = Files(opened.folder.workspace)
        apply_changes(check.changes, files)
        if check.copy:
            source = self._app_dir / check.copy
            self.require_unchanged(check.copy, source)
            for entry in entries(source, self.settings.ignore):
                if entry.kind == "file":
                    files.write(entry.path, (source / entry.path).read_bytes(), entry.mode | 0o200)
                elif entry.kind == "link":
                    files.link(entry.path, str((source / entry.path).readlink()))
        for path, text in check.files.items():
            files.write(path, encoded(text))


class Cores:
    """Turns at the machine's cores, so that a crowd of checks does not time each other out.

    Each has a lock file, shared by all of this user's processes. Use it on one loop.
    """

    def __init__(self) -> None:
        affinity = getattr(os, "sched_getaffinity", None)
        self._count = len(affinity(0)) if affinity else os.cpu_count() or 1
        self._queue = asyncio.Lock()

    @contextlib.asynccontextmanager
    async def one(self) -> AsyncIterator[None]:
        async with self._queue:
            while (lock := self._take()) is None:
                await asyncio.sleep(_LOOK_AGAIN_S)
        try:
            yield
        finally:
            os.close(lock)

    def _take(self) -> int | None:
        for number in range(self._count):
            path = Path(tempfile.gettempdir(), f".fairsweep-core-{os.getuid()}-{number}")
            lock = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(lock)
            else:
                return lock
        return None
