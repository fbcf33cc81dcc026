"""Opening a user's text file, whichever way it was encoded and whichever line ends it has."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.limits import MAX_CASE_BYTES, MAX_DOCUMENT_BYTES, MEGABYTE, megabytes
from fairsweep_definitions.mistakes import nearest, quoted

Warn = Callable[[str], None]

SAVE_AS_UTF8 = "Save the file as UTF-8."

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_WRAPPED = {
    b"PK\x03\x04": ("a zip archive or a workbook", "Unpack it, or name a workbook .xlsx."),
    b"\x1f\x8b": ("compressed with gzip", "Unpack it."),
    b"\xd0\xcf\x11\xe0": ("an old or encrypted Office file", "Save it as .xlsx or CSV."),
    b"PAR1": ("a Parquet file", "Export it as JSON Lines or CSV."),
    b"```": ("in a Markdown code fence", "Remove the lines of backticks."),
    b"version https://git-lfs": ("a Git LFS pointer", "Run `git lfs pull`."),
}
# Western text has neither UTF-8's sequences, nor these five bytes, nor whole words past ASCII.
_NOT_WESTERN = re.compile(
    rb"[\xc2\xc3][\x80-\xbf]|[\xe2-\xef][\x80-\xbf]{2}|[\x81\x8d\x8f\x90\x9d]|[\xa1-\xff]{5}"
)


def ignore(warning: str) -> None:
    """For a second reading of a file, whose warnings have been given."""


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    try:
        if not path.is_file():
            raise _not_a_file(path)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        problem = f"the file cannot be read: {error.strerror or error}"
        raise InputError(problem, file=path, fix="Check its name and permissions.") from None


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
        return file.read()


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
    with open_binary(path) as raw:
        encoding = _encoding_of(path, raw)
        if encoding == "cp1252":
            warn(f"{path.name} is not UTF-8, so it was read as Windows-1252.")
        try:
            with path.open(encoding=encoding) as file:
                yield file
        except UnicodeError:
            problem = f"the file starts as {encoding.upper()} text and then is not"
            raise InputError(problem, file=path, fix=SAVE_AS_UTF8) from None


def _encoding_of(path: Path, file: BinaryIO) -> str:
    start = file.read(4096)
    for signature, (what, fix) in _WRAPPED.items():
        if start.startswith(signature):
            raise InputError(f"the file is {what}", file=path, fix=fix)
    marked = next((name for mark, name in _MARKS if start.startswith(mark)), None)
    if marked in ("utf-16", "utf-32"):
        return marked
    # Without a mark, UTF-16 shows by the empty half of each ASCII character.
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) // 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    line = _first_line_not_utf8(file)
    if line is None:
        return "utf-8-sig"
    if marked or any(_NOT_WESTERN.search(chunk) for chunk in _chunks(file)):
        raise InputError(
            "the text is not UTF-8 here, and the file's encoding is not Windows-1252 either",
            file=path,
            place=f"line {line}",
            fix=SAVE_AS_UTF8,
        )
    return "cp1252"


def _first_line_not_utf8(file: BinaryIO) -> int | None:
    decoder = codecs.getincrementaldecoder("utf-8")()
    line = 1
    try:
        for chunk in _chunks(file):
            decoder.decode(chunk)
            line += chunk.count(b"\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    return None


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    while chunk := file.read(MEGABYTE):
        yield chunk
