"""Starting, resuming and cancelling a run. What can be refused is, before anything is spent."""

import asyncio
import dataclasses
import os
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from fairsweep.formats import count, money
from fairsweep.ledger import unconfirmed
from fairsweep.ledger.batches import open_batches
from fairsweep.ledger.counts import count_answers
from fairsweep.ledger.database import LEDGER_FILE, RUNS_FOLDER, remember
from fairsweep.ledger.older import upgrade_plan
from fairsweep.ledger.plan_update import (
    OnChange,
    PlanUpdate,
    clear_errors,
    clear_scores,
    store_plan,
)
from fairsweep.ledger.projection import begin_projection
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import RunState
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.launching import announcement, preflight
from fairsweep.scheduler.launching.openings import note_opening
from fairsweep.scheduler.launching.session import Observer, Session, store_result, writing
from fairsweep.scheduler.tasks.backlog import phases
from fairsweep.stopping.start import start_stopper
from fairsweep.watching import notifier
from fairsweep.watching.control import is_leaving
from fairsweep.watching.status import ARGUMENTS_KEY
from fairsweep_definitions import __version__
from fairsweep_definitions.checks.core.versions import outdated_checks
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.planning.benchmark import Benchmark
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.broker import Broker
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.providers import settle_models
from fairsweep_workers.tasks.runner import changed_files
from fairsweep_workers.workspaces.readiness import changed_folders
from fairsweep_workers.workspaces.versions import settle_agents

_APP_DIR_FROM_RUN = "app_dir_from_run"
_CHECK_S = 0.1


@dataclass(frozen=True)
class Options:
    """How to run. With `hold`, the run is checked and stored, and a `resume` will start it."""

    broker: str | None = None
    workers: int | None = None
    budget_usd: float | None = None
    on_change: OnChange = "refuse"
    retry_errors: bool = False
    keep_going: bool = False
    hold: bool = False
    settle_unconfirmed: float | None = None
    rescore: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError("this starts no worker", place="--workers", fix="Give 1 or more.")
        if self.settle_unconfirmed is not None:
            unconfirmed.check_amount(self.settle_unconfirmed)


def on_change(redo_changed: bool, keep_answers: bool) -> OnChange:
    if redo_changed and keep_answers:
        raise InputError("--redo-changed and --keep-answers contradict", fix="Give one of them.")
    return "redo" if redo_changed else "keep" if keep_answers else "refuse"


def new_state(benchmark: Benchmark) -> RunState:
    run_id = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(3)}"
    name, now = benchmark.plan.definition.name, time.time()
    return RunState(run_id, name, now, now, app_dir=str(benchmark.folder.resolve()))


async def launch(
    benchmark: Benchmark, out: Path | None, options: Options, observer: Observer
) -> Path:
    """Run a benchmark in a new folder, or continue the run that `out` holds."""
    plan, limits = benchmark.plan, benchmark.plan.definition.limits
    broker = Broker(options.broker) if options.broker else None
    if broker or options.workers:
        preflight.check_importable(plan)
    if options.budget_usd is not None:
        plan.set_budget(options.budget_usd)
    settle_models(plan)
    preflight.check_budget(plan, benchmark.source)
    await settle_agents(plan, benchmark.folder)
    state = new_state(benchmark)
    folder = out or RUNS_FOLDER / state.id
    if not os.path.lexists(folder / LEDGER_FILE):
        if options.settle_unconfirmed is not None:
            problem = "there is no run here with spend to settle"
            raise InputError(problem, file=folder, fix="Name the run's folder with --out.")
        # Before the folder is made too, so that a refusal leaves nothing behind.
        await preflight.check_setup(plan, folder, benchmark.folder, broker, options.workers)
    await _let_it_stop(folder, observer)
    with writing(folder, state.id) as ledger:
        earlier = ledger.plan if ledger.meta("state") else None
        if earlier:
            before = RunState(**ledger.meta("state"))
            await Session(ledger, before, broker, observer).collect_leftovers()
            state = dataclasses.replace(before, name=state.name, app_dir=state.app_dir)
            if limits.budget_usd is None:
                plan.set_budget(before.budget_usd)
                preflight.check_budget(plan, benchmark.source)
        _settle(ledger, options, observer)
        state.notes += PlanUpdate(ledger, benchmark, options.on_change).apply()
        for part in benchmark.parts.values():
            part.cases.clear()  # the ledger has them now, and a run can last for days
        if earlier and (options.rescore or any(c.reads_unseen for c in plan.every_check)):
            clear_scores(ledger)
        note_opening(benchmark, state)
        if options.retry_errors:
            clear_errors(ledger)
        state.broker, state.workers = str(broker) if broker else None, options.workers
        state.keep_going = options.keep_going
        file = benchmark.source
        ledger.set_meta(ARGUMENTS_KEY, file and [str(file.absolute()), *benchmark.subset.flags()])
        await _go(Session(ledger, state, broker, observer), earlier, hold=options.hold)
    return folder


