"""Outliving a terminal that hangs up, or a pipe whose reader has gone.

Ctrl-C on `fairsweep run | tee` ends `tee` at once, and the calls in flight must still be stored.
"""

import io
import signal
import sys
from typing import Any, TextIO


class _LossyFile(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def forgive_lost_output() -> None:
    """From now on, what this process prints is dropped if it cannot be written."""
    sys.stdout, sys.stderr = _forgiving(sys.stdout), _forgiving(sys.stderr)


def _forgiving(stream: TextIO) -> TextIO:
    stream.flush()
    buffer = io.BufferedWriter(_LossyFile(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", line_buffering=True)


def hang_up_would_kill() -> bool:
    """Under `nohup` it would not, and the process must go on."""
    return signal.getsignal(signal.SIGHUP) == signal.SIG_DFL
