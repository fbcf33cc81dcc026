"""Reading what an agent's commands have written to stderr, while they still run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Reader = Callable[[], bytes]

# One for each running command of the answer that is being supervised.
stderr_readers: ContextVar[list[Reader] | None] = ContextVar("stderr_readers", default=None)


@contextmanager
def showing_stderr(read: Reader) -> Iterator[None]:
    if (readers := stderr_readers.get()) is None:
        readers = []
    readers.append(read)
    try:
        yield
    finally:
        readers.remove(read)