async def resume(
    run: str | Path, options: Options, observer: Observer, app_dir: Path | None = None
) -> Path:
    """Continue with the plan that the run has stored, the way it ran before unless told."""
    with Ledger.open(run) as reader:
        folder = reader.run_folder
    await _let_it_stop(folder, observer)
    with writing(folder) as ledger:
        state, plan = ledger.state(), ledger.plan
        address = options.broker or state.broker
        broker = Broker(address) if address else None
        session = Session(ledger, state, broker, observer)
        moves = broker is not None and str(broker) != state.broker
        # Events left on a broker would bring back the errors that are about to be cleared.
        if moves or options.retry_errors or options.settle_unconfirmed is not None:
            await session.collect_leftovers()
        _settle(ledger, options, observer)
        if moves:
            state.broker, state.workers = str(broker), None
        state.workers = options.workers or state.workers
        state.keep_going |= options.keep_going
        if options.budget_usd is not None:
            plan.set_budget(options.budget_usd)
        preflight.check_budget(plan)
        # A pending task can hold a stored error too, so the count of errored ones does not decide.
        if options.retry_errors:
            clear_errors(ledger)
        if state.status == "finished" and not (ledger.tasks()["pending"] or ledger.open_epoch()):
            ledger.commit()
            remember(folder)
            observer.tell(f"Run {state.id} is finished, and nothing is left to do.")
            await store_result(folder)
            return folder
        preflight.check_importable(plan)
        if broker is None or state.workers:
            state.app_dir = str(_find_code(ledger, state, app_dir))
        earlier = plan.model_copy(deep=True)
        for each in plan.parts.values():
            upgrade_plan(each)
        plan.fairsweep_version = __version__
        store_plan(ledger, plan)
        if any(map(outdated_checks, earlier.parts.values())):
            clear_scores(ledger)  # or one column would hold the scores of two versions
        await _go(session, earlier, hold=options.hold)
    return folder


async def _let_it_stop(folder: Path, observer: Observer) -> None:
    if is_leaving(folder):
        observer.tell("Waiting for the run to stop first.")
        while is_leaving(folder):
            await asyncio.sleep(_CHECK_S)


def _settle(ledger: LedgerWriter, options: Options, observer: Observer) -> None:
    if (billed := options.settle_unconfirmed) is not None:
        most = unconfirmed.settle(ledger, billed)
        observer.tell(f"Settling the {money(most)} that was unconfirmed at {money(billed)}.")


def _changed_in(plan: Plan, place: Path) -> list[str]:
    return changed_files(plan, place) + changed_folders(plan, place)


