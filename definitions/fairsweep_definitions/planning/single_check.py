"""Planning one check for a few given answers, outside any run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairsweep_definitions import __version__
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import validated
from fairsweep_definitions.planning.check_validation import inline_files
from fairsweep_definitions.planning.checks import plan_checks
from fairsweep_definitions.schema.definition import Arm, CheckSettings, Definition
from fairsweep_definitions.schema.plan import Plan, PlannedArm

ARM = "answer"


def plan_one(
    key: str,
    options: Mapping[str, Any],
    cases: list[Case],
    system: str | None = None,
    definition: Definition | None = None,
    folder: Path = Path(),
    budget_tier: str = "all",
) -> Plan:
    """A plan with one arm, `ARM`, and one check, named `key`. `definition` lends its own cards."""
    lent = definition or Definition(name=key, cases=[], arms={}, checks={})
    inline_files(lent, folder)
    card = Catalogue(lent).card(key)
    written = {"preset" if card.kind == "preset" else "type": key, **options}
    if card.kind == "basic":
        written.setdefault("floor", {"not_derivable": "One answer is not tested against chance."})
    settings = validated(CheckSettings, written, f"checks.{key}")
    alone = lent.model_copy(update={"checks": {key: settings}, "budget_tier": budget_tier})
    checks, warnings = plan_checks(alone, cases, folder)
    if any(check.scope == "arms" for check in checks.values()):
        raise InputError(
            "a preference compares two arms' answers, and here there is only one",
            fix="Use `fairsweep run`, on a definition with a `replay` arm for each set of answers.",
        )
    return Plan(
        fairsweep_version=__version__,
        definition=alone,
        arms={ARM: PlannedArm(settings=Arm(system=system), reps=1, checks=[key])},
        checks=checks,
        reference=ARM,
        warnings=warnings,
    )
