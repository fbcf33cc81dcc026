"""Running blocking code off the event loop, on threads that can be abandoned.

The standard executor has few threads and joins them at exit, so stuck agents would starve
everything else and then hold the process.
"""

import asyncio
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

import uvloop

from fairsweep_definitions.runtime.timing.stopwatch import current_stopwatch
from fairsweep_definitions.runtime.timing.thread_time import CAN_TIME_THREADS, TimedJob

P = ParamSpec("P")
T = TypeVar("T")

_jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
_idle = threading.Semaphore(0)


class _Abandonable(ThreadPoolExecutor):
    """An executor on daemon threads. A loop's default executor must be of this base class."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        job: Callable[[], T] = partial(contextvars.copy_context().run, fn, *args, **kwargs)
        if CAN_TIME_THREADS and (stopwatch := current_stopwatch.get()):
            job = partial(TimedJob(stopwatch).run, job)
        _jobs.put((future, job))
        if not _idle.acquire(blocking=False):
            threading.Thread(target=_serve, name="fairsweep-blocking", daemon=True).start()
        return future


_executor = _Abandonable()


def new_event_loop(*, for_users_code: bool = True) -> asyncio.AbstractEventLoop:
    """A loop on which agents' own `asyncio.to_thread` calls get such threads too.

    uvloop is faster, but some agent frameworks patch the loop and refuse any but the standard one.
    """
    loop = asyncio.new_event_loop() if for_users_code else uvloop.new_event_loop()
    loop.set_default_executor(_Abandonable())
    return loop


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """Await `function(*arguments)`. If the wait is cancelled, the function runs on unheeded."""
    return await asyncio.wrap_future(_executor.submit(function, *arguments))


def on_loop(work: Coroutine[Any, Any, Any], loop: asyncio.AbstractEventLoop) -> Any:
    """Run it on that loop, for a user's code. Async code awaits the result; any other blocks."""
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return future.result()
    return asyncio.wrap_future(future)


def _serve() -> None:
    while True:
        _run(*_jobs.get())
        _idle.release()


def _run(future: Future[Any], job: Callable[[], Any]) -> None:
    if not future.set_running_or_notify_cancel():
        return
    try:
        future.set_result(job())
    except (SystemExit, KeyboardInterrupt, StopIteration) as error:
        # Raised as they are, these would stop the event loop or never wake the waiter.
        future.set_exception(RuntimeError(repr(error)))
    except BaseException as error:
        future.set_exception(error)


class OwnThread:
    """One thread for a series of jobs, which is given back when it is closed."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
        self._jobs = queue.SimpleQueue()
        _executor.submit(self._serve)

    async def run(self, job: Callable[[], T]) -> T:
        future: Future[T] = Future()
        self._jobs.put((future, job))
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        self._jobs.put(None)

    def _serve(self) -> None:
        while work := self._jobs.get():
            _run(*work)
