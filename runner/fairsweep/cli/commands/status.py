"""`fairsweep status` and `fairsweep runs`."""

from functools import partial
from typing import Annotated, Any

import typer

from fairsweep.cli.flags import AsJson, BrokerUrl, RunName
from fairsweep.cli.output import notice, print_json


def status(
    run: RunName,
    watch: Annotated[bool, typer.Option("--watch", help="Follow it until it stops.")] = False,
    as_json: AsJson = False,
    broker: BrokerUrl = None,
) -> None:
    """Show how far a run is, what it will cost and what it is waiting on."""
    from fairsweep.watching.status import read_status

    read = partial(read_status, run, broker)
    if as_json and not watch:
        print_json(_published(read()))
        return

    from rich.console import Console

    from fairsweep.dashboard import screen

    document = screen.watch(read, Console(stderr=as_json)) if watch else read()
    if as_json:
        print_json(_published(document))
    else:
        Console(highlight=False).print(screen.status_screen(document))


def runs(as_json: AsJson = False, broker: BrokerUrl = None) -> None:
    """List the runs under .fairsweep/runs and on the broker, newest first."""
    from rich.console import Console

    from fairsweep.dashboard.runs import Runs
    from fairsweep.dashboard.screen import runs_table

    found = Runs(broker).all()
    if as_json:
        print_json({"runs": [_published(run.status) for run in found]})
    elif found:
        Console(highlight=False).print(runs_table(found))
    else:
        notice("There are no runs here. Start one with `fairsweep run DEFINITION`.")


def _published(status: dict[str, Any]) -> dict[str, Any]:
    """The history feeds the dashboard's charts, and its shape is no promise."""
    return {name: value for name, value in status.items() if name != "history"}
