"""All of a definition's checks as trees, in the order that they depend on each other."""

from graphlib import CycleError, TopologicalSorter

from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.checks.catalogue.tiers import apply_tier
from fairsweep_definitions.checks.catalogue.tree import Node, grow_check
from fairsweep_definitions.definition import Definition
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.mistakes import unknown


class CheckGraph:
    """`stages` lists the top-level checks, each in a later stage than all that it reads."""

    def __init__(self, definition: Definition) -> None:
        catalogue = Catalogue(definition)
        self.roots: dict[str, Node] = {}
        for name, settings in definition.checks.items():
            self.roots[name] = grow_check(name, settings, catalogue)
            apply_tier(self.roots[name], definition.budget_tier)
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
            if not any("of" in other.kind.model_fields for other in root.leaves()):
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
