"""Copies of a repository that serve one task after another, and what `setup` lays over them.

Whatever changes a file moves its `ctime`, which no user can set. So a listing shows what a task
touched, and only that is read or put back. An overlay would spare the copies, but one made
without rights refuses to rename a folder, and `request.workspace.path` could not show it.
"""

import contextlib
import os
import stat
import tempfile
import threading
import time
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fairsweep_definitions.data.changes import Changes
from fairsweep_definitions.runtime.folders import ignoring, scanning
from fairsweep_workers.processes.orphans import own_folder
from fairsweep_workers.sandboxes.sandbox import TaskFolder, bytes_under, remove_folder
from fairsweep_workers.workspaces.changes import find_changes, unreadable
from fairsweep_workers.workspaces.files import Files

_CHUNK = 2**20
_TICK_S = 0.001
_LONGEST_TICK_S = 2


class Stamp(NamedTuple):
    mode: int
    size: int
    inode: int
    modified_ns: int
    changed_ns: int


Listing = dict[str, Stamp]


def listing_of(folder: Path, ignore: Sequence[str] = ()) -> Listing:
    """All that is in it, by path, each folder before what it holds. No link is followed."""
    found, waiting, is_ignored = {}, [""], ignoring(ignore)
    while waiting:
        above = waiting.pop()
        with scanning(f"{folder}/{above}") as items:
            for item in items:
                path = above + item.name
                if ignore and is_ignored(item.name, path):
                    continue
                found[path] = stamp = _stamp(item.stat(follow_symlinks=False))
                if stat.S_ISDIR(stamp.mode):
                    waiting.append(f"{path}/")
    return found


def _stamp(it: os.stat_result) -> Stamp:
    return Stamp._make((it.st_mode, it.st_size, it.st_ino, it.st_mtime_ns, it.st_ctime_ns))


def _without(ignore: Sequence[str], listing: Listing) -> Listing:
    kept, is_ignored = {}, ignoring(ignore)
    for path, stamp in listing.items():
        above, _, name = path.rpartition("/")
        if (not above or above in kept) and not is_ignored(name, path):
            kept[path] = stamp
    return kept


def _with_folders(paths: Iterable[str]) -> set[str]:
    return {str(each) for path in paths for each in (path, *Path(path).parents[:-1])}


def _settled(listing: Listing, folder: Path) -> Listing:
    """Wait until any later change would show, since a file system's clock is coarse."""
    latest = max((stamp.changed_ns for stamp in listing.values()), default=0)
    for _ in range(int(_LONGEST_TICK_S / _TICK_S)):
        os.utime(folder)
        if folder.stat().st_ctime_ns > latest:
            break
        time.sleep(_TICK_S)
    return listing


def touched(before: Listing, after: Listing) -> list[str]:
    """Each folder comes before what it holds."""
    differing = [path for path, stamp in after.items() if before.get(path) != stamp]
    return sorted([*differing, *before.keys() - after.keys()])


class _Kept:
    """A folder that goes when nothing refers to this any more."""

    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="", dir=own_folder()))
        removing = threading.Thread(target=remove_folder, args=(self.root,), daemon=True)
        # At exit it is the watchdog's to remove.
        weakref.finalize(self, removing.start).atexit = False
        self.files = self.root / "files"
        self.files.mkdir()


class Repository(_Kept):
    """A private copy of a folder, which no task is shown, and the copies that tasks gave back."""

    def __init__(self, source: Path) -> None:
        super().__init__()
        _copy(listing_of(source), source, self.files, writable=True)
        self.listing = listing_of(self.files)
        self._size = sum(stamp.size for stamp in self.listing.values())
        self.bytes_used = bytes_under([self.files])
        self._spares: list[tuple[Path, Listing]] = []

    @property
    def size(self) -> int:
        return self._size * (1 + len(self._spares))

    def lend(self, target: Path) -> Listing:
        """Make the empty folder `target` a copy, and list it."""
        if (listing := self._lend_spare(target)) is None:
            _copy(self.listing, self.files, target)
            listing = listing_of(target)
        return _settled(listing, target)

    def take_back(self, folder: Path, as_lent: Listing) -> None:
        """Nothing may be running in it."""
        with contextlib.suppress(OSError):
            spare = Path(tempfile.mkdtemp(dir=self.root))
            folder.rename(spare)
            self._spares.append((spare, as_lent))

    def _lend_spare(self, target: Path) -> Listing | None:
        try:
            spare, as_lent = self._spares.pop()
        except IndexError:
            return None
        try:
            paths = touched(as_lent, listing_of(spare))
            _make_same(paths, self.listing, self.files, spare)
            # A folder that stayed could carry something of the last task's to the next.
            stayed = [p for p in paths if p in self.listing and stat.S_ISDIR(self.listing[p].mode)]
            if all(_marks(spare / path) == _marks(self.files / path) for path in ["", *stayed]):
                put_back = _with_folders(paths) & self.listing.keys()
                listing = as_lent | {path: _stamp((spare / path).lstat()) for path in put_back}
                spare.rename(target)
                return listing
        except (OSError, RecursionError):
            pass  # A task can leave what we may not read or remove, and a new copy is as good.
        remove_folder(spare)
        return None


