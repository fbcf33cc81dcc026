"""Cases in a report: which are shown as examples, and how each is laid out."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.completion import Completer
from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.case_view import CaseView, case_view
from fairsweep.reports.sections.calls import call_group
from fairsweep.reports.view import formats
from fairsweep.reports.view.blocks import (
    Block,
    Cell,
    Column,
    Facts,
    Group,
    Notice,
    Paragraph,
    Quote,
    Row,
    SideBySide,
    Table,
    Tone,
    row,
)

Data = dict[str, Any]

_STATUS_TONES: dict[str, Tone] = {"PASS": "good", "WARN": "warn", "FAIL": "bad", "ERROR": "warn"}
_FAILURES = {
    "agent_error": "The agent raised an error",
    "timeout": "The agent timed out",
    "filtered": "The provider filtered the answer",
    "provider": "The provider failed, so nothing was measured",
    "missing": "No answer was recorded",
    "crashed": "The task killed its worker",
    "workspace": "The workspace failed, so nothing was measured",
    "rephraser": "The rephraser failed, so nothing was measured",
    "user": "The simulated user failed, so nothing was measured",
}

MOST_CASES = 12
_MOST_ARMS = 4


@dataclass(frozen=True)
class CaseSheet:
    """The layout of cases. Its limits bound a report's size, and every cut is disclosed."""

    most_characters: int | None = None
    most_items: int | None = None
    most_reps: int | None = None

    def blocks(self, view: CaseView) -> list[Block]:
        arms = SideBySide([self._arm(arm) for arm in view["arms"]])
        return [*self._case(view["case"]), arms]

    def _case(self, case: Data) -> Iterator[Block]:
        labels = {
            "Category": case["category"],
            "Tags": ", ".join(case["tags"]),
            "Paired with": case["paired_with"],
        }
        if known := [(label, value) for label, value in labels.items() if value]:
            yield Facts(known)
        yield from self._quotes(case, "input")
        for number, url in enumerate(case.get("images", ()), 1):
            kind, _, data = url.removeprefix("data:image/").partition(";base64,")
            # A report bounds its size, so it only says that the image is there.
            shown = url if self.most_characters is None else ""
            size = formats.count(len(data.rstrip("=")) * 3 // 4, "byte")
            yield Quote(f"Image {number}", f"{kind.upper()}, {size}", image=shown)
        yield from self._quotes(case, "expected", "criteria")
        expected_calls = [
            self._quote(tool["name"], tool["arguments"] or "any arguments")
            for tool in case["expected_tools"] or []
        ]
        yield from self._fold("Expected tool calls", expected_calls)
        yield from self._fold("History", self._messages(case["history"]))
        yield from self._fold("Earlier turns", self._numbered("Turn", case["turns"]))
        yield from self._fold("Context", self._numbered("Passage", case["context"]))
        yield from self._fold("Metadata", [self._quote(*item) for item in case["metadata"].items()])

    def _arm(self, arm: Data) -> Group:
        reps = arm["reps"]
        blocks: list[Block]
        if len(reps) == 1:
            blocks = list(self._rep(reps[0]))
        else:
            blocks = [
                Group(
                    f"Rep {rep['rep']}",
                    list(self._rep(rep)),
                    status=_status([rep]),
                    folded=rep is not reps[0],
                )
                for rep in reps[: self.most_reps]
            ]
            blocks += _left_out(len(reps) - len(blocks))
        note = "reference" if arm["reference"] else ""
        if arm["control"]:
            note = f"control, must {arm['control']}"
        return Group(arm["name"], blocks, note=note, status=_status(reps))

    def _rep(self, rep: Data) -> Iterator[Block]:
        answer = rep["answer"]
        yield from self._as_seen(rep["perturbed"])
        if failure := rep["failure"]:
            message = Paragraph(self._short(failure["message"]))
            yield Notice("warn", _FAILURES[failure["kind"]], [message])
            if details := failure["details"]:
                yield self._quote("Error output", details)
        if answer and answer["output"]:
            yield self._quote("Answer", answer["output"])
        elif answer:
            yield Paragraph("The answer has no text.", aside=True)
        elif not failure:
            yield Paragraph("No answer yet.", aside=True)
        if rep["cut_off"]:
            yield Paragraph("A reply was cut off at max_output_tokens.", "warn")
        if rep["results"]:
            yield from self._results(rep["results"])
        yield from _measurements(rep)
        if rep["changes"]:
            yield from self._changes(rep["changes"])
        yield from self._fold("Earlier turns", self._messages(rep["dialogue"]))
        if answer:
            yield from self._workings(answer)
        if rep["calls"]:
            yield call_group(rep["calls"])
        receipts = rep["receipts"]
        # With one confirmed send for each call, the calls have said it all.
        if len(receipts) > len(rep["calls"]) or any(each["unconfirmed_usd"] for each in receipts):
            table = self._receipts(receipts)
            blocks = [table, *_left_out(len(receipts) - len(table.rows))]
            yield Group("Receipts", blocks, note=formats.count(len(receipts)), folded=True)

    def _as_seen(self, perturbed: Data | None) -> Iterator[Quote]:
        if perturbed:
            yield from self._numbered("As this arm saw it: turn", perturbed["turns"])
            yield self._quote("Input as this arm saw it", perturbed["input"])

    def _results(self, results: Sequence[Data]) -> Iterator[Block]:
        columns = [Column("Check"), Column("Result"), Column("Score", numeric=True)]
        yield Table(columns, [self._result(result) for result in results])
        for result in filter(_is_output, results):
            yield self._quote(f"Output of {result['check']}", result["reason"])

    def _result(self, result: Data) -> Row:
        details = result["details"]
        remarks = [result["reason"]] if result["reason"] and not _is_output(result) else []
        if details.get("raw"):
            remarks.append(f"The judge replied: {details['raw']}")
        remarks += [
            f"{name}: {'held' if held else 'did not hold'}"
            for name, held in details.get("assertions", {}).items()
        ]
        status = Cell(result["status"], _STATUS_TONES.get(result["status"], "plain"))
        return Row(
            row(result["check"].rpartition("/")[2], status, formats.score(result["score"])),
            depth=result["depth"],
            remarks=[Paragraph(self._short(remark), aside=True) for remark in remarks],
        )

    def _changes(self, changes: Data) -> Iterator[Block]:
        if problem := changes["problem"]:
            yield Paragraph(f"The changed files were not stored: {self._short(problem)}.", "warn")
            return
        # A folder needs a line of its own only if nothing in it has one.
        parents = {change["path"].rpartition("/")[0] for change in changes["files"]}
        listed = [c for c in changes["files"] if c["kind"] != "folder" or c["path"] not in parents]
        shown: list[Block] = []
        for change in listed[: self.most_items]:
            path = self._short(change["path"]) + "/" * (change["kind"] == "folder")
            label, diff = f"{path} ({change['status']})", self._short(change["diff"])
            shown.append(Quote(label, diff, is_diff=True) if diff else Paragraph(label, aside=True))
        shown += _left_out(len(listed) - len(shown))
        yield Group("Changed files", shown, note=formats.count(len(listed)))

    def _workings(self, answer: Data) -> Iterator[Block]:
        calls = [self._call(call) for call in answer["tool_calls"] or []]
        yield from self._fold("Tool calls", calls)
        yield from self._fold("Transcript", self._messages(answer["messages"] or []))
        yield from self._fold("Context used", self._numbered("Passage", answer["context"] or []))
        yield from self._fold("Plan and reasoning", self._quotes(answer, "plan", "reasoning"))
        metadata = [self._quote(*item) for item in answer["metadata"].items()]
        yield from self._fold("Metadata", metadata)

    def _call(self, call: Data) -> Quote:
        lines = [self._short(call["arguments"])]
        if call["executed"] is False:
            lines.append("-> not executed")
        elif call["error"] is not None:
            lines.append(f"-> error: {self._short(call['error'])}")
        elif call["result"] is not None:
            lines.append(f"-> {self._short(call['result'])}")
        return Quote(self._short(call["name"]), "\n".join(lines))

    def _messages(self, messages: Sequence[Data]) -> list[Quote]:
        quotes = []
        for message in messages:
            parts = [message[key] for key in ("content", "tool_calls") if message.get(key)]
            text = "\n".join(self._short(part) for part in parts)
            quotes.append(Quote(self._short(message.get("role", "message")), text))
        return quotes

    def _receipts(self, receipts: Sequence[Data]) -> Table:
        columns = [Column("Call"), Column("Status"), Column("Time", True), Column("Cost", True)]
        rows = [
            Row(
                row(
                    f"{receipt['purpose']}: {receipt.get('answered_by') or receipt['model']}",
                    receipt["status"],
                    formats.latency(receipt.get("latency_ms")),
                    formats.money(receipt["cost_usd"]),
                ),
                remarks=[Paragraph(self._short(text), aside=True) for text in _remarks(receipt)],
            )
            for receipt in receipts[: self.most_items]
        ]
        return Table(columns, rows)

    def _fold(self, title: str, quotes: Sequence[Quote]) -> Iterator[Group]:
        shown: list[Block] = list(quotes[: self.most_items])
        shown += _left_out(len(quotes) - len(shown))
        if shown:
            yield Group(title, shown, note=formats.count(len(quotes)), folded=True)

    def _quotes(self, data: Data, *keys: str) -> list[Quote]:
        return [self._quote(key.capitalize(), data[key]) for key in keys if data[key] is not None]

    def _numbered(self, label: str, texts: Sequence[str]) -> list[Quote]:
        return [self._quote(f"{label} {number}", text) for number, text in enumerate(texts, 1)]

    def _quote(self, label: str, value: object) -> Quote:
        return Quote(self._short(label), self._short(value))

    def _short(self, value: object) -> str:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return formats.shortened(text, self.most_characters)


def _is_output(result: Data) -> bool:
    """A command's output needs its line breaks, which a remark in a table would lose."""
    return "exit_code" in result["details"] and "\n" in result["reason"]


def _left_out(number: int) -> list[Block]:
    return [Paragraph(f"{number:,} more not shown.", aside=True)] if number else []


def _status(reps: Sequence[Data]) -> Cell:
    """One word for the top-level results of some reps, or a count when they differ."""
    statuses = [
        result["status"]
        for rep in reps
        for result in rep["results"]
        if result["parent"] is None and result["state"] != "not_applicable"
    ]
    statuses += [rep["status"].upper() for rep in reps if rep["status"] in ("pending", "spared")]
    if len(set(statuses)) > 1:
        return Cell(f"{statuses.count('PASS')} of {len(statuses)} passed", "plain")
    status = statuses[0] if statuses else "SKIPPED"
    return Cell(status, _STATUS_TONES.get(status, "plain"))


def _measurements(rep: Data) -> Iterator[Paragraph]:
    known = []
    if rep["latency_ms"] is not None:
        known.append(f"took {formats.latency(rep['latency_ms'])}")
    if rep["cost_usd"]:
        known.append(f"cost {formats.money(rep['cost_usd'])}")
    if known:
        yield Paragraph(f"The agent {' and '.join(known)}.", aside=True)


def _remarks(receipt: Data) -> Iterator[str]:
    if receipt.get("error"):
        yield str(receipt["error"])
    if receipt["wasted"]:
        yield "Wasted: it bought nothing usable."
    if receipt["unconfirmed_usd"]:
        yield f"Unconfirmed: it may have cost up to {formats.money(receipt['unconfirmed_usd'])}."


class _Example(NamedTuple):
    case_id: str
    note: str
    arms: tuple[str | None, ...]


_SHEET = CaseSheet(most_characters=2_000, most_items=40, most_reps=4)


def example_sections(ledger: Ledger, document: ResultDocument) -> list[Group]:
    """Cases where the arms differ or, failing that or in a VOID run, those that findings name."""
    title, examples = "Cases where the arms differ", _in_turn(list(_differences(document)))
    if not examples or document.verdict == "VOID":
        title, examples = "Cases behind the findings", _in_turn(list(_findings(document)))
    if not examples:
        return []
    scope = (
        f"Up to {MOST_CASES} chosen examples, not a sample, with up to {_MOST_ARMS} arms each. "
        '"fairsweep show RUN CASE" prints any case in full.'
    )
    completer = Completer(ledger)
    view = partial(case_view, ledger, completer=completer, with_calls=False)
    cases = [
        _case(view(example.case_id), example, folded=number > 0)
        for number, example in enumerate(examples)
    ]
    return [Group(title, [Paragraph(scope, aside=True), *cases])]


def _differences(document: ResultDocument) -> Iterator[list[_Example]]:
    for pair in document.pairs:
        if pair.adjusted:
            for verb, cases in (("loses to", pair.lost), ("beats", pair.won)):
                note = f"{pair.arm} {verb} {pair.reference} on {pair.check}"
                yield [_Example(case, note, (pair.reference, pair.arm)) for case in cases.ids]


def _findings(document: ResultDocument) -> Iterator[list[_Example]]:
    for finding in document.findings:
        note = ": ".join(name for name in (finding.check, finding.arm) if name)
        yield [_Example(case, note, (finding.arm,)) for case in finding.cases.ids]


def _in_turn(lists: Sequence[Sequence[_Example]]) -> list[_Example]:
    """One from each list at a time, so that neither wins nor losses crowd the others out."""
    chosen: dict[str, _Example] = {}
    for example in filter(None, chain.from_iterable(zip_longest(*lists))):
        chosen.setdefault(example.case_id, example)
    return list(chosen.values())[:MOST_CASES]


def _case(view: CaseView, example: _Example, folded: bool) -> Group:
    arms = [arm for arm in view["arms"] if arm["name"] in example.arms or not arm["control"]]
    arms.sort(key=lambda arm: arm["name"] not in example.arms)
    blocks = _SHEET.blocks(view | {"arms": arms[:_MOST_ARMS]})
    return Group(example.case_id, blocks, note=example.note, folded=folded)
