"""`fairsweep init`: an example to start from."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from fairsweep.terminal import printable

_EXAMPLE = "help-centre needs no key or network; judged uses a model and a judge."


def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path(),
    example: Annotated[str, typer.Option(help=_EXAMPLE)] = "help-centre",
) -> None:
    """Write an example benchmark into a folder. No file is ever overwritten."""
    from fairsweep_definitions.examples import DEFINITION_FILE, copy_example

    for file in copy_example(example, folder):
        print(printable(f"Wrote {file}"))
    print(printable(f"Next: fairsweep run {shlex.quote(str(folder / DEFINITION_FILE))}"))
