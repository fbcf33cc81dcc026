"""`fairsweep schema`: the JSON Schemas of a definition and of a result."""

from typing import Annotated

import typer

from fairsweep.cli.output import print_json


def schema(
    result: Annotated[bool, typer.Option("--result", help="That of the result document.")] = False,
) -> None:
    """Print the JSON Schema of a definition."""
    if result:
        from fairsweep.reducer.document import result_schema

        print_json(result_schema())
    else:
        from fairsweep_definitions.schema import definition_schema

        print_json(definition_schema())
