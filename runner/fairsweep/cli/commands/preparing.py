"""The commands that come before a run."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairsweep import formats
from fairsweep.cli import flags
from fairsweep.cli.output import notice, print_json, print_lines
from fairsweep.terminal import printable
from fairsweep_definitions.errors import InputError, SetupError

_EXAMPLE = (
    "help-centre needs no key or network; judged uses a model and a judge;"
    " support has tools and a simulated user;"
    " coding runs a coding agent in a sandbox; terminal runs Harbor's tasks in containers."
)

if TYPE_CHECKING:
    from fairsweep_definitions.planning.benchmark import Subset

app = typer.Typer()
command = app.command(rich_help_panel="Before spending")

_MOST_SHOWN = 1000


@command
def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path(),
    example: Annotated[str, typer.Option(metavar="NAME", help=_EXAMPLE)] = "help-centre",
) -> None:
    """Write an example benchmark into a folder. No file is ever overwritten."""
    from fairsweep_definitions.examples import DEFINITION_FILE, copy_example

    for file in copy_example(example, folder):
        print(printable(f"Wrote {file}"))
    print(printable(f"Next: fairsweep run {shlex.quote(str(folder / DEFINITION_FILE))}"))


@command
def validate(
    definition: Annotated[Path, typer.Argument(help="A YAML, JSON or TOML definition.")],
    as_json: flags.AsJson = False,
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
    for name, part in outline.get("benchmarks", {"": outline}).items():
        if name:
            print(printable(f"\n== {name} =="))
        _print_outline(part)


def _print_outline(outline: dict[str, Any]) -> None:
    print(f"  cases   {outline['cases']:,}")
    print(f"  reps    {outline['reps']:,}")
    print(printable(f"  arms    {', '.join(outline['arms'])}"))
    print(printable(f"  checks  {', '.join(outline['checks'])}"))
    print(f"  tasks   {outline['tasks']:,}")
    metadata = {"metadata": ", ".join(outline["metadata"])} if outline["metadata"] else {}
    _print_table("Each field of a case, and its column:", outline["fields"] | metadata)
    for arm, fields in outline["replay_fields"].items():
        _print_table(f"Each field that arm {arm} replays, and its column:", fields)
    first = outline["first_case"]
    _print_table(f"The first case, as arm {first['arm']} sees it:", first["sees"])
    changed = {
        arm: f"(as {seen['rephraser']} will rephrase it)" if seen["rephraser"] else seen["input"]
        for arm, seen in outline["perturbed"].items()
    }
    _print_table("Its input, as each perturbed arm sees it:", changed)
    _print_table("Its gold, which only an oracle sees:", first["gold"])


def _print_table(title: str, values: dict[str, Any]) -> None:
    if not values:
        return
    print(printable(f"\n{title}"))
    width = max(map(len, values))
    for name, value in values.items():
        text = value if isinstance(value, str) else formats.as_json(value)
        lines = formats.shortened(text, _MOST_SHOWN).splitlines() or [""]
        for index, line in enumerate(lines):
            print(printable(f"  {'' if index else name:{width}}  {line}".rstrip()))


@command
def schema(
    result: Annotated[bool, typer.Option("--result", help="Print that of a result.")] = False,
) -> None:
    """Print the JSON Schema of a definition."""
    if result:
        from fairsweep.reducer.document import result_schema

        print_json(result_schema())
    else:
        from fairsweep_definitions.planning.json_schema import definition_schema

        print_json(definition_schema())


@command
def estimate(
    definition: flags.DefinitionFile,
    pilot: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Really run this many cases, and project from them."),
    ] = None,
    detect: Annotated[
        float | None,
        typer.Option(metavar="GAP", help="Say what it takes to show this gap, such as 0.02."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The pilot's folder. `run --out` on it reuses the answers.")
    ] = None,
    broker: flags.BrokerUrl = None,
    budget: flags.Budget = None,
    only: flags.Only = None,
    tags: flags.Tags = None,
    limit: flags.Limit = None,
    reps: flags.Reps = None,
    budget_tier: flags.BudgetTier = None,
    redo_changed: flags.RedoChanged = False,
    keep_answers: flags.KeepAnswers = False,
    as_json: flags.AsJson = False,
) -> None:
    """Count a benchmark's tasks and bound its cost. Only a pilot spends anything."""
    from fairsweep.api import run_to_end
    from fairsweep.cli.progress import reserve_stdout, watched
    from fairsweep.estimate import estimate as estimates
    from fairsweep.estimate.estimate_lines import estimate_lines
    from fairsweep.scheduler.launching.launch import Options, on_change
    from fairsweep_definitions.planning.benchmark import Subset

    if out and not pilot:
        raise InputError("only a pilot stores anything", place="--out", fix="Add --pilot N.")
    if detect is not None and not pilot:
        problem = "only a pilot shows how much the arms disagree"
        raise InputError(problem, place="--detect", fix="Add --pilot N, with 30 cases or more.")
    subset = Subset(tuple(only or ()), tuple(tags or ()), limit, reps, budget_tier)
    options = Options(broker, budget_usd=budget, on_change=on_change(redo_changed, keep_answers))
    trial = estimates.Pilot(pilot, out, options, detect) if pilot else None
    stdout = reserve_stdout()
    with watched(log_json=False) as observer:
        work = estimates.estimate(definition, subset, trial, observer)
        document = run_to_end(work, observer.interrupts)
    if as_json:
        print_json(document, stdout)
    else:
        lines = list(estimate_lines(document))
        if trial:
            command = _full_run(definition, document["pilot"]["folder"], subset)
            command += " --budget USD" * (budget is not None)
            lines += ["To run it, reusing the pilot:", f"  {command}"]
        print_lines(lines, stdout)
    raise typer.Exit(document["pilot"]["exit_code"] if trial else 0)


