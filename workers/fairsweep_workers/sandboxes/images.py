"""Getting a case's image onto this machine: pulled or built once, whoever needs it first."""

import asyncio
from collections import defaultdict
from pathlib import Path

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.data.environments import Environment
from fairsweep_definitions.runtime.folders import digest_folder
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_workers.sandboxes.engine import ask, find_engine, is_podman, require_engine
from fairsweep_workers.sandboxes.room import BUILDING, Room, Waits, alone

_SHOWN_LOG = 2000
# Podman names so what was built here. No registry has it.
_LOCAL = "localhost/"


class ImageError(WorkspaceError):
    """The engine works, and the image could not be pulled or built."""


def name_of(environment: Environment) -> str:
    """A built image is named for its content, so another run finds it, and a change does not."""
    return environment.image or f"{_LOCAL}fairsweep-built:{environment.build_digest}"


class Images:
    """One run's images in one process. Use it on one loop."""

    def __init__(self, app_dir: Path, waits: Waits) -> None:
        self._app_dir, self._waits = app_dir, waits
        self._builders = Room("builds")
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._present: set[str] = set()
        # Every arm and rep would otherwise wait for the same build to fail again.
        self._broken: dict[str, str] = {}

    async def get(self, environment: Environment) -> str:
        name = name_of(environment)
        if name not in self._present:
            with self._waits.on(BUILDING, environment.image or str(environment.build)):
                async with self._turns[name]:
                    await self._get(name, environment)
        return name

    def forget(self, name: str) -> None:
        """It may have been removed since."""
        self._present.discard(name)

    async def _get(self, name: str, environment: Environment) -> None:
        if name in self._broken:
            raise ImageError(self._broken[name])
        if name in self._present:
            return
        async with alone(f"image-{digest(name)}"):
            if (await ask("image", "inspect", "--format={{.Id}}", "--", name)).exit_code:
                await require_engine()
                async with self._builders.taken(cpus=1):
                    await self._make(name, environment)
        self._present.add(name)

    async def _make(self, name: str, environment: Environment) -> None:
        words = ["pull", "--quiet", "--", name]
        if not environment.image:
            words = await in_thread(self._building, name, environment)
        elif name.startswith(_LOCAL):
            raise ImageError(f"the sandbox did not start: this machine has no image {name}")
        result = await ask(*words, timeout_s=environment.build_timeout_s)
        if result.exit_code:
            subject = environment.image or f"of {environment.build}"
            problem = f"the sandbox did not start: the {words[0]} of the image {subject}"
            problem += f" {result.ending}: {result.last_words(_SHOWN_LOG)}"
            # A pull is quick to fail, and a registry can come back.
            if not environment.image:
                self._broken[name] = problem
            raise ImageError(problem)

    def _building(self, name: str, environment: Environment) -> list[str]:
        folder = self._app_dir.absolute() / str(environment.build)
        if not folder.is_dir() or digest_folder(folder, ()) != environment.build_digest:
            raise WorkspaceError(f"{environment.build} is not as it was when the run was launched")
        # Podman's own format drops a Dockerfile's SHELL.
        options = ["--format=docker"] if is_podman(find_engine()) else []
        return ["build", *options, "--force-rm", f"--tag={name}", str(folder)]
