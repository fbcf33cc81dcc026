"""Opening the place that `--output` names."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from fairsweep_definitions.errors import InputError, SetupError

# UTF-8 has no lone surrogates, so one is written as its escape.
_ERRORS = "backslashreplace"
_NEVER_WRITTEN = (
    ".xlsx", ".xls", ".ods", ".parquet", ".feather", ".docx", ".pptx", ".png", ".sqlite", ".db",
    ".gz", ".zip", ".zst", ".bz2", ".xz",
)  # fmt: skip


@contextmanager
def writing(file: Path | None) -> Iterator[TextIO]:
    """A UTF-8 stream to the file, or to stdout for None, that leaves line ends as they are."""
    if file is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors=_ERRORS, newline="")
        yield sys.stdout
        return
    if file.suffix.lower() in _NEVER_WRITTEN:
        fix = "Give `--output` another name. A spreadsheet opens an export named .csv."
        what = "this as Parquet" if file.suffix.lower() == ".parquet" else f"{file.suffix} files"
        raise InputError(f"fairsweep does not write {what}", file=file, fix=fix)
    with creating(file), file.open("w", encoding="utf-8", errors=_ERRORS, newline="") as stream:
        yield stream


@contextmanager
def creating(file: Path) -> Iterator[None]:
    """Make the file's folder, and explain a failure to write within."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SetupError(
            f"{file}: it cannot be written: {error.strerror}",
            fix="Give `--output` a file that you can write to.",
        ) from None
