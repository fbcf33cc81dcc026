"""One command in a live container: its output, and stopping it without stopping its servers."""

import asyncio
import contextlib
import os
import secrets
import shlex
from pathlib import Path

from fairsweep_workers.sandboxes.process import Process
from fairsweep_workers.sandboxes.sandbox import BRIDGE

_STDOUT, _STDERR = 1, 2
_CHUNK = 2**20
_CARRIER = "FAIRSWEEP_VALUE_"

# Run as `sh -c STOP sh PID WRAPS`. It freezes the command's tree of processes, so that none can
# fork, and then kills it. One that listens on a socket is a server, and stays with its children,
# unless it is the command itself. A published agent WRAPS itself in launchers that share its stdin.
STOP = r"""
first=$1 wraps=$2
listening=" "
for table in tcp tcp6; do
    while read -r _ _ _ state _ _ _ _ _ inode _; do
        [ "$state" != 0A ] || listening="$listening$inode "
    done <"/proc/net/$table"
done 2>/dev/null
while read -r _ _ _ flags _ _ inode _; do
    [ "$flags" != 00010000 ] || listening="$listening$inode "
done </proc/net/unix
serves() {
    [ "$listening" != " " ] || return
    [ -n "$wraps" ] && [ "/proc/$1/fd/0" -ef "/proc/$first/fd/0" ] && return 1
    sockets=$(ls -l "/proc/$1/fd")
    for inode in $listening; do
        case $sockets in *"socket:[$inode]"*) return 0 ;; esac
    done
    return 1
}
found=" $first "; kill -s STOP "$first"; more=1
while [ -n "$more" ]; do
    more=
    for folder in /proc/[0-9]*; do
        pid=${folder#/proc/}
        case $found in *" $pid "*) continue ;; esac
        read -r line <"$folder/stat" || continue
        set -- ${line##*) }
        case $found in *" $2 "*) ;; *) continue ;; esac
        [ "$2" != "$first" ] && serves "$pid" && continue
        kill -s STOP "$pid"; found="$found$pid "; more=1
    done
done 2>/dev/null
kill -s KILL $found 2>/dev/null; exit 0
"""


class Execution:
    """A command's pipes, which are named ones in the bridge's folder.

    The engine's own close with the command, and a server that it left would die of its next line
    of log. These are read for as long as anything writes to them.
    """

    def __init__(self, bridge: Path) -> None:
        self._loop, self._name = asyncio.get_running_loop(), secrets.token_hex(8)
        self._paths = {each: bridge / f"{self._name}.{each}" for each in (_STDOUT, _STDERR, 0)}
        self._pipes = {each: open_pipe(path) for each, path in self._paths.items()}
        self._process: Process | None = None

    def wrapping(self, variables: dict[str, str], first_on_path: str | None) -> list[str]:
        """The words to put before the command. `carried` has the values, which any user could list.

        Nothing starts once `withdraw` has been called, since the pipes are then gone.
        """
        pipes = f"{BRIDGE}/{self._name}"
        lines = [f"echo $$ >{pipes}.0 || exit", f"exec >{pipes}.1 2>{pipes}.2"]
        for number, name in enumerate(variables):
            carrier = f"{_CARRIER}{number}"
            lines.append(f'export {shlex.quote(name)}="${carrier}"; unset {carrier}')
        if first_on_path:
            lines.append(f'PATH={first_on_path}:"$PATH"')
        return ["sh", "-c", "\n".join([*lines, 'exec "$@"']), "sh"]

    def feed(self, process: Process) -> None:
        self._process = process
        for number in (_STDOUT, _STDERR):
            self._loop.add_reader(self._pipes[number], self._read, number)

    def drain(self) -> None:
        """All that the command wrote is in the pipes when it has ended."""
        for number in (_STDOUT, _STDERR):
            self._read(number)

    def withdraw(self) -> int | None:
        """Gives the command's process id inside, if it began. Later output is thrown away."""
        self._process = None
        for path in self._paths.values():
            path.unlink(missing_ok=True)
        with contextlib.suppress(BlockingIOError, ValueError, IndexError):
            return int(os.read(self._pipes[0], _CHUNK).split()[0])
        return None

    def release(self) -> None:
        """Close each pipe that nothing writes to any more, and the others when that is so."""
        self._close(0)
        for number in list(self._pipes):
            # Ours was open for writing too, so that it did not end before the command began.
            reader = os.open(f"/proc/self/fd/{self._pipes[number]}", os.O_RDONLY | os.O_NONBLOCK)
            self._close(number)
            self._pipes[number] = reader
            self._loop.add_reader(reader, self._read, number)

    def close(self) -> None:
        for number in list(self._pipes):
            self._close(number)

    def _read(self, number: int) -> None:
        with contextlib.suppress(BlockingIOError):
            data = os.read(self._pipes[number], _CHUNK)
            if not data:
                self._close(number)
            elif self._process:
                self._process.pipe_data_received(number, data)

    def _close(self, number: int) -> None:
        self._loop.remove_reader(self._pipes[number])
        os.close(self._pipes.pop(number))


def carried(variables: dict[str, str]) -> dict[str, str]:
    """Under their own names they would steer the engine's client too, as PATH and HOME do."""
    return {f"{_CARRIER}{number}": value for number, value in enumerate(variables.values())}


def open_pipe(path: Path) -> int:
    """A new named pipe that any user of the container can open."""
    os.mkfifo(path)
    path.chmod(0o666)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)
