"""Turning a definition into a benchmark, with every check that needs no provider."""

import inspect
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from fairsweep_definitions import __version__
from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.data.cases import GOLD, Case, shuffled
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, suggest, validated
from fairsweep_definitions.errors.origin import Origin, at
from fairsweep_definitions.files.decoding import Warn
from fairsweep_definitions.files.hub import one_revision_each, revisions_read
from fairsweep_definitions.loading import suite
from fairsweep_definitions.loading.cases import CaseReader
from fairsweep_definitions.loading.definition import from_mapping, read_mapping
from fairsweep_definitions.loading.replays import Replay
from fairsweep_definitions.planning.arms import Arms, plan_arms
from fairsweep_definitions.planning.benchmark import Benchmark, Subset
from fairsweep_definitions.planning.checks import plan_checks
from fairsweep_definitions.planning.clusters import check_cluster, metadata_key
from fairsweep_definitions.planning.controls import check_control_floors, plan_control
from fairsweep_definitions.planning.environments import plan_environment
from fairsweep_definitions.planning.extras import (
    check_batches,
    check_perturbations,
    cut_stop_early,
    plan_stop_early,
    plan_user,
)
from fairsweep_definitions.planning.gates import find_reference, plan_gates
from fairsweep_definitions.planning.harbor import (
    freeze_tasks,
    plan_tasks,
    plan_vetting,
    settle_workspace,
)
from fairsweep_definitions.planning.holdout import side_of
from fairsweep_definitions.planning.measurable import require_a_score
from fairsweep_definitions.planning.preferences import cut_preferences, plan_preferences
from fairsweep_definitions.planning.subsets import check_cut, cut_cases, cut_plan
from fairsweep_definitions.planning.suite import prepare_suite
from fairsweep_definitions.planning.unseen import unseen_columns
from fairsweep_definitions.planning.workspaces import WorkspacePlanner
from fairsweep_definitions.runtime.user_code import load_function
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.endpoints import check_models
from fairsweep_definitions.schema.kinds.kind import Draft
from fairsweep_definitions.schema.plan import Plan

Source = Definition | Mapping[str, Any] | str | Path

_WHOLE = Subset()
_METADATA_OPTION = re.compile(r"\$case\.metadata\.([^'\"]+)")


def prepare(source: Source, cut: Subset = _WHOLE) -> Benchmark:
    """Raises InputError at the first mistake. What `cut` leaves out is checked too."""
    check_cut(cut)
    if not isinstance(source, Definition):
        data, origin = (
            (source, Origin()) if isinstance(source, Mapping) else read_mapping(Path(source))
        )
        if suite.KEY in data:
            return prepare_suite(suite.suite_from(data, origin), cut, _prepare_one)
        source = from_mapping(data, origin)
    return _prepare_one(source, cut, {})


@one_revision_each()
def _prepare_one(written: Definition, cut: Subset, arm_folders: Mapping[str, str]) -> Benchmark:
    origin = written._origin
    folder = origin.folder or Path.cwd()
    warnings: list[str] = []
    with origin.locating():
        definition = _working_copy(written, cut)
        check_models(definition)
        fields_read = cache(lambda: _fields_read(definition))
        wanted = _metadata_in_use(definition)
        reader = CaseReader(written, folder, wanted, warnings.append, fields_read)
        cases = reader.read()
        if reader.tasks:
            settle_workspace(definition, written)
        draft = Draft(definition, cases, folder)
        check_cluster(definition, cases)
        _check_invariants(draft)
        _check_exposed(draft, warnings.append)
        arms = plan_arms(draft, arm_folders)
        ordered = shuffled(cases, definition.seed)
        plan_user(draft)
        plan = _plan(definition, arms, ordered, folder)
        check_perturbations(plan, arms.place)
        plan_stop_early(plan)
        plan_environment(plan, draft, arms.place)
        check_batches(plan)
        plan_preferences(plan)
        plan_tasks(plan, reader.tasks, arms.place)
        plan_vetting(plan)
        workspaces = WorkspacePlanner(plan, written, folder, warnings.append)
        workspaces.check(cases, arms.place)
        side = side_of(ordered, definition, held_out=cut.holdout)
    kept = cut_cases(side, cut)
    plan.limited = len(kept) == cut.limit and len(kept) < len(side)
    plan.held_out = cut.holdout
    if cut.only or len(kept) < len(cases):
        cut_plan(plan, arms, kept, cut)
        cut_stop_early(plan)
        cut_preferences(plan)
    with origin.locating():
        require_a_score(plan, kept)
        workspaces.freeze(kept)
        freeze_tasks(plan, kept, folder)
        replays = _read_replays(plan, arms, draft, warnings.append)
    plan.revisions = revisions_read()
    warnings += unseen_columns(plan, cases, reader.source)
    plan.warnings = list(dict.fromkeys(warnings + plan.warnings))
    ids = {case.id for case in kept}
    file = folder / origin.file.name if origin.file else None
    return Benchmark(
        plan, [case for case in cases if case.id in ids], folder, file, reader.sources, replays, cut
    )


