"""`fairsweep validate`: all that can be checked without a provider."""

from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli.output import notice, print_json
from fairsweep.terminal import printable


def validate(
    definition: Annotated[Path, typer.Argument(help="A YAML, JSON or TOML definition.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the outline as JSON.")] = False,
) -> None:
    """Check a definition and its files. It needs no key and spends nothing."""
    from fairsweep_definitions.planning.prepare import prepare

    outline = prepare(definition).outline()
    for warning in outline["warnings"]:
        notice(f"warning: {warning}")
    if as_json:
        print_json(outline)
        return
    print(printable(f"{definition} is valid."))
    print(f"  cases   {outline['cases']:,}")
    print(f"  reps    {outline['reps']:,}")
    print(printable(f"  arms    {', '.join(outline['arms'])}"))
    print(printable(f"  checks  {', '.join(outline['checks'])}"))
    print(f"  tasks   {outline['tasks']:,}")
