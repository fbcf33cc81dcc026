"""Ending a process whose event loop an agent has blocked, so that its tasks can move."""

import faulthandler
import time

# The agent gets its whole time-out, and this much more.
GRACE_S = 15.0
_REWIND_S = 1.0
_LONGEST_S = 7 * 24 * 3600


class FreezeTimer:
    """A timer that ends the process and prints where it is stuck, even under a held GIL."""

    def __init__(self, grace_s: float = GRACE_S) -> None:
        self._grace_s = grace_s
        self._timeout_s = self._wound_at = 0.0

    def feed(self, timeout_s: float) -> None:
        """Call this often, on the loop. With a time-out of 0 there is nothing to watch."""
        now = time.monotonic()
        if timeout_s == self._timeout_s and now - self._wound_at < _REWIND_S:
            return
        self._timeout_s, self._wound_at = timeout_s, now
        if timeout_s:
            seconds = min(timeout_s + _REWIND_S + self._grace_s, _LONGEST_S)
            faulthandler.dump_traceback_later(seconds, exit=True)
        else:
            faulthandler.cancel_dump_traceback_later()
