"""Reading a definition's cases, from files or from the definition itself."""

import gc
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_CASE_BYTES, megabytes
from fairsweep_definitions.errors.mistakes import describe, quoted, suggest, unknown, validated
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.decoding import Warn, format_of
from fairsweep_definitions.files.reading import Row, RowKind
from fairsweep_definitions.files.rows import READERS as FORMATS
from fairsweep_definitions.files.rows import read_rows_as
from fairsweep_definitions.files.shards import find_shards
from fairsweep_definitions.files.tables import TableRow, key_in, loose, offer_columns, spelling
from fairsweep_definitions.loading.case_fields import (
    READERS,
    is_chat,
    split_chat,
)
from fairsweep_definitions.loading.columns import GROUND_TRUTH, Columns
from fairsweep_definitions.loading.distractors import mixed_options
from fairsweep_definitions.loading.golds import FieldsRead, Golds
from fairsweep_definitions.loading.harbor import TaskReader
from fairsweep_definitions.loading.images import ImageReader
from fairsweep_definitions.loading.joins import Joined
from fairsweep_definitions.loading.paths import paths_in
from fairsweep_definitions.loading.row_files import reading_of, rewritten, with_value
from fairsweep_definitions.loading.where import Mixture, Where
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.harbor_task import PlannedTask
from fairsweep_definitions.schema.row_files import CaseFile, HarborTasks


