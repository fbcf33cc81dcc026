"""The commands that set one run beside another."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import console, notice, print_json

if TYPE_CHECKING:
    from fairsweep.reports.view.blocks import Report

app = typer.Typer()
command = app.command(rich_help_panel="Across runs")
baseline = typer.Typer(no_args_is_help=True, help="Keep a run as a small file for `compare`.")
app.add_typer(baseline, name="baseline", rich_help_panel="Across runs")

Format = Annotated[Literal["text", "md", "json"], typer.Option("--format", help="How to print it.")]


def _a_score(value: float | None) -> float | None:
    if value is not None and not 0 <= value < 1:
        raise typer.BadParameter("it must be a score from 0 to under 1. For 5 points, give 0.05.")
    return value


@command
def compare(
    before: Annotated[str, typer.Argument(help="The earlier run, or a baseline file.")],
    after: Annotated[str, typer.Argument(help="The later run, or a baseline file.")],
    as_json: flags.AsJson = False,
    form: Format = "text",
    arms: Annotated[
        list[str] | None,
        typer.Option("--arm", metavar="A:B", help="Pair A of the first run with B of the second."),
    ] = None,
    fail_on_regression: Annotated[
        bool,
        typer.Option(
            "--fail-on-regression", help="Exit 9 if an arm got worse; 11 if gaps could hide it."
        ),
    ] = False,
    max_drop: Annotated[
        float | None,
        typer.Option(
            "--max-drop",
            metavar="SCORE",
            callback=_a_score,
            help="Exit 9 unless a drop of this much, such as 0.05, is ruled out.",
        ),
    ] = None,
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
    from fairsweep.comparison.compare import EXIT_INCOMPARABLE, compare_runs, exit_code
    from fairsweep.comparison.layout import lay_out
    from fairsweep.comparison.suites import pair_benchmarks, worst_code

    sides, removed = pair_benchmarks(before, after)
    compare_sides = partial(
        compare_runs,
        arms=arms or (),
        strict=strict,
        shared_cases=shared_cases,
        allow_incomparable=allow_incomparable,
        max_drop=max_drop,
    )
    found = {name: compare_sides(*map(baseline_from, pair)) for name, pair in sides.items()}
    if as_json or form == "json":
        documents = {name: comparison.model_dump() for name, comparison in found.items()}
        print_json(documents.get("") or {"benchmarks": documents, "removed": removed})
    else:
        for comparison in found.values():
            _print(lay_out(comparison), form)
    codes = [exit_code(each, fail_on_regression=fail_on_regression) for each in found.values()]
    if removed and not allow_incomparable:
        notice(f"The second run removed {', '.join(removed)}; --allow-incomparable accepts that.")
        codes.append(EXIT_INCOMPARABLE)
    raise typer.Exit(worst_code(codes))


@command
def trend(
    runs: Annotated[
        list[str],
        typer.Argument(
            help="One run, to find the others of its name; or runs and baselines in order."
        ),
    ],
    as_json: flags.AsJson = False,
    form: Format = "text",
) -> None:
    """Show a benchmark's scores run by run, and where the runs stop being comparable."""
    from fairsweep.comparison.baseline import baseline_from
    from fairsweep.comparison.trend import runs_beside, trend_of
    from fairsweep.comparison.trend_layout import lay_out_trend

    if len(runs) == 1 and not Path(runs[0]).is_file():
        runs = [str(folder) for folder in runs_beside(runs[0])] or runs
    found = trend_of(map(baseline_from, runs))
    if as_json or form == "json":
        print_json(found.model_dump())
    else:
        _print(lay_out_trend(found), form)


def _print(report: "Report", form: str) -> None:
    from fairsweep.output_file import writing
    from fairsweep.reports.writers.markdown import render_markdown
    from fairsweep.reports.writers.printing import print_report

    if form == "md":
        with writing(None) as stream:
            stream.write(render_markdown(report))
    else:
        print_report(report, console())


@baseline.command()
def save(
    run: Annotated[str, typer.Argument(help="A finished run's folder or id.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
) -> None:
    """Save a run's case scores, and how they were measured."""
    from fairsweep.comparison.baseline import capture, save_baseline

    save_baseline(capture(run), output)
    notice(f"Wrote {output}")
