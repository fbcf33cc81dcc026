"""Starting a stopper for the runs that have one. Other runs import neither numpy nor scipy."""

from typing import TYPE_CHECKING

from fairsweep.ledger.records import LOOKED_AT_KEY
from fairsweep.ledger.writer import LedgerWriter

if TYPE_CHECKING:
    from fairsweep.stopping.stopper import Stopper


def start_stopper(ledger: LedgerWriter) -> "Stopper | None":
    """A stopper that has decided all that the stored results allow. A dry run has none."""
    settings = ledger.plan.definition.stop_early
    if settings is None or ledger.meta("state")["mock"]:
        return None
    from fairsweep.stopping.stopper import Stopper
    from fairsweep.stopping.waves import reach_of

    stopper = Stopper(ledger, settings, reach_of(ledger.plan, ledger.meta(LOOKED_AT_KEY) or 0))
    stopper.catch_up()
    return stopper
