"""Making a second Ctrl-C end a process in which Python cannot get to handle it."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fairsweep_workers.processes import orphans

_pipes: list[int] = []


@contextmanager
def killed_if_deaf() -> Iterator[None]:
    """Within this, the process dies soon after a second request to stop. Main thread only.

    Python writes each signal to its wake-up descriptor even while a thread keeps the interpreter.
    """
    _pipes.append(pipe := orphans.signal_pipe())
    previous = signal.set_wakeup_fd(pipe, warn_on_full_buffer=False)
    if previous != -1:  # an event loop depends on it
        signal.set_wakeup_fd(previous)
    try:
        yield
    finally:
        _pipes.remove(pipe)
        if (current := signal.set_wakeup_fd(-1)) != pipe:
            signal.set_wakeup_fd(current)
        with suppress(OSError):
            os.write(pipe, b"\0")


def _leave_out_fork() -> None:
    """The signals that end an agent's pool of processes are no request to stop the run."""
    if _pipes:
        signal.set_wakeup_fd(-1)


os.register_at_fork(after_in_child=_leave_out_fork)
