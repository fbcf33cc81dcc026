"""A sandbox's /etc. The machine's holds secrets, so it has only what programs need to start."""

import contextlib
from functools import cache
from pathlib import Path

from fairsweep_workers.processes.orphans import own_folder
from fairsweep_workers.sandboxes.sandbox import HOME

USER = 1000

_ETC = Path("/etc")
_OWN = {
    "passwd": f"agent:x:{USER}:{USER}::{HOME}:/bin/sh\n",
    "group": f"agent:x:{USER}:\n",
    "hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "resolv.conf": "",
}
# Each mount slows every start, so small files that seldom change are copied once.
_COPIED = ("localtime", "os-release", "protocols", "services", "ssl/openssl.cnf")
_MOUNTED = (
    "alternatives", "ld.so.cache", "fonts", "ssl/certs", "pki/ca-trust", "pki/tls/certs",
    "ca-certificates", "java*",
)  # fmt: skip


def etc_options(shown: list[Path]) -> list[str]:
    """bubblewrap's options for it, with a place for each of the `shown` paths that lies within."""
    within = tuple(path for path in shown if _ETC in path.parents)
    contents, options = _layout(own_folder() / f"etc{hash(within)}", within)
    # A cleaner of old temporary files may have taken some, under a worker that was long idle.
    for path, content in contents.items():
        if not path.exists():
            (path if content is None else path.parent).mkdir(parents=True, exist_ok=True)
            if content is not None:
                path.write_bytes(content)
    return options


@cache
def _layout(folder: Path, within: tuple[Path, ...]) -> tuple[dict[Path, bytes | None], list[str]]:
    """A content of None is a folder."""
    contents: dict[Path, bytes | None] = {folder / name: _OWN[name].encode() for name in _OWN}
    for name in _COPIED:
        with contextlib.suppress(OSError):
            contents[folder / name] = (_ETC / name).read_bytes()
    options = ["--ro-bind", str(folder), "/etc"]
    mounted = [path for pattern in _MOUNTED for path in _ETC.glob(pattern)]
    for path in (*mounted, *within):
        contents.setdefault(folder / path.relative_to(_ETC), None if path.is_dir() else b"")
    for path in mounted:
        options += ["--ro-bind-try", str(path), str(path)]
    return contents, options