class Layer(_Kept):
    """What `files` and `setup` made of a task's folder."""

    def __init__(self, folder: TaskFolder, before: Listing) -> None:
        super().__init__()
        after = listing_of(folder.workspace)
        self._paths = touched(before, after)
        made = _with_folders(path for path in self._paths if path in after)
        self.listing = {path: after[path] for path in made}
        _copy(self.listing, folder.workspace, self.files)
        self.size = sum(stamp.size for stamp in self.listing.values())

    def keep_others(self, folder: TaskFolder) -> None:
        for other in folder.beside_workspace:
            (self.root / other.name).mkdir()
            listing = listing_of(other)
            _copy(listing, other, self.root / other.name)
            self.size += sum(stamp.size for stamp in listing.values())

    def relisted(self, before: Listing, workspace: Path) -> Listing:
        """The listing of a copy that this now lies on. Only its own paths are looked at."""
        listing = dict(before)
        for path in self._paths:
            if path not in self.listing:
                listing.pop(path, None)
        for path in sorted(self.listing):
            # A pipe or a socket is not laid on.
            with contextlib.suppress(FileNotFoundError):
                listing[path] = _stamp((workspace / path).lstat())
        return listing

    def lay_on(self, folder: TaskFolder) -> None:
        _make_same(self._paths, self.listing, self.files, folder.workspace)
        for other in folder.beside_workspace:
            _copy(listing_of(self.root / other.name), self.root / other.name, other)


class Making(NamedTuple):
    """What a workspace was made of: a copy, as it was listed when lent, and a layer on that."""

    repository: Repository | None
    lent: Listing
    layer: Layer | None


class Original:
    """A workspace as it is now."""

    def __init__(self, workspace: Path, making: Making, ignore: Sequence[str]) -> None:
        repository, lent, layer = making
        self._workspace, self._ignore = workspace, ignore
        # The first that lists a path has its bytes.
        self._stores = [store for store in (layer, repository) if store]
        listing = layer.relisted(lent, workspace) if layer else lent
        self.listing = _settled(_without(ignore, listing), workspace)

    def changes(self, scratch: Path) -> Changes | None:
        """What has changed since. `scratch` is an empty folder."""
        try:
            paths = _with_folders(touched(self.listing, listing_of(self._workspace, self._ignore)))
            self._write(paths, scratch)
        except OSError as error:
            return unreadable(error, self._workspace)
        return find_changes(scratch, self._workspace, self._ignore, paths) if paths else None

    def _write(self, paths: set[str], target: Path) -> None:
        left = [path for path in paths if path in self.listing]
        for store in self._stores:
            own = {path: self.listing[path] for path in left if path in store.listing}
            for above in {(target / path).parent for path in own}:
                above.mkdir(parents=True, exist_ok=True)
            _copy(own, store.files, target, writable=True)
            left = [path for path in left if path not in own]


def _make_same(paths: Iterable[str], listing: Listing, source: Path, target: Path) -> None:
    files, wanted = Files(target), {}
    for path in paths:
        if path in listing:
            wanted[path] = listing[path]
        if path in listing and stat.S_ISDIR(listing[path].mode):
            files.make_folder(path)
            (target / path).chmod(stat.S_IRWXU)
        else:
            files.remove(path)
    _copy(wanted, source, target)


def _copy(listing: Listing, source: Path, target: Path, *, writable: bool = False) -> None:
    """With modes and times, in fewer calls than `shutil`. Pipes and sockets are left out."""
    folders = []
    for path, stamp in sorted(listing.items()):
        old, new, mode = f"{source}/{path}", f"{target}/{path}", stat.S_IMODE(stamp.mode)
        if stat.S_ISDIR(stamp.mode):
            with contextlib.suppress(FileExistsError):
                os.mkdir(new, stat.S_IRWXU)  # noqa: PTH102
            folders.append((new, mode | stat.S_IRWXU if writable else mode, stamp.modified_ns))
        elif stat.S_ISLNK(stamp.mode):
            Path(new).symlink_to(os.readlink(old))  # noqa: PTH115
        elif stat.S_ISREG(stamp.mode):
            _copy_file(old, new, mode | stat.S_IWUSR if writable else mode, stamp.modified_ns)
    for new, mode, modified_ns in reversed(folders):
        os.utime(new, ns=(modified_ns, modified_ns))
        Path(new).chmod(mode)


def _copy_file(old: str, new: str, mode: int, modified_ns: int) -> None:
    reading = os.open(old, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        writing = os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            while chunk := os.read(reading, _CHUNK):
                while chunk:
                    chunk = chunk[os.write(writing, chunk) :]
            os.fchmod(writing, mode)
            os.utime(writing, ns=(modified_ns, modified_ns))
        finally:
            os.close(writing)
    finally:
        os.close(reading)


def _marks(folder: Path) -> object:
    facts = folder.stat()
    attributes = sorted(os.listxattr(folder)) if hasattr(os, "listxattr") else []
    return facts.st_mode, facts.st_uid, facts.st_gid, attributes
