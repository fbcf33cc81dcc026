"""`holdout`: cases that are set aside, so that a prompt tuned on the rest cannot grade itself."""

import hashlib
from collections.abc import Sequence

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.planning.clusters import group_of
from fairsweep_definitions.schema.definition import Definition


def side_of(ordered: list[Case], definition: Definition, *, held_out: bool) -> list[Case]:
    """The cases that are held out, or the rest.

    Each draws its own lot, so the share is not exact, but a new case never moves an old one across.
    """
    if definition.holdout is None:
        if held_out:
            fix = "Set a share aside in the definition, as with `holdout: 0.3`."
            raise InputError("no case is held out", place="--holdout", fix=fix)
        return ordered
    lots = [_lot(definition.seed, unit) for unit in _units(ordered, definition.cluster)]
    aside = [lot < definition.holdout for lot in lots]
    if len(set(aside)) < 2:
        units = "groups" if definition.cluster else "cases"
        raise InputError(
            f"this share sets {'all' if aside[0] else 'none'} of the {units} aside",
            place="holdout",
            fix=f"Add {units}, or choose another share.",
        )
    return [case for case, is_aside in zip(ordered, aside, strict=True) if is_aside == held_out]


def _units(cases: Sequence[Case], cluster: str | None) -> list[str]:
    """What draws each case's lot. A case's group, or its twin, would give it away."""
    own = {case.id: (cluster and group_of(case, cluster)) or case.id for case in cases}
    joined: dict[str, str] = {}

    def first(unit: str) -> str:
        while unit in joined:
            unit = joined[unit]
        return unit

    for case in cases:
        if case.paired_with in own:
            low, high = sorted(first(own[each]) for each in (case.id, str(case.paired_with)))
            if low != high:
                joined[high] = low
    return [first(unit) for unit in own.values()]


def _lot(seed: int, unit: str) -> float:
    drawn = hashlib.sha256(f"holdout:{seed}:{unit}".encode()).digest()
    return int.from_bytes(drawn[:8]) / 2**64
