"""Telling the noise in which two tries' requests differ from a difference that could matter.

Noise is an id that the client invents, or a time, duration or temporary name in a tool's result.
"""

import math
import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from fairsweep_workers.gateway.protocols.base import Json, as_text
from fairsweep_workers.gateway.replies import Reply

# Where the protocols keep a request's turns.
CONVERSATIONS = ("messages", "input", "contents")
# Codex names its session here. It is part of the keys that are already stored.
CLIENT_LABEL = "client_metadata"

_IDS = ("id", "call_id", "tool_call_id", "tool_use_id")
# The provider looks these up by their ids.
_HELD_BY_PROVIDER = ("item_reference", "reasoning", "compaction")
_ARGUMENTS = ("input", "args", "arguments", "action")
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "mi": 1e-3}
# Searching a longer line would hold up the other tasks.
_LONGEST_LINE = 100_000
_YEAR_S = 366 * 86_400

# A result may be JSON in a string, where a line starts after the letters \n.
_START = r"(?:(?<![\w.])|(?<=\\[nt]))"
_NUMBER = r"\d{1,15}(?:\.\d{1,20})?(?:e-\d\d)?"
_UNIT = r" ?(?:[nuµm]s|milliseconds?|s|secs?|seconds?)\b"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAY = (
    rf"(?:\d{{4}}-\d\d-\d\d[T ]|(?:[A-Z][a-z]{{2}},? )?(?:{_MONTH} +\d\d?|\d\d {_MONTH} \d{{4}}) )"
)
_SAID_DURATION = re.compile(rf"{_START}{_NUMBER}{_UNIT}")
_ABOUT_PROCESSES = re.compile(r"kill|pg?id|\bps\b|proc|wait|session", re.IGNORECASE)


class Said(NamedTuple):
    """A stored reply: its words, and all of it, with its reasoning and its calls' arguments."""

    words: str
    whole: str

    @classmethod
    def of(cls, reply: Reply) -> "Said":
        arguments = (as_text(use.arguments) for use in reply.tool_calls)
        return cls(reply.text, "\n".join([reply.text, reply.reasoning, *arguments]))

    def quotes(self, value: str) -> bool:
        """Code is full of small numbers, so one of those counts only among the words."""
        text = self.whole if len(value.replace(".", "")) > 2 else self.words
        return value in text and bool(re.search(rf"(?<![\d.]){re.escape(value)}(?!\.?\d)", text))


def _seconds(duration: str) -> float:
    minutes, number, unit = re.findall(rf"(?:(\d+)m(?=\d))?({_NUMBER}) ?(\D{{0,2}})", duration)[0]
    return int(minutes or 0) * 60 + float(number) * _SECONDS.get(unit, 1)


def _is_about_as_long(old: str, new: str) -> bool:
    """A busy machine does not explain more than ten seconds and four times as long."""
    return math.isclose(_seconds(old), _seconds(new), rel_tol=0.75, abs_tol=10)


def _uses_duration(said: Said, old: str, new: str) -> bool:
    """It may be rounded, or in another unit."""
    durations = map(_seconds, _SAID_DURATION.findall(said.whole))
    is_near = any(math.isclose(each, _seconds(old), rel_tol=0.1) for each in durations)
    return is_near or said.quotes(re.findall(_NUMBER, old)[-1])


def _is_off_a_clock(old: str, new: str) -> bool:
    """Times on the minute come from a timetable."""
    return not all(re.search(r":\d\d:00(?:[.,]0+)?$", each) for each in (old, new))


def _uses_time(said: Said, old: str, new: str) -> bool:
    parts = re.findall(rf"\d{{4}}-\d\d-\d\d|{_MONTH} +\d\d?|[1-9]?\d:\d\d(?::\d\d)?", old)
    parts += re.findall(r"([1-9]?\d:\d\d):", old)
    changed = (" ".join(part.split()) for part in parts if part not in new)
    return old in said.whole or any(
        part.removeprefix("0") in said.whole.replace("  ", " ") for part in changed
    )


