"""Opening the place that `--output` names."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from fairsweep_definitions.errors import SetupError

# UTF-8 has no lone surrogates, so one is written as its escape.
_ERRORS = "backslashreplace"


@contextmanager
def writing(file: Path | None) -> Iterator[TextIO]:
    """A UTF-8 stream to the file, or to stdout for None, that leaves line ends as they are."""
    if file is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors=_ERRORS, newline="")
        yield sys.stdout
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("w", encoding="utf-8", errors=_ERRORS, newline="") as stream:
            yield stream
    except OSError as error:
        raise SetupError(
            f"{file}: it cannot be written: {error.strerror}",
            fix="Give `--output` a file that you can write to.",
        ) from None
