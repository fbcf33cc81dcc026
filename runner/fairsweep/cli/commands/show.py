"""`fairsweep show`: one case of a run."""

from typing import Annotated

import typer

from fairsweep.cli.output import print_json


def show(
    run: Annotated[str, typer.Argument(help="A run's folder or id.")],
    case: Annotated[str, typer.Argument(help="The case's id.")],
    arm: Annotated[list[str] | None, typer.Option(help="Only this arm. Can be repeated.")] = None,
    rep: Annotated[int | None, typer.Option(min=1, help="Only this rep.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the case as JSON.")] = False,
) -> None:
    """Show a case with every arm's answers, tool calls, results and receipts."""
    from rich.console import Console

    from fairsweep.ledger.reader import Ledger
    from fairsweep.reports.case_view import case_view, narrowed
    from fairsweep.reports.writers.text import print_case

    with Ledger.open(run) as ledger:
        view = narrowed(case_view(ledger, case), arm or [], rep)
    if as_json:
        print_json(view)
    else:
        print_case(view, Console())
