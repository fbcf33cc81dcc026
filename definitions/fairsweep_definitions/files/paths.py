"""Following a dotted path, such as `answers.text`, into records and lists."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, quoted
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.tables import key_in


def metadata_at(record: Mapping[str, Any], path: str) -> Any:
    """The value of a key or at a path, or None. A key that has the whole name comes first."""
    if path not in record and "." in path:
        with suppress(InputError):
            return follow(record, path.split("."))
    return record.get(path)


def follow(value: Any, steps: list[str]) -> Any:
    """A number takes one item of a list, and any other step goes into every item."""
    if not steps:
        return value
    value, step = structure_in(value), steps[0]
    if isinstance(value, Mapping):
        key = key_in(value, step)
        return None if key is None else follow(value[key], steps[1:])
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if not isinstance(value, list | tuple):
        raise InputError(
            f"a path looks for {quoted(step)} in {describe(value)}, which is no record or list",
            fix="Correct the value, which in a table is JSON, or the path.",
        )
    if step.removeprefix("-").isdecimal() and len(step) < 10:
        inside = -len(value) <= int(step) < len(value)
        return follow(value[int(step)], steps[1:]) if inside else None
    found = [follow(item, steps) for item in value]
    return None if value and all(each is None for each in found) else found
