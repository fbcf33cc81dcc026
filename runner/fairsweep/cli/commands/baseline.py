"""`fairsweep baseline`: a run as one small file to commit."""

from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli.output import notice


def register(app: typer.Typer) -> None:
    baseline = typer.Typer(no_args_is_help=True, help="Keep a run as a small file for `compare`.")
    baseline.command()(save)
    app.add_typer(baseline, name="baseline")


def save(
    run: Annotated[str, typer.Argument(help="A finished run's folder or id.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
) -> None:
    """Save a run's case scores, and how they were measured."""
    from fairsweep.comparison.baseline import save_baseline
    from fairsweep.comparison.capture import capture

    save_baseline(capture(run), output)
    notice(f"Wrote {output}")