def _working_copy(written: Definition, cut: Subset) -> Definition:
    """Validated afresh, since a caller can have changed it, and never the caller's own object."""
    data = written.model_dump(exclude={"cases"}, exclude_defaults=True, warnings=False)
    data["reps"] = cut.reps or written.reps
    data["budget_tier"] = cut.budget_tier or written.budget_tier
    return validated(Definition, data | {"cases": []})


def _metadata_in_use(definition: Definition) -> set[str]:
    checks = definition.model_dump(include={"checks", "composites"}, exclude_defaults=True)
    grouping = filter(None, [metadata_key(definition.cluster)])
    return {*definition.expose, *grouping, *_METADATA_OPTION.findall(repr(checks))}


def _fields_read(definition: Definition) -> set[str]:
    read: set[str] = set()
    for leaf in CheckGraph(definition).leaves:
        read.update(leaf.card.inputs, leaf.card.optional_inputs)
        # These compare the output with `expected`, unless they are given a `value`.
        compares = leaf.card.key == "choice" or "extract_expected" in leaf.kind.model_fields
        if compares and "value" not in leaf.values:
            read.add("expected")
        if leaf.card.key == "state" and "value" not in leaf.values:
            read.add("expected_tools")
    return read


def _check_exposed(draft: Draft, warn: Warn) -> None:
    keys = {key for case in draft.cases for key in case.metadata}
    for key in draft.definition.expose:
        if key in GOLD:
            problem = f"`{key}` is gold, which only an `oracle` arm is given"
            raise InputError(problem, place="expose", fix="Remove it.")
        if key not in keys:
            warn(f"No case has the exposed metadata {quoted(key)}. {suggest(key, sorted(keys))}")


def _plan(definition: Definition, arms: Arms, ordered: list[Case], folder: Path) -> Plan:
    if not definition.checks:
        fix = "Add one; `fairsweep checks` lists them."
        raise InputError("there are no checks", place="checks", fix=fix)
    reference = find_reference(definition, arms)
    definition.arms = {name: arm.settings for name, arm in arms.planned.items()}
    checks, warnings = plan_checks(definition, ordered, folder)
    graph = CheckGraph(definition)
    for name, arm in arms.planned.items():
        with at(arms.place(name)):
            arms.planned[name] = plan_control(arm, checks, graph, ordered)
    check_control_floors(checks, arms)
    plan = Plan(
        fairsweep_version=__version__,
        definition=definition,
        arms=dict(arms.planned),
        checks=checks,
        reference=reference,
        warnings=warnings,
        cards=graph.cards,
    )
    plan_gates(plan, arms, ordered)
    if reference is None:
        plan.warnings.append("Every arm is a control, so no agent is measured.")
    return plan


def _read_replays(plan: Plan, arms: Arms, draft: Draft, warn: Warn) -> dict[str, Replay]:
    ids = {case.id for case in draft.cases}
    replays: dict[str, Replay] = {}
    by_source: dict[str, Replay] = {}
    for name, arm in plan.arms.items():
        if (source := arm.kind.recorded) is not None:
            if repr(source) not in by_source:
                with at(f"{arms.place(name)}.{arm.kind.key}"):
                    folder = draft.folder / arm.folder
                    replay = Replay(source, folder, ids, plan.definition.reps, warn)
                by_source[repr(source)] = replay
            replays[name] = by_source[repr(source)]
    return replays


def _check_invariants(draft: Draft) -> None:
    for index, reference in enumerate(draft.definition.invariants):
        with at(f"invariants.{index}"):
            if objection := _objection(reference, draft):
                raise InputError(
                    f"{quoted(reference)} refused the cases: {objection}",
                    fix="Correct the cases, or the invariant.",
                )


def _objection(reference: str, draft: Draft) -> str | None:
    """An invariant refuses by raising, or by returning False or its objections as text."""
    function = load_function(reference, draft.folder)
    try:
        verdict = function(list(draft.cases))
        if inspect.isgenerator(verdict):
            verdict = list(verdict)
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    if inspect.iscoroutine(verdict):
        verdict.close()
        raise InputError("an invariant cannot be async", fix="Write it with a plain `def`.")
    if isinstance(verdict, str):
        return verdict or None
    if isinstance(verdict, list | tuple):
        return "; ".join(item for item in verdict if isinstance(item, str)) or None
    return None if verdict is None or verdict else f"it returned {verdict}"
