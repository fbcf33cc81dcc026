"""Finishing the checks that no single task can: over a case's reps, or over a whole arm."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from fairsweep_definitions.checks.builtin.judge_quality import JudgeCheck, Pool
from fairsweep_definitions.checks.builtin.telemetry import stability
from fairsweep_definitions.checks.catalogue.lookup import SHIPPED, Catalogue, implementation_of
from fairsweep_definitions.checks.core.check import Setup
from fairsweep_definitions.checks.scoring.composite import Scored, combine, parts_by_composite
from fairsweep_definitions.data.results import Result, not_applicable, not_measured
from fairsweep_definitions.schema.plan import Plan, PlannedCheck

Stored = dict[str, dict[str, Any]]
Reps = Mapping[int, Stored]

IN_THE_POOL = not_applicable("It counts toward the arm's one figure, which another case carries.")


class AcrossReps:
    """The checks that span answers. When `pooled`, `observe` every case before any `complete`.

    A pooled figure is one measurement, so one case carries it: were it copied to all, intervals
    and pairs would take it for many.
    """

    def __init__(self, plan: Plan) -> None:
        leaves = [check for check in plan.checks.values() if check.scope != "answer"]
        self._over_reps = [leaf for leaf in leaves if leaf.scope == "reps"]
        self._over_run = [leaf for leaf in leaves if leaf.scope == "run"]
        self.needed, self.pooled = bool(leaves), bool(self._over_run)
        catalogue = Catalogue(frozen=plan.cards)
        self._setups = {
            leaf.name: Setup(catalogue.card(SHIPPED + leaf.type), leaf.threshold) for leaf in leaves
        }
        self._checks = plan.checks
        self._parts = parts_by_composite(plan.checks)
        self._pools: dict[tuple[str, str], Pool] = {}
        self._carriers: dict[tuple[str, str], str] = {}

    def observe(self, arm: str, reps: Reps) -> None:
        for leaf, details in self._items(reps):
            kind = cast(type[JudgeCheck], implementation_of(self._setups[leaf.name].card))
            self._pools.setdefault((arm, leaf.name), kind.pool()).add(details["item"])
            self._carriers.setdefault((arm, leaf.root), details["case"])

    def complete(self, arm: str, reps: Reps) -> None:
        """Fill in one case's results in place, and combine the composites above them again."""
        changes = [*self._stabilities(reps), *self._pooled_figures(arm, reps)]
        for rep, name, result in changes:
            reps[rep][name] = result.stored()
        for rep, name, _ in changes:
            self._recombine(reps[rep], self._checks[name].parent)

    def _stabilities(self, reps: Reps) -> Iterator[tuple[int, str, Result]]:
        for leaf in self._over_reps:
            read = [Result(**stored[leaf.of]) for stored in reps.values() if leaf.of in stored]
            read = [result for result in read if result.state == "measured"]
            if len(read) < 2:
                continue
            result = self._setups[leaf.name].result(stability(read))
            for rep, stored in reps.items():
                if leaf.name in stored and stored[leaf.name]["state"] != "not_applicable":
                    yield rep, leaf.name, result

    def _items(self, reps: Reps) -> Iterator[tuple[PlannedCheck, dict[str, Any]]]:
        for leaf in self._over_run:
            for stored in reps.values():
                if "item" in (details := stored.get(leaf.name, {}).get("details", {})):
                    yield leaf, details

    def _pooled_figures(self, arm: str, reps: Reps) -> Iterator[tuple[int, str, Result]]:
        cases = {leaf.root: details["case"] for leaf, details in self._items(reps)}
        for leaf in self._over_run:
            carrier = self._carriers.get((arm, leaf.root))
            if carrier is None or leaf.root not in cases:
                continue
            for rep, stored in reps.items():
                own = Result(**stored[leaf.name])
                if cases[leaf.root] == carrier:
                    yield rep, leaf.name, self._figure(arm, leaf, own)
                elif "item" in own.details:
                    yield rep, leaf.name, IN_THE_POOL

    def _figure(self, arm: str, leaf: PlannedCheck, own: Result) -> Result:
        if own.status == "ERROR":
            return own
        if pool := self._pools.get((arm, leaf.name)):
            return pool.result(self._setups[leaf.name])
        return not_measured(own.reason)

    def _recombine(self, stored: Stored, name: str | None) -> None:
        while name is not None:
            parts = [Scored(part, Result(**stored[part.name])) for part in self._parts[name]]
            stored[name] = combine(self._checks[name], parts).stored()
            name = self._checks[name].parent
