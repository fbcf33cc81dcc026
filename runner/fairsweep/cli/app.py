"""The `fairsweep` command."""

import sqlite3
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from fairsweep.cli.commands import (
    baseline,
    calibrate,
    checks,
    compare,
    dashboard,
    doctor,
    estimate,
    export,
    grade,
    init,
    report,
    run,
    schema,
    show,
    status,
    stop,
    validate,
    worker,
)
from fairsweep.cli.output import notice
from fairsweep_definitions import __version__
from fairsweep_definitions.errors import FairsweepError, SetupError
from fairsweep_workers.processes.garbage_collector import collect_less_often

_PANELS: dict[str, list[Callable[..., object]]] = {
    "Before spending": [
        init.init,
        validate.validate,
        schema.schema,
        estimate.estimate,
        doctor.doctor,
    ],
    "Running": [run.run, run.resume, stop.pause, stop.cancel, worker.worker],
    "Watching": [status.runs, status.status, dashboard.dashboard],
    "Reading a run": [report.report, show.show, export.export],
    "Checks and judges": [checks.checks, grade.grade, calibrate.calibrate],
    "Across runs": [compare.compare],
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)

_baseline = typer.Typer(no_args_is_help=True, help="Keep a run as a small file for `compare`.")
_baseline.command()(baseline.save)
app.add_typer(_baseline, name="baseline", rich_help_panel="Across runs")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fairsweep {__version__}")
        raise typer.Exit


@app.callback()
def fairsweep(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Run benchmarks of AI agents, in one process or on Celery workers."""


def main() -> None:
    collect_less_often()
    try:
        app(prog_name="fairsweep")
    except FairsweepError as error:
        notice(f"error: {error}")
        sys.exit(error.exit_code)
    except sqlite3.DatabaseError as error:
        fix = "Restore the run's folder from a copy. `fairsweep doctor RUN` checks one."
        notice(f"error: {SetupError(f'the ledger cannot be read: {error}', fix=fix)}")
        sys.exit(SetupError.exit_code)
