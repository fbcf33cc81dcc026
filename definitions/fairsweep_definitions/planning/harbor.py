"""Planning a run on Harbor's tasks, and which checks vet each case before it is asked."""

from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.data.environments import Environment, HealthCheck
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.runtime.folders import digest_folder
from fairsweep_definitions.schema.definition import Definition, WorkspaceSettings
from fairsweep_definitions.schema.harbor_task import PlannedTask, host_variable
from fairsweep_definitions.schema.plan import Plan, PlannedVetting


def settle_workspace(definition: Definition, written: Definition) -> None:
    """Tasks run in containers, and each says for itself what it starts from."""
    settings = definition.workspace = definition.workspace or WorkspaceSettings()
    given = written.workspace.model_fields_set if written.workspace else set()
    own: dict[str, object] = {
        "copy": settings.copy_from,
        "files": settings.files,
        "setup": settings.setup,
    }
    own |= {"image": settings.image}
    own |= {"sandbox": "sandbox" in given and settings.sandbox != "container"}
    if key := next((key for key, value in own.items() if value), None):
        problem = "a Harbor task runs in a container of its own image, as it was published"
        raise InputError(problem, place=f"workspace.{key}", fix=f"Remove `{key}`.")
    settings.sandbox = "container"


def plan_tasks(plan: Plan, tasks: dict[str, PlannedTask], place: Callable[[str], str]) -> None:
    """`place` gives the place of an arm."""
    for check in plan.checks.values():
        if check.type == ("command" if tasks else "verifier"):
            problem = "only a Harbor task has a verifier"
            fix = "Write `cases: {harbor: FOLDER}`, or use a `command` check."
            if tasks:
                problem = "a task's container is gone before a `command` check could run in it"
                fix = "Use `type: verifier`, and put the command in the task's tests/test.sh."
            raise InputError(problem, place=f"checks.{check.root}", fix=fix)
    gold = {task.path(name) for task in tasks.values() for name in ("tests", "solution")}
    for name, arm in plan.arms.items() if tasks else ():
        if not (arm.kind.runs_code or arm.kind.in_container):
            raise InputError(
                f"this {quoted(arm.kind.key)} arm cannot act in a task's container",
                place=place(name),
                fix="Use `agent`, `command`, `python`, `constant` or `oracle: true`.",
            )
        for source in arm.code if arm.kind.command else ():
            if any(parent.as_posix() in gold for parent in PurePosixPath(source).parents):
                problem = (
                    f"{quoted(source)} would be in the container, where it gives away the gold"
                )
                raise InputError(
                    problem, place=place(name), fix="Name only the program's own files."
                )
    plan.workspace.tasks = tasks
    asked = {name for task in tasks.values() for name, _ in task.file.host_variables}
    plan.workspace.asked_for = sorted(asked)


def freeze_tasks(plan: Plan, cases: Iterable[Case], folder: Path) -> None:
    """Reading every file is slow, so it is done only for the cases that will run."""
    planned, settings = plan.workspace, plan.definition.workspace
    if not (planned.tasks and settings):
        return
    planned.tasks = {case.id: planned.tasks[case.id] for case in cases}
    try:
        for name, task in planned.tasks.items():
            contents = {
                path: digest_folder(folder / path, settings.ignore) for path in task.folders
            }
            planned.folders |= contents
            environment = planned.environments[name] = _environment(task, settings)
            if not environment.image:
                environment.build = task.path("environment")
                environment.build_digest = digest_folder(folder / environment.build, ())
            # The tests shape an answer too: they run in its container, which is then gone.
            shaping = [each for path, each in contents.items() if path != task.path("solution")]
            verifier, table = task.file.verifier, task.file.environment
            environment.version = digest(
                shaping, verifier.user, verifier.env, table.env, table.skills_dir
            )
    except OSError as error:
        problem = f"{quoted(error.filename)} cannot be read: {error.strerror}"
        raise InputError(problem, fix="Change its permissions, or remove it.") from None


def _environment(task: PlannedTask, settings: WorkspaceSettings) -> Environment:
    table, agent = task.file.environment, task.file.agent
    # The host's values are looked up where the task runs, and never stored.
    unlisted = {
        name: asked.default or "" if asked else value
        for name, value in table.env.items()
        if not (asked := host_variable(value)) or asked.name not in settings.env
    }
    health = None
    if table.healthcheck:
        keys = table.healthcheck.model_dump()
        health = HealthCheck(**{key.replace("_sec", "_s"): each for key, each in keys.items()})
    return Environment(
        image=table.docker_image,
        build_timeout_s=table.build_timeout_sec,
        workdir=table.workdir,
        user=agent.user,
        env=unlisted,
        cpus=table.cpus or 1,
        memory_mb=table.memory_mb,
        network=task.file.network_modes == {"public"},
        healthcheck=health,
        timeout_s=agent.timeout_sec,
    )


def plan_vetting(plan: Plan) -> None:
    """Harbor's tasks are vetted unless `vet` is false, and other cases only if it is true."""
    wanted, has_tasks = plan.definition.vet, bool(plan.workspace.tasks)
    if wanted is False or not (wanted or has_tasks):
        return
    kind = "verifier" if has_tasks else "command"
    checks = [name for name, each in plan.checks.items() if each.type == kind and not each.skipped]
    oracles = (
        arm.kind.gold
        for arm in plan.arms.values()
        if arm.kind.gold and (arm.settings.control is None or arm.settings.control.must == "pass")
    )
    oracle = True if has_tasks else next(oracles, None)
    if checks and oracle:
        plan.vetting = PlannedVetting(checks=checks, oracle=oracle)
    elif wanted:
        problem = "vetting needs a `verifier` check, or a `command` check and an `oracle` arm"
        raise InputError(problem, place="vet", fix="Add what is missing, or remove `vet`.")
