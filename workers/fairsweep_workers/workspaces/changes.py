"""Finding what changed between two folders, and making the same changes in a third."""

import base64
import difflib
import filecmp
import io
from collections import Counter
from collections.abc import Container, Sequence
from itertools import islice
from pathlib import Path

from fairsweep_definitions.data.changes import Changes, FileChange
from fairsweep_definitions.errors.limits import (
    MAX_CHANGED_BYTES,
    MAX_CHANGED_FILES,
    MEGABYTE,
    megabytes,
)
from fairsweep_definitions.runtime.folders import Entry, entries
from fairsweep_workers.workspaces.files import Files

_ALL_DIFFS = 2 * MEGABYTE
LARGEST_DIFFED = 512 * 1024

# difflib's time grows with the square of the lines, at worst.
_MOST_LINES = 20_000
_HEADER_LINES = 2


def find_changes(
    before: Path, after: Path, ignore: Sequence[str], only: Container[str] | None = None
) -> Changes | None:
    """None if nothing differs. `only` has the paths to compare, and the folders above them."""
    try:
        old, new = (
            {entry.path: entry for entry in entries(folder, ignore, only)}
            for folder in (before, after)
        )
        gone = [entry for path, entry in old.items() if path not in new]
        changed = [
            each for path, each in new.items() if _differs(old.get(path), each, before, after)
        ]
        if problem := _past_the_limit(changed, gone):
            return Changes(problem=problem)
        files = [_deleted(entry, before) for entry in gone]
        files += [_written(old.get(entry.path), entry, before, after) for entry in changed]
    except OSError as error:
        return unreadable(error, after)
    files.sort(key=lambda change: change.path.split("/"))
    room = _ALL_DIFFS
    for change in files:
        room -= len(change.diff)
        if room < 0 and change.diff:
            change.diff = f"Not shown: the diffs come to more than {megabytes(_ALL_DIFFS)}."
    return Changes(files=files) if files else None


def unreadable(error: OSError, folder: Path) -> Changes:
    place = str(error.filename).removeprefix(f"{folder}/").removesuffix("/")[:200]
    return Changes(problem=f"{place} could not be read: {error.strerror}")


def apply_changes(changes: Changes, files: Files) -> None:
    for change in changes.files:
        if change.status == "deleted":
            files.remove(change.path)
        elif change.kind == "folder":
            files.make_folder(change.path)
        elif change.kind == "link":
            files.link(change.path, change.content)
        else:
            content = change.content.encode()
            content = base64.b64decode(content) if change.is_base64 else content
            files.write(change.path, content, change.mode)


def _differs(old: Entry | None, new: Entry, before: Path, after: Path) -> bool:
    if old is None or old.kind != new.kind:
        return True
    if new.kind == "link":
        return (before / new.path).readlink() != (after / new.path).readlink()
    if new.kind == "folder":
        return False
    # The copy in `before` was made writable, which says nothing about the agent.
    return (old.mode | 0o200, old.size) != (new.mode | 0o200, new.size) or not filecmp.cmp(
        before / new.path, after / new.path, shallow=False
    )


def _past_the_limit(changed: list[Entry], gone: list[Entry]) -> str | None:
    sizes: Counter[str] = Counter()
    for entry in changed:
        sizes[entry.path.partition("/")[0]] += entry.size if entry.kind == "file" else 0
    counts = Counter(entry.path.partition("/")[0] for entry in (*changed, *gone))
    if sizes.total() > MAX_CHANGED_BYTES:
        limit, amounts = megabytes(MAX_CHANGED_BYTES), sizes
    elif counts.total() > MAX_CHANGED_FILES:
        limit, amounts = f"{MAX_CHANGED_FILES:,} files", counts
    else:
        return None
    largest = amounts.most_common(1)[0][0]
    return (
        f"they pass the limit of {limit}, with the most in {largest!r}."
        " If no check needs that, add it to workspace.ignore"
    )


def _deleted(entry: Entry, before: Path) -> FileChange:
    diff = diff_of(_earlier(entry, before), b"") if entry.kind == "file" else ""
    return FileChange(path=entry.path, status="deleted", kind=entry.kind, diff=diff)


def _written(old: Entry | None, new: Entry, before: Path, after: Path) -> FileChange:
    change = FileChange(path=new.path, status="modified" if old else "added", kind=new.kind)
    if new.kind == "link":
        change.content = str((after / new.path).readlink())
        change.diff = f"A link to {change.content}"
    elif new.kind == "file":
        content, change.mode = Files(after).read(new.path), new.mode
        try:
            change.content = content.decode()
        except UnicodeDecodeError:
            change.content, change.is_base64 = base64.b64encode(content).decode(), True
        was_file = old is not None and old.kind == "file"
        change.diff = diff_of(_earlier(old, before) if old and was_file else b"", content)
        if old and was_file and old.mode != new.mode:
            change.diff = f"Mode {old.mode:o} became {new.mode:o}.\n{change.diff}".rstrip("\n")
    return change


def _earlier(entry: Entry, before: Path) -> bytes:
    with (before / entry.path).open("rb") as file:
        return file.read(LARGEST_DIFFED + 1)


def diff_of(before: bytes, after: bytes) -> str:
    """The hunks of a unified diff, or a line that says why there are none."""
    if b"\0" in before or b"\0" in after:
        return "A binary file."
    old, new = _lines(before), _lines(after)
    if max(len(before), len(after)) > LARGEST_DIFFED or max(len(old), len(new)) > _MOST_LINES:
        return "Too large to show."
    lines = islice(difflib.unified_diff(old, new), _HEADER_LINES, None)
    whole = (
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
    return "".join(whole).removesuffix("\n")


def _lines(content: bytes) -> list[str]:
    """Only a line feed ends a line, as for `diff` and `patch`."""
    return [line.decode(errors="backslashreplace") for line in io.BytesIO(content)]
