"""`fairsweep dashboard`."""

from functools import partial
from typing import Annotated

import typer

from fairsweep.cli.flags import BrokerUrl


def dashboard(
    run: Annotated[
        str | None, typer.Argument(help="The run's folder or id. Default: every run.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a token.")
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name to answer to, such as a proxy's."),
    ] = None,
    broker: BrokerUrl = None,
) -> None:
    """Serve live figures, results and cases on a web page, and /metrics for Prometheus."""
    from fairsweep.dashboard.runs import Runs
    from fairsweep.dashboard.server import serve

    serve(Runs(broker, only=run), host, port, allow_host or [], partial(print, flush=True))
