"""Users' regular expressions, under a limit on their size and on their time."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

import regex
from pydantic import AfterValidator

from fairsweep_definitions.checks.core.wording import quoted
from fairsweep_definitions.errors.limits import MAX_REGEX_SECONDS
from fairsweep_definitions.runtime.threads import in_thread

# Nearly every search ends within this, and so is not worth a thread.
ON_THE_LOOP_S = 0.01
MAX_EXPANDED_SIZE = 200_000

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(\d+)(?:,\d*)?\}|.", re.DOTALL)


class PatternTooSlow(Exception):
    def __init__(self, pattern: str) -> None:
        super().__init__(
            f"The regular expression {quoted(pattern)} passed its time limit of"
            f" {MAX_REGEX_SECONDS:g} s. Remove nested or overlapping repeats from it."
        )


def _expanded_size(pattern: str) -> int:
    """The compiler writes out counted repeats, so nested ones can fill the memory."""
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
        elif token[1]:
            repeated = last * max(int(token[1]), 1)
            groups[-1] += repeated - last
            last = repeated
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


@lru_cache(maxsize=1024)
def compiled(pattern: str, ignore_case: bool = False) -> regex.Pattern[str]:
    """Raises ValueError when the pattern is wrong or too large."""
    if _expanded_size(pattern) > MAX_EXPANDED_SIZE:
        raise ValueError(f"its counted repeats pass the limit of {MAX_EXPANDED_SIZE:,} items")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"{quoted(pattern)} is not a regular expression: {error}") from None


def _valid(pattern: str) -> str:
    compiled(pattern)
    return pattern


Pattern = Annotated[str, AfterValidator(_valid)]

Search = Callable[[regex.Pattern[str], str, float], str | None]


def first_match(pattern: regex.Pattern[str], text: str, seconds: float) -> str | None:
    match = pattern.search(text, timeout=seconds, concurrent=seconds > ON_THE_LOOP_S)
    return match[0] if match else None


def last_capture(pattern: regex.Pattern[str], text: str, seconds: float) -> str | None:
    """Group 1 of the last match, or all of that match when there is no group."""
    captured = None
    for match in pattern.finditer(text, timeout=seconds, concurrent=seconds > ON_THE_LOOP_S):
        captured = match[1 if pattern.groups else 0]
    return captured


def search_here(search: Search, pattern: str, text: str, ignore_case: bool = False) -> str | None:
    """Search in this thread, for up to the whole time limit."""
    try:
        return search(compiled(pattern, ignore_case), text, MAX_REGEX_SECONDS)
    except TimeoutError:
        raise PatternTooSlow(pattern) from None


async def search_aside(
    search: Search, pattern: str, text: str, ignore_case: bool = False
) -> str | None:
    """Search without holding up the event loop."""
    try:
        return search(compiled(pattern, ignore_case), text, ON_THE_LOOP_S)
    except TimeoutError:
        return await in_thread(search_here, search, pattern, text, ignore_case)
