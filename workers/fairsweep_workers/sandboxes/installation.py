"""Which paths of this machine an agent's program needs, however it was installed."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

# A folder that holds one of these is one installation, and its programs need the rest of it.
_MARKS = ("pyvenv.cfg", "conda-meta", "include/node", "lib/python3*/os.py", "codex-package.json")
_VERSION_MANAGERS = ("pyenv", "nodenv", "asdf", "mise", "volta")
_SCRIPT_BYTES = 8192
_ASKING_S = 60
# What a wrapper hands over to, as in pnpm's `exec node "$basedir/../cli.js"`.
_EXEC = re.compile(r"""\bexec'?\s+["']?([^\s"']+)["']?(?:[ \t]+["']?([^\s"']+))?""")


@dataclass
class Installation:
    """A sandbox shows `paths`, lets the PATH find `runtimes`, sets `variables`, runs `program`."""

    name: str
    program: Path
    paths: list[Path] = field(default_factory=list)
    runtimes: dict[str, Path] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)

    def starting(
        self, words: list[str], environment: dict[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """Both as they must be in a sandbox, which lacks the link by which the PATH finds it."""
        usual = environment["PATH"].split(os.pathsep)
        folders = (str(path.parent) for path in self.runtimes.values())
        first = [folder for folder in folders if folder not in usual]
        words = [str(self.program), *words[1:]] if words[0] == self.name else words
        return words, environment | self.variables | {"PATH": os.pathsep.join([*first, *usual])}


def installation_of(name: str) -> Installation | None:
    """The program of this name on the PATH, with its packages and its runtime. It can block."""
    # A relative path is in the workspace, where an agent could make it lead anywhere.
    found = None if os.sep in name and not Path(name).is_absolute() else _which(name)
    if found is None:
        return None
    installation = Installation(name, _real(found))
    _add(installation, found, set())
    installation.paths = list(dict.fromkeys(installation.paths))
    return installation


def _which(name: str) -> Path | None:
    """A version manager's shim needs the user's home, so the manager is asked what it runs."""
    if not (found := shutil.which(name)):
        return None
    path = Path(found).absolute()
    is_shim = path.parent.name == "shims" or path.resolve().name == "volta-shim"
    manager = path.parent.parent.name.lstrip(".")
    if is_shim and manager in _VERSION_MANAGERS:
        tool = shutil.which(manager) or shutil.which(path.parents[1] / "bin" / manager)
        asking = [tool or "false", "which", name]
        said = subprocess.run(asking, capture_output=True, text=True, timeout=_ASKING_S)
        return Path(said.stdout.strip()) if Path(said.stdout.strip()).is_file() else None
    return path


def _real(path: Path) -> Path:
    """A virtual environment's Python is a link out of it, and must be started by that link."""
    is_python = path.name.startswith("python") and (path.parent.parent / "pyvenv.cfg").is_file()
    return path if is_python else path.resolve()


def _add(installation: Installation, path: Path, seen: set[Path]) -> None:
    if path in seen:
        return
    seen.add(path)
    real = path.resolve()
    installation.paths.append(_root_of(real))
    # A virtual environment's Python can lead through a folder that is itself a link, as uv's do.
    while (root := _root_of(path)) != path:
        installation.paths.append(root)
        if not path.is_symlink():
            break
        path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))
    # `pip install --user` keeps a script's packages beside it, where only HOME would find them.
    base = real.parent.parent
    if base.name == ".local" and (packages := list(base.glob("lib/python3*"))):
        installation.paths += packages
        installation.variables["PYTHONUSERBASE"] = str(base)
    for word in _started_by(real):
        if os.sep not in word and (runtime := _which(word)):
            installation.runtimes[word] = _real(runtime)
            _add(installation, runtime, seen)
        elif word.startswith(os.sep) and Path(word).is_file():
            _add(installation, Path(os.path.normpath(word)), seen)


def _root_of(path: Path) -> Path:
    """The least that holds all of a file's installation. That can be the file alone."""
    too_wide = (Path.home(), Path.home() / ".local", *Path.home().parents)
    for folder in reversed(path.parents):
        if folder.name == "node_modules" or folder == Path("/nix/store"):
            return folder
        if (folder / "Cellar").is_dir() and folder not in too_wide:  # Homebrew
            return folder
    root = path.parent.parent
    is_marked = any(any(root.glob(mark)) for mark in _MARKS)
    return root if is_marked and root not in too_wide else path


def _started_by(script: Path) -> list[str]:
    """A script's interpreter, and whatever it hands over to."""
    text = ""
    # A binary need not be readable.
    with suppress(OSError), script.open("rb") as file:
        text = os.fsdecode(file.read(_SCRIPT_BYTES))
    if not text.startswith("#!") or "\0" in text:
        return []
    first = text[2:].partition("\n")[0].split()
    words = [word for word in first if not word.startswith("-") and "=" not in word]
    words = words[1:2] if words and Path(words[0]).name == "env" else words[:1]
    if words and Path(words[0]).name in ("sh", "bash"):
        text = text.replace("$basedir", str(script.parent)).replace("$HOME", str(Path.home()))
        words += [word for pair in _EXEC.findall(text) for word in pair if word]
    return words
