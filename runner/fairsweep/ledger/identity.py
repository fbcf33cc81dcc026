"""What shapes an answer, and what shapes a result. Prose, prices, limits and gates shape neither.

Stored runs hold these digests, so changing what goes into one makes users buy answers again.
"""

from pathlib import Path

from fairsweep_definitions.cases import Case, visible
from fairsweep_definitions.encoding import digest
from fairsweep_definitions.plan import Plan, PlannedModel
from fairsweep_definitions.user_code import digest_file

_SHAPING = {"python", "http", "command", "system", "prompt", "params", "version"}
_FREE_SHAPING = {"constant", "oracle", "shuffle", "system"}


def model_identity(model: PlannedModel | None) -> str | None:
    return digest(model.identity, model.max_output_tokens) if model else None


def arm_identity(plan: Plan, name: str) -> str:
    """A free arm has one identity for good: its answers are made again, and its rulings kept."""
    arm = plan.arms[name]
    if not arm.paid:
        return "free"
    settings = arm.settings.model_dump(mode="json", include=_SHAPING, exclude_defaults=True)
    return digest(settings, arm.code, model_identity(plan.models.get(arm.settings.model or "")))


def case_identity(plan: Plan, case: Case) -> str:
    return digest(visible(case, plan.definition.expose))


def scoring_stamp(plan: Plan, name: str, folder: Path, case_contents: list[str]) -> str:
    """When this changes, the arm's tasks are scored again from what is stored."""
    arm, definition = plan.arms[name], plan.definition
    checks = {
        check.name: [
            check.identity,
            check.code,
            sorted(check.sample or ()),
            [_judge_identity(plan, judge) for judge in check.judges],
        ]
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
        lent = scoring_stamp(plan, lender, folder, []), arm_identity(plan, lender)
        source += [lent, definition.seed, sorted(arm.sample or ()), case_contents]
    return digest(checks, source, arm.live, definition.on_agent_error, definition.on_filtered)


def _judge_identity(plan: Plan, judge: str | None) -> str | None:
    model = plan.models.get(judge or plan.judge or "")
    return model.identity if model else None
