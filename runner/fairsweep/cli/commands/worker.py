"""`fairsweep worker`."""

from pathlib import Path
from typing import Annotated

import typer

from fairsweep.cli import flags
from fairsweep_definitions.errors import InputError


def worker(
    broker: flags.BrokerUrl = None,
    concurrency: Annotated[int, typer.Option(min=1, help="Tasks in flight in each process.")] = 32,
    processes: Annotated[int, typer.Option(min=1, help="Use one for each core.")] = 1,
    app_dir: Annotated[
        Path, typer.Option(exists=True, file_okay=False, help="Where the agents' code is.")
    ] = Path(),
    log_json: flags.LogJson = False,
) -> None:
    """Serve any run on a broker, until SIGTERM or Ctrl-C."""
    from fairsweep_workers.fleet.supervisor import serve

    if broker is None:
        raise InputError("a worker needs a broker", fix="Give --broker redis://HOST:PORT.")
    serve(broker, processes, concurrency, app_dir, log_json=log_json)
