"""A dry run: every case goes through the real path, with a stand-in arm and judge."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from fairsweep.ledger.plan_update import PlanUpdate
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.document import ResultDocument
from fairsweep.reducer.reduce import reduce
from fairsweep.scheduler.launching import announcement, preflight
from fairsweep.scheduler.launching.launch import new_state
from fairsweep.scheduler.launching.session import Observer, Session, writing
from fairsweep.scheduler.tasks.backlog import phases
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.planning.benchmark import Benchmark
from fairsweep_definitions.schema.models import Model
from fairsweep_definitions.schema.plan import Plan, PlannedModel
from fairsweep_workers.gateway import providers
from fairsweep_workers.tasks.rehearsal import Rehearsal, RehearsalRunner
from fairsweep_workers.workspaces.readiness import check_workspaces
from fairsweep_workers.workspaces.versions import settle_agents


async def dry_run(
    benchmark: Benchmark, budget_usd: float | None, observer: Observer
) -> ResultDocument:
    """Rehearse, and say what would stop the real run here. No provider is needed."""
    plan = benchmark.plan
    if budget_usd is not None:
        plan.set_budget(budget_usd)
    obstacle = settle_or_assume(plan)
    if obstacle is None:
        preflight.check_budget(plan, benchmark.source)
        try:
            await settle_agents(plan, benchmark.folder)
            await check_workspaces(plan, benchmark.folder)
        except SetupError as error:
            obstacle = error
    observer.tell("MOCK: a dry run with a stand-in arm and judge. Nothing is sent or stored.")
    if obstacle:
        observer.tell(f"Warning: a real run would stop here: {obstacle}")
    else:
        for line in announcement.describe_models(plan):
            observer.tell(line)
    async with rehearsed(benchmark, Rehearsal(thorough=True), observer) as ledger:
        return reduce(ledger)


def settle_or_assume(plan: Plan) -> SetupError | None:
    """Settle the models, taking any with no provider for OpenAI's. Returns what is not set up."""
    obstacles = [_settle_or_assume(part) for part in plan.parts.values()]
    providers.join_models(plan)
    return next(filter(None, obstacles), None)


def _settle_or_assume(plan: Plan) -> SetupError | None:
    try:
        providers.settle_models(plan)
    except SetupError as error:
        models = dict(plan.definition.models)
        plan.judge = plan.definition.judge
        if plan.judge is None and any(None in check.judges for check in plan.checks.values()):
            plan.judge = providers.ENVIRONMENT_JUDGE
            models[plan.judge] = Model()
        plan.models = {name: _assumed(name, model) for name, model in models.items()}
        return error
    try:
        preflight.check_keys(plan)
    except SetupError as error:
        return error
    return None


def _assumed(name: str, model: Model) -> PlannedModel:
    try:
        return providers.settle_model(name, model)
    except SetupError:
        assumption = {"base_url": "https://api.openai.com/v1", "model": model.model or "unnamed"}
        return providers.settle_model(name, model.model_copy(update=assumption))


@asynccontextmanager
async def rehearsed(
    benchmark: Benchmark, rehearsal: Rehearsal, observer: Observer
) -> AsyncIterator[Ledger]:
    """Yields the ledger of a finished rehearsal, which is then thrown away. Nothing is sent."""
    state, plan = new_state(benchmark), benchmark.plan
    state.mock = state.keep_going = True
    plan.set_budget(None)
    if rehearsal.thorough:
        # A stand-in answer fails the cheap checks, which would spare those that need them.
        for part in plan.parts.values():
            for check in part.definition.checks.values():
                check.needs = []
    with tempfile.TemporaryDirectory() as scratch, writing(Path(scratch)) as ledger:
        PlanUpdate(ledger, benchmark, "refuse").apply()
        runner = partial(RehearsalRunner, rehearsal=rehearsal)
        await Session(ledger, state, None, observer).schedule(phases(ledger.plan), runner)
        yield ledger
