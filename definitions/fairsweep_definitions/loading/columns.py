"""Deciding which field of a case each column or key holds."""

import re
from collections.abc import Iterable, Mapping

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.files.tables import loose
from fairsweep_definitions.loading.paths import DottedPaths
from fairsweep_definitions.loading.row_files import rewritten
from fairsweep_definitions.schema.row_files import CaseFile

# It holds `expected` or `expected_tools`, by the shape of its value.
GROUND_TRUTH = "ground_truth"

ALIASES = {
    "input": ("question", "prompt", "query"),
    "expected": ("expected_output", "answer", "target", "reference"),
    "context": ("contexts", "documents"),
}
# Any other column is metadata in users' files, so a new field takes one only when it is chosen.
_BY_NAME = (
    "id", "input", "expected", "context", "expected_tools", "history", "tools", "criteria",
    "category", "tags", "turns", "paired_with", "metadata", GROUND_TRUTH,
)  # fmt: skip
_FIELDS = {loose(name): field for field in _BY_NAME for name in (field, *ALIASES.get(field, ()))}


# Beside a column that is only called `answer`, say, one of these may be the real gold.
SURE_GOLD = ("expected", "expectedoutput", loose(GROUND_TRUTH))
_MAYBE_GOLD = re.compile(
    r"(gold|golden|groundtruth|gt|ideal|expected|reference|target|answer)s?"
    r"|(gold|golden|groundtruth|gt|ideal|expected|reference|target|correct|right|true|best)"
    r"(answer|output|response|label|text)s?"
)


class Columns:
    """The field that each column holds. `wanted` are metadata keys that the definition uses."""

    def __init__(
        self, chosen: Mapping[str, str], wanted: Iterable[str], source: CaseFile | None = None
    ) -> None:
        self.chosen: dict[str, str] = {}
        for name, column in chosen.items():
            field = name if name in Case.model_fields else _FIELDS.get(loose(name))
            if field is None:
                raise unknown("field", name, Case.model_fields, f"cases.fields.{name}")
            if field in self.chosen or loose(column) in map(loose, self.chosen.values()):
                problem = f"the field {quoted(name)} or its column is named twice"
                raise InputError(problem, place=f"cases.fields.{name}", fix="Remove one of them.")
            self.chosen[field] = column
        self._source = source
        self._fields = {name: field for name, field in _FIELDS.items() if field not in self.chosen}
        self._fields |= {loose(column): field for field, column in self.chosen.items()}
        self._wanted = {loose(key): key for key in sorted(wanted)}
        self._layouts: dict[tuple[str, ...], list[tuple[str | None, str]]] = {}
        self.paths = DottedPaths(self.chosen.values())
        self.seen: dict[str, str] = {}

    @property
    def known(self) -> set[str]:
        return set(self._fields) | self.paths.first_parts

    def names_of(self, field: str) -> set[str]:
        """The columns, in their loose spelling, that can hold a field or lead to it."""
        names = {name for name, held in self._fields.items() if held == field}
        return names | {name.partition(".")[0] for name in names}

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
            is_only_entered = loose(key) in self.paths.entered and field not in self.chosen
            if is_only_entered and field != "metadata":
                field = None  # As `context`, say, it could show an arm the gold that it holds.
            if field in holders:
                raise self.clash(holders[field], key, field)
            if field is not None:
                holders[field] = key
            name = self._wanted.get(loose(key), key)
            layout.append((field, key if name in keys else name))
        return layout

    def clash(self, first: str, second: str, field: str) -> InputError:
        problem = f"both {quoted(first)} and {quoted(second)} hold the case's `{field}`"
        if self._source is None:
            return InputError(problem, fix="Rename or remove one of them.")
        choices = (rewritten(self._source, {field: column}) for column in (first, second))
        return InputError(problem, fix=f"Choose with {' or '.join(choices)}.")

    def refuse_rival_gold(self, taken: str, metadata: Iterable[str]) -> None:
        """A column called `answer` is often an old reply, when a better named one is beside it."""
        if "expected" in self.chosen or loose(taken) in SURE_GOLD:
            return
        unused = (key for key in metadata if loose(key) not in self._wanted)
        if rival := next((key for key in unused if _MAYBE_GOLD.fullmatch(loose(key))), None):
            fix = "Name the right one `expected`."
            if self._source:
                choices = (rewritten(self._source, {"expected": name}) for name in (rival, taken))
                fix = f"Choose with {' or '.join(choices)}."
            problem = f"either {quoted(rival)} or {quoted(taken)} can be the right answer"
            raise InputError(problem, place="cases", fix=fix)
