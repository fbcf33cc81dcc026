"""What shapes an answer, and what shapes a result. Prose, prices, limits and gates shape neither.

Stored runs hold these digests, so changing what goes into one makes users buy answers again.
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.cases import Case, visible
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.loading.replays import replay_digest
from fairsweep_definitions.loading.workspace_start import start_of
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_definitions.schema.kinds.kind import Kind
from fairsweep_definitions.schema.plan import Plan, PlannedCheck, PlannedModel

FREE = "free"

_SHAPING = {"system", "prompt", "params", "version"}
_WORKSPACE_LIMITS = ("memory_mb", "processes", "disk_mb")
_ENVIRONMENT_LIMITS = {"build", "build_timeout_s", "cpus", "memory_mb", "timeout_s"}
_FIRST_CASE_FIELDS = ("id", "input", "context", "history", "tools", "turns", "metadata")


def arm_identity(plan: Plan, name: str) -> str:
    """A free arm has one identity for good: its answers are made again, and its rulings kept."""
    return digest(arm_shape(plan, name)) if plan.arms[name].paid else FREE


def arm_shape(plan: Plan, name: str) -> dict[str, Any]:
    """All that shapes a paid arm's answers, under the names of its settings and files."""
    arm = plan.arms[name]
    shape = _written(arm.kind, _SHAPING)
    if model := plan.models.get(arm.settings.model or ""):
        shape["model"] = _model_identity(model)
    if arm.settings.perturb:
        rephraser = plan.models.get(arm.settings.rephraser or "")
        shape["perturb"] = [arm.settings.perturbation, rephraser and rephraser.identity]
        shape["the seed"] = plan.definition.seed
    if user := plan.definition.user:
        model = plan.models.get(user.model)
        shape["the simulated user"] = [model and _model_identity(model), user.max_turns]
        shape |= {"who speaks first": "the user"} if user.opens else {}
    if environment := _environment_shape(plan):
        shape["the environment"] = environment
    if arm.kind.has_workspace(plan.definition):
        shape["the workspace"] = _workspace_shape(plan, _WORKSPACE_LIMITS)
    return shape | {f"the code in {file}": content for file, content in arm.code.items()}


def _written(kind: Kind, keys: set[str]) -> dict[str, Any]:
    keys = keys | {kind.key} if kind.key_shapes_answers else keys
    return kind.arm.model_dump(mode="json", include=keys, exclude_defaults=True)


def helper_identities(plan: Plan, name: str) -> dict[str, str]:
    """The other models that an agent can ask for. Each shapes its answers once it is called."""
    arm = plan.arms[name]
    if not arm.kind.runs_code:
        return {}
    others = (alias for alias in plan.models if alias != arm.settings.model)
    return {alias: _model_identity(plan.models[alias]) for alias in others}


def case_identity(plan: Plan, case: Case) -> str:
    seen = case_shape(plan, case)
    return digest({field: seen.pop(field) for field in _FIRST_CASE_FIELDS}, **seen)


def case_shape(plan: Plan, case: Case) -> dict[str, Any]:
    """All of a case that shapes its answers: what arms see, start from, and are talked to with."""
    definition = plan.definition
    shape = visible(case, definition.expose)
    # Only a case's old version, which is not run, can fail to fit a template.
    with suppress(ValueError):
        if definition.workspace:
            start = start_of(definition.workspace, case, definition.expose)
            shape["the folder that it copies"] = plan.workspace.folders.get(start.copy or "")
            shape["its setup"] = start.setup
        if environment := plan.workspace.environments.get(case.id):
            own = environment.model_dump(exclude=_ENVIRONMENT_LIMITS, exclude_defaults=True)
            shape["its environment"] = own
        if definition.environment:
            given = {"metadata", "category", "tags", "paired_with"}
            shape["what its environment is given"] = case.model_dump(include=given)
        if definition.user:
            shape["the user's instructions"] = definition.user.instructions_for(case)
    return shape


def case_content(plan: Plan, case_id: str, body: dict[str, Any]) -> str:
    """When this changes, the case is scored again. A task's solution is a part of its gold."""
    if (task := plan.workspace.tasks.get(case_id)) is None:
        return digest(body)
    solution = [plan.workspace.folders.get(task.path("solution")), task.file.solution.env]
    environment = plan.workspace.environments[case_id]
    return digest(body, solution, environment.model_dump(exclude=_ENVIRONMENT_LIMITS))


def vetting_key(plan: Plan, case_id: str, content: str) -> str:
    """All that a case's vetting rests on. More time or memory can make a broken task sound."""
    assert plan.vetting
    checks = [check_identity(plan, plan.checks[name]) for name in plan.vetting.checks]
    task = plan.workspace.tasks.get(case_id)
    settings = task and task.file.model_dump(exclude_defaults=True)
    return digest(content, checks, plan.vetting.oracle, settings, _workspace_shape(plan))


def check_identity(plan: Plan, check: PlannedCheck) -> str:
    models = (plan.models.get(judge or plan.judge or "") for judge in check.judges)
    judges = [model and model.identity for model in models]
    if check.name not in plan.workspace.commands:
        return digest(check.identity, check.code, judges, corrections=check.corrections)
    overlay = plan.workspace.overlays.get(check.name)
    return digest(check.identity, _workspace_shape(plan), overlay, corrections=check.corrections)


def scoring_stamp(plan: Plan, name: str, folder: Path, case_contents: list[str]) -> str:
    """When this changes, the arm's tasks are scored again from what is stored."""
    arm, definition = plan.arms[name], plan.definition
    checks = {
        check.name: [check_identity(plan, check), _ordered(check.sample)]
        for check in plan.checks.values()
        if check.root in arm.checks
    }
    # A comparison is scored again when the other side's answers change.
    rivals = {
        rival: [
            arm_identity(plan, rival),
            helper_identities(plan, rival),
            _source(plan, rival, folder, case_contents),
        ]
        for rival in {rival for names in arm.rivals.values() for rival in names}
    }
    return digest(
        checks,
        _source(plan, name, folder, case_contents),
        arm.live,
        definition.on_agent_error,
        definition.on_filtered,
        rivals=[arm.rivals, sorted(rivals.items())] if rivals else None,
        environment=_environment_shape(plan),
    )


def _source(plan: Plan, name: str, folder: Path, case_contents: list[str]) -> list[object]:
    """What a free arm's answers are made from."""
    arm = plan.arms[name]
    source: list[object] = []
    if not arm.paid:
        source.append(_written(arm.kind, {"system"}))
    if arm.kind.recorded:
        source.append(replay_digest(arm.kind.recorded, folder / arm.folder))
    if lender := arm.kind.lender:
        source += [arm_identity(plan, lender), helper_identities(plan, lender)]
        source += [scoring_stamp(plan, lender, folder, []), _ordered(arm.sample), case_contents]
    return source


def _workspace_shape(plan: Plan, left_out: Collection[str] = ()) -> list[object]:
    """What `copy` and `setup` come to is a part of each case."""
    settings = plan.definition.workspace or WorkspaceSettings()
    excluded = {"copy_from", "setup", *left_out}
    return [settings.model_dump(exclude=excluded, exclude_defaults=True), plan.workspace.code]


def _environment_shape(plan: Plan) -> list[object] | None:
    if (settings := plan.definition.environment) is None:
        return None
    return [settings.model_dump(exclude={"sources"}, exclude_defaults=True), plan.environment_code]


def _model_identity(model: PlannedModel) -> str:
    return digest(model.identity, model.max_output_tokens)


def _ordered(sample: frozenset[str] | None) -> list[str] | None:
    return None if sample is None else sorted(sample)
