"""Finding where a command's program is installed, so that a sandbox can show just that."""

import os
import shutil
import sys
from pathlib import Path

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
_VENV_MARK = "pyvenv.cfg"


def installations(words: list[str]) -> list[Path]:
    """The Python that runs fairsweep, and the virtual environment that the program is in."""
    found = [Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix).resolve()]
    if venv := _venv_of(words):
        python = venv / "bin" / "python"
        found += [venv, python.resolve().parents[1]]
        # Its link can lead through a folder that is itself a link, as uv's do.
        while python.is_symlink():
            python = python.parent / python.readlink()
            found.append(python.parents[1])
    # Such a folder holds far more than an installation.
    too_wide = (Path.home(), Path.home() / ".local", *Path.home().parents)
    return [path for path in dict.fromkeys(found) if path not in too_wide and path.is_dir()]


def search_path(words: list[str], mounts: list[Path]) -> str:
    """A mount's `bin` comes first, then the program's environment, fairsweep's and the system's."""
    roots = [*mounts, *filter(None, [_venv_of(words)])]
    folders = [str(root / "bin") for root in roots if (root / "bin").is_dir()]
    folders += [str(Path(sys.executable).parent), *_SYSTEM_PATH]
    return os.pathsep.join(dict.fromkeys(folders))


def program_of(words: list[str]) -> str | None:
    """The program that a command runs, looking past `env NAME=VALUE`."""
    if words[:1] == ["env"]:
        words = [word for word in words[1:] if "=" not in word]
    return words[0] if words and not words[0].startswith("-") else None


def _venv_of(words: list[str]) -> Path | None:
    program = program_of(words)
    # A relative path is in the workspace, where an agent could make it lead anywhere.
    if program is None or (os.sep in program and not Path(program).is_absolute()):
        return None
    if found := shutil.which(program):
        # pipx and uv put a link on the PATH, while a venv's own python is a link out of it.
        for path in (Path(found).absolute(), Path(found).resolve()):
            if (path.parent.parent / _VENV_MARK).is_file():
                return path.parent.parent
    return None
