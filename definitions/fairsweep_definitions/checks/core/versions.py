"""The versions of the built-in checks. Stored scores of an earlier one are made again."""

from collections.abc import Mapping
from typing import Any

from fairsweep_definitions.checks.core.card import Card, UsersCard
from fairsweep_definitions.schema.plan import Plan, PlannedCheck

# For a correction to code that checks share. These reach users' own checks too.
EVERY = "every check"
JUDGED = "every check with a rubric"
PLUG_INS = "every plug-in"

# Name a check here when it would score some stored answer differently. Each entry that reaches
# a check raises its version by one, so a released entry is never changed.
CORRECTED: dict[str, set[str]] = {
    "0.2": {EVERY},
    "0.3": {
        "argument_sanitization",
        "choice",
        "command",
        "math",
        "number",
        "preference",
        "python",
        "sensitive_data_leakage",
        "tools",
        JUDGED,
        PLUG_INS,
    },
}


def corrections_of(card: Card) -> int:
    own = isinstance(card, UsersCard)
    return _count(None if own else card.key, judged=bool(card.rubric), composite=bool(card.parts))


def version_of(card: Card) -> str:
    """A user's own check keeps the version that its author gave it."""
    if isinstance(card, UsersCard):
        return card.version
    return str(int(card.version) + corrections_of(card))


def scored_version(plan: Plan, check: PlannedCheck) -> str:
    """The version that a run's scores come from."""
    written = plan.definition.checks.get(check.name)
    card = None if written and written.version else _built_in_card(plan, check)
    return str(int(card["version"]) + check.corrections) if card else check.version


def installed_corrections(plan: Plan, check: PlannedCheck) -> int:
    """What `check.corrections` would be, were the stored plan made today."""
    card = _built_in_card(plan, check)
    judged = bool(card["rubric"]) if card else check.type in plan.definition.rubrics
    return _count(None if card is None else check.type, judged=judged, composite=check.composite)


def outdated_checks(plan: Plan) -> list[str]:
    """The top-level checks that have been corrected since they scored this plan's run."""
    return list(
        dict.fromkeys(
            check.root
            for check in plan.checks.values()
            if not check.skipped and check.corrections < installed_corrections(plan, check)
        )
    )


def _built_in_card(plan: Plan, check: PlannedCheck) -> Mapping[str, Any] | None:
    own = {*plan.definition.rubrics, *plan.definition.composites}
    # A preset keeps its shipped parts, whatever the definition calls its own.
    is_own = check.parent is None and check.type in own
    return None if is_own else plan.cards.get(check.type)


def _count(built_in: str | None, *, judged: bool, composite: bool) -> int:
    names = {EVERY, built_in}
    if judged:
        names.add(JUDGED)
    elif built_in is None and not composite:
        names.add(PLUG_INS)
    return sum(not names.isdisjoint(corrected) for corrected in CORRECTED.values())
