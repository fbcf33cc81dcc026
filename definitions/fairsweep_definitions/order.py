"""The seeded order of cases. Samples are its first cases, so larger ones contain smaller ones."""

import hashlib
from collections.abc import Iterable

from fairsweep_definitions.cases import Case


def shuffled(cases: Iterable[Case], seed: int) -> list[Case]:
    """Cases in an order that depends on their ids alone, so adding one moves no other."""
    return sorted(cases, key=lambda case: hashlib.sha256(f"{seed}:{case.id}".encode()).digest())
