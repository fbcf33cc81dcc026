"""Outliving a terminal that hangs up, or a pipe whose reader has gone.

Ctrl-C on `fairsweep run | tee` ends `tee` at once, and the calls in flight must still be stored.
"""

import errno
import io
import os
import signal
import stat
import sys
from typing import Any, TextIO


class _LossyFile(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


class _FileOfReader(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EPIPE or (error.errno == errno.EIO and self._is_device()):
                return len(data)
            raise

    def _is_device(self) -> bool:
        return stat.S_ISCHR(os.fstat(self.fileno()).st_mode)


def open_for_reader(descriptor: int, encoding: str) -> TextIO:
    """A stream that drops what nobody is left to read. A full or failing disk is still an error."""
    buffer = io.BufferedWriter(_FileOfReader(descriptor, "w"))
    return io.TextIOWrapper(buffer, encoding, "backslashreplace", line_buffering=True)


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
