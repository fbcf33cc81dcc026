"""The `container` sandbox: a writable container, by Podman or Docker, that lives for one task."""

import asyncio
import contextlib
import copy
import errno
import os
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Self

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.data.environments import Environment, HealthCheck
from fairsweep_definitions.errors.limits import MEGABYTE
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_workers.processes.orphans import container_label
from fairsweep_workers.sandboxes import engine
from fairsweep_workers.sandboxes.bridge import bridged
from fairsweep_workers.sandboxes.execution import STOP, Execution, carried, open_pipe
from fairsweep_workers.sandboxes.images import Images, name_of
from fairsweep_workers.sandboxes.installation import Installation
from fairsweep_workers.sandboxes.lending import lent, own_python
from fairsweep_workers.sandboxes.process import Process
from fairsweep_workers.sandboxes.room import CROWDED, Room, capacity
from fairsweep_workers.sandboxes.sandbox import BRIDGE, HOME, Command, Sandbox, TaskFolder

_ALWAYS = ("--detach", "--rm", "--pull=never", "--stop-timeout=0", "--log-driver=none")
# Without this one capability, root cannot write in `/`.
_APART = (
    "--cap-drop=ALL", "--cap-add=DAC_OVERRIDE", "--security-opt=no-new-privileges",
    f"--env=HOME={HOME}",
)  # fmt: skip
# An image can have a /home/agent of its own.
_LENT_HOME = "/run/fairsweep-home"
_MEASURE_EVERY_S = 10
_LIFE = "life"
# The first process reaps orphans until the pipe that we hold closes, however we end.
_LIVE = f"""
exec 4<>{BRIDGE}/{_LIFE} 3<{BRIDGE}/{_LIFE} 4>&-
until (while read -r _; do :; done <&3); do :; done
"""
_WRITE = 'mkdir -p -- "$(dirname -- "$1")" && cat >"$1" || exit 1'


