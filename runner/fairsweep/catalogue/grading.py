"""Grading a captured answer with one check or preset, exactly as a run would."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairsweep.catalogue.captured import Captured, Task
from fairsweep.judging import Scorer, standalone_judge
from fairsweep.reducer.cases.view import result_fields
from fairsweep.reducer.decisions.verdict import EXIT_CODES
from fairsweep_definitions.checks.scoring.across_reps import AcrossReps
from fairsweep_definitions.data.results import Result
from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.files.yaml_parser import parse_yaml
from fairsweep_definitions.loading.definition import load
from fairsweep_definitions.planning.single_check import ARM, plan_one
from fairsweep_definitions.schema.plan import Plan, PlannedCheck
from fairsweep_workers.tasks.runner import LoadedPlan

Grade = dict[str, Any]


@dataclass(frozen=True)
class Choices:
    """What to grade with. `settings` are KEY=VALUE; `judge` is a definition's model or any."""

    key: str
    settings: Sequence[str] = ()
    definition: Path | None = None
    judge: str | None = None
    base_url: str | None = None
    budget_usd: float | None = None
    budget_tier: str = "all"


def grade(captured: Captured, choices: Choices) -> Grade:
    tasks = captured.tasks()
    definition = load(choices.definition) if choices.definition else None
    folder = choices.definition.parent if choices.definition else Path()
    options = _options(choices.settings)
    cases = [case for case, _ in tasks]
    plan = plan_one(
        choices.key, options, cases, captured.system(), definition, folder, choices.budget_tier
    )
    if captured.items_file and not AcrossReps(plan).pooled:
        fix = "Use it with `--preset judge-quality`, or run a definition with a `replay` arm."
        raise InputError(f"--items holds a judge's verdicts, which {choices.key} ignores", fix=fix)
    return asyncio.run(_graded(plan, tasks, folder, choices))


def exit_code(graded: Grade) -> int:
    return EXIT_CODES[graded["verdict"]]


def _options(settings: Sequence[str]) -> dict[str, Any]:
    """`a.b=1` is {a: {b: 1}}. A list or a mapping is read as YAML, and all else stays text."""
    options: dict[str, Any] = {}
    for setting in settings:
        path, equals, text = setting.partition("=")
        *above, key = path.split(".")
        holder = options
        for step in above:
            holder = holder.setdefault(step, {}) if isinstance(holder, dict) else holder
        if not equals or not isinstance(holder, dict):
            fix = "Write KEY=VALUE, such as threshold=0.8 or parts.fluency.skip=WHY."
            raise InputError(f"--set {setting} cannot be applied", fix=fix)
        structured = text[:1] + text[-1:] in ("[]", "{}") and key not in ("pattern", "extract")
        with at(f"--set {path}"):
            holder[key] = as_data(parse_yaml(text).data) if structured else text
    return options


async def _graded(plan: Plan, tasks: list[Task], folder: Path, choices: Choices) -> Grade:
    if not (plan.checks[choices.key].judges or choices.judge or choices.base_url):
        async with Scorer({}) as scorer:
            results = await _results(LoadedPlan(plan, folder), tasks, scorer)
        return _document(plan, results) | {"judge": None, "cost_usd": 0.0}
    async with standalone_judge(
        choices.judge, choices.base_url, plan.definition, budget_usd=choices.budget_usd
    ) as scorer:
        plan.judge = scorer.model.model
        results = await _results(LoadedPlan(plan, folder), tasks, scorer)
    judge = {"provider": scorer.model.provider, "model": scorer.model.model}
    return _document(plan, results) | {"judge": judge, "cost_usd": scorer.cost_usd}


async def _results(loaded: LoadedPlan, tasks: list[Task], scorer: Scorer) -> dict[str, Result]:
    """The results of the one answer; of many items, those that carry the figures over them all."""
    across = AcrossReps(loaded.plan)
    finished_tasks = []
    for case, outcome in tasks:
        finished_tasks.append(await scorer.score(loaded, case, outcome))
        across.observe(ARM, {1: finished_tasks[-1]})
    for finished_task in finished_tasks:
        across.complete(ARM, {1: finished_task})
    faulty = [each for each in finished_tasks if any(r["status"] == "ERROR" for r in each.values())]
    read = [each for each in finished_tasks if any("score" in result for result in each.values())]
    return {
        name: Result(**stored) for name, stored in (faulty or read or finished_tasks)[0].items()
    }


def _document(plan: Plan, results: dict[str, Result]) -> Grade:
    name, root = next(iter(results.items()))
    return {
        "check": name,
        "verdict": root.status if root.state == "measured" else "INDETERMINATE",
        "score": root.score,
        "reason": root.reason,
        "notes": plan.checks[name].notes,
        "results": [_row(plan.checks[part], result) for part, result in results.items()],
    }


def _row(check: PlannedCheck, result: Result) -> dict[str, Any]:
    return {
        "check": check.name,
        "composite": check.composite,
        "weight": check.weight,
        "effect": check.effect,
        "threshold": check.threshold,
        **result_fields(result),
        "recommendation": check.recommendation if result.passed is False else "",
    }
