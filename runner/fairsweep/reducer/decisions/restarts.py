"""What is said of an arm whose requests differed when its answers started again."""

from collections.abc import Iterator

from fairsweep.formats import count, money
from fairsweep.ledger.journal import divergences, served_despite_noise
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
    for arm, calls in served_despite_noise(ledger).items():
        yield (
            f"{arm} was served {count(calls, 'stored call')} whose requests differed only in ids,"
            " times or temporary names when it started again."
        )
