"""A dry run: every case goes through the real path, with a stand-in arm and judge."""

import tempfile
from functools import partial
from pathlib import Path

from fairsweep.ledger.adoption import Adoption
from fairsweep.reducer.document import ResultDocument
from fairsweep.reducer.reduce import reduce
from fairsweep.scheduler import preflight
from fairsweep.scheduler.backlog import phases
from fairsweep.scheduler.launch import new_state
from fairsweep.scheduler.session import Audience, schedule, writing
from fairsweep_definitions.benchmark import Benchmark
from fairsweep_definitions.errors import SetupError
from fairsweep_workers.gateway.providers import settle_models
from fairsweep_workers.stand_in import NotedCall, StandInRunner


async def dry_run(
    benchmark: Benchmark, budget_usd: float | None, audience: Audience
) -> ResultDocument:
    """Rehearse, and say what would stop the real run here. No provider is needed."""
    plan = benchmark.plan
    audience.tell("MOCK: a dry run with a stand-in arm and judge. Nothing is sent or stored.")
    if budget_usd is not None:
        plan.definition.limits.budget_usd = budget_usd
    try:
        settle_models(plan)
        preflight.check_budget(plan, benchmark.source)
        preflight.check_keys(plan)
    except SetupError as error:
        audience.tell(f"Warning: a real run would stop here: {error}")
    for line in preflight.describe_models(plan):
        audience.tell(line)
    return await rehearse(benchmark, audience)


async def rehearse(
    benchmark: Benchmark, audience: Audience, noted: list[NotedCall] | None = None
) -> ResultDocument:
    """Nothing is sent and nothing is kept."""
    state = new_state(benchmark)
    state.mock = state.keep_going = True
    benchmark.plan.definition.limits.budget_usd = None
    with tempfile.TemporaryDirectory() as scratch, writing(Path(scratch)) as ledger:
        Adoption(ledger, benchmark, "refuse").apply()
        runner = partial(StandInRunner, noted=noted)
        await schedule(ledger, state, None, phases(ledger.plan), audience, runner)
        return reduce(ledger)