def _find_code(ledger: Ledger, state: RunState, named: Path | None) -> Path:
    """Where the run's code is: where it was, or else where it is if it moved with the run."""
    commands = [arm for arm in ledger.plan.arms.values() if arm.kind.command]
    places = [named or Path(state.app_dir)]
    # Without `sources`, nothing would show that a command's new folder is the right one.
    if named is None and all(arm.code for arm in commands):
        places.append(ledger.folder.resolve() / (ledger.meta(_APP_DIR_FROM_RUN) or "."))
    for place in places:
        if not _changed_in(ledger.plan, place) and (place.is_dir() or not commands):
            return place.resolve()
    problem = f"the run's code is not in {places[0]}"
    if places[0].is_dir():
        changed = ", ".join(_changed_in(ledger.plan, places[0]))
        problem = f"the code in {places[0]} has changed since this run began: {changed}"
    raise InputError(
        problem,
        file=ledger.folder,
        fix="Restore it, or name its folder with --app-dir, or use `fairsweep run DEFINITION"
        f" --out {ledger.folder}` with --redo-changed or --keep-answers.",
    )


async def _go(session: Session, earlier: Plan | None, *, hold: bool) -> None:
    """The last check, then the first commit. `earlier` is the plan that the run had, if any."""
    ledger, state = session.ledger, session.state
    if earlier and not ledger.decisions().cases:
        start_stopper(ledger)  # so that what the stored results spare is not counted as to do
    plan, stock = ledger.plan, count_answers(ledger)
    if not plan.definition.store_calls and open_batches(ledger):
        problem = "this run has batches to collect, whose replies need the journal"
        raise InputError(problem, place="store_calls", fix="Leave it on until they are in.")
    preflight.check_batches_fit(ledger, state.budget_usd)
    needs = preflight.needs_of(plan, stock.to_buy, judging=ledger.tasks()["pending"] > 0)
    warnings = await preflight.check_setup(
        needs, ledger.folder, Path(state.app_dir), session.broker, state.workers
    )
    warnings = [*warnings, *notifier.obstacles(plan.definition.notify, Path(state.app_dir))]
    lines = [f"Run {state.id} of {state.name}, in {ledger.folder}"]
    lines += announcement.describe_models(plan)
    lines += [f"Warning: {warning}" for warning in (*warnings, *plan.warnings, *state.notes)]
    lines += announcement.describe_unseen_spend(plan)
    if earlier:
        lines += announcement.describe_continuation(ledger, earlier, stock)
    else:
        lines += announcement.describe_start(ledger)
    state.budget_usd = plan.definition.limits.budget_usd
    state.status, state.stop_cause, state.stop_detail = "running", None, ""
    ledger.set_state(state)
    ledger.set_meta(_APP_DIR_FROM_RUN, os.path.relpath(state.app_dir, ledger.folder.resolve()))
    lines += announcement.describe_rounds(ledger)
    begin_projection(ledger, stock.to_buy)
    ledger.commit()
    remember(ledger.folder)
    for name in plan.members:
        (ledger.folder / name).mkdir(exist_ok=True)  # for its labels
    for line in lines:
        session.observer.tell(line)
    if not hold:
        async with notifier.notifying(ledger, session.observer.tell):
            await session.schedule(phases(plan))
            await store_result(ledger.folder)


async def cancel_batches(run: str | Path, observer: Observer) -> None:
    """Cancel them, and wait to store the rows that had finished."""
    with Ledger.open(run) as reader:
        folder = reader.run_folder
    await _let_it_stop(folder, observer)
    with writing(folder) as ledger:
        calls = count(sum(batch.rows for batch in open_batches(ledger)), "call")
        observer.tell(f"Cancelling {calls} in batches, which can take some minutes.")
        trouble = await _cancel(ledger)
        state = ledger.state()
        state.status, state.stop_cause, state.stop_detail = "stopped", StopCause.CANCELLED, trouble
        ledger.set_state(state)
        ledger.commit()
        await store_result(folder)
        if open_batches(ledger):
            raise SetupError(f"not every batch was cancelled. {trouble}".rstrip("."))
    observer.tell("Cancelled. What had finished is kept, and `fairsweep resume` buys the rest.")


async def _cancel(ledger: LedgerWriter) -> str:
    from fairsweep.scheduler.batches.batcher import Batcher

    batcher = Batcher(ledger, asyncio.Lock())
    try:
        batcher.cancel()
        while not batcher.is_done:
            await asyncio.sleep(_CHECK_S)
            batcher.reap()
    finally:
        await batcher.close()
    return batcher.stop[1] if batcher.stop else ""
