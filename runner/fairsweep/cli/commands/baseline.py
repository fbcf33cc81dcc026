"""`fairsweep baseline`: a run as one small file to commit."""

from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli.output import notice


def save(
    run: Annotated[str, typer.Argument(help="A finished run's folder or id.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
) -> None:
    """Save a run's case scores, and how they were measured."""
    from fairsweep.comparison.baseline import save_baseline
    from fairsweep.comparison.capture import capture

    save_baseline(capture(run), output)
    notice(f"Wrote {output}")
