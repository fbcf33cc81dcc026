"""Reading replay files: answers that were recorded earlier."""

import marshal
import tempfile
import weakref
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.encoding import digest, dumps
from fairsweep_definitions.data.values import as_data, as_text
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.errors.limits import MAX_REPS, MEGABYTE
from fairsweep_definitions.errors.mistakes import describe, nearest, quoted, suggest, unknown
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.decoding import Warn
from fairsweep_definitions.files.reading import RowKind
from fairsweep_definitions.files.rows import read_rows_as
from fairsweep_definitions.files.shards import find_shards
from fairsweep_definitions.files.tables import TableRow, loose, offer_columns
from fairsweep_definitions.loading.cases import collector_paused
from fairsweep_definitions.loading.paths import DottedPaths, paths_in
from fairsweep_definitions.loading.row_files import reading_of, rewritten, with_value
from fairsweep_definitions.loading.where import Mixture, Where
from fairsweep_definitions.runtime.user_code import digest_file
from fairsweep_definitions.schema.row_files import RowFile

Source = str | list[str] | RowFile
# A case's id, a rep, and the answer as JSON; and many of these, as a list of each.
Recorded = tuple[str, int, bytes]
Chunk = tuple[list[str], list[int], list[bytes]]

_KEYS = ("case", "rep", *Answer.model_fields)
_FIELDS = {loose(key): key for key in _KEYS}
_FALLBACKS = {"case": ("caseid", "id"), "output": ("response", "answer")}
_KNOWN = {*_FIELDS, *(name for names in _FALLBACKS.values() for name in names)}
_SUBSTANCE = {"output", "messages", "tool_calls", "metadata"}
_STRUCTURED = ("tool_calls", "messages", "context", "tools", "metadata", "usage")
_NUMBERING = {"case", "rep"}
_SHARED_BY_REPS = ("context", "tools", "metadata")
# Rows of one case that differ in one of these are not repeats of one answer.
_NOT_REPS = ("filter", "model", "model_name", "model_name_or_path", "arm")
_CHUNK_BYTES = 2 * MEGABYTE


def settings_of(source: Source) -> RowFile:
    return source if isinstance(source, RowFile) else RowFile(path=source)


def replay_digest(source: Source, folder: Path) -> str:
    """Changes with anything that changes the answers."""
    settings = settings_of(source)
    files = [digest_file(file) for file in find_shards(folder, settings.path)]
    reading = settings.model_dump(exclude={"path", "fields", "sheet"}, exclude_defaults=True)
    if len(files) == 1 and not (settings.fields or settings.sheet or reading):
        return files[0]
    return digest(files, settings.fields, settings.sheet, reading=reading)


class Replay:
    """The checked answers of a replay. They wait in a temporary file, as they can be millions.

    A wrong row is refused, and answers that are missing or will go unused earn a warning.
    """

    def __init__(
        self, source: Source, folder: Path, case_ids: Collection[str], reps: int, warn: Warn
    ) -> None:
        settings = settings_of(source)
        self._files = find_shards(folder, settings.path)
        self._reader = _Reader(settings, warn)
        self._spool = tempfile.SpooledTemporaryFile(MEGABYTE)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self._sizes: list[int] = []
        self._fill()
        self._reader.check_coverage(self._files, case_ids, reps)
        self.sources = self._reader.sources
        del self._reader

    def chunks(self) -> Iterator[Chunk]:
        """The answers in the files' order, some megabytes at a time."""
        self._spool.seek(0)
        for size in self._sizes:
            yield marshal.loads(self._spool.read(size))

    @collector_paused()
    def _fill(self) -> None:
        for file in self._files:
            for chunk in self._reader.read(file):
                try:
                    self._sizes.append(self._spool.write(marshal.dumps(chunk, 2)))
                except OSError as error:
                    problem = f"the replay cannot be put in a temporary file: {error.strerror}"
                    raise SetupError(problem, fix="Free some space, or set TMPDIR.") from None


