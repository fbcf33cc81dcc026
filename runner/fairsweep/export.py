"""Exporting a run: a row for each result, call or trajectory, or its cases. All stream."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from fairsweep.ledger.journal import calls_of
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord
from fairsweep.reducer.counting.completion import Completer, StoredResult
from fairsweep.terminal import printable
from fairsweep_definitions.data import atif
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.data.transcripts import Message, calls_in, last_reply
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.plan import Plan

COLUMNS = (
    *("arm", "rep", "case", "check", "state", "score", "passed", "reason", "input", "output"),
    *("expected", "expected_tools", "criteria", "category", "tags", "metadata"),
    *("cost_usd", "latency_ms"),
)

_OF_THE_CASE = {"expected", "expected_tools", "criteria", "category", "tags", "metadata"}

_FORMULA_STARTS = ("=", "+", "-", "@")
_SIGNED_NUMBER = re.compile(r" *[+-]\$?[.,]?\d++([.,]\d++)*+\.?([eE][+-]?\d++)?%?\s*", re.ASCII)
_FORMATS = {".csv": "csv", ".tsv": "tsv"}
_OTHER_FORMATS = (".pdf", ".html", ".htm", ".md", ".xml", ".yaml", ".yml", ".toml")


def format_for(file: Path | None) -> str:
    """The format that a file's name says. Programs rely on JSON Lines under the name `.json`."""
    suffix = file.suffix.lower() if file else ""
    if suffix in _OTHER_FORMATS:
        fix = "Name it .csv, .tsv or .jsonl. For a document, use `fairsweep report`."
        raise InputError(f"an export cannot be written as {suffix}", file=file, fix=fix)
    return _FORMATS.get(suffix, "jsonl")


def write_export(ledger: Ledger, stream: TextIO, *, form: str, failed: bool) -> None:
    """`failed` keeps the measured results of live arms that did not pass, or their cases."""
    with ledger.snapshot():
        if form in ("csv", "tsv"):
            _write_table(result_rows(ledger, failed=failed), stream, "," if form == "csv" else "\t")
            return
        forms = {"cases": case_rows, "calls": call_rows, "atif": trajectory_rows}
        rows = forms.get(form, result_rows)
        for row in rows(ledger, failed=failed):
            # ASCII escapes keep lone surrogates, and U+2028 from splitting a line.
            stream.write(json.dumps(row) + "\n")


def result_rows(ledger: Ledger, *, failed: bool = False) -> Iterator[dict[str, Any]]:
    """A row for each planned (arm, rep, case, check), whether or not it has run."""
    completer = Completer(ledger)
    for record in ledger.records():
        kept = [
            (arm, rep, check, result)
            for arm, rep, check, result in _results(completer, record)
            if not failed or _is_failure(ledger.plan, arm, result)
        ]
        outcomes = ledger.outcomes(record.case.id) if kept else {}
        of_the_case = record.case.model_dump(include=_OF_THE_CASE)
        for arm, rep, check, result in kept:
            outcome, task = outcomes.get((arm, rep)), record.finished_tasks[arm].get(rep)
            yield {
                "arm": arm,
                "rep": rep,
                "case": record.case.id,
                "check": check,
                "state": result["state"],
                "score": result.get("score"),
                "passed": result["status"] == "PASS" if result["state"] == "measured" else None,
                "reason": result.get("reason", ""),
                "input": record.case.input,
                "output": outcome.answer.output if outcome and outcome.answer else None,
                **of_the_case,
                "cost_usd": task.cost_usd if task else None,
                "latency_ms": task.latency_ms if task else None,
            }


def case_rows(ledger: Ledger, *, failed: bool = False) -> Iterator[dict[str, Any]]:
    completer = Completer(ledger)

    def is_kept(record: CaseRecord | None) -> bool:
        return bool(record and (not failed or _failed_tasks(ledger.plan, completer, record)))

    for record in filter(is_kept, ledger.records()):
        row = record.case.model_dump(exclude_defaults=True)
        # A case file that names a missing partner would be refused.
        if "paired_with" in row and not is_kept(ledger.record(row["paired_with"])):
            del row["paired_with"]
        yield row


