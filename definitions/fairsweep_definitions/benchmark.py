"""A benchmark: a definition that has been checked whole and is ready to launch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairsweep_definitions.cases import Case
from fairsweep_definitions.plan import Plan


@dataclass(frozen=True)
class Subset:
    """Ways to run less than, or other than, the definition says."""

    only: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    limit: int | None = None
    reps: int | None = None
    budget_tier: str | None = None


@dataclass
class Benchmark:
    """A checked definition with its cases. Its plan's models are settled at launch."""

    plan: Plan
    cases: list[Case]
    folder: Path
    source: Path | None = None

    def outline(self) -> dict[str, Any]:
        """What a run of it would hold, as JSON data."""
        plan, count = self.plan, len(self.cases)
        tasks = (
            arm.reps * (count if arm.sample is None else len(arm.sample))
            for arm in plan.arms.values()
        )
        return {
            "name": plan.definition.name,
            "cases": count,
            "reps": plan.definition.reps,
            "arms": list(plan.arms),
            "checks": list(plan.definition.checks),
            "tasks": sum(tasks),
            "warnings": plan.warnings,
        }
