"""Listing and identifying the files in a folder, without ever following a link."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Container, Iterator, Sequence
from fnmatch import translate
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fairsweep_definitions.data.changes import EntryKind
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.runtime.user_code import digest_file

_KINDS: dict[int, EntryKind] = {stat.S_IFREG: "file", stat.S_IFLNK: "link", stat.S_IFDIR: "folder"}


class Entry(NamedTuple):
    """A file, link or folder. `path` is relative to the folder that was listed."""

    path: str
    kind: EntryKind
    mode: int
    size: int


def ignoring(patterns: Sequence[str]) -> Callable[[str, str], object]:
    """A test of a name and its whole path, either of which a pattern can match."""
    either = "|".join(translate(pattern.removeprefix("./").strip("/")) for pattern in patterns)
    matches = re.compile(either).match
    return lambda name, path: either and (matches(name) or matches(path))


@contextlib.contextmanager
def scanning(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """As `os.scandir`, but an item's `stat` does not follow its whole path again."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as items:
            yield items
    except OSError as error:
        raise OSError(error.errno, error.strerror, f"{folder}{error.filename or ''}") from None
    finally:
        os.close(descriptor)


def entries(
    folder: Path, ignore: Sequence[str] = (), only: Container[str] | None = None
) -> Iterator[Entry]:
    """Each folder comes before what it holds. Pipes, sockets and devices are left out."""
    is_ignored, waiting = ignoring(ignore), [""]
    while waiting:
        above = waiting.pop()
        with os.scandir(folder / above) as listing:
            items = sorted(listing, key=lambda item: item.name)
        for item in items:
            if only is not None and above + item.name not in only:
                continue
            path, facts = above + item.name, item.stat(follow_symlinks=False)
            kind = _KINDS.get(stat.S_IFMT(facts.st_mode))
            if kind is None or is_ignored(item.name, path):
                continue
            yield Entry(path, kind, facts.st_mode & 0o777, facts.st_size)
            if kind == "folder":
                waiting.append(f"{path}/")


def digest_folder(folder: Path, ignore: Sequence[str]) -> str:
    """Modes and empty folders are left out, since copying a project often loses them."""
    contents = {
        entry.path: digest_file(folder / entry.path)
        if entry.kind == "file"
        else str((folder / entry.path).readlink())
        for entry in entries(folder, ignore)
        if entry.kind != "folder"
    }
    return digest(contents)


def inner_path(path: str) -> PurePosixPath:
    """A path that stays within the workspace. Raises ValueError for any other."""
    inner = PurePosixPath(path)
    if inner.is_absolute() or ".." in inner.parts or not inner.parts or "\0" in path:
        raise ValueError(f"{path!r} is not a path inside the workspace, such as tests/check.py")
    return inner
