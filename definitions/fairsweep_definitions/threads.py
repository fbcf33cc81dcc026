"""Running blocking code off the event loop, on threads that can be abandoned.

The standard executor joins its threads at exit, so one stuck agent would hold the process.
"""

import asyncio
import contextvars
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

_jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
_idle = threading.Semaphore(0)


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """Await `function(*arguments)`. If the wait is cancelled, the function runs on unheeded."""
    context = contextvars.copy_context()
    future: Future[T] = Future()
    _jobs.put((future, lambda: context.run(function, *arguments)))
    if not _idle.acquire(blocking=False):
        threading.Thread(target=_serve, name="fairsweep-blocking", daemon=True).start()
    return await asyncio.wrap_future(future)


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