def _full_run(definition: Path, folder: str, subset: "Subset") -> str:
    words = ["fairsweep", "run", str(definition), "--out", folder]
    given = {
        "--only": subset.only,
        "--tags": subset.tags,
        "--limit": [subset.limit],
        "--reps": [subset.reps],
    }
    for flag, values in (given | {"--budget-tier": [subset.budget_tier]}).items():
        for value in filter(None, values):
            words += [flag, str(value)]
    return shlex.join(words)


@command
def doctor(
    target: Annotated[
        str | None, typer.Argument(help="A definition, or a run's folder or id.")
    ] = None,
    broker: flags.BrokerUrl = None,
    as_json: flags.AsJson = False,
) -> None:
    """Check providers, the sandbox, the broker and a run's folder, for free. Exits 3 on a fault."""
    import asyncio

    from fairsweep.doctor import examine

    findings = asyncio.run(examine(target, broker))
    if as_json:
        print_json({"findings": [finding._asdict() for finding in findings]})
    else:
        print_lines((f"{row.state}: {row.subject}: {row.detail}" for row in findings), sys.stdout)
    if any(finding.state == "problem" for finding in findings):
        raise typer.Exit(SetupError.exit_code)


@command
def import_traces(
    files: Annotated[list[Path], typer.Argument(help="OTLP JSON files, gzipped or not.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    sample: Annotated[
        float, typer.Option(min=0, max=1, metavar="SHARE", help="The share of traces to keep.")
    ] = 1,
    partial: Annotated[
        bool, typer.Option("--partial", help="Also take traces that lack a parent span.")
    ] = False,
) -> None:
    """Turn OpenTelemetry traces into cases.jsonl and answers.jsonl."""
    from fairsweep.traces import importing

    result = importing.import_traces(
        files, output, share=sample, partial=partial, warn=lambda text: notice(f"warning: {text}")
    )
    written = f"{output / importing.CASES} and {output / importing.ANSWERS}"
    lines = [f"Wrote {formats.count(result.imported, 'trace')} to {written}.", *result.lines()]
    if result.skipped:
        lines.append(f"{output / importing.SKIPPED} names every trace that is not scored.")
    print_lines(lines, sys.stdout)
