"""Ending process groups when this process ends, even by `kill -9`."""

import contextlib
import subprocess
from functools import cache

# It keeps a list until its stdin closes. Being a shell, it survives `pkill python`.
_SCRIPT = """
while read -r sign group; do
    case $sign in
        +) groups="$groups $group " ;;
        -) groups="${groups%% $group *}${groups#* $group }" ;;
    esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
"""


def end_with_me(group: int) -> None:
    _tell(f"+ {group}\n")


def forget(group: int) -> None:
    """Call this once the group has ended, since its number can be used again."""
    _tell(f"- {group}\n")


def _tell(line: str) -> None:
    # Without the watcher, only this safety net is lost.
    with contextlib.suppress(OSError):
        pipe = _watcher().stdin
        assert pipe
        pipe.write(line.encode())


@cache
def _watcher() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        cwd="/",
        env={},
        start_new_session=True,
    )
