"""Counting requests to stop. The first drains the calls in flight; the second leaves at once."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupts:
    def __init__(self) -> None:
        self.count = 0
        self.is_running = False

    def request(self, *_: object) -> None:
        self.count += 1
        # Before the run there is nothing to drain, and a third press means that the loop is stuck.
        if self.count > 2 or not self.is_running:
            raise KeyboardInterrupt

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        on_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
        previous = {number: signal.signal(number, self.request) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
