"""Exporting a run: a row for each result, call or trajectory, or its cases. All stream."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from fairsweep.ledger.journal import calls_of
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord
from fairsweep.output_file import creating, writing
from fairsweep.reducer.counting.completion import Completer, StoredResult
from fairsweep.reducer.failures.suspects import FEWEST_ARMS, checks_of_golds, suspects_in
from fairsweep.terminal import printable
from fairsweep_definitions.checks.matchers.tool_calls import arguments_of
from fairsweep_definitions.data import atif
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.data.transcripts import Message, calls_in, last_reply
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.schema.plan import Plan

COLUMNS = (
    *("arm", "rep", "case", "check", "state", "score", "passed", "reason", "input", "output"),
    *("expected", "expected_tools", "criteria", "category", "tags", "metadata"),
    *("cost_usd", "latency_ms", "input_tokens", "output_tokens", "tool_calls"),
)
# The other columns are text. Stated types hold even where a column is empty.
_PARQUET_TYPES = (
    {"passed": "bool"}
    | dict.fromkeys(("rep", "input_tokens", "output_tokens"), "int64")
    | dict.fromkeys(("score", "cost_usd", "latency_ms"), "double")
)
_PARQUET_BATCH = 1_000
_TOKEN_NAMES = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}

_OF_THE_CASE = {"expected", "expected_tools", "criteria", "category", "tags", "metadata"}

_FORMULA_STARTS = ("=", "+", "-", "@")
_SIGNED_NUMBER = re.compile(r" *[+-]\$?[.,]?\d++([.,]\d++)*+\.?([eE][+-]?\d++)?%?\s*", re.ASCII)
_FORMATS = {".csv": "csv", ".tsv": "tsv", ".parquet": "parquet"}
_OTHER_FORMATS = (".pdf", ".html", ".htm", ".md", ".xml", ".yaml", ".yml", ".toml")


def format_for(file: Path | None) -> str:
    """The format that a file's name says. Programs rely on JSON Lines under the name `.json`."""
    suffix = file.suffix.lower() if file else ""
    if suffix in _OTHER_FORMATS:
        fix = "Name it .csv, .tsv, .parquet or .jsonl. For a document, use `fairsweep report`."
        raise InputError(f"an export cannot be written as {suffix}", file=file, fix=fix)
    return _FORMATS.get(suffix, "jsonl")


def export_to(
    ledger: Ledger, file: Path | None, *, form: str, failed: bool, check: str | None = None
) -> None:
    """Whatever is refused is refused before the file is touched."""
    plan = ledger.plan
    if form in ("cases", "suspects"):
        ledger.require_one_benchmark()  # they are for mending one file of cases
    checks = dict.fromkeys(each.name for each in plan.every_check)
    if check is not None and check not in checks:
        fix = f"Choose one of: {', '.join(checks)}."
        raise InputError(f"this run has no check {check!r}", fix=fix)
    if form == "suspects":
        _require_suspects(plan, check)
    elif check and not failed and form in ("cases", "calls", "atif"):
        raise InputError(f"{form} belong to no one check", fix="Add `--failed`, or drop `--check`.")
    if form != "parquet":
        with writing(file) as stream:
            write_export(ledger, stream, form=form, failed=failed, check=check)
    elif file is None:
        raise InputError("Parquet is not written to stdout", fix="Add `--output FILE.parquet`.")
    else:
        with ledger.snapshot():
            rows = of_whole_run(result_rows, ledger, failed=failed, check=check)
            _write_parquet(_columns(ledger), rows, file)


def _require_suspects(plan: Plan, check: str | None) -> None:
    """An empty file would say that the golds are sound."""
    if len(plan.live_arms) < FEWEST_ARMS:
        problem = f"suspects need {FEWEST_ARMS} live arms, and this run has {len(plan.live_arms)}"
        raise InputError(problem, fix="Add arms, and run it again in the same folder.")
    if not any(check in (None, name) for name in checks_of_golds(plan)):
        raise InputError(
            "suspects need a check that sets the answer against the case's `expected`",
            fix="Use one such as `choice`, `number` or `exact`.",
        )


def write_export(
    ledger: Ledger, stream: TextIO, *, form: str, failed: bool, check: str | None = None
) -> None:
    """`failed` keeps the measured results of live arms that did not pass, or their cases."""
    with ledger.snapshot():
        if form in ("csv", "tsv"):
            table = of_whole_run(result_rows, ledger, failed=failed, check=check)
            _write_table(_columns(ledger), table, stream, "," if form == "csv" else "\t")
            return
        forms = {"cases": case_rows, "calls": call_rows, "atif": trajectory_rows}
        rows = of_whole_run(forms.get(form, result_rows), ledger, failed=failed, check=check)
        for row in _suspect_rows(ledger, check) if form == "suspects" else rows:
            # ASCII escapes keep lone surrogates, and U+2028 from splitting a line.
            stream.write(json.dumps(row) + "\n")


def _columns(ledger: Ledger) -> tuple[str, ...]:
    return ("benchmark", *COLUMNS) if ledger.benchmarks else COLUMNS


def of_whole_run(
    rows: Callable[..., Iterator[dict[str, Any]]], ledger: Ledger, **options: Any
) -> Iterator[dict[str, Any]]:
    """In a suite, each row names its `benchmark`. A trajectory does so under `extra`."""
    for name, part in ledger.parts():
        with part.snapshot():
            for row in rows(part, **options):
                if name:
                    row.get("extra", row)["benchmark"] = name
                yield row


