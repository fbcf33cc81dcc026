"""Estimating a run, with a pilot if one is asked for."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

from fairsweep.estimate.bounds import cost_bounds
from fairsweep.estimate.detection import check_gap
from fairsweep.estimate.pilot import project
from fairsweep.estimate.suite import joined_bounds
from fairsweep.scheduler.launching.dry_run import settle_or_assume
from fairsweep.scheduler.launching.launch import Options, launch
from fairsweep.scheduler.launching.session import Observer
from fairsweep_definitions.planning.benchmark import Subset
from fairsweep_definitions.planning.prepare import prepare


class Pilot(NamedTuple):
    cases: int
    out: Path | None
    options: Options
    gap: float | None = None  # the one to size the run for


async def estimate(
    definition: Path, cut: Subset, pilot: Pilot | None, observer: Observer
) -> dict[str, Any]:
    """The run's tasks and a range for its cost, and what the pilot projects."""
    whole = prepare(definition, cut)
    if pilot and pilot.gap is not None:
        for part in whole.parts.values():
            check_gap(pilot.gap, part)
    obstacle = settle_or_assume(whole.plan)
    document = joined_bounds({name: await cost_bounds(part) for name, part in whole.parts.items()})
    document["pilot"] = None
    if obstacle:
        document["notes"].append(
            f"A run would not start here: {obstacle.problem}. A model with no provider is priced"
            " as OpenAI's."
        )
    if pilot:
        most = max(len(part.cases) for part in whole.parts.values())
        few = dataclasses.replace(cut, limit=min(pilot.cases, most))
        trial = prepare(definition, few)
        trial.plan.definition.stop_early = None  # the projection needs every arm on every case
        trial.plan.definition.notify = None  # or a pilot would be announced as the run
        folder = await launch(trial, pilot.out, pilot.options, observer)
        document["pilot"] = project(folder, whole, pilot.gap)
    return document
