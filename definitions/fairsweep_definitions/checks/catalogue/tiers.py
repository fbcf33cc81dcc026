"""The budget tier: dropping the parts of a composite that cost more than it allows."""

from typing import get_args

from fairsweep_definitions.checks.catalogue.tree import Node
from fairsweep_definitions.checks.core.card import Tier
from fairsweep_definitions.checks.core.wording import listed
from fairsweep_definitions.errors import InputError

TIERS: tuple[str, ...] = get_args(Tier)


def apply_tier(root: Node, tier: str) -> None:
    """A check that is not a composite was asked for by name, so it stays."""
    if tier == "all" or not root.parts:
        return
    _prune(root, tier)
    if not root.parts:
        raise InputError(
            f"the budget tier {tier!r} drops every part of {root.card.key}",
            place=root.place,
            fix="Choose a higher tier, or remove this check.",
        )


def _prune(node: Node, tier: str) -> None:
    kept = []
    for part in node.parts:
        part.code_only = tier == "trivial"
        affordable = TIERS.index(part.card.tier) <= TIERS.index(tier)
        if affordable and part.parts:
            _prune(part, tier)
            affordable = bool(part.parts)
        if affordable:
            kept.append(part)
        else:
            node.dropped.append(part)
    node.parts = kept


def dropped_below(node: Node, effects: str = "FWG") -> list[str]:
    """The paths from this node of the dropped parts that have one of these effects."""
    dropped = [part for inner in node.walk() for part in inner.dropped if part.effect in effects]
    return [part.name.removeprefix(f"{node.name}/") for part in dropped]


def tier_note(node: Node, tier: str) -> str | None:
    if not (dropped := dropped_below(node)):
        return None
    kept = listed(part.name.rpartition("/")[2] for part in node.parts)
    return f"The budget tier {tier} keeps {kept}, and drops {', '.join(dropped)}."
