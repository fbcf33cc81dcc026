"""What produced a run's figures. It names no endpoint and no key."""

from collections.abc import Sequence

from fairsweep.ledger.records import RunState, Spend
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import ArmRecord, CheckRecord, ModelRecord, Provenance
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.schema.plan import Plan, PlannedCheck, PlannedModel


def provenance(tally: Tally, state: RunState, spend: Sequence[Spend]) -> Provenance:
    plan = tally.plan
    return Provenance(
        fairsweep_version=plan.fairsweep_version,
        definition_version=plan.definition.version,
        created_at=state.created_at,
        updated_at=state.updated_at,
        seed=plan.definition.seed,
        cases=len(tally.ids),
        cases_digest=digest(sorted(tally.contents)),
        revisions=plan.revisions,
        models=[_model_record(name, model, spend) for name, model in plan.models.items()],
        arms=[
            ArmRecord(
                name=name,
                version=arm.settings.version,
                settings_digest=digest(arm.settings.model_dump(exclude_defaults=True)),
                code=arm.code,
            )
            for name, arm in plan.arms.items()
        ],
        checks=[_check_record(plan, check) for check in plan.checks.values()],
    )


def judges_of(plan: Plan, check: PlannedCheck) -> dict[str, PlannedModel]:
    """The models that a check may ask, by their names in the definition."""
    names = (judge or plan.judge for judge in check.judges)
    return {name: plan.models[name] for name in names if name and name in plan.models}


def self_judged_arms(plan: Plan) -> dict[str, str]:
    """The live arms whose model also judges them, each with that model."""
    judges = {
        model.model for check in plan.checks.values() for model in judges_of(plan, check).values()
    }
    models = {
        name: plan.models[arm.settings.model].model
        for name, arm in plan.arms.items()
        if arm.live and arm.settings.model and arm.settings.model in plan.models
    }
    return {name: model for name, model in models.items() if model in judges}


def _model_record(name: str, model: PlannedModel, spend: Sequence[Spend]) -> ModelRecord:
    answered_by = {row.answered_by for row in spend if row.model == name and row.answered_by}
    return ModelRecord(
        name=name,
        provider=model.provider,
        model=model.model,
        answered_by=sorted(answered_by),
        priced_as=model.priced_as,
    )


def _check_record(plan: Plan, check: PlannedCheck) -> CheckRecord:
    shared = check.model_dump(include=set(CheckRecord.model_fields) - {"judges"})
    return CheckRecord(**shared, judges=[model.model for model in judges_of(plan, check).values()])
