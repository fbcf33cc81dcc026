"""The commands that start, stop and serve a run."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, NoReturn, TextIO

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import console, notice, print_json
from fairsweep.terminal import printable
from fairsweep_definitions.errors import InputError
from fairsweep_workers.coordinator.stop_causes import StopCause

if TYPE_CHECKING:
    from fairsweep.reducer.document import ResultDocument

app = typer.Typer()
command = app.command(rich_help_panel="Running")


class _Output(NamedTuple):
    stdout: TextIO
    as_json: bool
    log_json: bool


@command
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
    holdout: Annotated[
        bool, typer.Option("--holdout", help="Run the cases that are set aside, and only those.")
    ] = False,
    redo_changed: flags.RedoChanged = False,
    keep_answers: flags.KeepAnswers = False,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Score all the stored answers again.")
    ] = False,
    retry_errors: flags.RetryErrors = False,
    keep_going: flags.KeepGoing = False,
    settle_unconfirmed: flags.SettleUnconfirmed = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Use a stand-in arm and judge, and store nothing.")
    ] = False,
    detach: flags.Detach = False,
    as_json: flags.AsJson = False,
    log_json: flags.LogJson = False,
) -> None:
    """Run a benchmark, in this process or on Celery workers."""
    from fairsweep.api import run_to_end
    from fairsweep.cli.progress import reserve_stdout, watched
    from fairsweep.scheduler.launching.dry_run import dry_run as run_dry
    from fairsweep.scheduler.launching.launch import Options, launch, on_change
    from fairsweep_definitions.planning.benchmark import Subset
    from fairsweep_definitions.planning.prepare import prepare

    changes = on_change(redo_changed, keep_answers)
    options = Options(
        broker,
        workers,
        budget,
        changes,
        retry_errors,
        keep_going,
        detach,
        settle_unconfirmed,
        rescore,
    )
    cut = Subset(tuple(only or ()), tuple(tags or ()), limit, reps, budget_tier, holdout)
    output = _Output(reserve_stdout(), as_json, log_json)
    benchmark = prepare(definition, cut)
    if dry_run:
        with watched(log_json=log_json) as observer:
            work = run_dry(benchmark, budget, observer)
            document = run_to_end(work, observer.interrupts)
        _conclude(document, None, output)
    with watched(log_json=log_json) as observer:
        launching = launch(benchmark, out, options, observer)
        folder = run_to_end(launching, observer.interrupts, benchmark.plan)
    _finish(folder, broker, output, detach=detach)


@command
def resume(
    run: flags.RunName,
    budget: flags.Budget = None,
    retry_errors: flags.RetryErrors = False,
    keep_going: flags.KeepGoing = False,
    settle_unconfirmed: flags.SettleUnconfirmed = None,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="By default, the one that the run used.")
    ] = None,
    workers: flags.Workers = None,
    app_dir: Annotated[
        Path | None, typer.Option(help="The folder of the agents' code, if that has moved.")
    ] = None,
    detach: flags.Detach = False,
    as_json: flags.AsJson = False,
    log_json: flags.LogJson = False,
) -> None:
    """Continue a stopped run. Nothing that it has bought is bought again."""
    from fairsweep.api import run_to_end
    from fairsweep.cli.progress import reserve_stdout, watched
    from fairsweep.scheduler.launching import launch

    options = launch.Options(
        broker, workers, budget, "refuse", retry_errors, keep_going, detach, settle_unconfirmed
    )
    output = _Output(reserve_stdout(), as_json, log_json)
    with watched(log_json=log_json) as observer:
        folder = run_to_end(launch.resume(run, options, observer, app_dir), observer.interrupts)
    _finish(folder, broker, output, detach=detach)


def _finish(folder: Path, broker: str | None, output: _Output, *, detach: bool) -> None:
    from fairsweep.ledger.reader import Ledger
    from fairsweep.narration import Narrator
    from fairsweep.reducer.reduce import result_of
    from fairsweep.watching.control import LOG_FILE, resume_in_background

    if not detach:
        with Ledger.open(folder) as ledger:
            _conclude(result_of(ledger), folder, output)
    status = resume_in_background(folder, broker, ["--log-json"] if output.log_json else [])
    narrator = Narrator(as_json=output.log_json)
    narrator.tell(f"It goes on in the background, and logs to {folder / LOG_FILE}")
    narrator.tell(f"To watch: fairsweep status {shlex.quote(str(folder))} --watch")
    if output.as_json:
        print_json(status, output.stdout)
    else:
        print(printable(folder), file=output.stdout)


def _conclude(document: "ResultDocument", folder: Path | None, output: _Output) -> NoReturn:
    from fairsweep.narration import Narrator
    from fairsweep.reducer.decisions.verdict import exit_code
    from fairsweep.reducer.document import to_json
    from fairsweep.reports.writers.printing import print_summary

    if output.as_json:
        print_json(to_json(document), output.stdout)
        if document.stop_cause:
            stopped = f"Stopped: {document.stop_cause.replace('_', ' ')}. {document.stop_detail}"
            Narrator(as_json=output.log_json).tell(stopped)
    else:
        print_summary(document, console(file=output.stdout), folder)
    raise typer.Exit(exit_code(document))


@command
def wait(run: flags.RunName, as_json: flags.AsJson = False) -> None:
    """Wait until a run finishes or stops. Then print its summary, and exit as it does."""
    from fairsweep.watching.control import wait_for

    _finish(wait_for(run), None, _Output(sys.stdout, as_json, log_json=False), detach=False)


@command
def pause(run: flags.RunName, broker: flags.BrokerUrl = None) -> None:
    """Stop a run once the answers under way are stored. `resume` goes on."""
    _stop(run, StopCause.PAUSED, broker)


@command
def cancel(
    run: flags.RunName,
    now: Annotated[
        bool, typer.Option("--now", help="Give up the calls in flight, which may still be billed.")
    ] = False,
    broker: flags.BrokerUrl = None,
) -> None:
    """Stop a run with no further call, and cancel its batches. What it has bought is kept."""
    from fairsweep.watching.control import has_unwatched_batches

    if not has_unwatched_batches(run):
        _stop(run, StopCause.CANCELLED, broker, now=now)
        return

    from fairsweep.api import run_to_end
    from fairsweep.scheduler.launching.launch import cancel_batches
    from fairsweep.scheduler.launching.session import Observer

    observer = Observer(tell=notice)
    run_to_end(cancel_batches(run, observer), observer.interrupts)


def _stop(run: str, cause: StopCause, broker: str | None, *, now: bool = False) -> None:
    from fairsweep.watching.control import CANCEL_NOW, request_stop

    if request_stop(run, CANCEL_NOW if now else cause, broker):
        when = "now" if now else "as soon as its calls in flight are stored"
        notice(f"{run} will be {cause} {when}.")
    else:
        notice(f"{run} is not running.")


@command
def worker(
    broker: flags.BrokerUrl = None,
    concurrency: Annotated[
        int, typer.Option(min=1, metavar="N", help="Tasks in flight in each process.")
    ] = 32,
    processes: Annotated[
        int, typer.Option(min=1, metavar="N", help="Worker processes: one for each core.")
    ] = 1,
    app_dir: Annotated[
        Path, typer.Option(exists=True, file_okay=False, help="Where the agents' code is.")
    ] = Path(),
    log_json: flags.LogJson = False,
) -> None:
    """Serve any run on a broker, until SIGTERM or Ctrl-C."""
    from fairsweep_workers.fleet.supervisor import serve

    if broker is None:
        raise InputError("a worker needs a broker", fix="Give --broker redis://HOST:PORT.")
    serve(broker, processes, concurrency, app_dir, log_json=log_json)
