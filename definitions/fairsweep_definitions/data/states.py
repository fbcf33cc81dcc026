"""An environment's state as JSON, and what changed between two states."""

import hashlib
from collections.abc import Iterator
from typing import Any, Literal

import orjson
from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from fairsweep_definitions.data.encoding import dumps, loads

Path = list[str | int]

# A state this small is stored whole too, so that reading it starts no environment.
_SMALL_BYTES = 4096


class Edit(BaseModel):
    """One change. A `splice` puts the items of `value` in place of `length` items of a list."""

    path: Path
    how: Literal["set", "remove", "splice"] = "set"
    value: Any = None
    length: int = 0


class LeftState(BaseModel):
    """The state that an answer left, as its difference from the start."""

    start: str = Field(description="A digest of the state that it started from.")
    edits: list[Edit] = Field(default_factory=list)
    whole: str | None = Field(default=None, description="The final state's JSON, if it is small.")

    @classmethod
    def between(cls, start: bytes, end: bytes) -> "LeftState":
        edits = [] if start == end else list(edits_between(loads(start), loads(end)))
        whole = end.decode() if len(end) <= _SMALL_BYTES else None
        return cls(start=digest_of(start), edits=edits, whole=whole)

    def rebuilt(self, start: bytes) -> bytes:
        return dumps(edited(loads(start), self.edits)) if self.edits else start


def digest_of(state: bytes) -> str:
    return hashlib.sha256(state).hexdigest()[:20]


def frozen(value: object, *, sort: bool = True) -> bytes:
    """A copy that later calls cannot change. Raises TypeError for what has no form in JSON."""
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
    return orjson.dumps(value, _as_data, options | (orjson.OPT_SORT_KEYS if sort else 0))


def _as_data(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(value, key=frozen)  # Its own order differs between processes.
    return to_jsonable_python(value)


def edits_between(old: Any, new: Any, path: Path | None = None) -> Iterator[Edit]:
    path = path or []
    if _is_identical(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        yield from (Edit(path=[*path, key], how="remove") for key in old if key not in new)
        for key, value in new.items():
            if key in old:
                yield from edits_between(old[key], value, [*path, key])
            else:
                yield Edit(path=[*path, key], value=value)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _edits_of_list(old, new, path)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield Edit(path=path, value=new)


def _is_identical(old: Any, new: Any) -> bool:
    """In Python, true equals 1."""
    return bool(old == new) and dumps(old) == dumps(new)


def _edits_of_list(old: list[Any], new: list[Any], path: Path) -> Iterator[Edit]:
    """A table may be a list, so the rows that only moved up or down are not stored again."""
    from rapidfuzz.distance import Indel

    blocks: list[tuple[int, int, int, int]] = []
    for step in Indel.opcodes(list(map(dumps, old)), list(map(dumps, new))):
        if step.tag != "equal":
            start, new_start = step.src_start, step.dest_start
            if blocks and blocks[-1][1] == start and blocks[-1][3] == new_start:
                start, _, new_start, _ = blocks.pop()
            blocks.append((start, step.src_end, new_start, step.dest_end))
    # From the end, so that each index is one of the old list's.
    for start, end, new_start, new_end in reversed(blocks):
        items = new[new_start:new_end]
        if len(items) == end - start:
            for index, item in enumerate(items, start):
                yield from edits_between(old[index], item, [*path, index])
        else:
            yield Edit(path=[*path, start], how="splice", value=items, length=end - start)


def edited(state: Any, edits: list[Edit]) -> Any:
    """The state after the edits, which are made in place."""
    root = [state]
    for edit in edits:
        path: Path = [0, *edit.path]
        *above, last = path
        owner = value_at(root, above)
        if edit.how == "remove":
            del owner[last]
        elif edit.how == "splice":
            owner[last : int(last) + edit.length] = edit.value
        else:
            owner[last] = edit.value
    return root[0]


def value_at(state: Any, path: Path) -> Any:
    for step in path:
        state = state[step]
    return state
