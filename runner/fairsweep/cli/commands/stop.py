"""`fairsweep pause` and `cancel`."""

from typing import Literal

from fairsweep.cli import flags
from fairsweep.cli.output import notice


def pause(run: flags.RunName, broker: flags.BrokerUrl = None) -> None:
    """Stop a run once the answers under way are stored. `resume` goes on."""
    _stop(run, "paused", broker)


def cancel(run: flags.RunName, broker: flags.BrokerUrl = None) -> None:
    """Stop a run with no further call, even for answers under way. What it has bought is kept."""
    _stop(run, "cancelled", broker)


def _stop(run: str, cause: Literal["paused", "cancelled"], broker: str | None) -> None:
    from fairsweep.watching.control import request_stop

    if request_stop(run, cause, broker):
        notice(f"{run} will be {cause} as soon as its calls in flight are stored.")
    else:
        notice(f"{run} is not running.")
