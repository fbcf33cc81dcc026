"""Reading a replay file: answers that were recorded earlier."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from fairsweep_definitions.answers import Answer, to_answer
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.rows import read_written_rows
from fairsweep_definitions.files.tables import TableRow, loose
from fairsweep_definitions.files.text import Warn, ignore
from fairsweep_definitions.limits import MAX_REPS, MEGABYTE
from fairsweep_definitions.loading.case_fields import structure_in
from fairsweep_definitions.mistakes import describe, nearest, quoted, unknown
from fairsweep_definitions.values import as_text

_KEYS = ("case", "rep", *Answer.model_fields)
_FIELDS = {loose(key): key for key in _KEYS}
_FALLBACKS = {"case": ("caseid", "id"), "output": ("response", "answer")}
_KNOWN = {*_FIELDS, *(name for names in _FALLBACKS.values() for name in names)}
_SUBSTANCE = {"output", "messages", "tool_calls", "metadata"}
_STRUCTURED = ("tool_calls", "messages", "context", "tools", "metadata", "usage")


def read_replay(path: Path, case_ids: Collection[str]) -> Iterator[tuple[str, int, dict[str, Any]]]:
    """The case id, rep and answer, as JSON data, of each row that is for one of these cases."""
    wanted = set(case_ids)
    for case, rep, answer in _read(Path(path), ignore):
        if case in wanted:
            if isinstance(answer, str):
                yield case, rep, {"output": answer}
            else:
                yield case, rep, answer.model_dump(exclude_defaults=True)


def check_replay(path: Path, case_ids: Collection[str], reps: int, warn: Warn) -> None:
    """Refuse a file with a wrong row, and warn of answers that are missing or will go unused."""
    wanted = set(case_ids)
    used = later = strays = 0
    stray = ""
    for case, rep, _ in _read(path, warn):
        if case not in wanted:
            strays, stray = strays + 1, stray or case
        elif rep > reps:
            later += 1
        else:
            used += 1
    if strays and not used + later:
        raise InputError(
            f"no row has the id of a case; its first is {quoted(stray)}",
            file=path,
            fix=f"Set each row's `case` to an id, such as {quoted(min(wanted))}.",
        )
    if strays:
        warn(f"{path.name}: rows for unknown cases, like {quoted(stray)}, are unused ({strays:,}).")
    if later:
        warn(f"{path.name}: rows past rep {reps} are unused ({later:,}). Raise `reps` to use them.")
    if used < (due := len(wanted) * reps):
        warn(f"{path.name} lacks {due - used:,} of {due:,} answers. Those are not measured.")


def _read(path: Path, warn: Warn) -> Iterator[tuple[str, int, str | Answer]]:
    """An answer that is only text stays text, which makes reading a large file much quicker."""
    rows: dict[str, int] = {}
    taken: dict[str, int] = {}  # One bit for each rep, since a file can have millions of rows.
    for place, row in read_written_rows(path, _KNOWN, warn=warn):
        try:
            fields = _fields_of(row)
            case = _case_id(fields.pop("case", None))
            count = rows[case] = rows.get(case, 0) + 1
            rep = _rep(fields.pop("rep", count))
            reps = taken.get(case, 0)
            if reps >> rep & 1:
                problem = f"case {quoted(case)} already has an answer for rep {rep}"
                raise InputError(problem, fix="Remove one of the rows, or give it another `rep`.")
            taken[case] = reps | 1 << rep
            answer = fields.get("output")
            if len(fields) > 1 or type(answer) is not str or len(answer) > MEGABYTE:
                answer = to_answer(fields)
        except InputError as error:
            where = ", ".join(filter(None, [place, error.place]))
            raise InputError(error.problem, file=path, place=where, fix=error.fix) from None
        except ValueError as error:
            raise InputError(str(error), file=path, place=place, fix="Shorten it.") from None
        yield case, rep, answer


def _fields_of(row: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    others: dict[str, Any] = {}
    from_table = isinstance(row, TableRow)
    for field, (key, value) in zip(_layout(tuple(row)), row.items(), strict=True):
        if field is None:
            others[key] = value
        elif field == "output" or not (value is None or (from_table and not value.strip())):
            fields[field] = structure_in(value) if from_table and field in _STRUCTURED else value
    if others and isinstance(fields.setdefault("metadata", {}), dict):
        fields["metadata"] = others | fields["metadata"]
    return fields


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> list[str | None]:
    """The field that each key holds, or None for metadata."""
    names = [loose(key) for key in keys]
    layout = [_FIELDS.get(name) for name in names]
    for field, fallbacks in _FALLBACKS.items():
        for name in fallbacks:
            if field not in layout and name in names:
                layout[names.index(name)] = field
    for key, held in zip(keys, layout, strict=True):
        if held is not None and layout.count(held) > 1:
            raise InputError(f"two keys hold `{held}`", fix="Remove one of them.")
        absent = [field for field in _KEYS if field not in layout]
        if held is None and nearest(key, absent, cutoff=0.85):
            raise unknown("key", key, absent, "")
    if _SUBSTANCE.isdisjoint(layout):
        raise InputError(
            f"the row holds no answer; it has {', '.join(map(quoted, keys[:12])) or 'no keys'}",
            fix="Put the answer's text under `output`, or its transcript under `messages`.",
        )
    return layout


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
