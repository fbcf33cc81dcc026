"""A benchmark: a definition that has been checked whole and is ready to launch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.cases import GOLD, Case, visible
from fairsweep_definitions.loading.replays import Replay
from fairsweep_definitions.perturbations.rules import perturbed
from fairsweep_definitions.schema.plan import Plan
from fairsweep_definitions.templates import render


@dataclass(frozen=True)
class Subset:
    """Ways to run less than, or other than, the definition says."""

    only: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    limit: int | None = None
    reps: int | None = None
    budget_tier: str | None = None
    holdout: bool = False

    def flags(self) -> list[str]:
        """The same, as `fairsweep run` takes it."""
        values = {"limit": self.limit, "reps": self.reps, "budget-tier": self.budget_tier}
        flags = [f"--only={arm}" for arm in self.only] + [f"--tags={tag}" for tag in self.tags]
        flags += ["--holdout"] * self.holdout
        return flags + [f"--{name}={value}" for name, value in values.items() if value is not None]


@dataclass
class Benchmark:
    """A checked definition with its cases. Its plan's models are settled at launch."""

    plan: Plan
    cases: list[Case]
    folder: Path
    source: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)  # By the field that each became.
    replays: dict[str, Replay] = field(default_factory=dict)  # By arm.
    subset: Subset = field(default_factory=Subset)
    members: dict[str, "Benchmark"] = field(default_factory=dict)  # A suite's, which has no cases.

    @property
    def parts(self) -> dict[str, "Benchmark"]:
        """As the plan's `parts`."""
        return self.members or {"": self}

    def outline(self) -> dict[str, Any]:
        """What a run of it would hold, as JSON data."""
        plan, count = self.plan, len(self.cases)
        if self.members:
            outlines = {name: member.outline() for name, member in self.members.items()}
            totals = {
                key: sum(each[key] for each in outlines.values()) for key in ("cases", "tasks")
            }
            named = {"name": plan.definition.name, "warnings": plan.warnings}
            return named | totals | {"benchmarks": outlines}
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
            "fields": self.columns,
            "metadata": list(dict.fromkeys(key for case in self.cases for key in case.metadata)),
            "replay_fields": {arm: replay.sources for arm, replay in self.replays.items()},
            "first_case": self._first_case(),
            "perturbed": self._perturbed(),
        }

    def _perturbed(self) -> dict[str, dict[str, str | None]]:
        """Each perturbed arm's pair and first input. A rephrased one is not known until bought."""
        case, seed, pairs = self.cases[0], self.plan.definition.seed, self.plan.unperturbed_arms()
        return {
            name: {
                "perturb": arm.settings.perturbation,
                "rephraser": arm.settings.rephraser,
                "unperturbed": pairs.get(name),
                "input": perturbed(case.input, rule, seed, case.id)
                if isinstance(rule, str)
                else None,
            }
            for name, arm in self.plan.arms.items()
            if (rule := arm.settings.perturb)
        }

    def _first_case(self) -> dict[str, Any]:
        """What the first arm that is asked anything sees of it, and the gold that it does not."""
        case, arms = self.cases[0], self.plan.arms
        name = min(arms, key=lambda name: (not arms[name].paid, bool(arms[name].settings.perturb)))
        arm = arms[name].settings
        seen = {"system": arm.system} | visible(case, self.plan.definition.expose)
        if isinstance(arm.prompt, str):
            settings = {"params": arm.params, "model": arm.model, "rep": 1, "session": case.id}
            seen["input"] = render(arm.prompt, seen | settings)
        seen["images"] = [f"{url[:30]}... ({len(url) * 3 // 4:,} bytes)" for url in case.images]
        return {
            "arm": name,
            "sees": {key: value for key, value in seen.items() if value},
            "gold": case.model_dump(include=set(GOLD), exclude_defaults=True),
        }
