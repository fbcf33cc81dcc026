"""A workspace in use: as its task holds it, and as a Python agent does."""

import asyncio
import contextlib
import dataclasses
import secrets
import shlex
import shutil
import stat
from collections import deque
from collections.abc import Callable, Collection, Coroutine, Iterator, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from fairsweep_definitions.checks.core.commands import CommandResult, WorkspaceError
from fairsweep_definitions.checks.core.wording import clipped
from fairsweep_definitions.data.changes import Changes
from fairsweep_definitions.data.outcomes import RanCommand
from fairsweep_definitions.loading.workspace_start import kept_as, pointed_at
from fairsweep_definitions.runtime.threads import in_thread, on_loop
from fairsweep_workers.sandboxes.installation import Installation
from fairsweep_workers.sandboxes.sandbox import BRIDGE, Command, Sandbox, TaskFolder
from fairsweep_workers.workspaces.files import Files, copy_folder
from fairsweep_workers.workspaces.trees import Original

_COPY = 'rm -rf "$2" && mkdir -p "$2" && cp -R "$1/." "$2" && chmod -R a+rX "$2"'
_MOST_COMMANDS = 200
_LONGEST_TEXT = 2000


class OpenWorkspace:
    """A task's folder, its sandbox and its commands. `on_fault` hears if the sandbox fails."""

    def __init__(self, sandbox: Sandbox, folder: TaskFolder, environment: dict[str, str]) -> None:
        self.folder, self.loop = folder, asyncio.get_running_loop()
        self.on_fault: Callable[[str], object] = lambda _: None
        self.sandbox, self._environment = sandbox, environment
        self.original: Original | None = None
        # An agent that has the folder's path can leave processes of its own there.
        self.is_exposed = False
        self.commands: deque[RanCommand] = deque(maxlen=_MOST_COMMANDS)
        self._sources: Collection[str] = ()
        self._running: set[asyncio.Task[CommandResult]] = set()
        self._is_over = self._is_agent_stopped = False
        self._started = contextlib.AsyncExitStack()

    async def start(
        self, installation: Installation | None = None, *, is_metered: bool = False
    ) -> None:
        """Once the folder is filled. A container lives from now until `end_commands`."""
        starting = self.sandbox.started(self.folder, installation, is_metered=is_metered)
        await self._started.enter_async_context(starting)

    def change_variables(self, without: Collection[str], added: dict[str, str]) -> None:
        kept = {name: value for name, value in self._environment.items() if name not in without}
        self._environment = kept | added

    def show_sources(self, sources: Collection[str], home: str = ".") -> None:
        """From now on commands can read these files of the definition's folder, and no others."""
        # The folder itself stays, since a live container has it mounted.
        for path in self.folder.sources.iterdir():
            Files(self.folder.sources).remove(path.name)
        for source in sources:
            target = self.folder.sources / kept_as(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.sandbox.app_dir / home / source, target)
        self._sources = sources

    async def run(self, command: Command) -> CommandResult:
        """Run one of the definition's commands, in which a word can name a source."""
        words = pointed_at(self.sandbox.sources_path(self.folder), self._sources, command.words)
        command = dataclasses.replace(self._with_variables(command), words=words)
        return await self._tracked(self.sandbox.run(command, self.folder))

    async def run_for_agent(self, command: Command) -> CommandResult:
        if self._is_agent_stopped:
            raise WorkspaceError("the task is over")
        # A model's choice of words must not decide what the sandbox shows.
        command = dataclasses.replace(self._with_variables(command), shown_for=["sh"])
        return await self._tracked(self.sandbox.run_leniently(command, self.folder))

    async def stop_agent(self) -> None:
        """End its commands, and refuse it more. In a container its servers stay up."""
        self._is_agent_stopped = True
        for ending in await self._cancel():
            if isinstance(ending, WorkspaceError):
                raise ending

    @contextlib.contextmanager
    def in_container(self) -> Iterator[None]:
        """Around an agent's blocking use of the container, on any thread."""
        if self._is_agent_stopped:
            raise WorkspaceError("the task is over")
        try:
            yield
        except WorkspaceError as error:
            self.loop.call_soon_threadsafe(self.on_fault, str(error))
            raise

    async def stage(self, source: Path) -> str:
        """The path at which commands can read a copy of this folder, from now on."""
        target = self.folder.bridge / secrets.token_hex(8)
        target.mkdir()
        await in_thread(copy_folder, source, target)
        return f"{BRIDGE}/{target.name}"

    async def copy_in(self, source: Path, target: str) -> None:
        """Make `target`, in a container, a copy of this folder that any user can read."""
        words = ["sh", "-c", _COPY, "sh", await self.stage(source), target]
        result = await self.run(Command(words, user="0"))
        if result.exit_code:
            raise WorkspaceError(f"{target} could not be made: {result.output or result.ending}")

    async def read_file(self, path: str) -> bytes | None:
        """A container's file, or None if it has none that can be read."""
        try:
            return await in_thread(self.sandbox.read, path)
        except OSError:
            return None

    async def changes(self) -> Changes | None:
        await self.end_commands()
        assert self.original is not None
        return await in_thread(self.original.changes, self.folder.original)

    async def end_commands(self) -> None:
        self._is_over = True
        try:
            await self._cancel()
        finally:
            await self._started.aclose()

    async def _cancel(self) -> list[CommandResult | BaseException]:
        for task in self._running:
            if not task.cancelling():
                task.cancel()
        return await asyncio.shield(asyncio.gather(*self._running, return_exceptions=True))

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


