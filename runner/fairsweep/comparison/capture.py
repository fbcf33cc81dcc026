"""Capturing a run as a baseline, from its ledger alone."""

from collections.abc import Mapping
from pathlib import Path

from fairsweep.comparison.baseline import (
    ArmPrint,
    Baseline,
    CheckPrint,
    JudgePrint,
    read_baseline,
)
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.assembly import assemble
from fairsweep.reducer.counting.column import Column
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.measures.provenance import judges_of, self_judged_arms
from fairsweep_definitions.encoding import digest
from fairsweep_definitions.plan import PlannedCheck

_NOT_SCORING = {"floor", "floors", "gate", "judge"}
# Far finer than a tie, and shorter to write than a float's full length.
_SCORE_DIGITS = 12


def baseline_from(run_or_file: str) -> Baseline:
    path = Path(run_or_file)
    return read_baseline(path) if path.is_file() else capture(run_or_file)


def capture(run: str | Path) -> Baseline:
    with Ledger.open(run) as ledger, ledger.snapshot():
        tally = Tally(ledger)
        document = assemble(ledger, tally)
    definition = tally.plan.definition
    return Baseline(
        fairsweep_version=tally.plan.fairsweep_version,
        run=document.run,
        name=document.name,
        finished=document.status == "finished",
        verdict=document.verdict,
        reasons=document.reasons if document.verdict == "VOID" else [],
        policies=definition.model_dump(include={"on_agent_error", "on_filtered"}),
        checks={name: _check_print(tally, check) for name, check in tally.plan.checks.items()},
        cases=dict(zip(tally.ids, tally.contents, strict=True)),
        arms={name: _arm_print(tally, name) for name in tally.live_arms()},
    )


def _check_print(tally: Tally, check: PlannedCheck) -> CheckPrint:
    written = tally.plan.definition.checks.get(check.name)
    settings = written.model_dump(exclude=_NOT_SCORING, exclude_defaults=True) if written else {}
    needs = tally.plan.definition.checks[check.root].needs
    return CheckPrint(
        type=check.type,
        version=check.version,
        threshold=check.threshold,
        collapse=check.collapse,
        identity=check.identity,
        rubric_hash=check.rubric_hash,
        settings=_digests(settings),
        code=check.code,
        floor=check.floor.describe() if check.floor else None,
        judges=[
            JudgePrint(model=model.model, options=digest(model.options))
            for model in judges_of(tally.plan, check).values()
        ],
        reads=[*needs, check.of] if check.of else needs,
        answered_by=sorted(tally.judged_by(check.name), key=str),
    )


def _arm_print(tally: Tally, name: str) -> ArmPrint:
    arm = tally.plan.arms[name]
    model = tally.plan.models.get(arm.settings.model or "")
    settings = arm.settings.model_dump(exclude={"model"}, exclude_defaults=True)
    if model and model.options:
        settings["model options"] = model.options
    columns = {check: column for (of, check), column in tally.columns.items() if of == name}
    return ArmPrint(
        kind=arm.kind,
        model=model.model if model else None,
        reps=arm.reps,
        settings=_digests(settings),
        code=arm.code,
        self_judged=name in self_judged_arms(tally.plan),
        graded=[check for check, column in columns.items() if column.graded],
        scores={check: _case_scores(column, len(tally.ids)) for check, column in columns.items()},
    )


def _digests(settings: Mapping[str, object]) -> dict[str, str]:
    return {key: digest(value) for key, value in settings.items()}


def _case_scores(column: Column, cases: int) -> list[int | float | None]:
    scores: list[int | float | None] = [None] * cases
    measured = column.case_scores()[column.measured].tolist()
    for position, score in zip(column.positions[column.measured], measured, strict=True):
        scores[position] = int(score) if score.is_integer() else round(score, _SCORE_DIGITS)
    return scores
