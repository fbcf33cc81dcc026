"""A benchmark: a definition that has been checked whole and is ready to launch."""

from dataclasses import dataclass
from pathlib import Path

from fairsweep_definitions.cases import Case
from fairsweep_definitions.plan import Plan


@dataclass(frozen=True)
class Cut:
    """Ways to run less than, or other than, the definition says."""

    only: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    limit: int | None = None
    reps: int | None = None
    budget_tier: str | None = None


@dataclass
class Benchmark:
    """`plan` has no models yet: they are settled from the environment at launch."""

    plan: Plan
    cases: list[Case]
    folder: Path
    source: Path | None = None
