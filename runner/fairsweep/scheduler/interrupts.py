"""Counting requests to stop. The first drains the calls in flight; the second leaves at once."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from fairsweep_workers.processes import orphans
from fairsweep_workers.processes.terminal_loss import hang_up_would_kill

_pipes: list[int] = []


class Interrupts:
    def __init__(self) -> None:
        self.count = 0
        self.is_running = False
        self._has_signals = False

    def request(self, *_: object) -> None:
        self.count += 1
        # Before the run there is nothing to drain, and a third press means that the loop is stuck.
        if self.count > 2 or not self.is_running:
            raise KeyboardInterrupt

    def _hang_up(self, *_: object) -> None:
        # One hang-up comes from both the shell and the kernel.
        if not self.count:
            self.request()

    @contextmanager
    def running(self, *, beside_users_code: bool) -> Iterator[None]:
        """While a scheduler heeds the count. Users' code in its process can keep it from that."""
        can_kill = self._has_signals and threading.current_thread() is threading.main_thread()
        self.is_running = True
        try:
            with _killed_if_deaf() if beside_users_code and can_kill else nullcontext():
                yield
        finally:
            self.is_running = False

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        previous = {}
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                previous[number] = signal.signal(number, self.request)
            if hang_up_would_kill():
                previous[signal.SIGHUP] = signal.signal(signal.SIGHUP, self._hang_up)
        self._has_signals = bool(previous)
        try:
            yield
        finally:
            self._has_signals = False
            for number, handler in previous.items():
                signal.signal(number, handler)


@contextmanager
def _killed_if_deaf() -> Iterator[None]:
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
