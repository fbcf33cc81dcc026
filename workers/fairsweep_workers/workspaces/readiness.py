"""Trying a run's sandbox on this machine, before anything is spent."""

import asyncio
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.runtime.folders import digest_folder
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.sandboxes.engine import require_engine
from fairsweep_workers.sandboxes.programs import program_of
from fairsweep_workers.sandboxes.sandbox import Command, Sandbox, task_folder
from fairsweep_workers.workspaces.versions import installed_agent
from fairsweep_workers.workspaces.workspaces import Workspaces

_TRIAL_S = 60
_SHOWN_OUTPUT = 400
# The forwarder listens on it inside the sandbox. Nothing connects.
_ANY_PORT = 8080


def uses_sandbox(plan: Plan) -> bool:
    if plan.members:
        return any(map(uses_sandbox, plan.parts.values()))
    has_agents = any(arm.kind.has_workspace(plan.definition) for arm in plan.arms.values())
    has_checks = any(name in plan.workspace.commands for name in plan.checks)
    return has_checks or has_agents or bool(plan.workspace.tasks)


def changed_folders(plan: Plan, app_dir: Path) -> list[str]:
    """The folders to copy that are missing under `app_dir`, or differ from the plan's."""
    return [name for placed in plan.placed_parts(app_dir) for name in _changed_folders(*placed)]


def _changed_folders(plan: Plan, app_dir: Path) -> list[str]:
    ignore = (plan.definition.workspace or WorkspaceSettings()).ignore

    def is_same(name: str) -> bool:
        with suppress(OSError):
            return digest_folder(app_dir / name, ignore) == plan.workspace.folders[name]
        return False

    return [name for name in plan.workspace.folders if not is_same(name)]


async def check_workspaces(plan: Plan, app_dir: Path, private: Collection[Path] = ()) -> None:
    """Raises SetupError unless its commands could start here, and could not read `private`."""
    parts = plan.placed_parts(app_dir)
    for part, folder in parts:
        if uses_sandbox(part):
            await _check_part(part, folder, [app_dir, *(each for _, each in parts), *private])


async def _check_part(plan: Plan, app_dir: Path, private: Collection[Path]) -> None:
    workspaces = Workspaces(plan, app_dir)
    settings, sandbox = workspaces.settings, workspaces.sandbox
    if unset := [n for n, value in settings.env.items() if value is None and n not in os.environ]:
        raise SetupError(
            f"workspace.env lists {', '.join(unset)}, which is not set",
            fix="Set it in the environment of this command, or of the workers.",
        )
    if missing := next((path for path in sandbox.mounts if not path.exists()), None):
        fix = "Put it on this machine, or correct workspace.mounts."
        raise SetupError(f"the workspace needs {missing}, which does not exist", fix=fix)
    for path in private if settings.sandbox != "none" else ():
        if sandbox.shows(path):
            raise SetupError(
                f"the sandbox would show {path}, where an agent could read the gold",
                fix="Move it out of the mounted folder, or mount less.",
            )
    if plan.workspace.environments:
        # An image that is at fault spoils its own cases alone, and is made when they are near.
        await _try_engine(sandbox)
        for name in (name for name, arm in plan.arms.items() if arm.kind.agent_file):
            await installed_agent(workspaces, name)
        return
    kinds = [arm.kind for arm in plan.arms.values() if arm.kind.has_workspace(plan.definition)]
    await try_sandbox(sandbox, is_metered=any(kind.command and kind.is_metered for kind in kinds))
    commands = [kind.command or [] for kind in kinds if not kind.agent_file]
    commands.append(settings.setup or [])
    for name, arm in plan.arms.items():
        if arm.kind.agent_file and not await installed_agent(workspaces, name):
            commands.append(arm.kind.agent_file.command)
    await _find_programs(sandbox, [*commands, *plan.workspace.commands.values()])


async def _try_engine(sandbox: Sandbox) -> None:
    try:
        await require_engine()
    except WorkspaceError as error:
        raise SetupError(str(error), fix=sandbox.fix()) from None


async def try_sandbox(sandbox: Sandbox, *, is_metered: bool = False) -> None:
    """Raises SetupError unless a command runs in it, and can write to its workspace."""
    port = _ANY_PORT if is_metered else None
    trial = Command(["sh", "-c", ": > trial"], _TRIAL_S, proxy_port=port)
    try:
        async with task_folder() as folder:
            result = await sandbox.run(trial, folder)
            if not (folder.workspace / "trial").exists():
                raise WorkspaceError(
                    "the sandbox cannot write to its workspace:"
                    f" {result.last_words(_SHOWN_OUTPUT) or result.ending}"
                )
    except WorkspaceError as error:
        raise SetupError(str(error), fix=sandbox.fix()) from None


async def _find_programs(sandbox: Sandbox, commands: Iterable[list[str]]) -> None:
    """A relative path, or a template in `setup`, is known only once there is a workspace."""
    programs = {program_of(words) or "" for words in commands}
    known = [
        program
        for program in sorted(programs - {"", "sh"})
        if "{" not in program and (os.sep not in program or Path(program).is_absolute())
    ]
    found = await asyncio.gather(*(sandbox.has(program) for program in known))
    if missing := [program for program, has in zip(known, found, strict=True) if not has]:
        fix = "Install it under /usr or in a virtual environment on the PATH, or add the folder"
        fix += " that it is installed in to workspace.mounts."
        if sandbox.settings.image:
            fix = f"Add it to the image {sandbox.settings.image}."
        raise SetupError(f"the sandbox has no program {missing[0]!r}", fix=fix)
