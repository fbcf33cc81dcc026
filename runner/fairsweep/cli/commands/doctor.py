"""`fairsweep doctor`."""

import sys
from typing import Annotated

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import print_json, print_lines
from fairsweep_definitions.errors import SetupError


def doctor(
    target: Annotated[
        str | None, typer.Argument(help="A definition, or a run's folder or id.")
    ] = None,
    broker: flags.BrokerUrl = None,
    as_json: flags.AsJson = False,
) -> None:
    """Check providers, the broker, workers and a run's folder. It costs nothing."""
    import asyncio

    from fairsweep.doctor import examine

    findings = asyncio.run(examine(target, broker))
    if as_json:
        print_json({"findings": [finding._asdict() for finding in findings]})
    else:
        print_lines((f"{row.state}: {row.subject}: {row.detail}" for row in findings), sys.stdout)
    if any(finding.state == "problem" for finding in findings):
        raise typer.Exit(SetupError.exit_code)
