"""The command that has people label a run's answers."""

from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import console, notice, print_json
from fairsweep_definitions.errors import InputError

app = typer.Typer()
command = app.command(rich_help_panel="Checks and judges")


@command
def label(
    run: flags.RunName,
    check: Annotated[
        str | None, typer.Option(metavar="NAME", help="The check. Default: the only judged one.")
    ] = None,
    draw: Annotated[
        int | None, typer.Option(metavar="N", help="Draw this many unlabelled answers at random.")
    ] = None,
    arm: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Draw only from this arm. Can be repeated."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The CSV sheet to write, in place of stdout."),
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option("--import", help="Read the labels of this sheet.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who gave them. Default: your login.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Draw a blind sample to label, import its labels, or show the scores that they correct."""
    from fairsweep.labelling import drawing, messages
    from fairsweep.labelling.sheet import import_sheet, write_sheet
    from fairsweep.ledger.reader import Ledger
    from fairsweep.reducer.document import to_json
    from fairsweep.reducer.reduce import renewed_result
    from fairsweep.reports.writers.terminal import print_blocks

    _refuse_unless(draw is not None, "--draw", {"--output": output, "--arm": arm})
    _refuse_unless(sheet is not None, "--import", {"--by": by})
    if draw is not None and (sheet or as_json):
        other = "--import" if sheet else "--json"
        raise InputError(f"it cannot go with {other}", place="--draw", fix="Give one at a time.")
    with Ledger.open(run) as ledger:
        if draw is not None:
            drawn = drawing.draw(ledger, drawing.chosen_check(ledger.plan, check), draw, arm or ())
            write_sheet(ledger, drawn, output)
            notice(messages.after_draw(run, drawn, draw, output))
            return
        check = None if check is None else drawing.chosen_check(ledger.plan, check)
        if sheet is not None:
            notice(messages.after_import(import_sheet(ledger, sheet, by, check)))
        document = renewed_result(ledger)
    if as_json:
        print_json(to_json(document))
    else:
        print_blocks(console(), list(messages.figures(run, document, check)))


def _refuse_unless(given: bool, needed: str, options: dict[str, object]) -> None:
    for name, value in options.items():
        if value and not given:
            raise InputError(f"it goes with {needed}", place=name, fix="Add that, or leave it out.")
