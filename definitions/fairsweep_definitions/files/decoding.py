"""Opening a user's text file, whichever way it was encoded and whichever line ends it has."""

import gzip
import math
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO, cast

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_CASE_BYTES, MAX_DOCUMENT_BYTES, megabytes
from fairsweep_definitions.errors.mistakes import nearest, quoted

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

Warn = Callable[[str], None]

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_UNMARKED = ["utf_16_le", "utf_16_be"]  # Almost any bytes decode as these, but text has NULs.
_BLOCK = 64 * 1024
# The longest start of a block that ends between two characters, in each of those encodings.
_WHOLE_CHARACTERS = re.compile(rb"(?:....)*..[^\xd8-\xdb][\x00-\x7f]", re.DOTALL)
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
    with _open_text(path, ignore) as file:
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
def _open_text(path: Path, warn: Warn) -> Iterator[TextIO]:
    from charset_normalizer import from_bytes

    with open_binary(path) as raw:
        for signature, (what, fix) in _WRAPPED.items():
            if raw.read(len(signature)) == signature:
                raise InputError(f"the file is {what}", file=path, fix=fix)
            raw.seek(0)
        sample = _sample(raw)
        allowed = _ENCODINGS + _UNMARKED if b"\0" in sample else _ENCODINGS
        readings = from_bytes(sample, cp_isolation=allowed, threshold=math.inf)
        encoding = max(readings, key=_plainness).encoding if readings else "utf_8"
        if encoding == "cp1252":
            warn(f"{path.name} is not UTF-8, so it was read as Windows-1252.")
        raw.seek(0)
        try:
            yield TextIOWrapper(raw, "utf-8-sig" if encoding == "utf_8" else encoding)
        except UnicodeError as error:
            problem = f"the text is not all UTF-8, UTF-16 or Windows-1252 ({error})"
            raise InputError(problem, file=path, fix="Save the file as UTF-8.") from None


def _sample(file: BinaryIO) -> bytes:
    """The first block that is not plain ASCII, which says nothing of the encoding."""
    blocks = islice(iter(partial(file.read, _BLOCK), b""), MAX_DOCUMENT_BYTES // _BLOCK)
    block = next((each for each in blocks if not each.isascii() or b"\0" in each), b"")
    whole = _WHOLE_CHARACTERS.match(block) if len(block) == _BLOCK else None
    return whole[0] if whole else block


def _plainness(reading: "CharsetMatch") -> tuple[bool, float]:
    """The library's own ranking is for prose, and takes UTF-8 such as `π≈3` for Windows-1252."""
    text = str(reading)
    plain = len(text.encode("ascii", "ignore")) - 3 * text.count("\0")
    return reading.bom, plain / (len(text) or 1)
