"""The difference between two versions of a file, for people to read."""

import difflib
import io
from itertools import islice

LARGEST_DIFFED = 512 * 1024

# difflib's time grows with the square of the lines, at worst.
_MOST_LINES = 20_000
_HEADER_LINES = 2


def diff_of(before: bytes, after: bytes) -> str:
    """The hunks of a unified diff, or a line that says why there are none."""
    if b"\0" in before or b"\0" in after:
        return "A binary file."
    old, new = _lines(before), _lines(after)
    if max(len(before), len(after)) > LARGEST_DIFFED or max(len(old), len(new)) > _MOST_LINES:
        return "Too large to show."
    lines = islice(difflib.unified_diff(old, new), _HEADER_LINES, None)
    whole = (
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
    return "".join(whole).removesuffix("\n")


def _lines(content: bytes) -> list[str]:
    """Only a line feed ends a line, as for `diff` and `patch`."""
    return [line.decode(errors="backslashreplace") for line in io.BytesIO(content)]
