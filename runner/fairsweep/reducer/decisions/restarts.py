"""The warning about an arm whose requests differed when its answers started again."""

from collections.abc import Iterator

from fairsweep.ledger.journal import divergences
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.wording import counted
from fairsweep_workers.coordinator.events import NANO


def restart_cautions(ledger: Ledger) -> Iterator[str]:
    for arm, answers, calls, cost, case, difference in divergences(ledger):
        dollars = cost / NANO
        price = f" (${dollars:,.{2 if dollars >= 0.1 else 6}f})" if cost else ""
        first = f" The first difference, in case {case}: {difference}." if difference else ""
        yield (
            f"{arm} made other requests when {counted(answers, 'answer')} started again, so"
            f" {counted(calls, 'stored call')}{price} went to waste.{first}"
            " Keep clocks and random values out of its requests."
        )