def call_rows(ledger: Ledger, *, failed: bool = False) -> Iterator[dict[str, Any]]:
    """A row for each stored call. `failed` keeps those of the tasks that failed a check."""
    completer, plan = Completer(ledger), ledger.plan
    for record in ledger.records():
        failures = _failed_tasks(plan, completer, record) if failed else set()
        for call in calls_of(ledger, record.case.id) if failures or not failed else ():
            if not failed or (call["arm"], call["rep"]) in failures:
                yield call


def trajectory_rows(ledger: Ledger, *, failed: bool = False) -> Iterator[dict[str, Any]]:
    """An ATIF trajectory for each stored answer or failure."""
    completer, plan = Completer(ledger), ledger.plan
    for record in ledger.records():
        case, failures = record.case, _failed_tasks(plan, completer, record) if failed else set()
        for (arm, rep), outcome in ledger.outcomes(case.id).items():
            if arm not in plan.arms or (failed and (arm, rep) not in failures):
                continue
            settings, task = plan.arms[arm].settings, record.finished_tasks[arm].get(rep)
            model, answer = plan.models.get(settings.model or ""), outcome.answer
            failure = {"failure": outcome.failure.model_dump()} if outcome.failure else {}
            yield {
                "schema_version": atif.VERSION,
                "session_id": f"{case.id}/{arm}/{rep}",
                "agent": {
                    "name": arm,
                    "version": str(settings.version or "unknown"),
                    "model_name": model.model if model else None,
                    "tool_definitions": answer.tools if answer else None,
                },
                "steps": atif.steps_of(_transcript(case, outcome)),
                "final_metrics": {"total_cost_usd": task.cost_usd if task else None},
                "extra": {"arm": arm, "rep": rep, "case": case.id} | failure,
            }


def _transcript(case: Case, outcome: Outcome) -> list[Message]:
    """An answer's own, with the question, the calls and the reply wherever it lacks them."""
    answer = outcome.answer
    messages: list[Message] = [*((answer and answer.messages) or outcome.dialogue)]
    if not any(message.get("role") == "user" for message in messages):
        messages[:0] = [*case.history, {"role": "user", "content": case.input}]
    if answer is None:
        return messages
    if answer.tool_calls and not (answer.messages and calls_in(answer.messages)):
        calls = [call.model_dump(exclude_none=True) for call in answer.tool_calls]
        before_reply = len(messages) - (messages[-1].get("role") == "assistant")
        messages.insert(before_reply, {"role": "assistant", "tool_calls": calls})
    if not (answer.messages or outcome.dialogue) or last_reply(messages) != answer.output:
        thought = None if answer.messages else answer.reasoning
        messages.append({"role": "assistant", "content": answer.output, "reasoning": thought})
    return messages


def _results(
    completer: Completer, record: CaseRecord
) -> Iterator[tuple[str, int, str, StoredResult]]:
    for arm, finished_tasks, results, _ in completer.complete(record):
        for index in range(len(finished_tasks)):
            for check, reps in results.items():
                yield arm, index + 1, check, reps[index]


def _is_failure(plan: Plan, arm: str, result: StoredResult) -> bool:
    return plan.arms[arm].live and result["status"] in ("FAIL", "WARN")


def _failed_tasks(plan: Plan, completer: Completer, record: CaseRecord) -> set[tuple[str, int]]:
    return {
        (arm, rep)
        for arm, rep, check, result in _results(completer, record)
        if _is_failure(plan, arm, result) and plan.checks[check].parent is None
    }


def _write_table(rows: Iterator[dict[str, Any]], stream: TextIO, delimiter: str) -> None:
    on_terminal = stream.isatty()
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerow(COLUMNS)
    for row in rows:
        writer.writerow(spreadsheet_cell(row[column], on_terminal) for column in COLUMNS)


def spreadsheet_cell(value: object, on_terminal: bool) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False) if value else ""
    if not isinstance(value, str):
        return value
    looks_like_formula = value.startswith(("\t", "\r")) or value.lstrip().startswith(
        _FORMULA_STARTS
    )
    if looks_like_formula and not _SIGNED_NUMBER.fullmatch(value):
        # A spreadsheet would run it; after an apostrophe it is text.
        value = f"'{value}"
    return printable(value) if on_terminal else value