def _is_recent(old: str, new: str) -> bool:
    return all(-60 < time.time() - int(each[:10]) < _YEAR_S for each in (old, new))


def _uses_process(said: Said, old: str, new: str) -> bool:
    is_about_one = _ABOUT_PROCESSES.search(said.whole)
    return (Said(said.whole, said.whole) if is_about_one else said).quotes(old)


class _Kind(NamedTuple):
    """The pattern's one group is the value."""

    pattern: re.Pattern[str]
    is_noise: Callable[[str, str], bool] = lambda old, new: True
    is_used: Callable[[Said, str, str], bool] = lambda said, old, new: old in said.whole


def _duration(pattern: str) -> _Kind:
    return _Kind(re.compile(pattern, re.IGNORECASE), _is_about_as_long, _uses_duration)


_NAME = _Kind(
    re.compile(r"(?i:chunk|agent|request|trace)[ _-]?(?i:id)[\\\"]*[:=][ \\\"]*([\w-]{6,})")
)
_KINDS = (
    _NAME,
    _Kind(re.compile(r" at (0x[0-9a-f]{8,16})\b")),
    # Temporary names: Python's, mktemp's and pytest's, then a random end to a name under /tmp.
    _Kind(re.compile(rf"{_START}tmp([a-z0-9_]{{8}}|\.[A-Za-z0-9]{{10}})\b")),
    _Kind(re.compile(r"/(pytest-\d+)\b")),
    _Kind(
        re.compile(
            r"/tmp/[\w./-]{0,200}?(?<=[-_./])"
            r"([0-9a-f]{8}-[0-9a-f-]{27}|(?=\w{0,30}\d[A-Za-z])[A-Za-z0-9]\w{5,31})\b"
        )
    ),
    _Kind(
        re.compile(rf"{_START}({_DAY}?\d\d?:\d\d:\d\d(?:[.,]\d{{1,9}})?)"),
        _is_off_a_clock,
        _uses_time,
    ),
    # A file's time, in a row of `ls -l`.
    _Kind(
        re.compile(rf"[-dl][-rwxsStT]{{9}}.{{1,80}}? ({_MONTH} +\d\d? \d\d:\d\d)"),
        is_used=_uses_time,
    ),
    _Kind(
        re.compile(rf"{_START}(\d{{10}}(?:\.\d{{1,9}}|\d{{3}})?)\b"),
        _is_recent,
        lambda said, old, new: old[:10] in said.whole,
    ),
    # A duration with no fraction may be a setting, unless its words say that it was measured.
    _duration(rf"{_START}((?:\d{{1,6}}m)?\d{{1,15}}\.\d{{1,20}}{_UNIT})"),
    _duration(rf"(?:\b(?:in|took|time|elapsed|duration):? {{1,9}}|\()({_NUMBER}{_UNIT})"),
    _Kind(
        re.compile(rf"(?i:duration|elapsed|took|wall_?time)\w{{0,9}}[\\\"]*[:=]? ?({_NUMBER})\b"),
        _is_about_as_long,
        _uses_duration,
    ),
    _Kind(re.compile(r"\b(?:PG?IDs?|pid|session ID)[\\\"]*[:=]? ?(\d+)\b"), is_used=_uses_process),
    # Codex counts the output, whose noise may have another length.
    _Kind(re.compile(r"^Original token count: (\d+)"), is_used=lambda said, old, new: False),
)


class Change(NamedTuple):
    kind: _Kind
    old: str
    new: str


@lru_cache(maxsize=4096)
def _changes_in_line(old: str, new: str) -> tuple[Change, ...] | None:
    """None if the lines differ in more than noise."""
    changes: list[Change] = []
    for kind in _KINDS:
        (old, before), (new, now) = _taken_out(kind, old), _taken_out(kind, new)
        if len(before) != len(now):
            return None
        for was, is_ in zip(before, now, strict=True):
            if was != is_:
                if not kind.is_noise(was, is_):
                    return None
                changes.append(Change(kind, was, is_))
        if old == new:
            return tuple(changes)
    return None