class Container(Sandbox):
    """The run's sandbox, of which `for_case` gives each task a copy to start."""

    keeps_state = True

    def __init__(self, settings: WorkspaceSettings, app_dir: Path) -> None:
        super().__init__(settings, app_dir)
        self.environment = Environment(image=settings.image, mounts_workspace=True)
        self._images, self._room = Images(app_dir, self.waits), Room("containers")
        self._name: str | None = None
        self._measured_at = 0.0
        self._executions: list[Execution] = []

    def fix(self) -> str:
        return (
            f"Install Podman or Docker ({engine.ENGINE_VARIABLE} chooses one), and see that it can"
            " pull or build the image, which needs `sh`."
        )

    def for_case(self, environment: Environment | None) -> Self:
        own = copy.copy(self)
        own.environment, own._executions = environment or self.environment, []
        given = own.environment.model_dump(include={"memory_mb", "network"}, exclude_none=True)
        own.settings = self.settings.model_copy(update=given | {"image": name_of(own.environment)})
        return own

    @property
    def mounts_workspace(self) -> bool:
        return self.environment.mounts_workspace

    def home_path(self, folder: TaskFolder) -> str:
        return HOME if self.mounts_workspace else _LENT_HOME

    @contextlib.asynccontextmanager
    async def admitted(self) -> AsyncIterator[None]:
        """The image comes first, so that it is made while earlier tasks have the room."""
        await self._images.get(self.environment)
        cpus, memory_mb = self.environment.cpus or 0, self.settings.memory_mb
        wanted = f"{memory_mb:,} MB of memory" + (f" and {cpus:g} of the cores" if cpus else "")
        async with contextlib.AsyncExitStack() as stack:
            with self.waits.on(CROWDED, wanted):
                await stack.enter_async_context(self._room.taken(cpus, memory_mb))
            yield

    @contextlib.asynccontextmanager
    async def started(
        self, folder: TaskFolder, installation: Installation | None, *, is_metered: bool
    ) -> AsyncIterator[None]:
        image, name = await self._images.get(self.environment), f"fairsweep-{secrets.token_hex(8)}"
        borrowed = own_python()[1] if is_metered else {}
        borrowed = borrowed | (lent(installation)[1] if installation else {})
        options = await in_thread(lambda: [*self._options(), *self._volumes(folder, borrowed)])
        # A task's own image may start its services from its ENTRYPOINT.
        first = ["--entrypoint=sh", "--", image] if self.mounts_workspace else ["--", image, "sh"]
        folder.bridge.chmod(0o711)
        folder.sources.chmod(0o755)
        life = open_pipe(folder.bridge / _LIFE)
        try:
            words = ["run", f"--name={name}", *options, *first, "-c", _LIVE]
            await engine.require("the sandbox did not start", *words)
            self._name, self._measured_at = name, time.monotonic()
            if workdir := self.environment.workdir:
                # Podman, unlike Docker, starts nothing in a folder that the image lacks.
                making = ["exec", "--user=0", name, "mkdir", "-p", "--", workdir]
                await engine.require(f"{workdir} could not be made", *making)
            if check := self.environment.healthcheck:
                await self._until_healthy(check, folder)
            yield
        finally:
            if self._name is None:
                self._images.forget(image)
            self._name = None
            try:
                await in_thread(engine.ask_now, "rm", "--force", "--volumes", name)
            finally:
                os.close(life)
                (folder.bridge / _LIFE).unlink(missing_ok=True)
                for execution in self._executions:
                    execution.close()

    async def execute(self, command: Command, folder: TaskFolder) -> Process:
        if self._name is None:
            once, is_metered = self.for_case(self.environment), command.proxy_port is not None
            async with once.started(folder, command.installation, is_metered=is_metered):
                return await once.execute(command, folder)
        words, variables, first_on_path = self._starting(command, folder)
        entering = self._entering(command.user, *(f"--env={name}" for name in carried(variables)))
        execution = Execution(folder.bridge)
        self._executions.append(execution)
        python = own_python()[0] if command.proxy_port else []
        process = None
        async with bridged(command, folder, python) as forwarder:
            inside = [*execution.wrapping(variables, first_on_path), *forwarder]
            try:
                process = await Process.start(
                    [engine.find_engine(), *entering, *inside, *self.under_init(words)],
                    {**os.environ, **carried(variables)},
                    folder.root,
                    command.stdin,
                )
                execution.feed(process)
                await self.watch(process, command, folder, self._overuse)
                execution.drain()
            finally:
                pid = execution.withdraw()
                execution.release()
                if pid and not (process and process.has_said_farewell):
                    await self._stop(pid, command)
        return process

    def read(self, path: str) -> bytes:
        """A file as the agent's user finds it, from the working folder. It blocks."""
        return self._on_file('cat -- "$1" || exit 1', path, b"")

    def write(self, path: str, content: bytes) -> None:
        self._on_file(_WRITE, path, content)

    def _on_file(self, line: str, path: str, stdin: bytes) -> bytes:
        done = engine.ask_now(*self._entering(None), "sh", "-c", line, "sh", path, stdin=stdin)
        complaint = done.stderr.decode(errors="replace").strip()
        if done.returncode == 1:
            codes = (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR)
            code = next((each for each in codes if os.strerror(each) in complaint), errno.EIO)
            raise OSError(code, complaint, path)
        if done.returncode:
            raise WorkspaceError(f"the sandbox broke off: {complaint}")
        return done.stdout

    def _entering(self, user: str | None, *options: str) -> list[str]:
        if self._name is None:
            raise WorkspaceError("the task is over")
        # An empty name asks for the image's own user.
        if user := self.environment.user if user is None else user:
            options = (f"--user={user}", *options)
        if self.environment.workdir:
            options = (f"--workdir={self.environment.workdir}", *options)
        return ["exec", "--interactive", *options, self._name]

    def _starting(
        self, command: Command, folder: TaskFolder
    ) -> tuple[list[str], dict[str, str], str | None]:
        if not command.installation:
            return command.words, command.environment, None
        inside, (program, *rest) = lent(command.installation)[0], command.words
        # The agent's settings are in the task's home, and the image's user may be anyone.
        for path in (folder.home, *folder.home.rglob("*")):
            with contextlib.suppress(OSError):
                if not path.is_symlink():
                    path.chmod(path.stat().st_mode | (0o777 if path.is_dir() else 0o666))
        variables = {"HOME": self.home_path(folder)} | command.environment | inside.variables
        program = str(inside.program) if program == inside.name else program
        # A runtime's whole folder on the PATH would put this machine's tools before the image's.
        (links := folder.bridge / "bin").mkdir(exist_ok=True)
        links.chmod(0o755)
        for name, path in inside.runtimes.items():
            (links / name).unlink(missing_ok=True)
            (links / name).symlink_to(path)
        return [program, *rest], variables, f"{BRIDGE}/bin"

    async def _stop(self, pid: int, command: Command) -> None:
        """Killing the engine's client leaves its command running."""
        wraps = "yes" if command.installation else ""
        words = [*self._entering(command.user), "sh", "-c", STOP, "sh", str(pid), wraps]
        stopping = asyncio.create_task(in_thread(engine.ask_now, *words))
        try:
            done = await asyncio.shield(stopping)
        finally:
            await asyncio.wait([stopping])
        if done.returncode:
            complaint = done.stderr.decode(errors="replace").strip()[-engine.SHOWN_COMPLAINT :]
            raise WorkspaceError(f"the sandbox broke off while the command ran: {complaint}")

    def _overuse(self) -> str | None:
        """What is written outside the task's folder. Few file systems can hold it to a quota."""
        if self._name is None or time.monotonic() < self._measured_at + _MEASURE_EVERY_S:
            return None
        size = b""
        with contextlib.suppress(WorkspaceError):
            asking = ("container", "inspect", "--size", "--format={{.SizeRw}}", self._name)
            size = engine.ask_now(*asking).stdout.strip()
        self._measured_at = time.monotonic()
        is_over = size.isdigit() and int(size) > self.settings.disk_mb * MEGABYTE
        limit = f"used more than {self.settings.disk_mb:,} MB of disk (workspace.disk_mb)"
        return limit if is_over else None

    async def _until_healthy(self, check: HealthCheck, folder: TaskFolder) -> None:
        asking = Command(["sh", "-c", check.command], check.timeout_s)
        counts_from, failures = time.monotonic() + check.start_period_s, 0
        while (result := await self.run(asking, folder)).exit_code:
            is_starting = time.monotonic() < counts_from
            failures += not is_starting
            if failures >= max(check.retries, 1):
                said = result.last_words(engine.SHOWN_COMPLAINT)
                raise WorkspaceError(f"the health check {result.ending}: {said}".rstrip(": "))
            await asyncio.sleep(check.start_interval_s if is_starting else check.interval_s)

    def _options(self) -> Iterator[str]:
        program, environment = engine.find_engine(), self.environment
        yield from (*_ALWAYS, f"--label={container_label(program)}")
        yield from engine.without_proxies(program)
        if self.mounts_workspace:
            yield from (*_APART, f"--user={engine.own_user(program)}")
            yield f"--workdir={self.workspace_path}"
        yield from (f"--env={name}={value}" for name, value in environment.env.items())
        memory = f"{self.settings.memory_mb}m"
        yield from (f"--memory={memory}", f"--memory-swap={memory}")
        yield f"--pids-limit={self.settings.processes}"
        if environment.cpus:
            yield f"--cpus={min(environment.cpus, capacity()[0])}"
        if not self.settings.network:
            yield "--network=none"

    def _volumes(self, folder: TaskFolder, borrowed: dict[str, Path]) -> Iterator[str]:
        writable, readable = self.task_mounts(folder)
        if not self.mounts_workspace:
            writable = {_LENT_HOME: folder.home}
        # `z` gives a folder the label that SELinux wants, so it is only for those of the task.
        for inside, path in writable.items():
            yield f"--volume={path}:{inside}:z"
        for inside, path in readable.items():
            yield f"--volume={path}:{inside}:ro,z"
        for inside, path in (borrowed | {str(path): path for path in self.mounts}).items():
            if path not in self.mounts and self.app_dir.resolve().is_relative_to(path.resolve()):
                raise WorkspaceError(f"the agent is installed in {path}, which holds the gold")
            yield f"--volume={path}:{inside}:ro"
