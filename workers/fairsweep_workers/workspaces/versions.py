"""Asking each agent's program for its version, which is part of its answers' identity."""

import re
from contextlib import suppress
from pathlib import Path

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.data.environments import Environment
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from fairsweep_workers.sandboxes.images import name_of
from fairsweep_workers.sandboxes.installation import Installation, installation_of
from fairsweep_workers.sandboxes.kinds import SANDBOXES
from fairsweep_workers.sandboxes.sandbox import Command, ProgramNotFound, task_folder
from fairsweep_workers.workspaces.workspace import OpenWorkspace
from fairsweep_workers.workspaces.workspaces import Workspaces

_VERSION = re.compile(r"\d+(\.\d+)+([-+][\w.]*\w|[a-z]+\d+)?")
_ASKING_S = 120
_IMAGES_TRIED = 3
_SHOWN_OUTPUT = 400
# Asking can take seconds, so it is done again only when the program's file has changed.
_known: dict[str, str] = {}


async def settle_agents(plan: Plan, app_dir: Path) -> None:
    """Give each agent that has no `version` the one that is installed here."""
    for part, folder in plan.placed_parts(app_dir):
        await _settle_part(part, folder)


async def _settle_part(plan: Plan, app_dir: Path) -> None:
    for name, arm in plan.arms.items():
        if (file := arm.kind.agent_file) is None:
            continue
        model = plan.models.get(arm.settings.model or "")
        if model and file.sdk not in (None, PROTOCOLS[model.protocol].family):
            raise InputError(
                f"{file.command[0]} calls the {file.sdk} API, and the provider of"
                f" {arm.settings.model} is {model.provider}",
                place=f"arms.{name}.model",
                fix=f"Give it a model with `provider: {file.sdk}`: nothing is translated.",
            )
        if file.version and arm.settings.version is None:
            installation = await in_thread(installation_of, file.command[0])
            arm.settings.version = await _version(Workspaces(plan, app_dir), name, installation)


async def installed_agent(
    workspaces: Workspaces, name: str, case: str | None = None
) -> Installation | None:
    """Where an arm's program is. Raises SetupError unless the run's version runs for that case."""
    arm = workspaces.plan.arms[name]
    file = arm.kind.agent_file
    assert file is not None
    installation = await in_thread(installation_of, file.command[0])
    if file.version and arm.settings.version is not None:
        found = await _version(workspaces, name, installation, case)
        if found != arm.settings.version:
            raise SetupError(
                f"arm {name} is version {arm.settings.version} of {file.command[0]},"
                f" and this machine has {found}",
                fix="Install that version. To use this one, take any `version` off the arm,"
                " and run the definition again.",
            )
    return installation


async def _version(
    workspaces: Workspaces, name: str, installation: Installation | None, case: str | None = None
) -> str:
    """Of cases with their own images a few are tried, so that one bad image stops no run."""
    environments = workspaces.plan.workspace.environments
    own = [environments[case]] if case in environments else environments.values()
    tried = [*{name_of(each): each for each in own}.values()][:_IMAGES_TRIED]
    last = tried.pop() if tried else None
    for environment in tried:
        with suppress(SetupError):
            return await _version_in(environment, workspaces, name, installation)
    return await _version_in(last, workspaces, name, installation)


async def _version_in(
    environment: Environment | None,
    workspaces: Workspaces,
    name: str,
    installation: Installation | None,
) -> str:
    arm = workspaces.plan.arms[name]
    file = arm.kind.agent_file
    assert file is not None and file.version is not None
    changed_at = installation and installation.program.stat().st_ctime_ns
    image = name_of(environment) if environment else workspaces.settings.image
    key = repr((file.version, arm.code, workspaces.settings, image, installation, changed_at))
    if key in _known:
        return _known[key]
    # Some programs call their makers even to say their version.
    settings = workspaces.settings.model_copy(update={"network": False})
    sandbox = SANDBOXES[settings.sandbox](settings, workspaces.sandbox.app_dir)
    bare = {"network": False, "healthcheck": None}
    sandbox = sandbox.for_case(environment and environment.model_copy(update=bare))
    fixed = {variable: value for variable, value in file.env.items() if "{" not in value}
    asking = Command(file.version, _ASKING_S, environment=fixed, installation=installation)
    try:
        async with task_folder() as folder:
            opened = OpenWorkspace(sandbox, folder, {})
            opened.show_sources(arm.code, arm.folder)
            result = await opened.run(asking)
    except ProgramNotFound:
        where = f"the PATH or the image {image}" if image else "the PATH"
        raise SetupError(
            f"arm {name} needs the program {file.version[0]!r}, which is not in {where}",
            fix="Install it. If only the workers have it, give the arm their `version`.",
        ) from None
    except WorkspaceError as error:
        raise SetupError(str(error), fix=sandbox.fix()) from None
    if result.exit_code or not result.output.strip():
        ending = result.ending if result.exit_code else "printed nothing"
        said = f"`{' '.join(file.version)}` {ending} in the sandbox"
        said = f"{said}: {result.last_words(_SHOWN_OUTPUT)}".rstrip(": ")
        if image and installation:
            raise SetupError(
                f"the image {image} cannot run this machine's {file.command[0]}: {said}",
                fix="Use an image with the C library that it was built for, such as Debian's.",
            )
        fix = "Install it again, or add any folder that it lacks to workspace.mounts."
        raise SetupError(said, fix=fix)
    number = _VERSION.search(result.stdout) or _VERSION.search(result.stderr)
    _known[key] = number[0] if number else result.output.strip().splitlines()[0]
    return _known[key]
