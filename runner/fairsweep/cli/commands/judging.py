"""The commands that explain and try checks and judges, outside any run."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fairsweep.cli.output import console, print_json

Text = str | None
File = Path | None
Names = list[str] | None
Tier = Literal["trivial", "low", "medium", "high", "all"]
Budget = Annotated[float | None, typer.Option(min=0, metavar="USD", help="The most to spend.")]
BaseUrl = Annotated[Text, typer.Option(metavar="URL", help="The judge's endpoint.")]

app = typer.Typer()
command = app.command(rich_help_panel="Checks and judges")


@command
def checks(
    key: Annotated[str | None, typer.Argument(help="A check or preset to explain.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the checks and presets, or explain one."""
    from fairsweep.catalogue import check_tables, listing

    if as_json:
        print_json(listing.explanation(key) if key else listing.listing())
    elif key:
        check_tables.print_explanation(listing.explanation(key), console())
    else:
        check_tables.print_listing(listing.listing(), console())


@command
def grade(
    key: Annotated[str, typer.Option("--preset", "--check", help="A preset or a check.")],
    question: Annotated[Text, typer.Option("--input", help="What the agent was asked.")] = None,
    response: Annotated[Text, typer.Option(help="Its answer.")] = None,
    response_file: Annotated[File, typer.Option(help="Its answer, in a file.")] = None,
    reference_file: Annotated[File, typer.Option(help="The expected answer.")] = None,
    context_file: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A passage that it had. Can be repeated."),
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
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="An option of the check. Can be repeated."),
    ] = None,
    definition: Annotated[
        File, typer.Option(help="Use this definition's rubrics, composites and models.")
    ] = None,
    judge: Annotated[Text, typer.Option("--judge", "--model", help="The model to ask.")] = None,
    base_url: BaseUrl = None,
    budget: Budget = None,
    budget_tier: Annotated[Tier, typer.Option(help="Drop the parts above this tier.")] = "all",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Grade one captured answer. Exits 0 on PASS, 9 on FAIL, 10 on WARN, 11 if not measured."""
    from fairsweep.catalogue import grading
    from fairsweep.catalogue.captured import Captured
    from fairsweep.catalogue.check_tables import print_grade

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
        budget_tier=budget_tier,
    )
    graded = grading.grade(captured, choices)
    if as_json:
        print_json(graded)
    else:
        print_grade(graded, console())
    raise typer.Exit(grading.exit_code(graded))


@command
def calibrate(
    file: Annotated[
        Path | None,
        typer.Argument(help="A labelled run or file. Default: the shipped, model-labelled set."),
    ] = None,
    check: Annotated[
        Names, typer.Option(metavar="KEY", help="A check or preset. Can be repeated.")
    ] = None,
    definition: Annotated[
        Path | None, typer.Option(help="Use this definition's checks, rubrics and models.")
    ] = None,
    judge: Annotated[
        Names,
        typer.Option(
            "--judge", "--model", metavar="NAME", help="A model to ask. Repeat it to compare."
        ),
    ] = None,
    base_url: BaseUrl = None,
    verdicts: Annotated[
        Names,
        typer.Option(
            metavar="COLUMN",
            help="A column of recorded verdicts. Default: those named judge or verdict.",
        ),
    ] = None,
    label: Annotated[Text, typer.Option(metavar="COLUMN", help="The column of labels.")] = None,
    budget: Budget = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure a judge against labelled answers. Exits 9 if it falls short."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    from fairsweep.calibration import calibrate as calibrating
    from fairsweep.calibration.agreement_tables import print_calibration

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
    stderr, columns = console(stderr=True), (BarColumn(), MofNCompleteColumn(), "examples")
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        row = bar.add_task("", visible=False)
        calibration, verdict_sets = calibrating.calibrate(
            choices,
            lambda heard, total: bar.update(row, completed=heard, total=total, visible=True),
        )
    if as_json:
        print_json(calibration.model_dump())
    else:
        print_calibration(calibration, console())
    # After printing, so that a full disk cannot lose figures that were paid for.
    calibrating.keep(calibration, verdict_sets, Path())
    raise typer.Exit(calibration.exit_code)
