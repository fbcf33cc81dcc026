"""The files that an arm or a check names as its `sources`."""

import glob
import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_SOURCE_FILES
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.runtime.user_code import digest_file


def source_digests(patterns: Sequence[str], folder: Path) -> dict[str, str]:
    code: dict[str, str] = {}
    for index, pattern in enumerate(patterns):
        with at(f"sources.{index}"):
            code |= _digests(pattern, folder)
    return code


def _digests(pattern: str, folder: Path) -> dict[str, str]:
    try:
        digests = {
            Path(os.path.relpath(file, folder)).as_posix(): digest_file(file)
            for file in _matching(pattern, folder)
        }
    except OSError as error:
        problem = f"{quoted(error.filename)} cannot be read: {error.strerror}"
        raise InputError(problem, fix="Leave it out.") from None
    if not digests:
        problem = f"{quoted(pattern)} matches no file in {folder}"
        raise InputError(problem, fix="Correct or remove it.")
    return digests


def _matching(pattern: str, folder: Path) -> list[Path]:
    """A folder stands for its files. Hidden ones and Python's caches are no sources."""
    names: set[str] = set()
    for each in (pattern, f"{pattern}/**") if pattern else ():
        # Unlike Path.glob, this takes `..` and absolute patterns, and passes over hidden files.
        found = glob.iglob(each, root_dir=folder, recursive=True)  # noqa: PTH207
        names.update(islice(found, MAX_SOURCE_FILES + 1))
    if len(names) > MAX_SOURCE_FILES:
        problem = f"{quoted(pattern)} matches more than the limit of {MAX_SOURCE_FILES:,} files"
        raise InputError(problem, fix="Name only its own files, or use `version`.")
    files = (folder / name for name in sorted(names) if "__pycache__" not in Path(name).parts)
    return [file for file in files if file.is_file()]