class _Reader:
    """One reading of a replay's files. `sources` has the column that each field was read from."""

    def __init__(self, settings: RowFile, warn: Warn) -> None:
        self._settings, self._warn = settings, warn
        self._chosen: dict[str, str] = {}
        for name, column in settings.fields.items():
            if loose(name) not in _FIELDS:
                raise unknown("field", name, _KEYS, f"fields.{name}")
            if loose(column) in map(loose, self._chosen.values()):
                problem = f"the column {quoted(column)} is named twice"
                raise InputError(problem, place=f"fields.{name}", fix="Remove one of them.")
            self._chosen[_FIELDS[loose(name)]] = column
        self._fields = {name: field for name, field in _FIELDS.items() if field not in self._chosen}
        self._fields |= {loose(column): field for field, column in self._chosen.items()}
        self._paths = DottedPaths(self._chosen.values())
        self._layouts: dict[tuple[str, ...], list[str | None]] = {}
        self._case_key: Any = None
        self._output_key: Any = None
        self._first_row: dict[str, Any] = {}
        self._counts: dict[str, int] = {}
        self._reps: dict[str, int] = {}  # One bit for each rep, since rows can be millions.
        self._where = Where(settings.where)
        self._mixture = Mixture(_NOT_REPS, settings.where)
        case = self._chosen.get("case", "case")
        marks = {loose(case), loose(case.partition(".")[0])}
        kind = RowKind(
            marks if "case" in self._chosen else {*marks, *_FALLBACKS["case"]},
            case,
            self._chosen.get("output", "output"),
            lambda changes, _: rewritten(settings, {}, **changes),
        )
        known = {*_KNOWN, *self._fields, *self._paths.first_parts}
        self._reading = reading_of(settings, known, kind, warn)
        self.sources: dict[str, str] = {}

    def read(self, path: Path) -> Iterator[Chunk]:
        cases, reps, bodies = chunk = _empty_chunk()
        size = 0
        for place, row in self._where.kept(read_rows_as(path, self._reading), path):
            for case, rep, body in self._plain(row) or self._answers_in(row, path, place):
                cases.append(case)
                reps.append(rep)
                bodies.append(body)
                size += len(body)
            if size > _CHUNK_BYTES:
                yield chunk
                cases, reps, bodies = chunk = _empty_chunk()
                size = 0
        yield chunk

    def _plain(self, row: dict[str, Any]) -> list[Recorded]:
        """The short way for a row of only an id and a text, which the largest files are made of."""
        case, output = row.get(self._case_key), row.get(self._output_key)
        if type(case) is not str or type(output) is not str or len(row) != 2:
            return []
        case = case.strip()
        rep, reps = self._counts.get(case, 0) + 1, self._reps.get(case, 0)
        if not case or rep > MAX_REPS or reps >> rep & 1 or len(output) > MEGABYTE:
            return []
        self._counts[case], self._reps[case] = rep, reps | 1 << rep
        return [(case, rep, b'{"output":%b}' % dumps(output))]

    def _answers_in(self, row: dict[str, Any], path: Path, place: str) -> list[Recorded]:
        try:
            fields = self._fields_of(row)
            case = _case_id(fields.pop("case", None))
            if "metadata" in fields and "rep" not in fields:
                self._refuse_mixture(case, row)
            several = type(fields.get("output")) is list and _is_one_for_each_rep(fields["output"])
            answers = [
                self._numbered(case, each)
                for each in (_split_reps(fields) if several else [fields])
            ]
        except InputError as error:
            raise error.in_row(path, place) from None
        except ValueError as error:
            raise InputError(str(error), file=path, place=place, fix="Shorten it.") from None
        return [answer for answer in answers if answer[2]]

    def _refuse_mixture(self, case: str, row: dict[str, Any]) -> None:
        if found := self._mixture.found_in(case, row):
            column, first, other = found
            one, both = (with_value(self._settings, column, first, *more) for more in ([], [other]))
            raise InputError(
                f"case {quoted(case)} has a row for each {quoted(column)}:"
                f" {quoted(first)} and {quoted(other)}",
                fix=f"Keep one, as with {one}. If they are reps of one arm, write {both}.",
            )

    def _numbered(self, case: str, fields: dict[str, Any]) -> Recorded:
        """With no fields, the answer is missing: it takes up its rep, and its JSON is empty."""
        count = self._counts[case] = self._counts.get(case, 0) + 1
        rep = _rep(fields.pop("rep", count))
        if not fields:
            return case, rep, b""
        reps = self._reps.get(case, 0)
        if reps >> rep & 1:
            problem = f"case {quoted(case)} already has an answer for rep {rep}"
            raise InputError(problem, fix="Remove one of the rows, or give it another `rep`.")
        self._reps[case] = reps | 1 << rep
        output = fields.get("output")
        # An answer that is only text needs no validation, which makes a large file much quicker.
        if len(fields) > 1 or type(output) is not str or len(output) > MEGABYTE:
            fields = to_answer(fields).model_dump(exclude_defaults=True)
        # A copy, since what orjson returns holds on to kilobytes however short it is.
        return case, rep, bytes(memoryview(dumps(fields)))

    def _fields_of(self, row: dict[str, Any]) -> dict[str, Any]:
        if self._chosen:
            self._first_row = self._first_row or row
            self._paths.add_to(row)
        keys = tuple(row)
        layout = self._layouts.get(keys) or self._lay_out(keys, row)
        from_table = type(row) is TableRow
        fields: dict[str, Any] = {}
        others: dict[str, Any] = {}
        for field, (key, value) in zip(layout, row.items(), strict=True):
            if field is None:
                others[key] = value
            elif field == "output" or not (
                value is None or (from_table and not str(value).strip())
            ):
                fields[field] = (
                    structure_in(value) if from_table and field in _STRUCTURED else value
                )
        # A null is no answer, unless calls or a transcript stand in for the text.
        is_absent = "output" in fields or "output" in self._chosen
        is_absent = is_absent and fields.get("output") is None
        if is_absent and "messages" not in fields and not fields.get("tool_calls"):
            return {name: fields[name] for name in _NUMBERING & fields.keys()}
        if others and isinstance(fields.setdefault("metadata", {}), dict):
            fields["metadata"] = others | fields["metadata"]
        if not others and fields.keys() <= _NUMBERING:
            fields["output"] = ""
        return fields

    def _lay_out(self, keys: tuple[str, ...], row: dict[str, Any]) -> list[str | None]:
        """The field that each key holds, or None for metadata."""
        names = [loose(key) for key in keys]
        layout = [None if name in self._paths.entered else self._fields.get(name) for name in names]
        for field, fallbacks in _FALLBACKS.items():
            for name in fallbacks:
                is_free = name in names and layout[names.index(name)] is None
                if is_free and field not in layout and field not in self._chosen:
                    layout[names.index(name)] = field
        absent = [field for field in _KEYS if field not in layout]
        for key, held in zip(keys, layout, strict=True):
            if held is not None and layout.count(held) > 1:
                raise InputError(f"two keys hold `{held}`", fix="Remove one of them.")
            if held is not None:
                self.sources[held] = key
            # With `fields`, the file is another tool's, and its names are not misspellings of ours.
            elif not self._chosen and nearest(key, absent, cutoff=0.85):
                raise unknown("key", key, absent, "")
        self._require_case_and_answer(layout, row)
        self._layouts[keys] = layout
        if len(keys) == 2 and set(layout) == {"case", "output"}:
            self._case_key, self._output_key = keys if layout[0] == "case" else keys[::-1]
        return layout

    def _require_case_and_answer(self, layout: list[str | None], row: dict[str, Any]) -> None:
        has = ", ".join(map(quoted, list(row)[:12])) or "no keys"
        advice = "choose it with `replay: {path: ..., fields: {%s: NAME}}`."
        headless = offer_columns(len(row), self._reading) if isinstance(row, TableRow) else ""
        if _SUBSTANCE.isdisjoint([*layout, *self._chosen]):
            fix = "Put its text under `output` or its transcript under `messages`, or "
            raise InputError(
                f"the row holds no answer; it has {has}", fix=fix + advice % "output" + headless
            )
        if "case" not in layout:
            column = self._chosen.get("case")
            fix = suggest(column, paths_in(row)) if column else "Set `case` on every row, or "
            problem = f"no {quoted(column or 'case')} gives the id of a case; the row has {has}"
            raise InputError(problem, fix=fix if column else fix + advice % "case")

    def check_coverage(self, files: list[Path], wanted: Collection[str], reps: int) -> None:
        self._where.check("where", self._warn)
        for field, column in self._chosen.items():
            if field not in self.sources and self._first_row:
                raise unknown("column", column, paths_in(self._first_row), f"fields.{field}")
        name = files[0].name + f" and {len(files) - 1:,} more" * (len(files) > 1)
        strays = {case: bits.bit_count() for case, bits in self._reps.items() if case not in wanted}
        known = [bits for case, bits in self._reps.items() if case in wanted]
        later = sum((bits >> reps + 1).bit_count() for bits in known)
        used = sum(bits.bit_count() for bits in known) - later
        stray, warn = quoted(next(iter(strays), "")), self._warn
        if strays and not known:
            raise InputError(
                f"no row has the id of a case; its first is {stray}",
                file=files[0],
                fix=f"Set each row's `case` to an id, such as {quoted(min(wanted))}, or choose the"
                " cases' own `id` column under their `fields`.",
            )
        if strays:
            unused = sum(strays.values())
            warn(f"{name}: rows for unknown cases, like {stray}, are unused ({unused:,}).")
        if later:
            warn(
                f"{name}: rows past rep {reps} are unused ({later:,}). Raise `reps` to use them,"
                " or choose among them with `where`."
            )
        if used < (due := len(wanted) * reps):
            warn(f"{name} lacks {due - used:,} of {due:,} answers. Those are not measured.")


