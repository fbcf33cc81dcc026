"""Starting, continuing and resuming a run. All that can be refused is, before anything is spent."""

import dataclasses
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from fairsweep.ledger.adoption import Adoption, OnChange, clear_errors, store_plan
from fairsweep.ledger.database import RUNS_FOLDER, find_run
from fairsweep.ledger.records import RunState
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler import preflight
from fairsweep.scheduler.backlog import phases
from fairsweep.scheduler.local_fleet import redis_program
from fairsweep.scheduler.roster import read_workers
from fairsweep.scheduler.session import (
    Audience,
    has_work_on_broker,
    schedule,
    store_result,
    writing,
)
from fairsweep_definitions import __version__
from fairsweep_definitions.benchmark import Benchmark
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.plan import Plan
from fairsweep_workers.fitness import changed_files
from fairsweep_workers.fleet.broker import Broker
from fairsweep_workers.gateway.providers import missing_keys, models_in_use, settle_models


@dataclass(frozen=True)
class Options:
    """With `hold`, the run is checked and stored but not started: a `resume` will start it."""

    broker: str | None = None
    workers: int | None = None
    budget_usd: float | None = None
    on_change: OnChange = "refuse"
    retry_errors: bool = False
    keep_going: bool = False
    hold: bool = False


def on_change(redo_changed: bool, keep_answers: bool) -> OnChange:
    if redo_changed and keep_answers:
        raise InputError("--redo-changed and --keep-answers contradict", fix="Give one of them.")
    return "redo" if redo_changed else "keep" if keep_answers else "refuse"


async def launch(
    benchmark: Benchmark, out: Path | None, options: Options, audience: Audience
) -> Path:
    """Run a benchmark in a new folder, or continue the run that `out` holds."""
    plan, limits = benchmark.plan, benchmark.plan.definition.limits
    broker = Broker(options.broker) if options.broker else None
    if options.budget_usd is not None:
        limits.budget_usd = options.budget_usd
    settle_models(plan)
    preflight.check_budget(plan, benchmark.source)
    state = new_state(benchmark)
    folder = _folder(out, state)
    notices = await _check_setup(plan, folder, broker, options.workers)
    with writing(folder) as ledger:
        continuing = ledger.meta("state") is not None
        if continuing:
            earlier = RunState(**ledger.meta("state"))
            await _collect_leftovers(ledger, earlier, broker, audience)
            state = dataclasses.replace(earlier, name=state.name, app_dir=state.app_dir)
            if limits.budget_usd is None:
                limits.budget_usd = earlier.budget_usd
                preflight.check_budget(plan, benchmark.source)
        state.notes += Adoption(ledger, benchmark, options.on_change).apply()
        benchmark.cases.clear()  # the ledger has them now, and a run can last for days
        state.broker, state.workers = str(broker) if broker else None, options.workers
        state.keep_going = options.keep_going
        notices += [f"Warning: {warning}" for warning in plan.warnings]
        await _go(ledger, state, broker, options, audience, notices, continuing=continuing)
    return folder


async def resume(run: str | Path, options: Options, audience: Audience) -> Path:
    """Continue with the plan that the run has stored, the way it ran before unless told."""
    folder = find_run(run)
    with writing(folder) as ledger:
        state, plan = ledger.state(), ledger.plan
        address = options.broker or state.broker
        broker = Broker(address) if address else None
        if broker and str(broker) != state.broker:
            await _collect_leftovers(ledger, state, broker, audience)
            state.broker, state.workers = str(broker), None
        state.workers = options.workers or state.workers
        state.keep_going |= options.keep_going
        if options.budget_usd is not None:
            plan.definition.limits.budget_usd = options.budget_usd
        preflight.check_budget(plan)
        notices = []
        if ledger.tasks()["pending"] or options.retry_errors or has_work_on_broker(ledger):
            notices = await _check_setup(plan, folder, broker, state.workers)
            if broker is None or state.workers:
                _check_code(plan, Path(state.app_dir), folder)
        elif ledger.open_epoch() is None and state.status == "finished":
            await store_result(folder)
            return folder
        plan.fairsweep_version = __version__
        store_plan(ledger, plan)
        await _go(ledger, state, broker, options, audience, notices, continuing=True)
    return folder


def new_state(benchmark: Benchmark) -> RunState:
    run_id = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
    name, now = benchmark.plan.definition.name, time.time()
    return RunState(run_id, name, now, now, app_dir=str(benchmark.folder.resolve()))


def _folder(out: Path | None, state: RunState) -> Path:
    if out is None:
        return RUNS_FOLDER / state.id
    if out.exists() and not out.is_dir():
        raise InputError("this is a file", file=out, fix="Name a folder with --out.")
    return out


async def _check_setup(
    plan: Plan, folder: Path, broker: Broker | None, workers: int | None
) -> list[str]:
    """Returns the notices for the launch."""
    if workers is not None and workers < 1:
        raise InputError("this starts no worker", place="--workers", fix="Give 1 or more.")
    preflight.check_disk(folder)
    notices = [f"Warning: {warning}" for warning in broker.inspect()] if broker else []
    if broker is None or workers:
        preflight.check_keys(plan)
        await preflight.check_reachable(models_in_use(plan))
    elif missing_keys(plan):
        # Only workers need the keys. Any that lacks one says so, but then there must be some.
        with broker.session() as client:
            if not any(worker["alive"] for worker in read_workers(client)):
                preflight.check_keys(plan)
    if broker is None and workers:
        redis_program()
    return preflight.describe_models(plan) + notices


def _check_code(plan: Plan, app_dir: Path, folder: Path) -> None:
    if changed := changed_files(plan, app_dir):
        raise InputError(
            f"the code under {app_dir} has changed since this run began: {', '.join(changed)}",
            file=folder,
            fix=f"Restore it, or use `fairsweep run DEFINITION --out {folder}` with --redo-changed"
            " or --keep-answers.",
        )


async def _collect_leftovers(
    ledger: LedgerWriter, state: RunState, named: Broker | None, audience: Audience
) -> None:
    """Before the plan or the broker changes, store what a dead scheduler's workers have done."""
    if not has_work_on_broker(ledger):
        return
    broker = None
    try:
        if state.broker:
            broker = named if named and str(named) == state.broker else Broker(state.broker)
            broker.inspect()
    except SetupError as error:
        audience.tell(f"Warning: answers left on the earlier broker are lost, as {error.problem}.")
        return
    audience.tell("Collecting what the last scheduler left under way.")
    collecting = dataclasses.replace(state, workers=None if broker else 0)
    await schedule(ledger, collecting, broker, [], audience)
    if audience.interrupts.count:
        raise KeyboardInterrupt


async def _go(
    ledger: LedgerWriter,
    state: RunState,
    broker: Broker | None,
    options: Options,
    audience: Audience,
    notices: list[str],
    *,
    continuing: bool,
) -> None:
    if options.retry_errors:
        clear_errors(ledger)
    state.budget_usd = ledger.plan.definition.limits.budget_usd
    state.status, state.stop_cause, state.stop_detail = "running", None, ""
    ledger.set_state(state)
    ledger.commit()
    audience.tell(f"Run {state.id} of {state.name}, in {ledger.folder}")
    for line in (
        *notices,
        *preflight.describe_blind_spots(ledger.plan, continuing=continuing),
        preflight.describe_work(ledger, continuing=continuing),
    ):
        audience.tell(line)
    if not options.hold:
        await schedule(ledger, state, broker, phases(ledger.plan), audience)
        await store_result(ledger.folder)
