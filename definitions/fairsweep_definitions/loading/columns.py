"""Deciding which field of a case each column or key holds."""

from collections.abc import Iterable, Mapping

from fairsweep_definitions.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.tables import loose
from fairsweep_definitions.mistakes import quoted, unknown

# It holds `expected` or `expected_tools`, by the shape of its value.
GROUND_TRUTH = "ground_truth"

_ALIASES = {
    "input": ("question", "prompt", "query"),
    "expected": ("expected_output", "answer", "target", "reference"),
    "context": ("contexts", "documents"),
}
# Any other column is metadata in users' files, so a new field takes one only when it is chosen.
_BY_NAME = (
    "id", "input", "expected", "context", "expected_tools", "history", "tools", "criteria",
    "category", "tags", "turns", "paired_with", "metadata", GROUND_TRUTH,
)  # fmt: skip
_FIELDS = {loose(name): field for field in _BY_NAME for name in (field, *_ALIASES.get(field, ()))}


class Columns:
    """The field that each column holds. `wanted` are metadata keys that the definition uses."""

    def __init__(self, chosen: Mapping[str, str], wanted: Iterable[str]) -> None:
        self.chosen: dict[str, str] = {}
        for name, column in chosen.items():
            field = name if name in Case.model_fields else _FIELDS.get(loose(name))
            if field is None:
                raise unknown("field", name, Case.model_fields, f"cases.fields.{name}")
            if field in self.chosen or loose(column) in map(loose, self.chosen.values()):
                problem = f"the field {quoted(name)} or its column is named twice"
                raise InputError(problem, place=f"cases.fields.{name}", fix="Remove one of them.")
            self.chosen[field] = column
        self._fields = {name: field for name, field in _FIELDS.items() if field not in self.chosen}
        self._fields |= {loose(column): field for field, column in self.chosen.items()}
        self._wanted = {loose(key): key for key in sorted(wanted)}
        self._layouts: dict[tuple[str, ...], list[tuple[str | None, str]]] = {}
        self.seen: dict[str, str] = {}

    @property
    def known(self) -> set[str]:
        return set(self._fields)

    def layout(self, keys: tuple[str, ...]) -> list[tuple[str | None, str]]:
        """For each key: its field, or None, and its name as metadata."""
        if keys not in self._layouts:
            self._layouts[keys] = self._lay_out(keys)
        return self._layouts[keys]

    def _lay_out(self, keys: tuple[str, ...]) -> list[tuple[str | None, str]]:
        layout = []
        holders: dict[str, str] = {}
        for key in map(str, keys):
            self.seen[loose(key)] = key
            field = self._fields.get(loose(key))
            if field in holders:
                raise two_columns(holders[field], key, field)
            if field is not None:
                holders[field] = key
            name = self._wanted.get(loose(key), key)
            layout.append((field, key if name in keys else name))
        return layout


def two_columns(first: str, second: str, field: str) -> InputError:
    return InputError(
        f"both {quoted(first)} and {quoted(second)} hold the case's `{field}`",
        fix=f"Rename one, or choose with `cases: {{path: ..., fields: {{{field}: {first}}}}}`.",
    )
