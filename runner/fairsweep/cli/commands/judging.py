"""The commands that explain and try checks and judges, and have people label answers for them."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import console, notice, print_json
from fairsweep_definitions.errors import InputError

Text = str | None
File = Path | None
Names = list[str] | None
Tier = Literal["trivial", "low", "medium", "high", "all"]
BaseUrl = Annotated[Text, typer.Option(metavar="URL", help="The judge's endpoint.")]

app = typer.Typer()
command = app.command(rich_help_panel="Checks and judges")


@command
def checks(
    key: Annotated[str | None, typer.Argument(help="A check or preset to explain.")] = None,
    as_json: flags.AsJson = False,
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
    budget: flags.Budget = None,
    budget_tier: Annotated[Tier, typer.Option(help="Drop the parts above this tier.")] = "all",
    as_json: flags.AsJson = False,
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
        File, typer.Option(help="Use this definition's checks, rubrics and models.")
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
    budget: flags.Budget = None,
    as_json: flags.AsJson = False,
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


@command
def label(
    run: flags.RunName,
    check: Annotated[
        Text, typer.Option(metavar="NAME", help="The check. Default: the only judged one.")
    ] = None,
    draw: Annotated[
        int | None, typer.Option(metavar="N", help="Draw this many unlabelled answers at random.")
    ] = None,
    arm: Annotated[
        Names, typer.Option(metavar="NAME", help="Draw only from this arm. Can be repeated.")
    ] = None,
    output: Annotated[
        File, typer.Option("--output", "-o", help="The CSV sheet to write, in place of stdout.")
    ] = None,
    sheet: Annotated[File, typer.Option("--import", help="Read the labels of this sheet.")] = None,
    by: Annotated[
        Text, typer.Option(metavar="NAME", help="Who gave them. Default: your login.")
    ] = None,
    as_json: flags.AsJson = False,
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
        ledger.require_one_benchmark()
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