class Workspace:
    """One task's folder, and the sandbox in which commands run there. It lasts for all its turns.

    `read` and `write` raise PermissionError for a path that leads outside it.
    """

    def __init__(self, opened: OpenWorkspace, hide: Callable[[str], str] = str) -> None:
        self._opened, self._files, self._hide = opened, Files(opened.folder.workspace), hide

    @property
    def path(self) -> Path:
        """The folder on this machine. What you do to it directly is not confined."""
        self._opened.is_exposed = True
        return self._files.root

    def read(self, path: str | PathLike[str]) -> str:
        """A file's text."""
        if not self._opened.sandbox.mounts_workspace:
            with self._opened.in_container():
                return self._opened.sandbox.read(fspath(path)).decode(errors="replace")
        return self._files.read(self._resolved(path)).decode(errors="replace")

    def write(self, path: str | PathLike[str], content: str | bytes) -> None:
        """Write a file, and any folders above it."""
        data = content.encode() if isinstance(content, str) else content
        if not self._opened.sandbox.mounts_workspace:
            with self._opened.in_container():
                self._opened.sandbox.write(fspath(path), data)
            return
        inner, mode = self._resolved(path), None
        with contextlib.suppress(FileNotFoundError):
            mode = (self._files.root / inner).lstat().st_mode
        if mode and stat.S_ISDIR(mode):
            raise IsADirectoryError(fspath(path))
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
        line = command if isinstance(command, str) else shlex.join(words)
        running = self._recorded(line, Command(words, timeout_s, stdin.encode()))
        return on_loop(running, self._opened.loop)

    async def _recorded(self, line: str, command: Command) -> CommandResult:
        """Keys are hidden before a text is cut, which could leave half of one."""
        ran = RanCommand(command=clipped(self._hide(line), _LONGEST_TEXT))
        self._opened.commands.append(ran)
        result = await self._opened.run_for_agent(command)
        shown = CommandResult(result.exit_code, self._hide(result.output), "")
        ran.ending, ran.output = result.ending, shown.last_words(_LONGEST_TEXT)
        return result

    def _resolved(self, path: str | PathLike[str]) -> str:
        return self._files.resolved(
            fspath(path).removeprefix(f"{self._opened.sandbox.workspace_path}/")
        )
