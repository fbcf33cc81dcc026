"""`fairsweep estimate`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import print_json, print_lines
from fairsweep_definitions.errors import InputError

if TYPE_CHECKING:
    from fairsweep_definitions.benchmark import Subset


def estimate(
    definition: flags.DefinitionFile,
    pilot: Annotated[
        int | None, typer.Option(min=1, help="Really run this many cases, and project from them.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The pilot's folder. `run --out` on it reuses the answers.")
    ] = None,
    broker: flags.BrokerUrl = None,
    budget: flags.Budget = None,
    only: flags.Only = None,
    tags: flags.Tags = None,
    limit: flags.Limit = None,
    reps: flags.Reps = None,
    budget_tier: flags.BudgetTier = None,
    redo_changed: flags.RedoChanged = False,
    keep_answers: flags.KeepAnswers = False,
    as_json: flags.AsJson = False,
) -> None:
    """Count a benchmark's tasks and bound its cost. Only a pilot spends anything."""
    from fairsweep.api import run_to_end
    from fairsweep.cli.progress import reserve_stdout, watched
    from fairsweep.estimate import estimate as estimates
    from fairsweep.estimate.text import estimate_lines
    from fairsweep.scheduler.launch import Options, on_change
    from fairsweep_definitions.benchmark import Subset

    if out and not pilot:
        raise InputError("only a pilot stores anything", place="--out", fix="Add --pilot N.")
    subset = Subset(tuple(only or ()), tuple(tags or ()), limit, reps, budget_tier)
    options = Options(broker, budget_usd=budget, on_change=on_change(redo_changed, keep_answers))
    trial = estimates.Pilot(pilot, out, options) if pilot else None
    stdout = reserve_stdout()
    with watched(log_json=False) as observer:
        work = estimates.estimate(definition, subset, trial, observer)
        document = run_to_end(work, observer.interrupts)
    if as_json:
        print_json(document, stdout)
    else:
        lines = list(estimate_lines(document))
        if trial:
            command = _full_run(definition, document["pilot"]["folder"], subset)
            command += " --budget USD" * (budget is not None)
            lines += ["To run it, reusing the pilot:", f"  {command}"]
        print_lines(lines, stdout)
    raise typer.Exit(document["pilot"]["exit_code"] if trial else 0)


def _full_run(definition: Path, folder: str, subset: "Subset") -> str:
    words = ["fairsweep", "run", str(definition), "--out", folder]
    given = {
        "--only": subset.only,
        "--tags": subset.tags,
        "--limit": [subset.limit],
        "--reps": [subset.reps],
    }
    for flag, values in (given | {"--budget-tier": [subset.budget_tier]}).items():
        for value in filter(None, values):
            words += [flag, str(value)]
    return shlex.join(words)
