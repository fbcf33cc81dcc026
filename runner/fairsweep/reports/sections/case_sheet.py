"""How a case is laid out: on the dashboard, in a report and by `show`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from fairsweep import formats
from fairsweep.reducer.cases.view import CaseView
from fairsweep.reports.sections.calls import call_group, prompt_quotes, receipt_table
from fairsweep.reports.sections.case_status import arm_status, failure_parts, result_status
from fairsweep.reports.sections.conversation import against_expected, conversation, outline
from fairsweep.reports.view.blocks import (
    Block,
    Cell,
    Facts,
    Group,
    Notice,
    Paragraph,
    Quote,
    Row,
    SideBySide,
    Table,
)

Data = dict[str, Any]

_FAILURES = {
    "agent_error": "The agent raised an error",
    "timeout": "The agent timed out",
    "limit": "The agent reached a task limit",
    "filtered": "The provider filtered the answer",
    "provider": "The provider failed, so nothing was measured",
    "missing": "No answer was recorded",
    "crashed": "The task killed its worker",
    "environment": "The environment failed, so nothing was measured",
    "workspace": "The workspace failed, so nothing was measured",
    "rephraser": "The rephraser failed, so nothing was measured",
    "user": "The simulated user failed, so nothing was measured",
}


@dataclass(frozen=True)
class CaseSheet:
    """The layout of cases. Its limits bound a report's size, and every cut is disclosed."""

    most_characters: int | None = None
    most_items: int | None = None
    most_reps: int | None = None
    is_void: bool = False

    def blocks(self, view: CaseView) -> list[Block]:
        """Arms stand side by side. One whose reps differ has a row to itself, for its reps."""
        blocks = list(self._case(view["case"], user_opens=view["user_opens"]))
        if broken := view.get("broken"):
            why = Paragraph(f"No arm is asked and no score holds it, since {broken['problem']}.")
            notice = Notice("warn", "This case is broken", [why])
            return [notice, *blocks, *self._quotes(broken, "log")]
        for is_wide, arms in groupby(view["arms"], _reps_differ):
            groups = [self._arm(view["case"], arm) for arm in arms]
            blocks += groups if is_wide else [SideBySide(groups)]
        return blocks

    def _case(self, case: Data, *, user_opens: bool) -> Iterator[Block]:
        labels = {
            "Category": case["category"],
            "Tags": ", ".join(case["tags"]),
            "Paired with": case["paired_with"],
        }
        if known := [(label, value) for label, value in labels.items() if value]:
            yield Facts(known)
        label = "Input, for the simulated user, who speaks first" if user_opens else "Input"
        yield self._quote(label, case["input"])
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

    def _arm(self, case: Data, arm: Data) -> Group:
        reps = arm["reps"][: self.most_reps]
        is_shared = all(rep["prompt"] in (None, reps[0]["prompt"]) for rep in reps)
        groups = [
            Group(
                f"Rep {rep['rep']}",
                [*([] if is_shared else self._prompt(arm, rep)), *self._rep(case, arm, rep)],
                status=self._muted(arm_status(arm, [rep])),
            )
            for rep in reps
        ]
        blocks: list[Block] = list(self._prompt(arm, reps[0])) if is_shared else []
        if arm["stopped"] and any(rep["results"] for rep in reps):
            blocks.insert(0, Paragraph("This came after the arm's stop, and counts in no figure."))
        if _reps_differ(arm):
            blocks.append(SideBySide(groups))
        else:
            blocks += groups[0].blocks
            blocks += [replace(rest, note="the same answer", folded=True) for rest in groups[1:]]
        blocks += _left_out(len(arm["reps"]) - len(reps))
        note = "reference" if arm["reference"] else ""
        if arm["control"]:
            note = f"control, must {arm['control']}"
        return Group(
            arm["name"], blocks, note=note, status=self._muted(arm_status(arm, arm["reps"]))
        )

    def _prompt(self, arm: Data, rep: Data) -> Iterator[Group]:
        if sent := self._shortened(prompt_quotes(rep["prompt"])):
            yield from self._fold("Prompt as sent", sent)
        elif rep["answer"]:
            templates = self._quotes(arm["settings"], "system", "prompt")
            yield from self._fold("Prompt as defined (no call was stored)", templates)

    def _rep(self, case: Data, arm: Data, rep: Data) -> Iterator[Block]:
        answer = rep["answer"]
        yield from self._as_seen(rep["perturbed"])
        yield from self._answer(rep)
        if rep["results"]:
            yield from self._results(arm, rep)
        if case["expected_tools"] and answer and answer["tool_calls"] is not None:
            expected = case["expected_tools"]
            tools = [*(answer.get("tools") or ()), *(case.get("tools") or ())]
            table = against_expected(expected, answer["tool_calls"], tools, self._short)
            yield replace(table, rows=table.rows[: self.most_items])
            yield from _left_out(len(table.rows[self.most_items or len(table.rows) :]))
        yield from _measurements(rep)
        yield from self._fold("Commands run", [self._command(each) for each in rep["commands"]])
        if rep["changes"]:
            yield from self._changes(rep["changes"])
        if rep["verification"] and (log := rep["verification"]["log"]):
            yield from self._fold("The tests' output", [self._quote("Log", log)])
        yield from self._fold("Earlier turns", self._messages(rep["dialogue"]))
        if answer:
            yield from self._workings(answer)
        if rep["calls"]:
            yield call_group(rep["calls"])
        receipts = rep["receipts"]
        # With one confirmed send for each call, the calls have said it all.
        if len(receipts) > len(rep["calls"]) or any(each["unconfirmed_usd"] for each in receipts):
            table = receipt_table(receipts[: self.most_items], self._short)
            blocks = [table, *_left_out(len(receipts) - len(table.rows))]
            yield Group("Receipts", blocks, note=formats.count(len(receipts)), folded=True)

    def _as_seen(self, perturbed: Data | None) -> Iterator[Quote]:
        if perturbed:
            yield from self._numbered("As this arm saw it: turn", perturbed["turns"])
            yield self._quote("Input as this arm saw it", perturbed["input"])

    def _answer(self, rep: Data) -> Iterator[Block]:
        answer = rep["answer"]
        if failure := rep["failure"]:
            message, details = failure_parts(failure)
            yield Notice("warn", _FAILURES[failure["kind"]], [Paragraph(self._short(message))])
            if details:
                yield self._quote("Error output", details)
        if answer and answer["output"]:
            yield self._quote("Answer", answer["output"])
        elif answer:
            yield Paragraph("The answer has no text.", aside=True)
        elif rep["status"] == "spared":
            yield Paragraph("Spared: the arm stopped early, so this was never bought.", aside=True)
        elif not failure:
            yield Paragraph("No answer yet.", aside=True)
        if rep["cut_off"]:
            yield Paragraph("A reply was cut off at max_output_tokens.", "warn")

    def _results(self, arm: Data, rep: Data) -> Iterator[Block]:
        rows = [self._result(arm, rep, result) for result in rep["results"]]
        yield Table(["Check", "Result"], ["Score"], rows)
        for result in filter(_is_output, rep["results"]):
            yield self._quote(f"Output of {result['check']}", result["reason"])

    def _result(self, arm: Data, rep: Data, result: Data) -> Row:
        details = result["details"]
        remarks = [result["reason"]] if result["reason"] and not _is_output(result) else []
        if rep["failure"] and details.get("cause") == rep["failure"]["kind"]:
            remarks = [f"{_FAILURES[details['cause']]}."]  # Its message stands above.
        if len(rivals := details.get("against", {})) > 1:
            remarks += [f"Against {arm}: {each.get('reason', '')}" for arm, each in rivals.items()]
        if details.get("raw"):
            remarks.append(f"The judge replied: {details['raw']}")
        remarks += [
            f"{name}: {'held' if held else 'did not hold'}"
            for name, held in details.get("assertions", {}).items()
        ]
        remarks += [
            f"{label['labelled_by']} labelled it {label['label']}."
            for label in rep["labels"]
            if label["check"] == result["check"]
        ]
        return Row(
            result["check"].rpartition("/")[2],
            self._muted(result_status(arm, result)),
            formats.score(result["score"]),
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
        yield from self._fold("Conversation", self._messages(answer["messages"] or []))
        yield from self._fold("Tool calls", calls)
        yield from self._fold("Context used", self._numbered("Passage", answer["context"] or []))
        yield from self._fold("Plan and reasoning", self._quotes(answer, "plan", "reasoning"))
        metadata = [self._quote(*item) for item in answer["metadata"].items()]
        yield from self._fold("Metadata", metadata)

    def _command(self, ran: Data) -> Quote:
        return self._quote(
            ran["ending"].capitalize(), f"$ {ran['command']}\n{ran['output']}".strip()
        )

    def _call(self, call: Data) -> Quote:
        lines = [self._short(outline(call["arguments"]))]
        if call["executed"] is False:
            lines.append("-> not executed")
        elif call["error"] is not None:
            lines.append(f"-> error: {self._short(call['error'])}")
        elif call["result"] is not None:
            lines.append(f"-> {self._short(outline(call['result']))}")
        return Quote(self._short(call["name"]), "\n".join(lines))

    def _messages(self, messages: Sequence[Data]) -> list[Quote]:
        return self._shortened(conversation(messages))

    def _shortened(self, quotes: Iterable[Quote]) -> list[Quote]:
        return [
            replace(quote, label=self._short(quote.label), text=self._short(quote.text))
            for quote in quotes
        ]

    def _muted(self, status: Cell) -> Cell:
        """In a VOID run a pass is no good news."""
        return replace(status, tone="plain") if self.is_void and status.tone == "good" else status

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
        text = value if isinstance(value, str) else outline(value)
        return Quote(self._short(label), self._short(text))

    def _short(self, value: object) -> str:
        text = value if isinstance(value, str) else formats.as_json(value)
        return formats.shortened(text, self.most_characters)


def _is_output(result: Data) -> bool:
    """A command's output needs its line breaks, which a remark in a table would lose."""
    return "exit_code" in result["details"] and "\n" in result["reason"]


def _left_out(number: int) -> list[Block]:
    return [Paragraph(f"{number:,} more not shown.", aside=True)] if number else []


def _reps_differ(arm: Data) -> bool:
    def gist(rep: Data) -> object:
        answer = rep["answer"] or {}
        said = [answer.get(part) for part in ("output", "tool_calls", "messages")]
        scores = [(result["status"], result["score"]) for result in rep["results"]]
        return (
            said,
            scores,
            rep["failure"],
            rep["changes"],
            rep["status"],
            rep["perturbed"],
            rep["labels"],
        )

    return any(gist(rep) != gist(arm["reps"][0]) for rep in arm["reps"][1:])


def _measurements(rep: Data) -> Iterator[Paragraph]:
    known = []
    if rep["latency_ms"] is not None:
        known.append(f"took {formats.latency(rep['latency_ms'])}")
    if rep["cost_usd"]:
        known.append(f"cost {formats.money(rep['cost_usd'])}")
    if known:
        yield Paragraph(f"The agent {' and '.join(known)}.", aside=True)
