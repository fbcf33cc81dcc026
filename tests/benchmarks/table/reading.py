"""The rows that read: each format of a file, and each command on a stored run."""

import csv
import importlib
import json
import random

import yaml

from fairsweep.dashboard.explorer import PAGE_SIZE, describe, find_window
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.search import CaseQuery, CaseSearch
from tests.benchmarks.table import floors
from tests.benchmarks.table.measure import (
    RUN,
    Peer,
    Trial,
    command,
    prose,
    row,
    seconds,
    write_lines,
)
from tests.support.cli import sums, write_definition
from tests.support.long_agents import LONG_AGENT
from tests.support.sweeps import EXACT, NO_FLOOR, write_sweep


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(each.values() for each in rows)])


def write_xlsx(path, rows):
    book = importlib.import_module("openpyxl").Workbook(write_only=True)
    sheet = book.create_sheet()
    for values in (rows[0].keys(), *(each.values() for each in rows)):
        sheet.append(list(values))
    book.save(path)


def read_xlsx(path):
    book = importlib.import_module("openpyxl").load_workbook(path, read_only=True)
    return list(book.active.values)


def write_parquet(path, rows):
    table = importlib.import_module("pyarrow").Table.from_pylist(rows)
    importlib.import_module("pyarrow.parquet").write_table(table, path)


def read_parquet(path):
    return importlib.import_module("pyarrow.parquet").ParquetFile(path).read().to_pylist()


def case_file(suffix, size, write, library, read):
    @row(f"file: {suffix}", size, "cases")
    def trial(bench, size):
        folder, draw = bench.folder(), random.Random(size)
        path = folder / f"cases.{suffix}"
        seconds(lambda: write(path, [case | {"input": prose(draw, 40)} for case in sums(size)]))
        write_definition(
            folder, cases=path.name, arms={"it": {"oracle": True}}, checks={"c": EXACT}
        )
        work = command(folder, "validate", "benchmark.yaml")
        return Trial(work, Peer(library, lambda: read(path)))


def text_file(suffix, size, dump, library, load):
    def write(path, rows):
        path.write_text(dump(rows))

    case_file(suffix, size, write, library, lambda path: load(path.read_text()))


case_file("jsonl", 1500, write_lines, "json", lambda path: list(map(json.loads, path.open())))
case_file("csv", 1500, write_csv, "csv", lambda path: list(csv.DictReader(path.open())))
case_file("xlsx", 400, write_xlsx, "openpyxl", read_xlsx)
case_file("parquet", 1500, write_parquet, "pyarrow", read_parquet)
text_file("json", 1500, json.dumps, "json", json.loads)
text_file(
    "yaml",
    400,
    lambda rows: yaml.dump(rows, Dumper=yaml.CSafeDumper),
    "PyYAML",
    lambda text: yaml.load(text, yaml.CSafeLoader),
)


@row("file: import-traces", 200, "traces")
def traces(bench, size):
    folder, draw = bench.folder(), random.Random(size)

    def said(role):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": prose(draw, 40)}]}])

    def span(number):
        facts = {"operation.name": "chat", "input.messages": said("user")}
        facts["output.messages"] = said("assistant")
        return {
            "traceId": f"{number + 1:032x}",
            "spanId": f"{number + 1:016x}",
            "startTimeUnixNano": str(number * 10**9),
            "endTimeUnixNano": str((number + 1) * 10**9),
            "attributes": [
                {"key": f"gen_ai.{key}", "value": {"stringValue": value}}
                for key, value in facts.items()
            ],
        }

    path, spans = folder / "traces.json", list(map(span, range(size)))
    path.write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
    work = command(folder, "import-traces", path.name, "--output", "traffic")
    return Trial(work, Peer("json", lambda: json.loads(path.read_text())))


def stored_run(bench, size):
    """Two arms with long answers, of which a fifth are wrong."""
    folder, draw, cases = bench.folder(), random.Random(size), sums(size)
    for arm in ("old", "new"):
        endings = [case["expected"] if draw.random() < 0.8 else "unknown" for case in cases]
        answers = [
            {"case": case["id"], "output": f"{prose(draw, 200)}. It is {ending}."}
            for case, ending in zip(cases, endings, strict=True)
        ]
        write_lines(folder / f"{arm}.jsonl", answers)
    write_definition(
        folder,
        cases=write_lines(folder / "cases.jsonl", cases),
        arms={arm: {"replay": f"{arm}.jsonl"} for arm in ("old", "new")},
        checks={"correct": {"type": "contains", "floor": NO_FLOOR}},
    )
    seconds(command(folder, *RUN))
    return folder


def on_stored_run(name, line):
    @row(f"read: {name}", 500, "cases")
    def trial(bench, size):
        folder = bench.once(stored_run, size)
        words = line.format(scratch=bench.folder()).split()
        return Trial(command(folder, *words), floors.scanning(folder / "out"))


on_stored_run("status", "status out")
on_stored_run("show", "show out sum-7")
for form in ("text", "html", "pdf", "junit"):
    on_stored_run(f"report {form}", f"report out --format {form} --output {{scratch}}/report")
for form in ("jsonl", "csv", "parquet", "atif"):
    on_stored_run(f"export {form}", f"export out --format {form} --output {{scratch}}/rows")
on_stored_run("baseline save", "baseline save out --output {scratch}/baseline.json")
on_stored_run("compare", "compare out out")
on_stored_run("trend", "trend out out")
on_stored_run("estimate", "estimate benchmark.yaml")
on_stored_run("run, with nothing to do", "run benchmark.yaml --out out")


@row("read: search by a dozen words", 500, "cases")
def search(bench, size):
    run = bench.once(stored_run, size) / "out"

    def work():
        with Ledger.open(run) as ledger:
            search = CaseSearch(ledger, CaseQuery(q=" ".join(f"w{n}x" for n in range(1, 13))))
            window = find_window(search, size, 0, PAGE_SIZE, float("inf"))
            assert describe(ledger, search, window.positions)

    return Trial(work, floors.scanning(run, "answers", "body"))


def long_answer(bench, calls):
    folder = bench.folder()
    agent = LONG_AGENT.replace('"calls", 20', f'"calls", {calls}')
    write_sweep(folder, bench.lean_provider, 1, agent=agent, max_calls=calls)
    seconds(command(folder, *RUN))
    return folder


def on_long_answer(name, *flags):
    @row(f"read: {name}, of many calls", 50, "calls")
    def trial(bench, size):
        folder = bench.once(long_answer, size)
        floor = floors.scanning(folder / "out", "calls", "facts")
        return Trial(command(folder, "show", "out", "sum-0", *flags), floor)


on_long_answer("show")
on_long_answer("show --json", "--json")
