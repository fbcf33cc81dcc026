"""The commands that follow runs as they go."""

from functools import partial
from typing import Annotated

import typer

from fairsweep.cli import flags
from fairsweep.cli.output import console, notice, print_json

app = typer.Typer()
command = app.command(rich_help_panel="Watching")


@command
def runs(as_json: flags.AsJson = False, broker: flags.BrokerUrl = None) -> None:
    """List the runs started from this folder and those on the broker, newest first."""
    from fairsweep.dashboard.runs import Runs
    from fairsweep.dashboard.screen import runs_table
    from fairsweep.ledger.database import remember_sightings
    from fairsweep.watching.advice import published

    found, broker_problem, damaged = Runs(broker).listing()
    if afar := {run.id: run.place for run in found if run.folder is None}:
        remember_sightings(afar)
    if as_json and not broker_problem:
        statuses = [published(run.status) for run in found]
        print_json({"runs": statuses, "damaged": [each._asdict() for each in damaged]})
        return
    if (found or damaged) and not as_json:
        console(highlight=False).print(runs_table(found, damaged))
    if broker_problem:
        raise broker_problem
    if not (found or damaged):
        notice("There are no runs here. Start one with `fairsweep run DEFINITION`.")


@command
def status(
    run: flags.RunName,
    watch: Annotated[bool, typer.Option("--watch", help="Follow it until it stops.")] = False,
    as_json: flags.AsJson = False,
    broker: flags.BrokerUrl = None,
) -> None:
    """Show how far a run is, what it will cost and what it is waiting on."""
    from fairsweep.watching.advice import published
    from fairsweep.watching.status import read_status

    read = partial(read_status, run, broker)
    if as_json and not watch:
        print_json(published(read()))
        return

    from fairsweep.dashboard import screen

    document = screen.watch(read, console(stderr=as_json)) if watch else read()
    if as_json:
        print_json(published(document))
    else:
        console(highlight=False).print(screen.status_screen(document), crop=False)


@command
def dashboard(
    run: Annotated[
        str | None, typer.Argument(help="The run's folder or id. Default: every run.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8765,
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS", help="The address to listen on. Any but loopback needs a token."
        ),
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name to answer to, such as a proxy's."),
    ] = None,
    broker: flags.BrokerUrl = None,
) -> None:
    """Serve live figures, results and cases on a web page, and /metrics for Prometheus."""
    from fairsweep.dashboard.runs import Runs
    from fairsweep.dashboard.server import serve

    serve(Runs(broker, only=run), host, port, allow_host or [], partial(print, flush=True))
