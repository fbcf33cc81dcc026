"""What every kind of sandbox is: a way to run a command, confined to a task's folder."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from fairsweep_definitions.checks.core.commands import CommandResult, WorkspaceError
from fairsweep_definitions.data.environments import Environment
from fairsweep_definitions.errors.limits import MAX_REPLY_BYTES, MEGABYTE, megabytes
from fairsweep_definitions.runtime.folders import scanning
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_workers.processes.lookout import current_watch, look_now
from fairsweep_workers.processes.orphans import REMOVE, own_folder
from fairsweep_workers.sandboxes.installation import Installation
from fairsweep_workers.sandboxes.process import ENDED, NOT_FOUND, STARTED, Process
from fairsweep_workers.sandboxes.room import Waits

# Where a task's folders are, as seen from inside.
WORKSPACE, SOURCES, HOME, BRIDGE = "/workspace", "/sources", "/home/agent", "/run/fairsweep"
_OTHER_WORKSPACE = "/task"

_NOT_FOUND_CODE, _KILLED_CODE = 127, 137
_LOOK_EVERY_S = 0.1
# Measuring a large folder is slow, and must not take more than this share of the time.
_MEASURING_SHARE = 0.1
_SHOWN_COMPLAINT = 600
_BLOCKS_IN_A_MEGABYTE = 2048

# The first process of every sandbox. It stays, so that it reaps orphans and all end with it.
# It reports the exit code itself, since some engines say 0 for a container that they have removed.
_INIT = f"""
ulimit -c 0; ulimit -f "$1" 2>/dev/null; shift
case $1 in */*) ;; *) command -v "$1" >/dev/null || {{ echo {NOT_FOUND} >&2; exit 127; }} ;; esac
echo {STARTED} >&2
(exec "$@")
code=$?; echo "{ENDED}$code." >&2; exit $code
"""
_BLOCK = 512


class TaskFolder:
    """All that one task has on disk. A sandbox can write only to the first four."""

    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="", dir=own_folder()))
        self.workspace, self.home = self.root / "workspace", self.root / "home"
        self.tmp, self.shared_memory = self.root / "tmp", self.root / "shm"
        self.sources, self.bridge = self.root / "sources", self.root / "bridge"
        self.original = self.root / "original"
        self.beside_workspace = (self.home, self.tmp, self.shared_memory)
        self._writable = (self.workspace, *self.beside_workspace)
        for folder in (*self._writable, self.sources, self.bridge, self.original):
            folder.mkdir()

    def bytes_used(self) -> int:
        return bytes_under(self._writable)


def bytes_under(folders: Iterable[Path]) -> int:
    """It can be called while a command is changing the files."""
    blocks, waiting = 0, [f"{folder}/" for folder in folders]
    while waiting:
        with contextlib.suppress(OSError), scanning(above := waiting.pop()) as items:
            for item in items:
                try:
                    # An empty file takes no block, and a million of them still fill a disk.
                    blocks += item.stat(follow_symlinks=False).st_blocks or 1
                except OSError:
                    continue
                if item.is_dir(follow_symlinks=False):
                    waiting.append(f"{above}{item.name}/")
    return blocks * _BLOCK


def remove_folder(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        subprocess.run(
            ["/bin/sh", "-c", REMOVE, "sh", folder],
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


@contextlib.asynccontextmanager
async def task_folder() -> AsyncIterator[TaskFolder]:
    """A folder that goes when the task does, or its process."""
    try:
        folder = TaskFolder()
    except OSError as error:
        raise WorkspaceError(f"no temporary folder can be made: {error}") from None
    try:
        yield folder
    finally:
        look_now()
        await in_thread(remove_folder, folder.root)


@dataclass(frozen=True)
class Command:
    """A program and its arguments. With `proxy_port`, that port of loopback can be reached."""

    words: list[str]
    timeout_s: float | None = None
    stdin: bytes = b""
    environment: dict[str, str] = field(default_factory=dict)
    proxy_port: int | None = None
    shown_for: list[str] | None = None
    installation: Installation | None = None  # an agent's program on this machine
    user: str | None = None  # in a container, in place of the case's

    @property
    def program(self) -> list[str]:
        """The words whose program's installation the sandbox shows: its own, or `shown_for`."""
        return self.shown_for or self.words


class Launch(NamedTuple):
    """The process to start on this machine. `overuse` names a limit that it has passed, if any."""

    words: list[str]
    environment: dict[str, str]
    overuse: Callable[[], str | None] | None = None


class ProgramNotFound(WorkspaceError):
    """The sandbox started, and has no program of that name on its PATH."""


class Sandbox:
    """A subclass implements `launching`, or `execute`. `app_dir` is never shown."""

    # Whether processes, and files outside the task's folder, last from one command to the next.
    keeps_state = False
    # Whether the task's folder has a fixed path inside, and no process outlives the task.
    confines = True

    def __init__(self, settings: WorkspaceSettings, app_dir: Path) -> None:
        self.settings, self.app_dir, self.waits = settings, app_dir, Waits()
        self.mounts = [
            Path(os.path.normpath(app_dir.absolute() / Path(mount).expanduser()))
            for mount in settings.mounts
        ]

    def for_case(self, environment: Environment | None) -> Self:
        """The sandbox of one task."""
        return self

    def admitted(self) -> contextlib.AbstractAsyncContextManager[None]:
        """Entered once this machine is ready for the task. Enter it before taking a core."""
        return contextlib.nullcontext()

    def started(
        self, folder: TaskFolder, installation: Installation | None, *, is_metered: bool
    ) -> contextlib.AbstractAsyncContextManager[None]:
        """What the task's commands share. They may need this agent's program, and the proxy."""
        return contextlib.nullcontext()

    @property
    def mounts_workspace(self) -> bool:
        """Whether commands run in the task's folder. If not, use `read` and `write`."""
        return True

    def read(self, path: str) -> bytes:
        raise NotImplementedError

    def write(self, path: str, content: bytes) -> None:
        raise NotImplementedError

    def launching(
        self, command: Command, folder: TaskFolder
    ) -> contextlib.AbstractAsyncContextManager[Launch]:
        """Entered before the process starts, and left when it has ended or been killed."""
        raise NotImplementedError

    def fix(self) -> str:
        """What to do when it does not start."""
        raise NotImplementedError

    @cached_property
    def workspace_path(self) -> str:
        """Where the workspace is, inside. What is shown of the machine must not land in it."""
        shown = [self.app_dir.absolute(), Path(sys.prefix), *self.mounts]
        return _OTHER_WORKSPACE if any(p.is_relative_to(WORKSPACE) for p in shown) else WORKSPACE

    def sources_path(self, folder: TaskFolder) -> str:
        return SOURCES

    def home_path(self, folder: TaskFolder) -> str:
        return HOME

    def task_mounts(self, folder: TaskFolder) -> tuple[dict[str, Path], dict[str, Path]]:
        """The task's folders by their paths inside: those to write in, and those only to read."""
        writable = {self.workspace_path: folder.workspace, HOME: folder.home, "/tmp": folder.tmp}
        return writable, {SOURCES: folder.sources, BRIDGE: folder.bridge}

    def shows(self, path: Path) -> bool:
        """Whether a command can read this path of the machine."""
        return any(path.resolve().is_relative_to(mount.resolve()) for mount in self.mounts)

    def under_init(self, words: list[str]) -> list[str]:
        # One megabyte over, so that the folder is then found too large and the limit is named.
        blocks = (self.settings.disk_mb + 1) * _BLOCKS_IN_A_MEGABYTE
        return ["sh", "-c", _INIT, "sh", str(blocks), *words]

    async def execute(self, command: Command, folder: TaskFolder) -> Process:
        """The command's process, once it has ended."""
        async with self.launching(command, folder) as launch:
            process = await Process.start(
                launch.words, launch.environment, folder.workspace, command.stdin
            )
            await self.watch(process, command, folder, launch.overuse)
        return process

    async def watch(
        self,
        process: Process,
        command: Command,
        folder: TaskFolder,
        overuse: Callable[[], str | None] | None = None,
    ) -> None:
        """Wait for the process, and end it at a limit."""
        looks = [overuse, lambda: self.disk_overuse(folder)]
        async with _watching(process, filter(None, looks), command.timeout_s):
            await process.wait()

    async def run(self, command: Command, folder: TaskFolder) -> CommandResult:
        """Raises WorkspaceError if it never ran, or if the sandbox broke off."""
        try:
            process = await self.execute(command, folder)
        except OSError as error:
            raise WorkspaceError(f"the sandbox did not start: {error}") from None
        stdout = process.stdout[:MAX_REPLY_BYTES].decode(errors="replace")
        stderr = process.stderr().decode(errors="replace")
        if process.greeting == NOT_FOUND:
            raise ProgramNotFound(f"the sandbox has no program {command.words[0]!r}")
        if process.greeting is None:
            complaint = stderr.strip()[-_SHOWN_COMPLAINT:] or process.limit or "it gave no reason"
            raise WorkspaceError(f"the sandbox did not start: {complaint}")
        if not process.has_ended_properly:
            complaint = stderr.strip()[-_SHOWN_COMPLAINT:]
            raise WorkspaceError(f"the sandbox broke off while the command ran: {complaint}")
        limit = process.limit or await in_thread(self.disk_overuse, folder)
        if watch := current_watch.get():
            watch.passed_own_limit |= limit is not None and "(workspace." in limit
            watch.hear(stderr + stdout if process.exit_code else stderr)
        if len(process.stdout) > MAX_REPLY_BYTES:
            limit = f"wrote more than {megabytes(MAX_REPLY_BYTES)} of output"
        elif process.exit_code == _KILLED_CODE and not limit:
            limit = f"was killed, as when it needs more than {self.memory_limit}"
        code = process.exit_code or (_KILLED_CODE if limit else 0)
        return CommandResult(code, stdout, stderr, limit)

    async def run_leniently(self, command: Command, folder: TaskFolder) -> CommandResult:
        """As a shell would: a program that does not exist is the command's own failure."""
        try:
            return await self.run(command, folder)
        except ProgramNotFound:
            return CommandResult(_NOT_FOUND_CODE, "", f"{command.words[0]}: not found\n")

    async def has(self, program: str) -> bool:
        asking = Command(["sh", "-c", 'command -v "$0"', program], shown_for=[program])
        async with task_folder() as folder:
            return (await self.run(asking, folder)).exit_code == 0

    @property
    def memory_limit(self) -> str:
        return f"{self.settings.memory_mb:,} MB of memory (workspace.memory_mb)"

    def disk_overuse(self, folder: TaskFolder) -> str | None:
        if folder.bytes_used() > self.settings.disk_mb * MEGABYTE:
            return f"used more than {self.settings.disk_mb:,} MB of disk (workspace.disk_mb)"
        return None


@contextlib.asynccontextmanager
async def _watching(
    process: Process, looks: Iterable[Callable[[], str | None]], timeout_s: float | None
) -> AsyncIterator[None]:
    watchers = [asyncio.create_task(_watch(process, look)) for look in looks]
    watchers.append(asyncio.create_task(process.hold_to(timeout_s)))
    try:
        yield
    finally:
        for watcher in watchers:
            watcher.cancel()
        await process.end()


async def _watch(process: Process, overuse: Callable[[], str | None]) -> None:
    loop, pause_s = asyncio.get_running_loop(), _LOOK_EVERY_S
    while True:
        await asyncio.sleep(pause_s)
        began = loop.time()
        if limit := await in_thread(overuse):
            process.kill(limit)
            return
        pause_s = max(_LOOK_EVERY_S, (loop.time() - began) / _MEASURING_SHARE)
