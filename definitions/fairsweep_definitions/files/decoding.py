"""Opening a user's text file, whichever way it was encoded and whichever line ends it has."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import DEFAULT_BUFFER_SIZE, BytesIO, TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_CASE_BYTES, MAX_DOCUMENT_BYTES, megabytes
from fairsweep_definitions.errors.mistakes import nearest, quoted

Warn = Callable[[str], None]

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What Excel saves a CSV file in, by the language of Windows.
_CODE_PAGES = {
    "cp1252": "Windows-1252 (Western)",
    "cp1251": "Windows-1251 (Cyrillic)",
    "cp932": "Shift JIS (Japanese)",
    "gb18030": "GB18030 (Chinese)",
}
_GZIP = b"\x1f\x8b"
_WRAPPED = {
    b"PK\x03\x04": ("a zip archive or a workbook", "Unpack it, or name a workbook .xlsx."),
    b"\xd0\xcf\x11\xe0": ("an old or encrypted Office file", "Save it as .xlsx or CSV."),
    b"PAR1\x15": ("a Parquet file", "End its name with .parquet."),
    b"version https://git-lfs": ("a Git LFS pointer", "Run `git lfs pull`."),
}


def ignore(warning: str) -> None:
    """For a second reading of a file, whose warnings have been given."""


def format_of(path: Path) -> str:
    """The suffix that gives a file's format, which can stand before gzip's."""
    return Path(re.sub(r"\.gz(ip)?$", "", path.name.lower())).suffix


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes, unpacked as they are read if it is gzipped."""
    try:
        if not path.is_file():
            raise _not_a_file(path)
        with path.open("rb") as file:
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if file.peek()[:2] == _GZIP else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        problem = f"the gzip file is damaged or cut short: {error}"
        raise InputError(problem, file=path, fix="Download or pack it again.") from None
    except OSError as error:
        problem = f"the file cannot be read: {error.strerror or error}"
        raise InputError(problem, file=path, fix="Check its name and permissions.") from None


@contextmanager
def open_seekable(path: Path) -> Iterator[BinaryIO]:
    """For a format that is not read from start to end, so that gzip cannot stream it."""
    with open_binary(path) as file:
        if not isinstance(file, gzip.GzipFile):
            yield file
            return
        content = file.read(MAX_DOCUMENT_BYTES + 1)
    refuse_large_document(path, len(content))
    yield BytesIO(content)


def require_file(folder: Path, name: str, place: str) -> None:
    """Refuse a missing file at the place that names it, which is where the mistake is."""
    try:
        with open_binary(folder / name):
            return
    except InputError as error:
        raise InputError(f"{error.file}: {error.problem}", place=place, fix=error.fix) from None


def read_lines(path: Path, warn: Warn = ignore) -> Iterator[str]:
    """The file's lines, one at a time, each ending in a plain line feed."""
    with _open_text(path, warn) as file:
        number = 0
        while line := file.readline(MAX_CASE_BYTES + 1):
            number += 1
            if len(line) > MAX_CASE_BYTES:
                raise InputError(
                    f"the line is longer than the limit of {megabytes(MAX_CASE_BYTES)}",
                    file=path,
                    place=f"line {number}",
                    fix="Give each case or answer a line of its own, and keep it under the limit.",
                )
            yield line


def read_start(path: Path, length: int) -> str:
    # A character takes up to four bytes, and text is decoded a buffer ahead.
    with _open_text(path, ignore, 4 * length + DEFAULT_BUFFER_SIZE) as file:
        return file.read(length)


def read_text(path: Path, warn: Warn = ignore) -> str:
    with _open_text(path, warn) as file:
        refuse_large_document(path, path.stat().st_size)
        text = file.read(MAX_DOCUMENT_BYTES + 1)
    refuse_large_document(path, len(text))
    return text


def refuse_code_fence(path: Path) -> None:
    """For a file of data, which a chat window wraps in one. Free text may well start so."""
    if read_start(path, 3) == "```":
        fix = "Remove the lines of backticks."
        raise InputError("the file is in a Markdown code fence", file=path, fix=fix)


def refuse_large_document(path: Path, size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"the file is larger than the limit of {megabytes(MAX_DOCUMENT_BYTES)} for its format",
            file=path,
            fix="Keep large data in JSON Lines or CSV files, which may be any size.",
        )


def _not_a_file(path: Path) -> InputError:
    if path.exists():
        return InputError("this is not a regular file", file=path, fix="Name a file.")
    names = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    match = nearest(path.name, names, cutoff=0.75)
    fix = f"Did you mean {quoted(match)}?" if match else "Check the path."
    return InputError("no such file", file=path, fix=fix)


@contextmanager
def _open_text(path: Path, warn: Warn, examined: int = MAX_DOCUMENT_BYTES) -> Iterator[TextIO]:
    import chardet

    with open_binary(path) as raw:
        for signature, (what, fix) in _WRAPPED.items():
            if raw.read(len(signature)) == signature:
                raise InputError(f"the file is {what}", file=path, fix=fix)
            raw.seek(0)
        encoding = chardet.detect(
            raw.read(examined),
            max_bytes=examined,
            include_encodings=[*_UNICODE, *_CODE_PAGES],
            no_match_encoding="utf-8",
            prefer_superset=False,
            compat_names=False,
        )["encoding"]
        if encoding in _CODE_PAGES:
            warn(f"{path.name} is not UTF-8, so it was read as {_CODE_PAGES[encoding]}.")
        raw.seek(0)
        try:
            # Text with control characters gets no name, and ASCII may go on as UTF-8.
            yield TextIOWrapper(raw, "utf-8" if encoding in (None, "ascii") else encoding)
        except UnicodeError as error:
            problem = f"the text is not all UTF-8, or all in one other known encoding ({error})"
            raise InputError(problem, file=path, fix="Save the file as UTF-8.") from None
