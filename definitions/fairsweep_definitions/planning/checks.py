"""From a definition's checks to the planned checks that workers and the reducer share."""

from collections.abc import Sequence
from pathlib import Path

from fairsweep_definitions.checks.catalogue.graph import CheckGraph, dropped_below, tier_note
from fairsweep_definitions.checks.catalogue.tree import Node
from fairsweep_definitions.checks.core.versions import corrections_of
from fairsweep_definitions.checks.judge.prompt import rubric_hash
from fairsweep_definitions.data.cases import Case, shuffled
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.planning import check_validation
from fairsweep_definitions.planning.sources import source_digests
from fairsweep_definitions.schema.definition import Definition, Gate
from fairsweep_definitions.schema.endpoints import check_model_name
from fairsweep_definitions.schema.plan import PlannedCheck

POOLED_NOTE = "One figure over all of an arm's answers, so it counts as one measured case."


def plan_checks(
    definition: Definition, cases: Sequence[Case], folder: Path
) -> tuple[dict[str, PlannedCheck], list[str]]:
    """Every check and part, and warnings. Files that they name are read into `definition`."""
    check_validation.inline_files(definition, folder)
    planner = _Planner(definition, cases, folder)
    for stage in planner.graph.stages:
        for name in stage:
            planner.plan_root(name)
    roots = planner.graph.roots.values()
    checks = {node.name: planner.planned[node.name] for root in roots for node in root.walk()}
    return checks, planner.warnings + check_validation.unread_gold(planner.graph.leaves, cases)


