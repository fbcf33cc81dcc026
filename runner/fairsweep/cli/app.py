"""The `fairsweep` command."""

import importlib
import pkgutil
import sqlite3
import sys

import typer

from fairsweep.cli import commands
from fairsweep.cli.output import notice
from fairsweep_definitions.errors import FairsweepError, SetupError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def fairsweep() -> None:
    """Run benchmarks of AI agents, in one process or on Celery workers."""


for module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{module.name}").register(app)


def main() -> None:
    try:
        app(prog_name="fairsweep")
    except FairsweepError as error:
        notice(f"error: {error}")
        sys.exit(error.exit_code)
    except sqlite3.DatabaseError as error:
        fix = "Restore the run's folder from a copy. `fairsweep doctor RUN` checks one."
        notice(f"error: {SetupError(f'the ledger cannot be read: {error}', fix=fix)}")
        sys.exit(SetupError.exit_code)
