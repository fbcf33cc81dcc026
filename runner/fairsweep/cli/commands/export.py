"""`fairsweep export`: a run's results as rows, or its cases as a case file."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli.flags import RunName
from fairsweep.cli.output import notice


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    CASES = "cases"


def export(
    run: RunName,
    form: Annotated[
        Format | None,
        typer.Option("--format", help="By default csv for an --output named so, else jsonl."),
    ] = None,
    failed: Annotated[
        bool, typer.Option("--failed", help="Only what a live arm was measured not to pass.")
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write, in place of stdout.")
    ] = None,
) -> None:
    """Write a row for each (arm, rep, case, check), or the cases as JSON Lines."""
    from fairsweep.export import write_export
    from fairsweep.ledger.reader import Ledger
    from fairsweep.output_file import writing

    implied = Format.CSV if output and output.suffix.lower() == ".csv" else Format.JSONL
    with Ledger.open(run) as ledger, writing(output) as stream:
        write_export(ledger, stream, form=form or implied, failed=failed)
    if output:
        notice(f"Wrote {output}")
