"""The watchdog: one shell that cleans up after this process, even after `kill -9`.

It ends process groups, removes containers and the tasks' folders, and can end this process
itself when Python is kept from handling a second Ctrl-C. Being a shell, it survives `pkill python`,
and it ignores the SIGTERM with which a whole service is stopped.
"""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from pathlib import Path

_GRACE_S = 10
_KILLED = (
    "An agent or a check would not let the run stop, so it was killed."
    " `fairsweep resume` goes on from what is stored."
)
# An agent can take away its own permissions, or nest folders deeper than Python can recurse.
REMOVE = 'PATH=$PATH:/usr/bin:/bin; rm -rf "$1" || { chmod -R u+rwX "$1"; rm -rf "$1"; }'
# It takes orders until its stdin closes. `listen` reads a byte for each signal; 0 starts afresh.
_SCRIPT = f"""
PATH=$PATH:/usr/bin:/bin
trap '' TERM INT HUP
unset groups engine folder timer presses
end_parent() {{
    trap '' PIPE
    sleep {_GRACE_S} 2>/dev/null && {{ echo '{_KILLED}' >&2; kill -s KILL $PPID; }}
}}
listen() {{
    while set -- $(dd bs=1 count=1 2>/dev/null | od -An -tu1); do
        case $1 in
            {signal.SIGINT:d} | {signal.SIGTERM:d}) presses=$((presses + 1)) ;;
            0 | "") kill -s KILL $timer 2>/dev/null; presses=0 timer= ;;
        esac
        [ -n "$1" ] || return
        if [ "$presses" = 2 ] && [ -z "$timer" ]; then
            end_parent &
            timer=$!
        fi
    done
}}
while read -r order value; do
    case $order in
        end) groups="$groups $value " ;;
        forget) groups="${{groups%% $value *}}${{groups#* $value }}" ;;
        engine) engine=$value ;;
        folder) folder=$value ;;
        listen) listen <"/dev/fd/$value" & ;;
    esac
done
exec 2>/dev/null
for group in $groups; do kill -s KILL -- "-$group"; done
[ -n "$folder" ] || exit
set -- "$folder" "label=fairsweep.owner=${{folder##*/}}"
[ -z "$engine" ] || "$engine" rm --force $("$engine" ps --all --quiet --filter "$2")
{REMOVE}
[ ! -e "$1" ] || {{ sleep 2; {REMOVE}; }}
"""

_lock = threading.RLock()


class _Watchdog:
    def __init__(self) -> None:
        self.folder: Path | None = None
        self.is_listening = False
        self.heard, self.signals = os.pipe()
        os.set_blocking(self.signals, False)
        self.shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[self.heard],
            bufsize=0,
            cwd="/",
            start_new_session=True,
        )


_by_process: dict[int, _Watchdog] = {}


def end_with_me(group: int) -> None:
    _tell(f"end {group}")


def forget(group: int) -> None:
    """Call this once the group has ended, since its number can be used again."""
    _tell(f"forget {group}")


def end_now(group: int) -> None:
    """Call this only once: later, the number may be another process's."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    forget(group)


def own_folder() -> Path:
    """A temporary folder that goes when this process does."""
    with _lock:
        watchdog = _watchdog()
        if watchdog.folder is None:
            watchdog.folder = Path(tempfile.mkdtemp(prefix="fairsweep-")).resolve()
            _tell(f"folder {watchdog.folder}")
        # A cleaner of old temporary files may have taken it, under a worker that was long idle.
        watchdog.folder.mkdir(mode=0o700, exist_ok=True)
        return watchdog.folder


def container_label(engine: str) -> str:
    """The label under which this engine's containers go when this process does."""
    _tell(f"engine {engine}")
    return f"fairsweep.owner={own_folder().name}"


def signal_pipe() -> int:
    """A second SIGINT or SIGTERM written here soon kills this process, unless a 0 follows."""
    watchdog = _watchdog()
    if not watchdog.is_listening:
        watchdog.is_listening = True
        _tell(f"listen {watchdog.heard}")
    return watchdog.signals


def _watchdog() -> _Watchdog:
    with _lock:
        if os.getpid() not in _by_process:
            _by_process[os.getpid()] = _Watchdog()
        return _by_process[os.getpid()]


def _tell(order: str) -> None:
    # Without the shell, only this safety net is lost. Half of a path must never be removed.
    with contextlib.suppress(OSError):
        if "\n" not in order and (pipe := _watchdog().shell.stdin):
            pipe.write(os.fsencode(f"{order}\n"))
