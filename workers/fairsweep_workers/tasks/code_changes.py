"""Whether this machine has the code that a plan was made with."""

from pathlib import Path

from fairsweep_definitions.plan import Plan
from fairsweep_definitions.user_code import digest_file


def changed_files(plan: Plan, folder: Path) -> list[str]:
    """The agents' and checks' files that are missing under `folder`, or differ from the plan's."""
    owners = [arm.code for arm in plan.arms.values()] + [c.code for c in plan.checks.values()]
    expected = {name: digest for code in owners for name, digest in code.items()}
    return sorted(
        name
        for name, digest in expected.items()
        if not (folder / name).is_file() or digest_file(folder / name) != digest
    )
