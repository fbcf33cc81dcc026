"""What commands write: one document on stdout, and notices on stderr."""

import json
import sys

from fairsweep.terminal import printable


def print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2, allow_nan=False) + "\n")


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
