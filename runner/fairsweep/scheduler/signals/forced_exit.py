"""Making a second Ctrl-C end a process in which Python cannot get to handle it."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

GRACE_S = 10

_MESSAGE = (
    "An agent or a check would not let the run stop, so it was killed."
    " `fairsweep resume` goes on from what is stored."
)
# It reads the numbers of the signals that its parent gets, until the parent closes the pipe.
_SCRIPT = f"""
presses=0
while [ $presses -lt 2 ]; do
    set -- $(dd bs=1 count=1 2>/dev/null | od -An -tu1)
    case $1 in
        "") exit ;;
        {signal.SIGINT:d} | {signal.SIGTERM:d}) presses=$((presses + 1)) ;;
    esac
done
(trap '' PIPE; sleep {GRACE_S} && {{ echo '{_MESSAGE}' >&2; kill -s KILL $PPID; }}) &
cat >/dev/null
kill -s KILL 0
"""

_pipes: list[int] = []


@contextmanager
def killed_if_deaf() -> Iterator[None]:
    """Within this, the process dies `GRACE_S` after a second request to stop. Main thread only.

    Python writes each signal to its wake-up descriptor even while a thread keeps the interpreter.
    """
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": os.defpath},
        start_new_session=True,
    )
    with watcher:
        assert watcher.stdin
        _pipes.append(pipe := watcher.stdin.fileno())
        os.set_blocking(pipe, False)
        previous = signal.set_wakeup_fd(pipe, warn_on_full_buffer=False)
        if previous != -1:  # an event loop depends on it
            signal.set_wakeup_fd(previous)
        try:
            yield
        finally:
            _pipes.remove(pipe)
            if (current := signal.set_wakeup_fd(-1)) != pipe:
                signal.set_wakeup_fd(current)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(watcher.pid, signal.SIGKILL)


def _leave_out_fork() -> None:
    """The signals that end an agent's pool of processes are no request to stop the run."""
    if _pipes:
        signal.set_wakeup_fd(-1)


os.register_at_fork(after_in_child=_leave_out_fork)
