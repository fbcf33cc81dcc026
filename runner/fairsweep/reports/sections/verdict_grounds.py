"""The grounds for the verdict: gates, the control ledger, and findings with what to do."""

from fairsweep.reducer.document import ControlRow, Finding, ResultDocument
from fairsweep.reports.view import formats
from fairsweep.reports.view.blocks import (
    Block,
    CaseList,
    Cell,
    Column,
    Group,
    Paragraph,
    Row,
    SideBySide,
    Table,
    Tone,
    row,
)

_GATE_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "void": "bad"}
_SEVERITY_TONES: dict[str, Tone] = {"critical": "bad", "high": "bad", "medium": "warn"}
_OPEN_FINDINGS = 6
_MOST_FINDINGS = 40
_LONGEST_EXAMPLE = 300
_LISTED_CASES = 6


def gates_section(document: ResultDocument) -> Group:
    rows = [
        Row(
            row(
                f"{gate.check}: {gate.arm}",
                f"{gate.rule} ({gate.scope})" if gate.scope else gate.rule,
                Cell(gate.status, _GATE_TONES.get(gate.status, "warn")),
            ),
            remarks=[Paragraph(gate.summary, aside=True)],
        )
        for gate in document.gates
    ]
    table = Table([Column("Check: arm"), Column("Rule"), Column("Status")], rows)
    return Group("Gates", [table] if rows else [])


def controls_section(document: ResultDocument) -> Group:
    title = "Control ledger"
    if not document.controls:
        absent = "This run has no control, so nothing here shows that its checks can fail."
        return Group(title, [Paragraph(absent, aside=True)])
    columns = [
        Column("Check: control"),
        Column("Must"),
        Column("Pass rate", numeric=True),
        Column("Measured", numeric=True),
        Column("Role"),
        Column("Status"),
    ]
    rows = [
        Row(
            row(
                f"{control.check}: {control.arm}",
                _claim(control),
                formats.percent(control.pass_rate),
                f"{control.measured:,}/{control.applicable:,}",
                "gating" if control.gating else "advisory",
                control_status(control),
            ),
            remarks=[Paragraph(control.why, aside=True)] if control.why else [],
        )
        for control in document.controls
    ]
    purpose = "A control is an arm built to be wrong or right. It trips when the check sees that."
    leaks = [
        CaseList(f"Leaks of {control.arm} on {control.check}", leaks.ids, leaks.count)
        for control in document.controls
        if (leaks := control.leaks).count and not control.tripped
    ]
    return Group(title, [Paragraph(purpose, aside=True), Table(columns, rows), *leaks])


def control_status(control: ControlRow) -> Cell:
    if not control.finished:
        return Cell("pending", "plain")
    if control.tripped:
        return Cell("tripped", "good")
    return Cell("did not trip" if control.valid else "invalid", "bad" if control.gating else "warn")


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
    if finding.cases.count:
        blocks.append(CaseList("Cases", finding.cases.ids[:_LISTED_CASES], finding.cases.count))
    subject = ": ".join(name for name in (finding.check, finding.arm) if name) or "The run"
    severity = Cell(finding.severity, _SEVERITY_TONES.get(finding.severity, "plain"))
    return Group(subject, blocks, status=severity)
