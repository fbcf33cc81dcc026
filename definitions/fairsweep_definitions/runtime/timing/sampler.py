"""One thread that looks in on users' code many times a second, whatever the event loop does."""

import threading
import time
from collections.abc import Callable

SAMPLE_S = 0.05
# A thread that wants the interpreter from a busy one waits 5 ms for it.
_LATE_S = 0.004
# With less of a processor than this, the process was not what kept the sampler waiting.
_BUSY_SHARE = 0.05

Probe = Callable[[], None]


class Sampler:
    """The caller of probes. `is_contended` says that threads are queueing for the interpreter."""

    def __init__(self) -> None:
        self.is_contended = False
        self._probes: set[Probe] = set()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def add(self, probe: Probe) -> None:
        with self._lock:
            self._probes.add(probe)
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="sampler", daemon=True)
                self._thread.start()

    def remove(self, probe: Probe) -> None:
        self._probes.discard(probe)

    def _run(self) -> None:
        is_late = False
        while True:
            began, used = time.monotonic(), time.process_time()
            time.sleep(SAMPLE_S)
            slept, used = time.monotonic() - began, time.process_time() - used
            # It may be first in the queue by luck, but seldom twice running.
            was_late, is_late = is_late, slept > SAMPLE_S + _LATE_S and used > slept * _BUSY_SHARE
            self.is_contended = was_late or is_late
            for probe in self._probes.copy():
                probe()
            with self._lock:
                if not self._probes:
                    self._thread, self.is_contended = None, False
                    return


sampler = Sampler()