def result_rows(
    ledger: Ledger, *, failed: bool = False, check: str | None = None
) -> Iterator[dict[str, Any]]:
    """A row for each planned (arm, rep, case, check), whether or not it has run."""
    completer = Completer(ledger)
    for record in ledger.records():
        kept = [
            (arm, rep, name, result)
            for arm, rep, name, result in _results(completer, record)
            if check in (None, name) and (not failed or _is_failure(ledger.plan, arm, result))
        ]
        outcomes = ledger.outcomes(record.case.id) if kept else {}
        of_the_case = record.case.model_dump(include=_OF_THE_CASE)
        used = {task: _used(outcome) for task, outcome in outcomes.items()}
        for arm, rep, name, result in kept:
            outcome, task = outcomes.get((arm, rep)), record.finished_tasks[arm].get(rep)
            yield {
                "arm": arm,
                "rep": rep,
                "case": record.case.id,
                "check": name,
                "state": result["state"],
                "score": result.get("score"),
                "passed": result["status"] == "PASS" if result["state"] == "measured" else None,
                "reason": result.get("reason", ""),
                "input": record.case.input,
                "output": outcome.answer.output if outcome and outcome.answer else None,
                **of_the_case,
                "cost_usd": task.cost_usd if task else None,
                "latency_ms": task.latency_ms if task else None,
                **(used.get((arm, rep)) or _used(Outcome())),
            }


def _used(outcome: Outcome) -> dict[str, Any]:
    """The agent's tokens and tool calls. What is unknown is None, never 0 or an empty list."""
    answer = outcome.answer
    traced = [call for call in outcome.trace.calls if call.ok] if outcome.trace else []
    usage = (answer and answer.usage) or {}
    used: dict[str, Any] = {}
    for name, other in _TOKEN_NAMES.items():
        counts = [getattr(call, name) for call in traced] or [usage.get(name, usage.get(other))]
        is_known = all(type(count) is int and 0 <= count < 2**50 for count in counts)
        used[name] = sum(counts) if is_known else None
    calls = answer.tool_calls if answer else None
    listed = [{"name": call.name, "arguments": arguments_of(call)} for call in calls or ()]
    return used | {"tool_calls": None if calls is None else listed}


def _suspect_rows(ledger: Ledger, check: str | None) -> Iterator[dict[str, Any]]:
    checks = [name for name in checks_of_golds(ledger.plan) if check in (None, name)]
    for record in ledger.records():
        for suspect in suspects_in(ledger, record, checks):
            yield suspect.model_dump() | {"input": record.case.input}


def case_rows(
    ledger: Ledger, *, failed: bool = False, check: str | None = None
) -> Iterator[dict[str, Any]]:
    completer = Completer(ledger)

    def is_kept(record: CaseRecord | None) -> bool:
        return bool(record and (not failed or _failed_tasks(ledger.plan, completer, record, check)))

    for record in filter(is_kept, ledger.records()):
        row = record.case.model_dump(exclude_defaults=True)
        # A case file that names a missing partner would be refused.
        if "paired_with" in row and not is_kept(ledger.record(row["paired_with"])):
            del row["paired_with"]
        yield row


def call_rows(
    ledger: Ledger, *, failed: bool = False, check: str | None = None
) -> Iterator[dict[str, Any]]:
    """A row for each stored call. `failed` keeps those of the tasks that failed a check."""
    completer, plan = Completer(ledger), ledger.plan
    for record in ledger.records():
        failures = _failed_tasks(plan, completer, record, check) if failed else set()
        for call in calls_of(ledger, record.case.id) if failures or not failed else ():
            if not failed or (call["arm"], call["rep"]) in failures:
                yield call


def trajectory_rows(
    ledger: Ledger, *, failed: bool = False, check: str | None = None
) -> Iterator[dict[str, Any]]:
    """An ATIF trajectory for each stored answer or failure."""
    completer, plan = Completer(ledger), ledger.plan
    for record in ledger.records():
        case, failures = (
            record.case,
            _failed_tasks(plan, completer, record, check) if failed else set(),
        )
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


def _failed_tasks(
    plan: Plan, completer: Completer, record: CaseRecord, check: str | None
) -> set[tuple[str, int]]:
    return {
        (arm, rep)
        for arm, rep, name, result in _results(completer, record)
        if _is_failure(plan, arm, result)
        and (name == check if check else plan.checks[name].parent is None)
    }


def _write_table(
    columns: tuple[str, ...], rows: Iterator[dict[str, Any]], stream: TextIO, delimiter: str
) -> None:
    on_terminal = stream.isatty()
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerow(columns)
    for row in rows:
        writer.writerow(spreadsheet_cell(row[column], on_terminal) for column in columns)


def _write_parquet(columns: tuple[str, ...], rows: Iterator[dict[str, Any]], file: Path) -> None:
    try:
        import pyarrow.parquet
    except ImportError:
        fix = "Run `pip install 'fairsweep[parquet]'`."
        raise SetupError(f"writing {file.name} needs pyarrow", fix=fix) from None
    schema = pyarrow.schema([(name, _PARQUET_TYPES.get(name, "string")) for name in columns])
    cells = ({name: _parquet_cell(row[name]) for name in columns} for row in rows)
    with creating(file), file.open("wb") as out, pyarrow.parquet.ParquetWriter(out, schema) as sink:
        while batch := list(islice(cells, _PARQUET_BATCH)):
            sink.write_table(pyarrow.Table.from_pylist(batch, schema))


def _parquet_cell(value: object) -> object:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    # Parquet's text is UTF-8, which has no lone surrogates.
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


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
