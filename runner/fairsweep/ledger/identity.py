"""What shapes an answer, and what shapes a result. Prose, prices, limits and gates shape neither.

Stored runs hold these digests, so changing what goes into one makes users buy answers again.
"""

from pathlib import Path
from typing import Any

from fairsweep_definitions.cases import Case, visible
from fairsweep_definitions.encoding import digest
from fairsweep_definitions.plan import Plan, PlannedCheck, PlannedModel
from fairsweep_definitions.user_code import digest_file

FREE = "free"

_SHAPING = {"python", "http", "command", "system", "prompt", "params", "version"}
_FREE_SHAPING = {"constant", "oracle", "shuffle", "system"}
_FIRST_CASE_FIELDS = ("id", "input", "context", "history", "tools", "turns", "metadata")


def arm_identity(plan: Plan, name: str) -> str:
    """A free arm has one identity for good: its answers are made again, and its rulings kept."""
    return digest(arm_shape(plan, name)) if plan.arms[name].paid else FREE


def arm_shape(plan: Plan, name: str) -> dict[str, Any]:
    """All that shapes a paid arm's answers, under the names of its settings and files."""
    arm = plan.arms[name]
    shape = arm.settings.model_dump(mode="json", include=_SHAPING, exclude_defaults=True)
    if model := plan.models.get(arm.settings.model or ""):
        shape["model"] = _model_identity(model)
    return shape | {f"the code in {file}": content for file, content in arm.code.items()}


def helper_identities(plan: Plan, name: str) -> dict[str, str]:
    """The other models that an agent can ask for. Each shapes its answers once it is called."""
    arm = plan.arms[name]
    if arm.kind not in ("python", "command"):
        return {}
    others = (alias for alias in plan.models if alias != arm.settings.model)
    return {alias: _model_identity(plan.models[alias]) for alias in others}


def case_identity(plan: Plan, case: Case) -> str:
    seen = visible(case, plan.definition.expose)
    return digest({field: seen.pop(field) for field in _FIRST_CASE_FIELDS}, **seen)


def check_identity(plan: Plan, check: PlannedCheck) -> str:
    models = (plan.models.get(judge or plan.judge or "") for judge in check.judges)
    return digest(check.identity, check.code, [model and model.identity for model in models])


def scoring_stamp(plan: Plan, name: str, folder: Path, case_contents: list[str]) -> str:
    """When this changes, the arm's tasks are scored again from what is stored."""
    arm, definition = plan.arms[name], plan.definition
    checks = {
        check.name: [check_identity(plan, check), _ordered(check.sample)]
        for check in plan.checks.values()
        if check.root in arm.checks
    }
    source: list[object] = []
    if not arm.paid:
        source.append(
            arm.settings.model_dump(mode="json", include=_FREE_SHAPING, exclude_defaults=True)
        )
    if arm.settings.replay:
        source.append(digest_file(folder / arm.settings.replay))
    if lender := arm.settings.shuffle:
        source += [arm_identity(plan, lender), helper_identities(plan, lender)]
        source += [scoring_stamp(plan, lender, folder, []), _ordered(arm.sample), case_contents]
    return digest(checks, source, arm.live, definition.on_agent_error, definition.on_filtered)


def _model_identity(model: PlannedModel) -> str:
    return digest(model.identity, model.max_output_tokens)


def _ordered(sample: frozenset[str] | None) -> list[str] | None:
    return None if sample is None else sorted(sample)
