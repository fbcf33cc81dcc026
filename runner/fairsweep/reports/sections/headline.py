"""The verdict, the alerts under it, and the controls and gates that it rests on."""

from fairsweep import formats
from fairsweep.reducer.document import ControlRow, Finding, GateRow, ResultDocument, Slice
from fairsweep.reducer.wording import best_arm_conclusions, overall_conclusions, ranking_conclusions
from fairsweep.reports.view.blocks import (
    VERDICT_TONES,
    Block,
    CaseList,
    Cell,
    Facts,
    Group,
    Notice,
    Paragraph,
    Row,
    SideBySide,
    Table,
    Tone,
)
from fairsweep_workers.coordinator.stop_causes import StopCause

_MOST_REASONS = 8

_GATE_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "void": "bad"}
_SEVERITY_TONES: dict[str, Tone] = {"critical": "bad", "high": "bad", "medium": "warn"}
_OPEN_FINDINGS = 6
_MOST_FINDINGS = 40
_LONGEST_EXAMPLE = 300
_LISTED_CASES = 6


def verdict_notice(document: ResultDocument) -> Notice:
    """The verdict and its reasons. The faults that `alerts` spell out are not said twice."""
    faults = _voiding(document)
    reasons = [
        reason for reason in document.reasons if not any(each.summary in reason for each in faults)
    ]
    if faults:
        void = [each.benchmark for each in document.benchmarks if _voiding(each.result)]
        whose = ", ".join(void) or "this run"
        reasons.insert(0, f"A gating control failed, so no score of {whose} can be trusted.")
    blocks = [Paragraph(reason) for reason in formats.first_few(reasons, _MOST_REASONS)]
    return Notice(VERDICT_TONES[document.verdict], document.verdict, blocks)


def _voiding(document: ResultDocument) -> list[ControlRow]:
    """The controls that the verdict rests on. Broken cases leave one nothing to test."""
    if document.benchmarks:
        return [control for each in document.benchmarks for control in _voiding(each.result)]
    return [each for each in document.controls if each.voids and each.summary in document.reasons]


def alerts(document: ResultDocument) -> list[Notice]:
    notices = [_fault(control) for control in _voiding(document)]
    if document.mock:
        notices.append(Notice("warn", "MOCK: no figure of a dry run is evidence."))
    if document.status != "finished":
        notices.append(_unfinished(document))
    return notices


def main_conclusions(document: ResultDocument) -> list[str]:
    """Where arms are compared, only the comparisons, the decided ones first."""
    pairs = [pair for pair in document.pairs if pair.adjusted]
    if not pairs or document.mock or document.verdict == "VOID":
        return document.conclusions
    pairs.sort(key=lambda pair: pair.outcome not in ("better", "worse"))
    if best := best_arm_conclusions(document):
        # A pair is often left open when a third arm drops one of its own.
        pairs = [pair for pair in pairs if not (pair.anytime and pair.outcome == "inconclusive")]
    summaries = [pair.summary for pair in pairs if pair.delta is not None]
    return best + overall_conclusions(document) + ranking_conclusions(document) + summaries


def without_claims(document: ResultDocument) -> ResultDocument:
    """A VOID run as it is shown: its counts stay, and no arm beats another, or chance."""
    if document.verdict != "VOID" or document.benchmarks:
        return document
    shown = document.model_copy(deep=True)
    shown.preferences, shown.robustness = [], []
    parts: list[ResultDocument | Slice] = [shown, *shown.slices]
    for part in parts:
        part.pairs = []
        for floor in filter(None, (score.floor for score in part.scores)):
            floor.above = floor.p = None
    return shown


def key_figures(document: ResultDocument) -> Facts:
    tasks = document.tasks
    figures = [
        ("Cases", formats.count(document.provenance.cases)),
        ("Live arms", formats.count(len({arm.arm for arm in document.arms if arm.live}))),
        ("Tasks done", f"{tasks.done:,} of {tasks.planned:,}"),
    ]
    if tasks.errored:
        figures.append(("Errored", formats.count(tasks.errored)))
    if tasks.spared:
        figures.append(("Spared", formats.count(tasks.spared)))
    figures.append(("Cost", formats.money(document.cost.total_usd)))
    if document.cost.unpriced_calls:
        figures.append(("Unpriced calls", formats.count(document.cost.unpriced_calls)))
    return Facts(figures, prominent=True)


def _fault(control: ControlRow) -> Notice:
    blocks: list[Block] = []
    if control.why:
        blocks.append(Paragraph(f"Why it is there: {control.why}"))
    if control.leaks.count:
        blocks.append(_leaks("Leaking cases", control))
    return Notice("bad", control.summary, blocks)