def _empty_chunk() -> Chunk:
    return [], [], []


def _is_one_for_each_rep(output: list[Any]) -> bool:
    """Else it is the parts or messages of one answer."""
    return not any(isinstance(item, dict) for item in output)


def _split_reps(fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The fields of each answer in a row whose `output` is a list. A null is a missing answer."""
    count = len(fields["output"])
    if "rep" in fields:
        problem = "the row has a `rep`, and also a list of outputs, one for each rep"
        raise InputError(problem, fix="Remove `rep`.")
    own = [name for name in fields if name not in _SHARED_BY_REPS]
    for name in own:
        if not isinstance(fields[name], list) or len(fields[name]) != count:
            problem = f"`output` holds {count} answers, and `{name}` is not a list of as many"
            raise InputError(problem, fix="Give one for each answer, or each answer its own row.")
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    scores = {key: value for key, value in as_data(metadata).items() if _are_scores(value, count)}
    for index, output in enumerate(fields["output"]):
        answer = fields | {name: fields[name][index] for name in own}
        if scores:
            answer["metadata"] = metadata | {key: each[index] for key, each in scores.items()}
        yield {} if output is None else answer


def _are_scores(value: Any, count: int) -> bool:
    is_list = isinstance(value, list) and len(value) == count
    return is_list and all(isinstance(item, int | float | None) for item in value)


def _case_id(value: Any) -> str:
    text = value if type(value) is str else as_text(value)
    if not isinstance(text, str) or not text.strip():
        problem = f"`case` must be the id of a case, and it is {describe(value)}"
        raise InputError(problem, fix="Set `case` on every row.")
    return text.strip()


def _rep(value: Any) -> int:
    if type(value) is int and 1 <= value <= MAX_REPS:
        return value
    digits = str(value).strip().removesuffix(".0")
    if not (digits.isdecimal() and len(digits) < 10 and 1 <= int(digits) <= MAX_REPS):
        raise InputError(
            f"`rep` is {describe(value)}",
            fix=f"Number reps from 1, up to {MAX_REPS:,}, or leave `rep` out.",
        )
    return int(digits)
