"""Where a definition came from, so that a mistake in it can be given a file and a line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fairsweep_definitions.errors import InputError


@dataclass(frozen=True)
class Origin:
    """A file, with the line of each key by its dotted path. Empty for a definition in Python."""

    file: Path | None = None
    folder: Path | None = None
    lines: Mapping[str, int] = field(default_factory=dict)

    def place(self, path: str) -> str:
        """A dotted path with its line, or with that of the nearest key above it."""
        known = re.sub(r"\[(\d+)\]", r".\1", path)
        while known and known not in self.lines:
            known = known.rpartition(".")[0]
        return f"line {self.lines[known]}, {path}" if known else path

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Add the file and line to any InputError that names no file of its own."""
        try:
            yield
        except InputError as error:
            if error.file is not None:
                raise
            place = self.place(error.place)
            raise InputError(error.problem, file=self.file, place=place, fix=error.fix) from None


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put a ValueError at this dotted path, above any place that it already has."""
    try:
        yield
    except InputError as error:
        if error.file is not None:
            raise
        inner = ".".join(filter(None, [place, error.place]))
        raise InputError(error.problem, place=inner, fix=error.fix) from None
    except ValueError as error:
        raise InputError(str(error), place=place) from None