def _leaks(label: str, control: ControlRow) -> CaseList:
    query = {"filter": "leaked", "arm": control.arm, "check": control.check}
    return CaseList(label, control.leaks.ids, control.leaks.count, query)


def _unfinished(document: ResultDocument) -> Notice:
    if document.status == "running":
        return Notice("warn", "Interim: the run is still going, so every figure may change.")
    cause = document.stop_cause
    why = StopCause(cause).explanation if cause else "the cause was not recorded"
    return Notice("warn", f"Stopped: {why}. Figures are interim.")


def gates_section(document: ResultDocument) -> Group:
    rows = [
        Row(
            f"{gate.check}: {gate.arm}",
            f"{gate.rule} ({gate.scope})" if gate.scope else gate.rule,
            gate_status(document, gate),
            remarks=[Paragraph(gate.summary, aside=True)] if _is_judged(document, gate) else [],
        )
        for gate in document.gates
    ]
    table = Table(["Check: arm", "Rule", "Status"], [], rows)
    return Group("Gates", [table] if rows else [])


def gate_status(document: ResultDocument, gate: GateRow) -> Cell:
    if not _is_judged(document, gate):
        return Cell("not judged", "plain")
    return Cell(gate.status, _GATE_TONES.get(gate.status, "warn"))


def _is_judged(document: ResultDocument, gate: GateRow) -> bool:
    return document.verdict != "VOID" or gate.status == "void"


def controls_section(document: ResultDocument) -> Group:
    title = "Control ledger"
    if not document.controls:
        absent = "This run has no control, so nothing here shows that its checks can fail."
        return Group(title, [Paragraph(absent, aside=True)])
    rows = [
        Row(
            f"{control.check}: {control.arm}",
            _claim(control),
            formats.percent(control.pass_rate),
            f"{control.measured:,}/{control.applicable:,}",
            "gating" if control.gating else "advisory",
            control_status(control),
            remarks=[Paragraph(control.why, aside=True)] if control.why else [],
        )
        for control in document.controls
    ]
    table = Table(["Check: control", "Must"], ["Pass rate", "Measured"], rows, ["Role", "Status"])
    purpose = "A control is an arm built to be wrong or right, to show that a check can tell."
    leaks = [
        _leaks(f"Leaks of {control.arm} on {control.check}", control)
        for control in document.controls
        if control.leaks.count and not control.tripped and not control.voids
    ]
    return Group(title, [Paragraph(purpose, aside=True), table, *leaks])


def control_status(control: ControlRow) -> Cell:
    if not control.finished:
        return Cell("pending", "plain")
    if control.tripped:
        return Cell("as expected", "good")
    return Cell("leaked" if control.valid else "invalid", "bad" if control.gating else "warn")


def findings_section(document: ResultDocument) -> Group:
    findings = [_finding(finding) for finding in document.findings[:_MOST_FINDINGS]]
    if not findings:
        return Group("Findings", [Paragraph("There are none.", aside=True)])
    blocks: list[Block] = [SideBySide(findings[:_OPEN_FINDINGS])]
    if rest := findings[_OPEN_FINDINGS:]:
        blocks.append(Group("More findings", [SideBySide(rest)], str(len(rest)), folded=True))
    if (unlisted := len(document.findings) - _MOST_FINDINGS) > 0:
        blocks.append(Paragraph(f"{unlisted:,} more findings are in result.json.", aside=True))
    return Group("Findings", blocks)


def _claim(control: ControlRow) -> str:
    if control.rate is None:
        return control.must
    bound = "at most" if control.must == "fail" else "at least"
    return f"{control.must} ({bound} {formats.percent(control.rate)})"


def _finding(finding: Finding) -> Group:
    blocks: list[Block] = [Paragraph(finding.summary)]
    if finding.recommendation:
        blocks.append(Paragraph(f"What to do: {finding.recommendation}"))
    if finding.example:
        example = formats.shortened(finding.example, _LONGEST_EXAMPLE)
        blocks.append(Paragraph(f"For example: {example}", aside=True))
    query = finding.model_dump(include={"filter", "arm", "check", "reference"})
    if count := finding.cases.count:
        ids = finding.cases.ids[:_LISTED_CASES]
        blocks.append(CaseList("Cases", ids, count, query if finding.filter else None))
    elif finding.filter:
        blocks[0] = Paragraph(finding.summary, query=query)
    subject = ": ".join(name for name in (finding.check, finding.arm) if name) or "The run"
    severity = Cell(finding.severity, _SEVERITY_TONES.get(finding.severity, "plain"))
    return Group(subject, blocks, status=severity)
