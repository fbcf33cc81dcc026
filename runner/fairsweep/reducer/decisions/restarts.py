"""The warning about an arm whose requests differed when its answers started again."""

from collections.abc import Iterator

from fairsweep.formats import count, money
from fairsweep.ledger.journal import divergences
from fairsweep.ledger.reader import Ledger
from fairsweep_workers.coordinator.events import NANO


def restart_cautions(ledger: Ledger) -> Iterator[str]:
    for arm, answers, calls, cost, case, difference in divergences(ledger):
        price = f" ({money(cost / NANO)})" if cost else ""
        first = f" The first difference, in case {case}: {difference}." if difference else ""
        yield (
            f"{arm} made other requests when {count(answers, 'answer')} started again, so"
            f" {count(calls, 'stored call')}{price} went to waste.{first}"
            " Keep clocks and random values out of its requests."
        )
