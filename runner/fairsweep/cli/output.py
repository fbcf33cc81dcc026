"""What commands write: one document on stdout, and notices on stderr."""

import json
import sys
from typing import TextIO

from fairsweep.terminal import printable


def print_json(document: object, stream: TextIO | None = None) -> None:
    (stream or sys.stdout).write(json.dumps(document, indent=2, allow_nan=False) + "\n")


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
