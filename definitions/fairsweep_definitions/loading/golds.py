"""Reading a case's right answer, and refusing one that can be read in two ways."""

import json
from collections.abc import Callable, Collection
from typing import Any

from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.tables import key_in, loose
from fairsweep_definitions.loading.case_fields import is_span_record, is_tool_list, read_gold
from fairsweep_definitions.loading.columns import SURE_GOLD, Columns
from fairsweep_definitions.loading.row_files import rewritten
from fairsweep_definitions.schema.row_files import CaseFile

# The fields of a case that the definition's checks are known to read.
FieldsRead = Callable[[], Collection[str]]

# The keys under which published records keep their lists of right answers.
_ANSWER_LISTS = ("text", "texts", "aliases", "spans", "answers")


class Golds:
    def __init__(self, source: CaseFile | None, columns: Columns, fields_read: FieldsRead) -> None:
        self._source, self._columns, self._fields_read = source, columns, fields_read
        self._lists = source.expected_lists if source else None

    def read(self, value: Any, column: str, from_table: bool) -> str | list[str] | None:
        if self._lists == "whole":
            is_data = isinstance(value, list | tuple | dict)
            return json.dumps(as_data(value), ensure_ascii=False) if is_data else read_gold(value)
        spelled = structure_in(value) if from_table or self._lists else value
        if is_span_record(spelled) or (self._lists and isinstance(spelled, list)):
            return read_gold(spelled)
        if self._source and isinstance(spelled, list | dict):
            _refuse_two_readings(self._source, value, spelled, column)
        return read_gold(value)

    def field_of_ground_truth(self, column: str, value: Any, row: dict[str, Any]) -> str:
        listed = structure_in(value)
        if _is_list_of_texts(listed):
            field = self._field_of_names(column, listed, row)
        elif is_tool_list(listed):
            field = "expected_tools"
        else:
            field = "expected" if isinstance(value, str | int | float) else "metadata"
        return "metadata" if field in self._columns.chosen else field

    def _field_of_names(self, column: str, names: list[str], row: dict[str, Any]) -> str:
        """`["Bern"]` and `["search"]` have one shape, so the rest must say which it is."""
        offered = str(row.get(key_in(row, "tools") or "", ""))
        if all(f"'{name}'" in offered or f'"{name}"' in offered for name in names):
            return "expected_tools"
        layout = self._columns.layout(tuple(row))
        other = next((name for field, name in layout if field == "expected"), None)
        read = self._fields_read()
        reads_text = "expected" in read
        reads_tools = "expected_tools" in read or not reads_text
        if "expected_tools" in self._columns.chosen or "expected_tools" in dict(layout):
            return "metadata" if other and loose(other) in SURE_GOLD else "expected"
        if "expected" in self._columns.chosen or (other and loose(other) in SURE_GOLD):
            return "expected_tools" if reads_tools else "metadata"
        if not (other or (reads_text and reads_tools)):
            return "expected" if reads_text else "expected_tools"
        problem = "this list can hold right answers or the names of tools"
        if other:
            problem += f", and {quoted(other)} can be the right answer or an old reply"
        if self._source is None:
            raise InputError(problem, fix="Name it `expected` or `expected_tools`.")
        as_answers = rewritten(self._source, {"expected": column}, expected_lists="any")
        as_tools = rewritten(self._source, {"expected_tools": column})
        raise InputError(problem, fix=f"For answers write {as_answers}, and for tools {as_tools}.")


def _refuse_two_readings(source: CaseFile, value: Any, spelled: Any, column: str) -> None:
    if isinstance(value, str) and _is_list_of_texts(spelled):
        change = rewritten(source, {}, expected_lists="any")
        problem, part = "spells a list", "item"
    elif isinstance(spelled, dict) and (
        key := next((key for key in _ANSWER_LISTS if _is_list_of_texts(spelled.get(key))), None)
    ):
        change = rewritten(source, {"expected": f"{column}.{key}"})
        problem, part = "is a record that holds a list", f"of its `{key}`"
    else:
        return
    whole = rewritten(source, {}, expected_lists="whole")
    raise InputError(
        f"the right answer {problem}",
        fix=f"If any one {part} is right, write {change}. If it is one answer, write {whole}.",
    )


def _is_list_of_texts(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(type(item) is str for item in value)
