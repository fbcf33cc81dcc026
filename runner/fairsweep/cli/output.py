"""What commands write: one document on stdout, and notices on stderr."""

import json
import os
import sys
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TextIO

from fairsweep.terminal import printable

if TYPE_CHECKING:
    from rich.console import Console


def console(**options: Any) -> "Console":
    """Imported late, for the commands that draw nothing."""
    from rich.console import Console

    return Console(**options)


def print_json(document: object, stream: TextIO | None = None) -> None:
    (stream or sys.stdout).write(json.dumps(document, indent=2, allow_nan=False) + "\n")


def notice(message: str) -> None:
    print_lines([message], sys.stderr)


def print_lines(lines: Iterable[str], stream: TextIO) -> None:
    """On a terminal, they are wrapped to its width."""
    text = printable("\n".join(lines))
    width = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0
    print(wrapped(text, width) if width else text, file=stream, flush=True)


def wrapped(message: str, width: int) -> str:
    """The message broken between words, with paths, flags and indented commands left whole."""
    wrapper = textwrap.TextWrapper(
        width, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    lines = message.split("\n")
    return "\n".join(line if "  fairsweep " in line else wrapper.fill(line) for line in lines)