def _taken_out(kind: _Kind, line: str) -> tuple[str, list[str]]:
    rest = kind.pattern.sub(lambda found: line[found.start() : found.start(1)] + "\0", line)
    return rest, kind.pattern.findall(line)


class Noise:
    """What two requests differ in. `quiet` is the new one, with the old one's noise for its own."""

    def __init__(self, old: Json, new: Json) -> None:
        self._changes: set[Change] = set()
        self._new_ids: dict[str, str] = {}
        self._old_ids: dict[str, str] = {}
        self.quiet = dict(new)
        for name in new.keys() & old.keys() & {*CONVERSATIONS}:
            self.quiet[name] = self._turns(old[name], new[name])
        if CLIENT_LABEL in old and CLIENT_LABEL in new:
            self.quiet[CLIENT_LABEL] = old[CLIENT_LABEL]

    def used_by(self, reply: Reply) -> str | None:
        """A value of the old request that has changed, and that its reply uses."""
        said = Said.of(reply)
        used = (old for kind, old, new in self._changes if kind.is_used(said, old, new))
        return min(used, default=None)

    def _turns(self, old: Any, new: Any) -> Any:
        if isinstance(old, list) and isinstance(new, list):
            return [*map(self._turns, old, new), *new[len(old) :]]
        if not (isinstance(old, dict) and isinstance(new, dict)):
            return new
        quiet, result = dict(new), _result_field(new)
        for name in old.keys() & new.keys():
            if name == result:
                quiet[name] = self._result(old[name], new[name])
            elif name in _IDS and new.get("type") not in _HELD_BY_PROVIDER and len(new) > 1:
                quiet[name] = self._id(old[name], new[name])
            elif name not in _ARGUMENTS:
                quiet[name] = self._turns(old[name], new[name])
        return quiet

    def _id(self, old: Any, new: Any) -> Any:
        """Ids may all change, so long as each result still belongs to the same call."""
        if not (isinstance(old, str) and isinstance(new, str)):
            return new
        if (self._new_ids.setdefault(old, new), self._old_ids.setdefault(new, old)) != (new, old):
            return f"{new} (of another call)"
        if old != new:
            self._changes.add(Change(_NAME, old, new))
        return old

    def _result(self, old: Any, new: Any, name: str = "") -> Any:
        if old == new:
            return new
        if isinstance(old, list) and isinstance(new, list):
            return [*map(self._result, old, new), *new[len(old) :]]
        if isinstance(old, dict) and isinstance(new, dict):
            return {key: self._result(old.get(key), value, key) for key, value in new.items()}
        if isinstance(old, str) and isinstance(new, str):
            before, now = old.split("\n"), new.split("\n")
            return "\n".join([*map(self._line, before, now), *now[len(before) :]])
        if isinstance(old, int | float) and isinstance(new, int | float):
            named = f"{name}: {old}"
            return old if self._line(named, f"{name}: {new}") == named else new
        return new

    def _line(self, old: str, new: str) -> str:
        if old == new or len(new) > _LONGEST_LINE:
            return new
        if (changes := _changes_in_line(old, new)) is None:
            return new
        self._changes.update(changes)
        return old


def _result_field(part: Json) -> str | None:
    """The field that holds a tool's result, in any protocol, if the part has one."""
    if part.get("role") in ("tool", "function") or part.get("type") == "tool_result":
        return "content"
    if str(part.get("type")).endswith("_call_output"):
        return "output"
    return "response" if "name" in part else None


def outline_of(value: Any) -> int:
    """A hash of turns without the places that noise can be in, to find requests worth comparing."""
    if isinstance(value, dict):
        noisy = (*_IDS, _result_field(value))
        return hash(frozenset((k, outline_of(part)) for k, part in value.items() if k not in noisy))
    return hash(tuple(map(outline_of, value)) if isinstance(value, list) else value)


def turns_in(request: Json) -> list[Any]:
    turns: object = next((request[name] for name in CONVERSATIONS if name in request), [])
    return turns if isinstance(turns, list) else [turns]
