"""`fairsweep run` and `resume`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import notice, print_json

if TYPE_CHECKING:
    from fairsweep.reducer.document import ResultDocument


def register(app: typer.Typer) -> None:
    app.command()(run)
    app.command()(resume)


def run(
    definition: flags.DefinitionFile,
    out: Annotated[
        Path | None, typer.Option(help="The run's folder. If it holds a run, that is continued.")
    ] = None,
    broker: flags.BrokerUrl = None,
    workers: flags.Workers = None,
    budget: flags.Budget = None,
    only: flags.Only = None,
    tags: flags.Tags = None,
    limit: flags.Limit = None,
    reps: flags.Reps = None,
    budget_tier: flags.BudgetTier = None,
    redo_changed: Annotated[
        bool, typer.Option("--redo-changed", help="Buy again the answers that a change outdates.")
    ] = False,
    keep_answers: Annotated[
        bool, typer.Option("--keep-answers", help="Keep them instead. The run records this.")
    ] = False,
    retry_errors: flags.RetryErrors = False,
    keep_going: flags.KeepGoing = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Use a stand-in arm and judge, and store nothing.")
    ] = False,
    detach: flags.Detach = False,
    as_json: flags.AsJson = False,
    log_json: flags.LogJson = False,
) -> None:
    """Run a benchmark, in this process or on Celery workers."""
    from fairsweep.api import run_to_end
    from fairsweep.cli.progress import watched
    from fairsweep.scheduler.launch import Options, launch, on_change
    from fairsweep.scheduler.rehearsal import dry_run as rehearse
    from fairsweep_definitions.benchmark import Cut
    from fairsweep_definitions.loading.prepare import prepare

    changes = on_change(redo_changed, keep_answers)
    options = Options(broker, workers, budget, changes, retry_errors, keep_going, hold=detach)
    cut = Cut(tuple(only or ()), tuple(tags or ()), limit, reps, budget_tier)
    with watched(log_json=log_json) as audience:
        benchmark = prepare(definition, cut)
        if dry_run:
            document = run_to_end(rehearse(benchmark, budget, audience), audience.interrupts)
        else:
            folder = run_to_end(launch(benchmark, out, options, audience), audience.interrupts)
    if dry_run:
        _conclude(document, None, as_json)
    _finish(folder, broker, detach, as_json)


def resume(
    run: flags.RunName,
    budget: flags.Budget = None,
    retry_errors: flags.RetryErrors = False,
    keep_going: flags.KeepGoing = False,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="By default, the one that the run used.")
    ] = None,
    workers: flags.Workers = None,
    detach: flags.Detach = False,
    as_json: flags.AsJson = False,
    log_json: flags.LogJson = False,
) -> None:
    """Continue a stopped run. Nothing that it has bought is bought again."""
    from fairsweep.api import run_to_end
    from fairsweep.cli.progress import watched
    from fairsweep.scheduler import launch

    options = launch.Options(broker, workers, budget, "refuse", retry_errors, keep_going, detach)
    with watched(log_json=log_json) as audience:
        folder = run_to_end(launch.resume(run, options, audience), audience.interrupts)
    _finish(folder, broker, detach, as_json)


def _finish(folder: Path, broker: str | None, detach: bool, as_json: bool) -> None:
    from fairsweep.ledger.reader import Ledger
    from fairsweep.reducer.reduce import result_of
    from fairsweep.watching.control import LOG_FILE, resume_in_background

    if not detach:
        with Ledger.open(folder) as ledger:
            _conclude(result_of(ledger), folder, as_json)
    status = resume_in_background(folder, broker)
    notice(f"It logs to {folder / LOG_FILE}. Watch it with: fairsweep status {folder} --watch")
    if as_json:
        print_json(status)
    else:
        print(status["run"])


def _conclude(document: "ResultDocument", folder: Path | None, as_json: bool) -> NoReturn:
    from rich.console import Console

    from fairsweep.reducer.document import to_json
    from fairsweep.reducer.verdict import exit_code
    from fairsweep.reports.text import print_summary

    if as_json:
        print_json(to_json(document))
        if document.stop_cause:
            notice(f"Stopped: {document.stop_cause.replace('_', ' ')}. {document.stop_detail}")
    else:
        print_summary(document, Console(), folder)
    raise typer.Exit(exit_code(document))
