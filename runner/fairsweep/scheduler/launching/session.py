"""One scheduler's life on a run: the lock, the ledger, the way to run, and the result."""

import contextlib
import math
import shutil
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from fairsweep.ledger.lock import only_copy_lock, scheduler_lock
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import RunState
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.reducer.reduce import reduce, write_result
from fairsweep.scheduler.dispatching.dispatcher import LOCAL_SERVER, Dispatcher
from fairsweep.scheduler.dispatching.in_process import LocalDispatcher, take_suspects
from fairsweep.scheduler.dispatching.local_fleet import REDIS_FOLDER, local_fleet
from fairsweep.scheduler.interrupts import Interrupts
from fairsweep.scheduler.loop import Scheduler
from fairsweep.scheduler.tasks.backlog import Phase
from fairsweep.watching.control import clear_stop_request
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_workers.coordinator.broker import Broker, redis_error
from fairsweep_workers.fleet.supervisor import DEFAULT_CONCURRENCY, WorkerSettings
from fairsweep_workers.tasks.isolation import IsolatingRunner
from fairsweep_workers.tasks.run_runner import LoadedRun, MakeRunner, RunRunner


@dataclass
class Observer:
    """Who hears of a run as it goes, and who can stop it."""

    tell: Callable[[str], None] = lambda _: None
    show: Callable[[dict[str, Any]], None] = lambda _: None
    interrupts: Interrupts = field(default_factory=Interrupts)
    log_json: bool = False
    in_script: bool = False  # the run is part of a user's program


@contextlib.contextmanager
def writing(folder: Path, new_id: str = "") -> Iterator[LedgerWriter]:
    """The run's ledger, under its locks. A failing disk or broker becomes a set-up error.

    `new_id` is the run's id if the folder holds no run yet.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scheduler_lock(folder), LedgerWriter.at(folder) as ledger:
            run_id = (ledger.meta("state") or {}).get("id", new_id)
            with only_copy_lock(run_id or str(folder), folder):
                yield ledger
    except redis_error() as error:
        fix = "Mend the broker, then `fairsweep resume` the run."
        raise SetupError(f"the broker failed: {error}", fix=fix) from None
    except (sqlite3.OperationalError, OSError) as error:
        raise SetupError(
            f"the run in {folder} cannot be written, so nothing more is spent: {error}",
            fix="Free some space or mend the disk, then `fairsweep resume` the run.",
        ) from None


@dataclass
class Session:
    """A run whose ledger is locked. `state` and `broker` say where its tasks are to run."""

    ledger: LedgerWriter
    state: RunState
    broker: Broker | None
    observer: Observer

    async def schedule(self, work: list[Phase], runner: MakeRunner | None = None) -> None:
        """Run these phases. With none, collect what is under way."""
        ledger, state, observer = self.ledger, self.state, self.observer
        runner = runner or partial(IsolatingRunner, in_script=observer.in_script)
        clear_stop_request(ledger.folder)
        for task in take_suspects(ledger.folder):
            ledger.add_lost_try(task, died=False)
        # Collecting needs the broker, a private one too, and no worker.
        collectors = None if self.broker else 0
        async with self._dispatcher(state.workers if work else collectors, runner) as dispatcher:
            state.status, state.stop_cause, state.stop_detail = "running", None, ""
            ledger.set_state(state)
            is_shared = isinstance(dispatcher, LocalDispatcher) and ledger.plan.runs_users_code
            with observer.interrupts.running(beside_users_code=is_shared):
                scheduler = Scheduler(ledger, state, dispatcher, observer.interrupts, observer.show)
                await scheduler.run(work)
        clear_stop_request(ledger.folder)
        if ledger.open_epoch() is None:
            shutil.rmtree(ledger.folder / REDIS_FOLDER, ignore_errors=True)

    async def collect_leftovers(self) -> None:
        """Before the plan or the broker changes, store what a dead scheduler's workers did."""
        if not self._has_work_on_broker():
            return
        earlier, address, tell = None, self.state.broker, self.observer.tell
        try:
            if address:
                named = self.broker
                earlier = named if named and str(named) == address else Broker(address)
                earlier.inspect()
        except SetupError as error:
            tell(f"Warning: answers left on the earlier broker are lost, as {error.problem}.")
            return
        tell("Collecting what the last scheduler left under way.")
        await replace(self, broker=earlier).schedule([])
        if self.observer.interrupts.count:
            raise KeyboardInterrupt

    def _has_work_on_broker(self) -> bool:
        """Whether a scheduler died and left tasks or events on a broker."""
        epoch = self.ledger.open_epoch()
        return epoch is not None and epoch.server != LOCAL_SERVER

    @contextlib.asynccontextmanager
    async def _dispatcher(
        self, workers: int | None, runner: MakeRunner
    ) -> AsyncIterator[Dispatcher]:
        plan, folder = self.ledger.plan, self.ledger.folder
        broker, app_dir = self.broker, self.state.app_dir
        if broker is None and workers is None:
            yield LocalDispatcher(
                partial(RunRunner, LoadedRun(plan, Path(app_dir)), runner), folder
            )
            return
        # Importing Celery takes a while, and a run in process has no use for it.
        from fairsweep.scheduler.dispatching.on_broker import BrokerDispatcher

        known = []
        if broker and self._has_work_on_broker() and not workers:
            live = self.ledger.meta("live") or {}
            known = [row["name"] for row in live.get("workers", ()) if row["alive"]]
        async with contextlib.AsyncExitStack() as stack:
            if workers is not None:
                total = plan.definition.limits.concurrency
                each = math.ceil(total / max(workers, 1)) if total else DEFAULT_CONCURRENCY
                settings = WorkerSettings("", each, app_dir, self.observer.log_json, verbose=False)
                fleet = local_fleet(folder, broker, workers, settings)
                broker = await stack.enter_async_context(fleet)
            assert broker
            yield BrokerDispatcher(
                broker, self.state.id, plan, folder, known, is_private=not self.broker
            )


async def store_result(folder: Path) -> None:
    def reduce_and_write() -> None:
        with Ledger.open(folder) as ledger:
            write_result(reduce(ledger), folder)

    await in_thread(reduce_and_write)
