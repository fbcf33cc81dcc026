"""`fairsweep calibrate`: how far a judge agrees with labelled answers."""

from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli.output import print_json

Names = list[str] | None


def calibrate(
    file: Annotated[
        Path | None,
        typer.Argument(help="Your labelled answers. Default: the shipped, model-labelled set."),
    ] = None,
    check: Annotated[Names, typer.Option(help="A check or preset. Can be repeated.")] = None,
    definition: Annotated[
        Path | None, typer.Option(help="Use this definition's checks, rubrics and models.")
    ] = None,
    judge: Annotated[
        Names, typer.Option("--judge", "--model", help="A model to ask. Repeat it to compare.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(help="The judge's endpoint.")] = None,
    verdicts: Annotated[
        Names,
        typer.Option(help="A column of recorded verdicts. Default: those named judge or verdict."),
    ] = None,
    label: Annotated[str | None, typer.Option(help="The column of labels.")] = None,
    budget: Annotated[float | None, typer.Option(min=0, help="The most to spend, in USD.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure a judge against labelled answers. Exits 9 if it falls short."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    from fairsweep.calibration import calibrate as calibrating
    from fairsweep.calibration.text import print_calibration

    choices = calibrating.Choices(
        file=file,
        label_column=label,
        verdict_columns=verdicts or (),
        checks=check or (),
        definition=definition,
        judges=judge or (),
        base_url=base_url,
        budget_usd=budget,
    )
    stderr, columns = Console(stderr=True), (BarColumn(), MofNCompleteColumn(), "examples")
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        row = bar.add_task("", visible=False)
        calibration, sittings = calibrating.calibrate(
            choices,
            lambda heard, total: bar.update(row, completed=heard, total=total, visible=True),
        )
    if as_json:
        print_json(calibration.model_dump())
    else:
        print_calibration(calibration, Console())
    # After printing, so that a full disk cannot lose figures that were paid for.
    calibrating.keep(calibration, sittings, Path())
    raise typer.Exit(calibration.exit_code)
