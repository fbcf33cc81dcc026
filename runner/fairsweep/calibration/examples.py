"""Turning a labelled row into what a check needs: its settings, a case and an answer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairsweep.calibration.labelled_rows import FAIL, PASS, Labelled
from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome, Trace
from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, quoted, validated
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.tables import loose
from fairsweep_definitions.loading.case_fields import READERS
from fairsweep_definitions.loading.columns import GROUND_TRUTH, Columns
from fairsweep_definitions.schema.definition import Definition

_OUTPUT_COLUMNS = ("output", "response", "answer")
_ANSWER_COLUMNS = ("tool_calls", "messages", "plan", "reasoning")


@dataclass(frozen=True)
class Example:
    """A labelled row, ready to score. `key` is its check's type, whatever the check is named."""

    row: Labelled
    key: str
    options: dict[str, Any]
    case: Case
    outcome: Outcome
    system: str | None
    definition: Definition | None


def folder_of(definition: Definition | None) -> Path:
    return (definition and definition._origin.folder) or Path()


def to_example(row: Labelled, definition: Definition | None) -> Example:
    """The row is flat, or holds its `case` and its `answer` as mappings."""
    if row.label not in (PASS, FAIL):
        problem = f"a judge passes or fails an answer, and this label is {quoted(row.label)}"
        raise row.error(problem, "Write `pass` or `fail`, or give verdicts with --verdicts.")
    if row.check is None:
        fix = "Name it with --check, or add a `check` or a `criteria` column."
        raise row.error("the row does not say which check its label is for", fix)
    key, options = _settings(row.check, definition)
    if row.stored:
        return Example(row, key, options, *row.stored, definition)
    system = row.text("system") or row.text("system_prompt")
    try:
        options |= _mapping(row, "options") or {}
        answer, column = _answer(row)
        flat = {name: value for name, value in row.cells.items() if loose(name) != column}
        nested = structure_in(row.value("case"))
        case = _case(nested if isinstance(nested, dict) else flat)
        if case.expected is None and (expected := row.value("expected")) is not None:
            with at("expected"):
                case = case.model_copy(update={"expected": READERS["expected"](expected)})
        written = _mapping(row, "trace")
        trace = None if written is None else validated(Trace, written, "trace")
    except InputError as error:
        raise error.in_row(row.file, row.place) from None
    return Example(row, key, options, case, Outcome(answer=answer, trace=trace), system, definition)


def _settings(check: str, definition: Definition | None) -> tuple[str, dict[str, Any]]:
    """A definition's check keeps what decides its verdict, but not which cases it is run on."""
    if definition is None or check not in definition.checks:
        return check, {}
    settings = definition.checks[check]
    options = {"threshold": settings.threshold, "votes": settings.votes}
    return settings.type or settings.preset or check, options | (settings.model_extra or {})


def _mapping(row: Labelled, column: str) -> dict[str, Any] | None:
    with at(column):
        value = as_data(structure_in(row.value(column)))
        if value is not None and not isinstance(value, dict):
            raise InputError(f"expected a mapping, found {describe(value)}", fix="Write JSON.")
    return value


def _answer(row: Labelled) -> tuple[Answer, str | None]:
    """The answer, and the column that held it. `answer` is the gold when there is an `output`."""
    present = {loose(name) for name in row.cells}
    column = next((name for name in _OUTPUT_COLUMNS if name in present), None)
    if column is None and "messages" not in present:
        fix = "Put its text under `output`, or a judge's recorded verdict under `judge`."
        raise InputError("the row holds no answer to judge", fix=fix)
    written = row.value(column) if column else None
    with at(""):
        if column == "answer" and isinstance(written, dict):
            return to_answer(written), column
        fields = {"output": written}
        for name in _ANSWER_COLUMNS:
            value = row.value(name)
            fields[name] = structure_in(value) if name in ("tool_calls", "messages") else value
        return to_answer(fields), column


def _case(cells: dict[str, Any]) -> Case:
    fields: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    layout = Columns({}, ()).layout(tuple(cells))
    for (field, name), value in zip(layout, cells.values(), strict=True):
        field = "expected" if field == GROUND_TRUTH else field
        if value is None:
            continue
        with at(name):
            if field in READERS:
                fields[field] = READERS[field](value)
            elif field == "metadata" and isinstance(nested := structure_in(value), dict):
                metadata |= as_data(nested)
            else:
                metadata[name] = as_data(value)
    if not fields.get("input", "").strip():
        raise InputError("the row has no `input`", fix="Add what the agent was asked.")
    return validated(Case, fields | {"id": "example", "metadata": metadata}, "case")
