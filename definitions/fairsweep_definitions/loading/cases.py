"""Reading a definition's cases, from a file or from the definition itself."""

import gc
import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairsweep_definitions.cases import Case
from fairsweep_definitions.definition import CaseFile, Definition
from fairsweep_definitions.encoding import dumps
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.rows import Row, read_written_rows
from fairsweep_definitions.files.tables import TableRow, loose
from fairsweep_definitions.files.text import Warn, require_file
from fairsweep_definitions.limits import MAX_CASE_BYTES, megabytes
from fairsweep_definitions.loading.case_fields import READERS, is_tool_list, structure_in
from fairsweep_definitions.loading.columns import GROUND_TRUTH, Columns, two_columns
from fairsweep_definitions.mistakes import describe, quoted, suggest, unknown, validated
from fairsweep_definitions.origin import Origin
from fairsweep_definitions.values import as_data


def read_cases(
    definition: Definition, folder: Path, wanted: Iterable[str], warn: Warn
) -> list[Case]:
    """`wanted` holds the metadata keys that the definition uses, in the spelling to keep."""
    source, origin = definition.cases, definition._origin
    if isinstance(source, list):
        cases = _collect(_inline_rows(source, origin), Columns({}, wanted), origin.file)
    else:
        file = CaseFile(path=source) if isinstance(source, str) else source
        cases = _from_file(file, folder, wanted, warn)
    _warn_of_split_slices({case.category for case in cases if case.category}, warn)
    _warn_of_split_slices({tag for case in cases for tag in case.tags}, warn)
    return cases


def _warn_of_split_slices(names: set[str], warn: Warn) -> None:
    spellings: dict[str, str] = {}
    for name in sorted(names):
        first = spellings.setdefault(loose(unicodedata.normalize("NFKC", name)).rstrip("."), name)
        if first != name:
            warn(f"{quoted(first)} and {quoted(name)} are spelled differently, so are two slices.")


def _from_file(source: CaseFile, folder: Path, wanted: Iterable[str], warn: Warn) -> list[Case]:
    require_file(folder, source.path, "cases")
    path = folder / source.path
    columns = Columns(source.fields, wanted)
    cases = _collect(read_written_rows(path, columns.known, source.sheet, warn), columns, path)
    for field, column in columns.chosen.items():
        if loose(column) not in columns.seen:
            raise unknown("column", column, columns.seen.values(), f"cases.fields.{field}")
    return cases


def _inline_rows(rows: list[Any], origin: Origin) -> Iterator[Row]:
    for index, row in enumerate(rows):
        if isinstance(row, Case):
            row = row.model_dump(exclude_defaults=True)
        if not isinstance(row, Mapping):
            raise InputError(
                f"a case is a mapping, and this is {describe(row)}",
                place=f"cases.{index}",
                fix="Write {input: ..., expected: ...}.",
            )
        yield origin.place(f"cases.{index}"), dict(row)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Cases hold no cycles, yet looking for them takes much of the time on a large file."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_collector_paused()
def _collect(rows: Iterator[Row], columns: Columns, file: Path | None) -> list[Case]:
    cases: list[Case] = []
    places: dict[str, str] = {}
    inputs: Counter[str] = Counter()
    for place, row in rows:
        try:
            case = _to_case(_fields_of(row, columns), inputs)
            if case.id in places:
                raise InputError(
                    f"the id {quoted(case.id)} is repeated; it is first at {places[case.id]}",
                    fix="Give each case an id of its own.",
                )
        except InputError as error:
            where = ", ".join(filter(None, [place, error.place]))
            raise InputError(error.problem, file=file or "", place=where, fix=error.fix) from None
        places[case.id] = place
        cases.append(case)
    if not cases:
        raise InputError("there are no cases", file=file, fix="Add a case that has an `input`.")
    for case in cases:
        if case.paired_with == case.id or (case.paired_with or case.id) not in places:
            raise InputError(
                f"`paired_with` is {quoted(case.paired_with)}, which is no other case's id",
                file=file or "",
                place=places[case.id],
                fix=suggest(case.paired_with or "", (name for name in places if name != case.id)),
            )
    return cases


def _fields_of(row: dict[str, Any], columns: Columns) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    metadata: dict[str, Any] = {}
    layout = columns.layout(tuple(row))
    from_table = isinstance(row, TableRow)
    for (field, name), value in zip(layout, row.values(), strict=True):
        try:
            if field is None:
                _keep(metadata, name, as_data(value))
            elif value is None or (from_table and not value.strip()):
                continue
            elif field in READERS:
                _keep(fields, field, READERS[field](value), name)
            else:
                _read_by_shape(field, name, value, fields, metadata)
        except InputError as error:
            raise InputError(error.problem, place=name, fix=error.fix) from None
        except ValueError as error:
            raise InputError(str(error), place=name, fix="Correct the value.") from None
    if not fields.get("input", "").strip():
        raise _no_input(row, layout, columns)
    if metadata:
        fields["metadata"] = metadata
    return fields


def _read_by_shape(
    field: str, name: str, value: Any, fields: dict[str, Any], metadata: dict[str, Any]
) -> None:
    if field == GROUND_TRUTH and is_tool_list(value):
        _keep(fields, "expected_tools", READERS["expected_tools"](value), name)
    elif field == GROUND_TRUTH and isinstance(value, str | int | float):
        _keep(fields, "expected", READERS["expected"](value), name)
    elif field == "metadata" and isinstance(nested := structure_in(value), Mapping):
        for key, item in as_data(nested).items():
            _keep(metadata, key, item)
    else:
        _keep(metadata, name, as_data(value))


def _keep(kept: dict[str, Any], key: str, value: Any, column: str | None = None) -> None:
    if key not in kept:
        kept[key] = value
    elif column is None:
        raise InputError(f"the metadata {quoted(key)} is given twice", fix="Rename one of them.")
    else:
        # Columns are compared by name first, so only `ground_truth` can clash as late as this.
        raise two_columns(
            key if loose(column) == loose(GROUND_TRUTH) else column, GROUND_TRUTH, key
        )


def _no_input(
    row: dict[str, Any], layout: list[tuple[str | None, str]], columns: Columns
) -> InputError:
    if any(field == "input" for field, _ in layout):
        return InputError("the case's input is empty", fix="Fill it in, or remove the row.")
    keys = list(map(str, row))
    if column := columns.chosen.get("input"):
        problem = f"there is no column {quoted(column)} for the case's input"
        return InputError(problem, fix=suggest(column, keys))
    return InputError(
        f"the case has no `input`; it has {', '.join(map(quoted, keys[:12])) or 'no keys'}",
        fix="Name one `input` (or `question`, `prompt`, `query`), or choose it with"
        " `cases: {path: ..., fields: {input: NAME}}`.",
    )


def _to_case(fields: dict[str, Any], inputs: Counter[str]) -> Case:
    if len(dumps(fields)) > MAX_CASE_BYTES:
        problem = f"the case is larger than the limit of {megabytes(MAX_CASE_BYTES)}"
        raise InputError(problem, fix="Keep large documents in files that the agent reads.")
    if not fields.get("id"):
        hashed = hashlib.sha256(fields["input"].encode(errors="surrogatepass")).hexdigest()[:12]
        inputs[hashed] += 1
        fields["id"] = hashed if inputs[hashed] == 1 else f"{hashed}-{inputs[hashed]}"
    return validated(Case, fields)