@contextmanager
def collector_paused() -> Iterator[None]:
    """Rows hold no cycles, yet looking for them takes much of the time on a large file."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class CaseReader:
    """One reading of a definition's cases.

    `wanted` holds the metadata keys that the definition uses, in the spelling to keep. Afterwards,
    `sources` has the column that each field was read from, and `tasks` has Harbor's tasks.
    """

    def __init__(
        self,
        definition: Definition,
        folder: Path,
        wanted: Iterable[str],
        warn: Warn,
        fields_read: FieldsRead = tuple,
    ) -> None:
        self._definition, self._folder, self._warn = definition, folder, warn
        self.source = file_settings(definition.cases)
        self.sources: dict[str, str] = {}
        self.tasks: dict[str, PlannedTask] = {}
        self._columns = Columns(self.source.fields if self.source else {}, wanted, self.source)
        self._golds = Golds(self.source, self._columns, fields_read)
        self._images = ImageReader()
        self._cases: list[Case] = []
        self._places: dict[str, tuple[Path | None, str]] = {}
        self._inputs: Counter[str] = Counter()
        self._first_row: dict[str, Any] = {}
        self._mixture = Mixture(["filter"], self.source.where if self.source else ())
        id_column = self._columns.chosen.get("id", "id")
        kind = RowKind(self._columns.names_of("input"), id_column, None, self._advise)
        self._reading = reading_of(
            self.source or CaseFile(path=""), self._columns.known, kind, warn
        )

    def _advise(self, settings: Mapping[str, Any], row: Mapping[str, Any]) -> str:
        assert self.source
        has_gold = any(loose(key) in self._columns.names_of("expected") for key in row)
        answers = None if has_gold or "expected" in self._columns.chosen else key_in(row, "answers")
        return rewritten(self.source, {"expected": answers} if answers else {}, **settings)

    @collector_paused()
    def read(self) -> list[Case]:
        file, columns = self._definition._origin.file, self._columns
        if isinstance(written := self._definition.cases, HarborTasks):
            reader = TaskReader(self._definition, written, self._folder, self._warn)
            for path, row in reader.rows():
                self._add_rows(iter([("metadata", row)]), path, path.parent)
            self.tasks = reader.tasks
        elif self.source is None:
            self._add_rows(self._inline_rows(), file, self._folder)
        else:
            file = self._read_files(self.source)
        if not self._cases:
            raise InputError("there are no cases", file=file, fix="Add a case that has an `input`.")
        for field, column in columns.chosen.items():
            if loose(column) not in columns.seen:
                names = dict.fromkeys([*columns.seen.values(), *paths_in(self._first_row)])
                raise unknown("column", column, names, f"cases.fields.{field}")
        self._check_partners()
        if taken := self.sources.get("expected"):
            metadata = dict.fromkeys(key for case in self._cases for key in case.metadata)
            columns.refuse_rival_gold(taken, metadata)
        _warn_of_split_slices({case.category for case in self._cases if case.category}, self._warn)
        _warn_of_split_slices({tag for case in self._cases for tag in case.tags}, self._warn)
        return self._cases

    def _read_files(self, source: CaseFile) -> Path:
        """Returns the last of them."""
        where, joined = Where(source.where), None
        if source.join:
            others = find_shards(self._folder, source.join.path, "cases.join.path")
            joined = Joined(others, source.join.key, self._reading)
        for file in find_shards(self._folder, source.path, "cases"):
            rows = where.kept(read_rows_as(file, self._reading), file)
            self._add_rows(joined.added_to(rows, file) if joined else rows, file, file.parent)
        where.check("cases.where", self._warn)
        return file

    def _inline_rows(self) -> Iterator[Row]:
        for index, row in enumerate(self._definition.cases):
            if isinstance(row, Case):
                row = _WrittenCase(row.model_dump(exclude_defaults=True))
            elif isinstance(row, Mapping):
                row = dict(row)
            else:
                raise InputError(
                    f"a case is a mapping, and this is {describe(row)}",
                    place=f"cases.{index}",
                    fix="Write {input: ..., expected: ...}.",
                )
            yield self._definition._origin.place(f"cases.{index}"), row

    def _add_rows(self, rows: Iterator[Row], file: Path | None, folder: Path) -> None:
        for place, row in rows:
            self._first_row = self._first_row or row
            try:
                fields = self._fields_of(row, folder)
                self._refuse_mixture(fields.get("id") or fields["input"], row)
                case = self._to_case(fields)
                if case.id in self._places:
                    other, first = self._places[case.id]
                    where = first if other == file else f"{first} of {other}"
                    raise InputError(
                        f"the id {quoted(case.id)} is repeated; it is first at {where}",
                        fix="Give each case an id of its own, or choose rows with `where`.",
                    )
            except InputError as error:
                raise error.in_row(file or "", place) from None
            self._places[case.id] = file, place
            self._cases.append(case)

    def _refuse_mixture(self, case: str, row: dict[str, Any]) -> None:
        if self.source and (found := self._mixture.found_in(case, row)):
            column, first, other = found
            raise InputError(
                f"a case has a row for each {quoted(column)}: {quoted(first)} and {quoted(other)}",
                fix=f"Keep one, as with {with_value(self.source, column, first)}.",
            )

    def _fields_of(self, row: dict[str, Any], folder: Path) -> dict[str, Any]:
        case = _Fields(folder, isinstance(row, TableRow))
        if isinstance(row, _WrittenCase) and "images" in row:
            self._read(case, "images", "images", row.pop("images"))
        self._columns.paths.add_to(row)
        layout = self._columns.layout(tuple(row))
        for (field, name), value in zip(layout, row.values(), strict=True):
            try:
                if field is None:
                    case.add_metadata(name, as_data(value))
                elif not (value is None or (case.from_table and not str(value).strip())):
                    if field == GROUND_TRUTH:
                        field = self._golds.field_of_ground_truth(name, value, row)
                    self._read(case, field, name, value)
            except InputError as error:
                raise InputError(error.problem, place=name, fix=error.fix) from None
            except ValueError as error:
                raise InputError(str(error), place=name, fix="Correct the value.") from None
        if not case.values.get("input", "").strip():
            raise self._no_input(row, layout)
        if self.source and self.source.distractors:
            options, case.values["expected"] = mixed_options(
                case.values["input"], case.values.get("expected"), row, self.source.distractors
            )
            case.add_metadata("options", options)
        if case.history:
            case.values["history"] = case.values.get("history", []) + case.history
        return case.values

    def _read(self, case: "_Fields", field: str, column: str, value: Any) -> None:
        if field == "metadata":
            nested = structure_in(value) if loose(column) != loose(GROUND_TRUTH) else None
            items = nested if isinstance(nested, Mapping) else {column: value}
            for key, item in as_data(items).items():
                case.add_metadata(key, item)
            return
        if field in case.columns:
            raise self._columns.clash(case.columns[field], column, field)
        case.columns[field] = self.sources[field] = column
        if field == "images":
            self._add_images(case, value)
        elif field == "input" and (chat := _chat_in(value, case.from_table)) is not None:
            case.history, case.values["input"], images = split_chat(chat)
            self._add_images(case, images)
        elif field == "expected":
            case.values[field] = self._golds.read(value, column, case.from_table)
        else:
            case.values[field] = READERS[field](value)

    def _add_images(self, case: "_Fields", value: Any) -> None:
        if images := self._images.read(value, case.folder):
            case.values.setdefault("images", []).extend(images)

    def _no_input(self, row: dict[str, Any], layout: list[tuple[str | None, str]]) -> InputError:
        if any(field == "input" for field, _ in layout):
            return InputError("the case's input is empty", fix="Fill it in, or remove the row.")
        headless = offer_columns(len(row), self._reading) if isinstance(row, TableRow) else ""
        if column := self._columns.chosen.get("input"):
            problem = f"there is no column {quoted(column)} for the case's input"
            return InputError(problem, fix=suggest(column, paths_in(row)) + headless)
        fix = "Name one `input` (or `question`, `prompt`, `query`)"
        if headless:
            fix = f"{headless.lstrip()} If it is a header, name one `input`"
        if self.source:
            fix += f", or choose it with {rewritten(self.source, {'input': 'NAME'})}"
        keys = ", ".join(map(quoted, list(row)[:12])) or "no keys"
        return InputError(f"the case has no `input`; it has {keys}", fix=f"{fix}.")

    def _to_case(self, fields: dict[str, Any]) -> Case:
        if len(dumps(fields)) > MAX_CASE_BYTES:
            problem = f"the case is larger than the limit of {megabytes(MAX_CASE_BYTES)}"
            raise InputError(problem, fix="Keep large documents in files that the agent reads.")
        if not fields.get("id"):
            # Cases that ask the same of different pictures keep their ids when rows move.
            asked = "".join([fields["input"], *fields.get("images", ())])
            hashed = hashlib.sha256(asked.encode(errors="surrogatepass")).hexdigest()[:12]
            self._inputs[hashed] += 1
            count = self._inputs[hashed]
            fields["id"] = hashed if count == 1 else f"{hashed}-{count}"
        return validated(Case, fields)

    def _check_partners(self) -> None:
        for case in self._cases:
            partner = case.paired_with
            if partner and (partner == case.id or partner not in self._places):
                file, place = self._places[case.id]
                raise InputError(
                    f"`paired_with` is {quoted(partner)}, which is no other case's id",
                    file=file or "",
                    place=place,
                    fix=suggest(partner, (name for name in self._places if name != case.id)),
                )


class _WrittenCase(dict[str, Any]):
    """The row of a `Case` from Python, whose `images` are that field and never metadata."""


class _Fields:
    """The fields of one case as they are read, with the column that each came from."""

    def __init__(self, folder: Path, from_table: bool) -> None:
        self.folder, self.from_table = folder, from_table
        self.values: dict[str, Any] = {}
        self.columns: dict[str, str] = {}
        self.history: list[dict[str, Any]] = []

    def add_metadata(self, key: str, value: Any) -> None:
        metadata = self.values.setdefault("metadata", {})
        if key in metadata:
            problem = f"the metadata {quoted(key)} is given twice"
            raise InputError(problem, fix="Rename one of them.")
        metadata[key] = value


def file_settings(cases: str | CaseFile | HarborTasks | list[Any]) -> CaseFile | None:
    """None when the definition holds the cases itself, or names a folder of tasks."""
    if isinstance(cases, HarborTasks):
        return None
    if isinstance(cases, CaseFile):
        return cases
    if isinstance(cases, str) or (cases and all(map(_is_file_name, cases))):
        return CaseFile(path=cases)
    return None


def _is_file_name(item: Any) -> bool:
    return isinstance(item, str | PathLike) and format_of(Path(item)) in FORMATS


def _chat_in(value: Any, from_table: bool) -> Any:
    if isinstance(value, list | tuple):
        return value
    if from_table and isinstance(value, str) and "role" in value:
        spelled = structure_in(value)
        return spelled if is_chat(spelled) else None
    return None


def _warn_of_split_slices(names: set[str], warn: Warn) -> None:
    spellings: dict[str, str] = {}
    for name in sorted(names):
        first = spellings.setdefault(spelling(name), name)
        if first != name:
            warn(f"{quoted(first)} and {quoted(name)} are spelled differently, so are two slices.")
