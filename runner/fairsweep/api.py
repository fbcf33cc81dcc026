"""Running a benchmark from Python."""

import asyncio
import contextlib
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import structlog

from fairsweep.narration import Narrator
from fairsweep.scheduler.interrupts import Interrupts
from fairsweep.scheduler.launching.launch import Options, launch, on_change
from fairsweep.scheduler.launching.session import Observer
from fairsweep.stored_run import Run, open_run
from fairsweep_definitions.planning.benchmark import Benchmark, Subset
from fairsweep_definitions.planning.prepare import Source, prepare
from fairsweep_definitions.runtime.threads import in_thread, new_event_loop
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.processes.logs import configure_logs

T = TypeVar("T")


class RunOptions(TypedDict, total=False):
    """Each is the flag of `fairsweep run` with the same name; `budget_usd` is `--budget`.

    `quiet` leaves out the notices and progress lines on stderr.
    """

    out: str | Path | None
    broker: str | None
    workers: int | None
    budget_usd: float | None
    only: str | Sequence[str]
    tags: str | Sequence[str]
    limit: int | None
    reps: int | None
    budget_tier: str | None
    holdout: bool
    redo_changed: bool
    keep_answers: bool
    rescore: bool
    retry_errors: bool
    keep_going: bool
    settle_unconfirmed: float | None
    quiet: bool


def run(definition: Source, **options: Unpack[RunOptions]) -> Run:
    """Run a benchmark, or continue the run in `out`, and return it whatever its verdict.

    Raises InputError or SetupError before anything is spent. Ctrl-C waits for the calls in flight,
    stores them, and then raises KeyboardInterrupt.
    """
    observer, benchmark = _observer(options), _prepare(definition, options)
    folder = run_to_end(_launch(benchmark, options, observer), observer.interrupts, benchmark.plan)
    if observer.interrupts.count:
        raise KeyboardInterrupt
    return open_run(folder)


async def arun(definition: Source, **options: Unpack[RunOptions]) -> Run:
    """`run`, on the caller's event loop. Cancelling it waits for the calls in flight."""
    observer = _observer(options)
    running = asyncio.ensure_future(_launch(_prepare(definition, options), options, observer))
    try:
        folder = await asyncio.shield(running)
    except asyncio.CancelledError:
        while not running.done():
            observer.interrupts.count += 1
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([running])
        raise
    return await in_thread(open_run, folder)


def run_to_end(work: Coroutine[Any, Any, T], interrupts: Interrupts, plan: Plan | None = None) -> T:
    """Run it on a new event loop that suits the plan, with Ctrl-C and SIGTERM in `interrupts`."""
    with interrupts.on_signals():
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            # A notebook's thread already has a loop running.
            with ThreadPoolExecutor(1) as executor:
                return executor.submit(_finish_on, new_event_loop(), work).result()
        loop = new_event_loop(for_users_code=plan is None or plan.runs_users_code)
        return _finish_on(loop, work)


def _finish_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Unlike `asyncio.run`, this does not wait for ever on an agent that ignores cancellation."""
    try:
        return loop.run_until_complete(work)
    finally:
        if leftovers := asyncio.all_tasks(loop):
            for task in leftovers:
                task.cancel()
            loop.run_until_complete(asyncio.wait(leftovers, timeout=1))
        loop.close()


def _observer(options: RunOptions) -> Observer:
    narrator = Narrator()
    if options.get("quiet"):
        return Observer(in_script=True)
    return Observer(narrator.tell, narrator.show, in_script=True)


def _prepare(definition: Source, options: RunOptions) -> Benchmark:
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        known = ", ".join(RunOptions.__annotations__)
        raise TypeError(f"there is no option {min(unknown)!r}; there are: {known}")
    only, tags = (_names(options.get(name, ())) for name in ("only", "tags"))
    limit, reps, tier = options.get("limit"), options.get("reps"), options.get("budget_tier")
    cut = Subset(only, tags, limit, reps, tier, options.get("holdout", False))
    return prepare(definition, cut)


async def _launch(benchmark: Benchmark, options: RunOptions, observer: Observer) -> Path:
    if not structlog.is_configured():
        configure_logs()
    chosen = Options(
        broker=options.get("broker"),
        workers=options.get("workers"),
        budget_usd=options.get("budget_usd"),
        on_change=on_change(options.get("redo_changed", False), options.get("keep_answers", False)),
        retry_errors=options.get("retry_errors", False),
        keep_going=options.get("keep_going", False),
        settle_unconfirmed=options.get("settle_unconfirmed"),
        rescore=options.get("rescore", False),
    )
    out = options.get("out")
    return await launch(benchmark, Path(out) if out else None, chosen, observer)


def _names(given: Any) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())