class _Planner:
    def __init__(self, definition: Definition, cases: Sequence[Case], folder: Path) -> None:
        self.definition, self.cases, self.folder = definition, cases, folder
        self.graph = CheckGraph(definition)
        self.planned: dict[str, PlannedCheck] = {}
        self.warnings: list[str] = []
        self.has_judge = definition.judge is not None or any(
            leaf.asks_judge == "always" and leaf.judge is None for leaf in self.graph.leaves
        )

    def plan_root(self, name: str) -> None:
        root, settings = self.graph.roots[name], self.definition.checks[name]
        cases = [case for case in self.cases if case.is_within(settings.tags)]
        if settings.tags and not cases:
            self.warnings.append(f"No case carries any of the tags of check {name}.")
        testable: set[str] = set()
        for node in reversed(list(root.walk())):
            if node.parts:
                self.planned[node.name] = self._composite(node)
                continue
            own = [] if node.skip else check_validation.testable_cases(node, cases, self.warnings)
            testable.update(case.id for case in own)
            self.planned[node.name] = self._leaf(node, own)
        sample = None
        if settings.sample is not None and settings.sample < len(testable):
            order = shuffled((case for case in cases if case.id in testable), self.definition.seed)
            sample = frozenset(case.id for case in order[: settings.sample])
        scoring = self._scoring(name)
        with at(f"checks.{name}"):
            sources = source_digests(settings.sources or [], self.folder)
        for node in root.walk():
            planned = self.planned[node.name]
            planned.tags, planned.sample = settings.tags or None, sample
            planned.collapse = settings.collapse or self.definition.collapse
            planned.identity = digest(
                planned.identity, scoring, version=settings.version, sources=sources
            )
            planned.reads_unseen = not sources and check_validation.runs_users_code(node)
        top = self.planned[name]
        top.version, top.code = settings.version or top.version, top.code | sources
        if settings.gate is None:
            top.must_pass = settings.preset is not None or root.card.kind == "preset"
        elif settings.gate != "none":
            top.gates = [settings.gate] if isinstance(settings.gate, Gate) else settings.gate
        if note := tier_note(root, self.definition.budget_tier):
            self.warnings.append(f"Check {name}: {note}")

    def _scoring(self, name: str) -> list[object]:
        """What shapes the results of a whole tree."""
        settings = self.definition.checks[name]
        others = sorted({*settings.needs, *self.graph.reads[name]})
        return [
            sorted(settings.tags or []),
            settings.sample and [settings.sample, self.definition.seed],
            [self.planned[other].identity for other in others],
            self.definition.on_agent_error,
            self.definition.on_filtered,
        ]

    def _common(self, node: Node, *identity: object) -> PlannedCheck:
        parent = node.name.rpartition("/")[0] or None
        card = node.card
        return PlannedCheck(
            name=node.name,
            parent=parent,
            type=card.key,
            version=card.version,
            corrections=corrections_of(card),
            threshold=node.threshold,
            identity=digest(card.key, card.version, node.threshold, bool(node.skip), identity),
            weight=node.weight if parent else None,
            effect=node.effect if parent else None,
            optional=node.optional,
            skipped=bool(node.skip),
            recommendation=card.recommendation.strip(),
            notes=[f"Skipped: {node.skip}"] if node.skip else [],
        )

    def _composite(self, node: Node) -> PlannedCheck:
        parts = [self.planned[part.name] for part in node.parts]
        total = sum(part.weight for part in node.parts)
        for part, grown in zip(parts, node.parts, strict=True):
            part.weight = round(grown.weight / total, 12)
        shape = {
            part.name.rpartition("/")[2]: [part.identity, part.weight, part.effect, part.optional]
            for part in parts
        }
        planned = self._common(node, shape, node.card.caps)
        planned.composite, planned.caps = True, node.card.caps
        planned.dropped = dropped_below(node, "FG")
        planned.judges = list(dict.fromkeys(judge for part in parts for judge in part.judges))
        planned.code = {path: content for part in parts for path, content in part.code.items()}
        for grown in node.parts:
            if grown.skip and not node.skip:
                planned.notes.append(f"{grown.name.rpartition('/')[2]} is skipped: {grown.skip}")
        if note := tier_note(node, self.definition.budget_tier):
            planned.notes.append(note)
        return planned

    def _leaf(self, leaf: Node, cases: Sequence[Case]) -> PlannedCheck:
        if leaf.skip:
            return self._common(leaf)
        card = leaf.card
        code = check_validation.admitted_code(leaf, self.folder)
        options = leaf.options.identity()
        rubric = rubric_hash(card, options.get("criteria")) if card.rubric else None
        votes = leaf.setup.votes if rubric else 1
        bands = [card.review, card.severity, leaf.code_only and bool(rubric)]
        planned = self._common(leaf, options, code, rubric, votes, bands)
        planned.floor = check_validation.admitted_floor(leaf, cases)
        planned.code, planned.votes = code, votes
        planned.of = leaf.values.get("of") if "of" in leaf.kind.model_fields else None
        planned.judges = self._judges(leaf, planned.of)
        if check_validation.takes_judge(leaf, self.folder):
            planned.judges, planned.asks_freely = [leaf.judge], True
        if rubric and planned.judges:
            planned.rubric, planned.rubric_hash = card.key, rubric
        planned.scope = leaf.kind.scope
        if planned.scope == "run":
            planned.notes.append(POOLED_NOTE)
        if planned.scope == "reps" and self.definition.reps < 2:
            self.warnings.append(f"Check {leaf.name} needs two reps or more, and there is one.")
        return planned

    def _judges(self, leaf: Node, of: str | None) -> list[str | None]:
        check_model_name(leaf.judge, self.definition, f"{leaf.place}.judge")
        if leaf.kind.scope == "run" and of is not None:
            return self._judges_under_test(leaf, self.planned[of])
        if leaf.asks_judge == "never":
            return []
        if leaf.asks_judge == "always" or leaf.judge or self.has_judge:
            return [leaf.judge]
        return []

    def _judges_under_test(self, leaf: Node, judged: PlannedCheck) -> list[str | None]:
        if judged.rubric is None:
            problem = f"{judged.name} is not a single judged check"
            raise InputError(problem, place=f"{leaf.place}.of", fix="Name a check with a rubric.")
        others = leaf.options.identity().get("judges", [])
        for name in others:
            check_model_name(name, self.definition, f"{leaf.place}.judges")
        return list(dict.fromkeys([*judged.judges, *others]))
