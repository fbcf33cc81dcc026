"""All of a definition's checks as trees, cut to the budget tier, in the order that they run."""

from graphlib import CycleError, TopologicalSorter
from typing import Any, get_args

from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.checks.catalogue.tree import Node, grow_check
from fairsweep_definitions.checks.core.card import Tier
from fairsweep_definitions.checks.core.wording import listed
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import unknown
from fairsweep_definitions.schema.definition import Definition


class CheckGraph:
    """A definition's checks. Each is in a later one of `stages` than all that it reads."""

    def __init__(self, definition: Definition, frozen: dict[str, Any] | None = None) -> None:
        catalogue = Catalogue(definition, frozen)
        self.cards = catalogue.used
        self.roots: dict[str, Node] = {}
        for name, settings in definition.checks.items():
            self.roots[name] = grow_check(name, settings, catalogue)
            apply_tier(self.roots[name], definition.budget_tier)
        self.leaves = [leaf for root in self.roots.values() for leaf in root.leaves()]
        self.needs = {name: settings.needs for name, settings in definition.checks.items()}
        self.reads = {name: self._checks_read(root) for name, root in self.roots.items()}
        for name, needs in self.needs.items():
            for needed in needs:
                self._require_readable(needed, f"checks.{name}.needs")
        self.stages = self._in_stages()

    def _checks_read(self, root: Node) -> list[str]:
        read = []
        for leaf in root.leaves():
            if leaf.skip:
                continue
            if leaf.kind.reads_a_check and "of" not in leaf.values:
                leaf.values["of"] = self._default_subject(leaf)
            if "of" in leaf.kind.model_fields and (other := leaf.values.get("of")) is not None:
                self._require_readable(str(other), f"{leaf.place}.of")
                leaf.values["of"] = str(other)
                read.append(str(other))
        return read

    def _default_subject(self, leaf: Node) -> str:
        for name, root in self.roots.items():
            kinds = [other.kind for other in root.leaves()]
            if not any("of" in kind.model_fields or kind.scope == "arms" for kind in kinds):
                return name
        raise InputError(
            f"{leaf.card.key} reads another check's results, and there is no other",
            place=leaf.place,
            fix="Add a check, and name it with `of`.",
        )

    def _require_readable(self, name: str, place: str) -> None:
        if name not in self.roots:
            raise unknown("check", name, self.roots, place)
        if any(leaf.kind.scope != "answer" for leaf in self.roots[name].leaves()):
            problem = f"{name} has no result until several answers are in"
            raise InputError(problem, place=place, fix="Name a check of single answers.")

    def _in_stages(self) -> list[list[str]]:
        sorter = TopologicalSorter(
            {name: self.needs[name] + self.reads[name] for name in self.roots}
        )
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = error.args[1]
            raise InputError(
                f"these checks wait for each other: {' > '.join(cycle)}",
                place=f"checks.{cycle[0]}",
                fix="Remove one `needs` or `of`.",
            ) from None
        stages = []
        while ready := sorter.get_ready():
            stages.append(list(ready))
            sorter.done(*ready)
        return stages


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
