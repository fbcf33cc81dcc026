"""`fairsweep report`: a stored run as a report."""

from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli.output import notice


def report(
    run: Annotated[str, typer.Argument(help="A run's folder or id.")],
    formats: Annotated[
        str | None,
        typer.Option(
            "--format",
            help="text, json, md, html, pdf or junit, or several with commas. "
            "By default the suffix of --output decides, or else text.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write, in place of stdout.")
    ] = None,
) -> None:
    """Write a run's report. It costs nothing, and exits 0 whatever the verdict."""
    from fairsweep.reports.destinations import destinations
    from fairsweep.reports.render import write_reports

    files = destinations(formats, output)
    write_reports(run, files)
    for file in filter(None, files.values()):
        notice(f"Wrote {file}")
