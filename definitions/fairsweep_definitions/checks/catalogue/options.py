"""A check's options, whose values can come from each case as `$case.metadata.KEY`."""

from collections.abc import Iterator, Mapping
from typing import Any

from fairsweep_definitions.checks.core.check import Check
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import validated
from fairsweep_definitions.files.paths import metadata_at

REFERENCE = "$case.metadata."
LOOKALIKES = ("$case.", "$answer.", "$result.")
# These shape the plan or name code to run, which is not for a case file to choose.
FIXED = ("function", "classifier", "of", "judges")


def option_names(kind: type[Check]) -> list[str]:
    return [field.alias or name for name, field in kind.model_fields.items()]


class Options:
    """A check's options, which give the check for each case. Wrong ones raise InputError."""

    def __init__(self, kind: type[Check], values: dict[str, Any], place: str) -> None:
        self.kind, self.values, self.place = kind, values, place
        self.metadata_keys = [key for name in values for key in self._references(name)]
        self._fixed = None if self.metadata_keys else validated(kind, values, place)

    def for_case(self, case: Case) -> Check | str:
        """The check, or why the case cannot test it."""
        check = self._fixed
        if check is None:
            for key in self.metadata_keys:
                if metadata_at(case.metadata, key) in (None, ""):
                    return f"The case's metadata has no {key!r}."
            check = validated(self.kind, _filled(self.values, case.metadata), self.place)
        return check.inapplicable(case) or check

    def identity(self) -> dict[str, Any]:
        """The values, less any that only restate a default."""
        if self._fixed is None:
            return self.values
        return self._fixed.model_dump(mode="json", exclude_defaults=True)

    def _references(self, name: str) -> Iterator[str]:
        for text in _texts(self.values[name]):
            if not text.startswith(LOOKALIKES):
                continue
            if name in FIXED or not text.startswith(REFERENCE):
                raise InputError(
                    f"`{name}` cannot be read from {text}",
                    place=f"{self.place}.{name}",
                    fix="Write the value out." if name in FIXED else f"Use {REFERENCE}KEY.",
                )
            yield text.removeprefix(REFERENCE)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _filled(value: Any, metadata: Mapping[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, metadata) for key, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, metadata) for inner in value]
    if isinstance(value, str) and value.startswith(REFERENCE):
        return metadata_at(metadata, value.removeprefix(REFERENCE))
    return value
