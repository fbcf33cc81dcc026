"""`fairsweep estimate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import print_json
from fairsweep.terminal import printable


def register(app: typer.Typer) -> None:
    app.command()(estimate)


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
    as_json: flags.AsJson = False,
) -> None:
    """Count a benchmark's tasks and bound its cost. Only a pilot spends anything."""
    from fairsweep import estimate as estimates
    from fairsweep.api import run_to_end
    from fairsweep.cli.progress import watched
    from fairsweep.scheduler.launch import Options
    from fairsweep_definitions.benchmark import Cut

    cut = Cut(tuple(only or ()), tuple(tags or ()), limit, reps, budget_tier)
    trial = estimates.Pilot(pilot, out, Options(broker, budget_usd=budget)) if pilot else None
    with watched(log_json=False) as audience:
        work = estimates.estimate(definition, cut, trial, audience)
        document = run_to_end(work, audience.interrupts)
    if as_json:
        print_json(document)
    else:
        print(printable("\n".join(_lines(document, definition))))
    raise typer.Exit(document["pilot"]["exit_code"] if trial else 0)


def _lines(document: dict[str, Any], definition: Path) -> Iterator[str]:
    from fairsweep.reports.formats import count, duration, money

    def between(bounds: dict[str, float]) -> str:
        return f"{money(bounds['low_usd'])} to {money(bounds['high_usd'])}"

    cases = count(document["cases"], "case")
    yield f"{count(document['tasks'], 'task')} over {cases}: {between(document['cost'])}."
    for arm in document["arms"]:
        yield f"  {arm['arm']}: {count(arm['tasks'], 'task')}, {between(arm)}"
    yield "The low end has very short replies; the high end has every reply at its cap."
    yield from document["notes"]
    if (pilot := document["pilot"]) is None:
        return
    yield ""
    yield f"The pilot of {count(pilot['cases'], 'case')} cost {money(pilot['cost']['total_usd'])}."
    if pilot["stop_cause"]:
        yield f"It stopped early ({pilot['stop_cause']}), so its projection is partial."
    yield (
        f"The full run: about {money(pilot['projected_usd'])} and"
        f" {duration(pilot['projected_seconds'])}, with {pilot['concurrency']} tasks in flight."
    )
    for check, difference in pilot["detectable_difference"].items():
        if difference is None:
            yield f"  {check}: the pilot cannot tell what difference the run could detect."
        else:
            yield f"  {check}: it can detect a difference of {difference * 100:.1f} points."
    yield f"To run it, reusing the pilot: fairsweep run {definition} --out {pilot['folder']}"
