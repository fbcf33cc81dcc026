"""The `fairsweep` command."""

import io
import sqlite3
import sys
from typing import Annotated

import typer

from fairsweep.cli.commands import comparing, judging, preparing, reading, running, watching
from fairsweep.cli.output import notice
from fairsweep_definitions import __version__
from fairsweep_definitions.errors import FairsweepError, SetupError
from fairsweep_workers.processes.garbage_collector import collect_less_often

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for panel in (preparing, running, watching, reading, judging, comparing):
    app.add_typer(panel.app)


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
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As on stderr, a character that the terminal's encoding lacks is spelled out.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="fairsweep")
    except FairsweepError as error:
        notice(f"error: {error}")
        sys.exit(error.exit_code)
    except sqlite3.DatabaseError as error:
        fix = "Restore the run's folder from a copy. `fairsweep doctor RUN` checks one."
        notice(f"error: {SetupError(f'the ledger cannot be read: {error}', fix=fix)}")
        sys.exit(SetupError.exit_code)
