"""The commands that set one run beside another."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli.output import console, notice, print_json

app = typer.Typer()
command = app.command(rich_help_panel="Across runs")
baseline = typer.Typer(no_args_is_help=True, help="Keep a run as a small file for `compare`.")
app.add_typer(baseline, name="baseline", rich_help_panel="Across runs")


class ComparisonFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "md"
    JSON = "json"


@command
def compare(
    before: Annotated[str, typer.Argument(help="The earlier run, or a baseline file.")],
    after: Annotated[str, typer.Argument(help="The later run, or a baseline file.")],
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    form: Annotated[
        ComparisonFormat, typer.Option("--format", help="How to print it.")
    ] = ComparisonFormat.TEXT,
    arms: Annotated[
        list[str] | None,
        typer.Option("--arm", metavar="A:B", help="Pair A of the first run with B of the second."),
    ] = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit 9 when an arm got worse.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Refuse over what neither run recorded.")
    ] = False,
    shared_cases: Annotated[
        bool, typer.Option("--shared-cases", help="Accept cases that the second run added.")
    ] = False,
    allow_incomparable: Annotated[
        bool, typer.Option("--allow-incomparable", help="Pair the unchanged cases regardless.")
    ] = False,
) -> None:
    """Pair two runs case by case. Exits 13 if they did not measure the same thing."""
    from fairsweep.comparison.baseline import baseline_from
    from fairsweep.comparison.compare import compare_runs, exit_code
    from fairsweep.comparison.layout import lay_out
    from fairsweep.output_file import writing
    from fairsweep.reports.writers.markdown import render_markdown
    from fairsweep.reports.writers.text import print_report

    comparison = compare_runs(
        baseline_from(before),
        baseline_from(after),
        arms=arms or (),
        strict=strict,
        shared_cases=shared_cases,
        allow_incomparable=allow_incomparable,
    )
    if as_json or form is ComparisonFormat.JSON:
        print_json(comparison.model_dump())
    elif form is ComparisonFormat.MARKDOWN:
        with writing(None) as stream:
            stream.write(render_markdown(lay_out(comparison)))
    else:
        print_report(lay_out(comparison), console())
    raise typer.Exit(exit_code(comparison, fail_on_regression=fail_on_regression))


@baseline.command()
def save(
    run: Annotated[str, typer.Argument(help="A finished run's folder or id.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
) -> None:
    """Save a run's case scores, and how they were measured."""
    from fairsweep.comparison.baseline import capture, save_baseline

    save_baseline(capture(run), output)
    notice(f"Wrote {output}")
