"""The `container` sandbox: each command in a new container of one image, by Podman or Docker."""

import contextlib
import os
import secrets
import shutil
import subprocess
from collections.abc import AsyncIterator, Iterator
from functools import cache

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_workers.processes.orphans import container_label
from fairsweep_workers.sandboxes.bridge import bridged
from fairsweep_workers.sandboxes.sandbox import HOME, Command, Launch, Sandbox, TaskFolder

ENGINE_VARIABLE = "FAIRSWEEP_CONTAINER_ENGINE"

_ENGINES = ("podman", "docker")
_ENGINE_TIMEOUT_S = 60
_APART = (
    "--rm", "--interactive", "--pull=never", "--read-only", "--cap-drop=ALL",
    "--security-opt=no-new-privileges", "--stop-timeout=0", "--log-driver=none",
    f"--env=HOME={HOME}",
)  # fmt: skip
# Docker's client adds these to every container if its own settings name a proxy.
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")


class Container(Sandbox):
    def fix(self) -> str:
        return (
            f"Install Podman or Docker ({ENGINE_VARIABLE} chooses one), and pull or build"
            f" {self.settings.image} on this machine. The image needs `sh`, and `python3` too if"
            " a command arm has a model."
        )

    @contextlib.asynccontextmanager
    async def launching(self, command: Command, folder: TaskFolder) -> AsyncIterator[Launch]:
        engine, name = _engine(), f"fairsweep-{secrets.token_hex(8)}"
        options = [
            *_APART,
            f"--name={name}",
            f"--workdir={self.workspace_path}",
            f"--label={container_label(engine)}",
        ]
        options += [*await in_thread(_options_of, engine), *self._limits(), *self._volumes(folder)]
        # Only names go among the words, which any user can list. These two steer the engine too.
        passed = dict(command.environment)
        options += [f"--env={key}={passed.pop(key)}" for key in ("HOME", "PATH") if key in passed]
        options += [f"--env={variable}" for variable in passed]
        async with bridged(command, folder, "python3") as forwarder:
            first, *rest = [*forwarder, *self.under_init(command.words)]
            options.append(f"--entrypoint={first}")
            words = [engine, "run", *options, "--", str(self.settings.image), *rest]
            try:
                yield Launch(words, {**os.environ, **passed})
            finally:
                # A container outlives a client that was killed.
                await in_thread(_ask, engine, "rm", "--force", name)

    def _limits(self) -> Iterator[str]:
        memory = f"{self.settings.memory_mb}m"
        yield from (f"--memory={memory}", f"--memory-swap={memory}")
        yield f"--pids-limit={self.settings.processes}"
        if not self.settings.network:
            yield "--network=none"

    def _volumes(self, folder: TaskFolder) -> Iterator[str]:
        # `z` gives a folder the label that SELinux wants, so it is only for those of the task.
        writable, readable = self.task_mounts(folder)
        for inside, path in writable.items():
            yield f"--volume={path}:{inside}:z"
        for inside, path in readable.items():
            yield f"--volume={path}:{inside}:ro,z"
        for path in self.mounts:
            yield f"--volume={path}:{path}:ro"


def _engine() -> str:
    chosen = os.environ.get(ENGINE_VARIABLE, "").strip()
    names = (chosen,) if chosen else _ENGINES
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    raise WorkspaceError(f"the sandbox did not start: {' or '.join(names)} is not installed")


@cache
def _options_of(engine: str) -> list[str]:
    """Above all, the user inside who is this user outside, and so can write to the workspace."""
    if "podman" in _ask(engine, "--version").lower():
        return ["--user=0:0", "--http-proxy=false", "--read-only-tmpfs=false"]
    is_rootless = "rootless" in _ask(engine, "info", "--format", "{{.SecurityOptions}}")
    user = "0:0" if is_rootless else f"{os.getuid()}:{os.getgid()}"
    blanks = (f"--env={each}=" for name in _PROXY_VARIABLES for each in (name, name.upper()))
    return [f"--user={user}", *blanks]


def _ask(engine: str, *words: str) -> str:
    try:
        return subprocess.run(
            [engine, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_ENGINE_TIMEOUT_S,
            start_new_session=True,
        ).stdout
    except subprocess.TimeoutExpired:
        raise WorkspaceError(f"`{engine} {words[0]}` gave no answer") from None
