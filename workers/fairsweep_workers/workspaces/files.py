"""Reading and writing a workspace from outside its sandbox, where no link may lead us astray."""

import contextlib
import errno
import os
import shutil
import stat
import time
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from fairsweep_definitions.runtime.folders import entries, inner_path

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# Opening a named pipe would otherwise wait for ever.
_FILE = os.O_NOFOLLOW | os.O_NONBLOCK
_USUAL_MODE = 0o644


def copy_folder(source: Path, target: Path, ignore: Sequence[str] = ()) -> None:
    """Into an empty folder. The copy can be written to, even if the source cannot."""
    for entry in entries(source, ignore):
        if entry.kind == "folder":
            (target / entry.path).mkdir(entry.mode | stat.S_IRWXU)
            continue
        shutil.copy2(source / entry.path, target / entry.path, follow_symlinks=False)
        if entry.kind == "file" and not entry.mode & stat.S_IWUSR:
            (target / entry.path).chmod(entry.mode | stat.S_IWUSR)


def encoded(text: str) -> bytes:
    """An answer can hold half of a surrogate pair."""
    return text.encode(errors="replace")


class Files:
    """The files under `root`. A write replaces whatever is in its way, and never follows a link."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def resolved(self, path: str) -> str:
        """Where a path leads. Raises PermissionError if that is outside."""
        found = Path(os.path.realpath(self.root / path))
        if self.root not in found.parents:
            raise PermissionError(errno.EACCES, "this is not inside the workspace", path)
        return found.relative_to(self.root).as_posix()

    def read(self, path: str) -> bytes:
        with self._parent(inner_path(path)) as (parent, name):
            descriptor = os.open(name, os.O_RDONLY | _FILE, dir_fd=parent)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise OSError(errno.EINVAL, "this is not a file", path)
            with os.fdopen(descriptor, "rb", closefd=False) as file:
                return file.read()
        finally:
            os.close(descriptor)

    def write(self, path: str, content: bytes, mode: int | None = None, age_s: float = 0) -> None:
        with self._cleared(path) as (parent, name):
            descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=parent)
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, _USUAL_MODE if mode is None else mode)
            if age_s:
                os.utime(descriptor, (time.time() - age_s,) * 2)

    def link(self, path: str, target: str) -> None:
        with self._cleared(path) as (parent, name):
            os.symlink(target, name, dir_fd=parent)

    def make_folder(self, path: str) -> None:
        with self._parent(inner_path(path) / "_", make=True):
            pass

    def remove(self, path: str) -> None:
        with (
            contextlib.suppress(FileNotFoundError, NotADirectoryError),
            self._parent(inner_path(path)) as place,
        ):
            _remove(*place)

    @contextlib.contextmanager
    def _cleared(self, path: str) -> Iterator[tuple[int, str]]:
        with self._parent(inner_path(path), make=True) as place:
            _remove(*place)
            yield place

    @contextlib.contextmanager
    def _parent(self, path: PurePosixPath, *, make: bool = False) -> Iterator[tuple[int, str]]:
        """The open folder that holds the path, and the path's name in it."""
        with contextlib.ExitStack() as stack:
            parent = os.open(self.root, _FOLDER)
            stack.callback(os.close, parent)
            for name in path.parts[:-1]:
                if make and not _is_folder(parent, name):
                    _remove(parent, name)
                    os.mkdir(name, dir_fd=parent)
                parent = os.open(name, _FOLDER, dir_fd=parent)
                stack.callback(os.close, parent)
            yield parent, path.name


def _is_folder(parent: int, name: str) -> bool:
    try:
        return stat.S_ISDIR(os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode)
    except FileNotFoundError:
        return False


def _remove(parent: int, name: str) -> None:
    if _is_folder(parent, name):
        shutil.rmtree(name, dir_fd=parent)
    else:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(name, dir_fd=parent)
