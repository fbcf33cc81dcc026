"""What a container borrows from this machine: an agent's program, and a Python for the bridge."""

import sys
import sysconfig
from functools import cache
from pathlib import Path

from fairsweep_workers.sandboxes.installation import Installation

# This machine's files are under here, where they must not hide the image's own.
_HOST = "/run/fairsweep-host"
_SYSTEM = {Path(path) for path in ("/usr", "/usr/local", "/opt")}
_SHELLS = ("sh", "dash", "bash")
_PARTS = ("bin", "lib", "lib64", "share")


@cache
def own_python() -> tuple[list[str], dict[str, Path]]:
    """The words that start this Python in any image, and the mounts that they need.

    It is started by its own loader on its own C library, which an image may lack.
    """
    lines = Path("/proc/self/maps").read_text().splitlines()
    loaded = {Path(line[line.index("/") :]) for line in lines if "/" in line and ".so" in line}
    loader = next(path for path in loaded if path.name.startswith("ld-"))
    needed = ("ld-", "libc.", "libc-", "libm.", "libpython", "libz.", "libexpat")
    folders = sorted({path.parent for path in loaded if path.name.startswith(needed)})
    program, library = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib")).resolve()
    search_path = ":".join(f"{_HOST}{folder}" for folder in folders)
    words = [f"{_HOST}{loader}", "--library-path", search_path, f"{_HOST}{program}"]
    return words, {f"{_HOST}{path}": path for path in (*folders, program, library)}


def lent(installation: Installation) -> tuple[Installation, dict[str, Path]]:
    """The installation as a container finds it, and its mounts."""
    system = [path for path in installation.paths if path in _SYSTEM]
    # The image has its own shell, and this machine's might not run there.
    own = [path for path in installation.paths if path not in _SYSTEM and path.name not in _SHELLS]

    def inside(path: Path) -> Path:
        is_kept = any(map(path.is_relative_to, own)) or not any(map(path.is_relative_to, system))
        return path if is_kept else Path(f"{_HOST}{path}")

    found = Installation(
        installation.name,
        inside(installation.program),
        runtimes={
            name: inside(path)
            for name, path in installation.runtimes.items()
            if name not in _SHELLS
        },
        variables=installation.variables,
    )
    parts = [root / part for root in system for part in _PARTS if (root / part).is_dir()]
    return found, {str(inside(path)): path for path in (*own, *parts)}
