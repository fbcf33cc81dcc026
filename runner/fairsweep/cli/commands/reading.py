"""The commands that read a stored run."""

from typing import Annotated, Literal

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import console, notice, print_json

app = typer.Typer()
command = app.command(rich_help_panel="Reading a run")


@command
def report(
    run: flags.RunName,
    formats: Annotated[
        str | None,
        typer.Option(
            "--format",
            help="text, json, md, html, pdf or junit, or several with commas. "
            "By default the suffix of --output decides, or else text.",
        ),
    ] = None,
    output: flags.OutputFile = None,
) -> None:
    """Write a run's report. It costs nothing, and exits 0 whatever the verdict."""
    from fairsweep.reports.render import destinations, write_reports

    files = destinations(formats, output)
    write_reports(run, files)
    for file in filter(None, files.values()):
        notice(f"Wrote {file}")


@command
def show(
    run: flags.RunName,
    case: Annotated[str, typer.Argument(help="The case's id; in a suite, BENCHMARK/ID.")],
    arm: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this arm. Can be repeated.")
    ] = None,
    rep: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only this rep.")] = None,
    as_json: flags.AsJson = False,
) -> None:
    """Show a case with every arm's answers, tool calls, results and model calls."""
    from fairsweep.ledger.reader import Ledger
    from fairsweep.reducer.cases.repeats import without_repeats
    from fairsweep.reducer.cases.view import case_view, narrowed
    from fairsweep.reports.writers.printing import print_case

    with Ledger.open(run) as ledger:
        if ledger.benchmarks and "/" in case:
            benchmark, _, case = case.partition("/")
            run = str(ledger.folder / benchmark)
    with Ledger.open(run) as ledger:
        ledger.require_one_benchmark()
        view = narrowed(case_view(ledger, case), arm or [], rep)
    if as_json:
        print_json(without_repeats(view))
    else:
        print_case(view, console())


@command
def export(
    run: flags.RunName,
    form: Annotated[
        Literal["jsonl", "csv", "parquet", "cases", "calls", "atif"] | None,
        typer.Option("--format", help="By default, what the name of --output says, or jsonl."),
    ] = None,
    failed: Annotated[
        bool, typer.Option("--failed", help="Only what a live arm was measured not to pass.")
    ] = False,
    check: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this check's results, or failures.")
    ] = None,
    suspects: Annotated[
        bool,
        typer.Option("--suspects", help="The cases whose gold is probably wrong, as JSON Lines."),
    ] = False,
    output: flags.OutputFile = None,
) -> None:
    """Write a row for each (arm, rep, case, check), or the cases, calls or ATIF trajectories."""
    from fairsweep.export import export_to, format_for
    from fairsweep.ledger.reader import Ledger
    from fairsweep_definitions.errors import InputError

    chosen = form or format_for(output)
    if suspects and chosen != "jsonl":
        raise InputError("suspects are written as JSON Lines", fix="Use `--output FILE.jsonl`.")
    with Ledger.open(run) as ledger:
        export_to(
            ledger, output, form="suspects" if suspects else chosen, failed=failed, check=check
        )
    if output:
        notice(f"Wrote {output}")
