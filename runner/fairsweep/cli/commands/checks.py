"""`fairsweep checks`: the catalogue."""

from typing import Annotated

import typer

from fairsweep.cli.output import print_json


def checks(
    key: Annotated[str | None, typer.Argument(help="A check or preset to explain.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the checks and presets, or explain one."""
    from rich.console import Console

    from fairsweep.catalogue import listing, text

    if as_json:
        print_json(listing.explanation(key) if key else listing.listing())
    elif key:
        text.print_explanation(listing.explanation(key), Console())
    else:
        text.print_listing(listing.listing(), Console())
