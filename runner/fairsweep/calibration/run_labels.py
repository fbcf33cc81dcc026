"""A run's own labels as a calibration's rows, with each case and answer as they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fairsweep.calibration.agreement import Judgement, JudgeVerdicts
from fairsweep.calibration.labelled_rows import Labelled, Stored
from fairsweep.labelling.material import system_of
from fairsweep.ledger.database import find_benchmark
from fairsweep.ledger.drawn import Drawn, still_drawn
from fairsweep.ledger.labels import SETTLED_BY_RULE, read_items
from fairsweep.ledger.reader import Ledger
from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.checks.catalogue.lookup import SHIPPED, Catalogue
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.errors.origin import Origin
from fairsweep_definitions.schema.definition import CheckSettings, Definition
from fairsweep_definitions.schema.plan import Plan


@dataclass(frozen=True)
class RunLabels:
    """The labelled answers, the verdicts that the run gave them, and the checks to ask again."""

    rows: list[Labelled]
    recorded: JudgeVerdicts
    definition: Definition


def is_run(path: Path) -> bool:
    try:
        return not path.is_file() and find_benchmark(path) is not None
    except InputError:
        return False


def read_run(run: Path, checks: Sequence[str], edited: Definition | None) -> RunLabels:
    """`edited` takes the place of the run's own definition."""
    with Ledger.open(run) as ledger, ledger.snapshot():
        ledger.require_one_benchmark()
        plan, folder = ledger.plan, Path(ledger.state().app_dir)
        items = [item for item in read_items(ledger.folder) if item.label]
        wanted = [item for item in items if not checks or item.check in checks]
        drawn = [each for each in still_drawn(ledger, wanted) if _was_checked(each)]
    labelled = list(dict.fromkeys(each.item.check for each in drawn))
    missing = next((name for name in checks if name not in labelled), None)
    if missing or not drawn:
        problem = f"the run has no labels{f' for {quoted(missing)}' if missing else ''}"
        raise InputError(problem, file=run, fix="Draw and import some with `fairsweep label`.")
    judgements = [_judgement(run, plan, each) for each in drawn]
    definition = edited or plan.definition
    if edited is None:
        definition._origin = Origin(folder=folder)
    _name_parts(definition, labelled)
    return RunLabels([each.row for each in judgements], _recorded(plan, judgements), definition)


def _was_checked(drawn: Drawn) -> bool:
    result = drawn.result
    return result is not None and result.get("details", {}).get("cause") not in SETTLED_BY_RULE


def _judgement(run: Path, plan: Plan, drawn: Drawn) -> Judgement:
    item, result, case = drawn.item, drawn.result or {}, drawn.record.case
    assert item.label is not None
    place = f"{case.id} ({item.arm}{f', rep {item.rep}' if item.rep > 1 else ''})"
    cells = {"labelled_by": item.label.by, "category": case.category}
    stored = Stored(case, drawn.outcome, system_of(plan, drawn))
    details = result.get("details", {})
    return Judgement(
        Labelled(run, place, item.label.value, cells, item.check, stored),
        drawn.verdict,
        case.category,
        score=result.get("score"),
        reason=result.get("reason", ""),
        cause=details.get("cause"),
        rubric_hash=details.get("rubric_hash"),
    )


def _recorded(plan: Plan, judgements: list[Judgement]) -> JudgeVerdicts:
    """Where one model gave them all, they calibrate that model."""
    checks = {each.row.check for each in judgements if each.row.check}
    names = {judge or plan.judge for check in checks for judge in plan.checks[check].judges}
    name = names.pop() if len(names) == 1 else None
    if name is None or name not in plan.models:
        return JudgeVerdicts("the run", [replace(each, rubric_hash=None) for each in judgements])
    model = plan.models[name]
    return JudgeVerdicts(model.model, judgements, model.provider, model.model, cost_usd=0.0)


def _name_parts(definition: Definition, checks: Sequence[str]) -> None:
    """A labelled part of a composite is asked alone, with the settings that it has there."""
    for root in CheckGraph(definition).roots.values() if any("/" in c for c in checks) else ():
        for node in root.walk():
            if node is not root and node.name in checks:
                shared = {
                    "threshold": node.threshold,
                    "judge": node.judge,
                    "votes": node.votes or 1,
                }
                key = node.card.key
                if Catalogue(definition).card(key) != node.card:
                    key = SHIPPED + key
                written = {"type": key, **shared, **node.values}
                definition.checks[node.name] = CheckSettings.model_validate(written)
