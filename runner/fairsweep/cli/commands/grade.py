"""`fairsweep grade`: one captured answer under one check or preset."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli.output import print_json

Text = str | None
File = Path | None


class Tier(StrEnum):
    TRIVIAL = "trivial"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    ALL = "all"


def grade(
    key: Annotated[str, typer.Option("--preset", "--check", help="A preset or a check.")],
    question: Annotated[Text, typer.Option("--input", help="What the agent was asked.")] = None,
    response: Annotated[Text, typer.Option(help="Its answer.")] = None,
    response_file: Annotated[File, typer.Option(help="Its answer, in a file.")] = None,
    reference_file: Annotated[File, typer.Option(help="The expected answer.")] = None,
    context_file: Annotated[
        list[Path] | None, typer.Option(help="A passage that it had. Can be repeated.")
    ] = None,
    system_file: Annotated[File, typer.Option(help="Its system prompt.")] = None,
    case_file: Annotated[
        File, typer.Option(help="One case, for its history, tools or expected tools.")
    ] = None,
    trace: Annotated[
        File, typer.Option(help="Its messages, tool calls or model calls, as JSON.")
    ] = None,
    items: Annotated[
        File, typer.Option(help="For judge-quality: rows of labels, verdicts and scores.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="An option, as KEY=VALUE. Can be repeated.")
    ] = None,
    definition: Annotated[
        File, typer.Option(help="Use this definition's rubrics, composites and models.")
    ] = None,
    judge: Annotated[Text, typer.Option("--judge", "--model", help="The model to ask.")] = None,
    base_url: Annotated[Text, typer.Option(help="The judge's endpoint.")] = None,
    budget: Annotated[float | None, typer.Option(min=0, help="The most to spend, in USD.")] = None,
    budget_tier: Annotated[Tier, typer.Option(help="Drop the parts above this tier.")] = Tier.ALL,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Grade one captured answer. Exits 0 on PASS, 9 on FAIL, 10 on WARN, 11 if not measured."""
    from rich.console import Console

    from fairsweep.catalogue import grading
    from fairsweep.catalogue.captured import Captured
    from fairsweep.catalogue.text import print_grade

    captured = Captured(
        input=question,
        response=response,
        response_file=response_file,
        reference_file=reference_file,
        context_files=context_file or (),
        system_file=system_file,
        case_file=case_file,
        trace_file=trace,
        items_file=items,
    )
    choices = grading.Choices(
        key=key,
        settings=settings or (),
        definition=definition,
        judge=judge,
        base_url=base_url,
        budget_usd=budget,
        budget_tier=budget_tier.value,
    )
    graded = grading.grade(captured, choices)
    if as_json:
        print_json(graded)
    else:
        print_grade(graded, Console())
    raise typer.Exit(grading.exit_code(graded))
