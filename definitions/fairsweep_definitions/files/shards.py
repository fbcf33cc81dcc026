"""Finding the files that a path, a glob pattern or a list of them names."""

import glob
import os
import re
from itertools import islice
from pathlib import Path

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_SOURCE_FILES
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.decoding import require_file
from fairsweep_definitions.files.hub import HUB, fetch


def find_shards(folder: Path, paths: str | list[str], place: str = "") -> list[Path]:
    """Each file once, in the order written. A pattern's are sorted, with `2` before `10`."""
    if not paths:
        raise InputError("this names no file", place=place, fix="Name one.")
    names = [paths] if isinstance(paths, str) else paths
    found = (file for each in names for file in _files(folder, each, place))
    return list({os.path.normpath(file): file for file in found}.values())


def _files(folder: Path, pattern: str, place: str) -> list[Path]:
    if pattern.startswith(HUB):
        folder, pattern = fetch(pattern, place)
    return [folder / name for name in _matching(folder, pattern, place)]


def _matching(folder: Path, pattern: str, place: str) -> list[str]:
    if glob.escape(pattern) == pattern or "\0" in pattern or os.path.lexists(folder / pattern):
        require_file(folder, pattern, place)
        return [pattern]
    matches = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    names = list(islice(matches, MAX_SOURCE_FILES + 1))
    if len(names) > MAX_SOURCE_FILES:
        problem = f"{quoted(pattern)} matches more than the limit of {MAX_SOURCE_FILES:,} files"
        raise InputError(problem, place=place, fix="Narrow the pattern.")
    # Excel keeps a lock file named `~$...` beside a workbook that is open.
    names = [name for name in names if not (folder / name).is_dir() and "/~$" not in f"/{name}"]
    if not names:
        problem = f"{quoted(pattern)} matches no file in {folder}"
        raise InputError(problem, place=place, fix="Correct the pattern.")
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))
