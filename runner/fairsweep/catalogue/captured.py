"""Reading a captured answer, and the case that it answers, from `grade`'s arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome, Trace
from fairsweep_definitions.data.transcript_formats import is_message, is_part
from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import validated
from fairsweep_definitions.errors.origin import Origin, at
from fairsweep_definitions.files.decoding import ignore, read_text
from fairsweep_definitions.files.parsed import Parsed
from fairsweep_definitions.files.rows import read_rows
from fairsweep_definitions.loading.cases import CaseReader
from fairsweep_definitions.loading.definition import parse_file
from fairsweep_definitions.schema.definition import Definition

Task = tuple[Case, Outcome]


@dataclass(frozen=True)
class Captured:
    input: str | None = None
    response: str | None = None
    response_file: Path | None = None
    reference_file: Path | None = None
    context_files: Sequence[Path] = ()
    system_file: Path | None = None
    case_file: Path | None = None
    trace_file: Path | None = None
    items_file: Path | None = None

    def system(self) -> str | None:
        return _text_of(self.system_file) if self.system_file else None

    def tasks(self) -> list[Task]:
        if self.items_file:
            return _items(self.items_file)
        return [(self._case(), self._outcome())]

    def _case(self) -> Case:
        given: dict[str, Any] = {}
        if self.input is not None:
            given["input"] = self.input
        if self.reference_file:
            given["expected"] = _text_of(self.reference_file)
        if self.context_files:
            given["context"] = [_text_of(path) for path in self.context_files]
        if self.case_file:
            return _case_in(self.case_file, given)
        if self.input is None:
            raise InputError("there is no input", fix="Give --input TEXT or --case-file FILE.")
        return Case(id="captured", **given)

    def _outcome(self) -> Outcome:
        if self.response is not None and self.response_file:
            raise InputError("there are two responses", fix="Drop --response or --response-file.")
        response = _text_of(self.response_file) if self.response_file else self.response
        if self.trace_file:
            return _traced(self.trace_file, response)
        if response is None:
            fix = "Give --response-file FILE, --response TEXT or --trace FILE."
            raise InputError("there is no answer to grade", fix=fix)
        with at("the response"):
            return Outcome(answer=to_answer(response))


def _text_of(path: Path) -> str:
    """Without the line break that an editor ends a file with."""
    return read_text(path).removesuffix("\n")


def _case_in(path: Path, given: dict[str, Any]) -> Case:
    written = parse_file(path).data
    with Origin(path).locating():
        if not isinstance(written, dict):
            raise InputError("this is not one case", fix="Write a mapping of a case's fields.")
        inline = Definition(name="grade", cases=[written | given], arms={}, checks={})
        return CaseReader(inline, path.parent, (), ignore).read()[0]


def _traced(path: Path, response: str | None) -> Outcome:
    """A transcript, a list of tool calls, or an answer with a trace's `calls` and `systems`."""
    is_lines = path.suffix.lower() == ".jsonl"
    parsed = Parsed([row for _, row in read_rows(path)], {}) if is_lines else parse_file(path)
    with Origin(path, lines=parsed.lines).locating(), at(""):
        fields = as_data(parsed.data)
        if isinstance(fields, list):
            spoken = any(map(is_message, fields)) or _are_items(fields)
            fields = {"messages" if spoken else "tool_calls": fields}
        if not isinstance(fields, dict):
            fix = "Give a list of messages, or a mapping with `tool_calls`, `messages` or `calls`."
            raise InputError("this is not a trace", fix=fix)
        traced = {key: fields.pop(key) for key in Trace.model_fields if key in fields}
        if response is not None:
            fields["output"] = response
        trace = validated(Trace, traced, "") if traced else None
        return Outcome(answer=to_answer(fields), trace=trace)


def _are_items(entries: list[Any]) -> bool:
    """The Responses API's items with no message among them: calls, their results and reasoning."""
    return any(is_part(entry) and "name" not in entry and "type" in entry for entry in entries)


def _items(path: Path) -> list[Task]:
    """A judge's recorded verdicts: each row is the metadata of one answer."""
    outcome = Outcome(answer=Answer(output="recorded"))
    tasks = [
        (Case(id=place, input="recorded", metadata=dict(row)), outcome)
        for place, row in read_rows(path)
    ]
    if not tasks:
        raise InputError("there are no rows", file=path, fix="Give one for each judged answer.")
    return tasks
