"""A report as JUnit XML: one test for the verdict, and one for each control, gate and score."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fairsweep import formats
from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.sections.provenance import provenance_facts
from fairsweep.reports.sections.scores import by_check, census
from fairsweep.reports.writers.escaping import many_lines, one_line

Outcome = Literal["passed", "failure", "error", "skipped"]

# JUnit's `failure` blames the subject and its `error` the instrument, as FAIL and VOID do.
_VERDICTS: dict[str, Outcome] = {
    "PASS": "passed",
    "MEASURED": "passed",
    "WARN": "failure",
    "FAIL": "failure",
    "INDETERMINATE": "error",
    "VOID": "error",
}
_GATES: dict[str, Outcome] = {
    "passed": "passed",
    "warned": "failure",
    "failed": "failure",
    "undecided": "error",
    "void": "error",
}


class _Test(NamedTuple):
    group: str
    name: str
    outcome: Outcome
    message: str


def render_junit(document: ResultDocument, text_report: str) -> str:
    """`text_report` becomes the suite's output, which carries the findings and the method."""
    verdict = f"{document.verdict}: {' '.join(document.reasons)}"
    tests = [
        _Test("verdict", "verdict", _VERDICTS[document.verdict], verdict),
    ]
    for name, result in {each.benchmark: each.result for each in document.benchmarks}.items():
        tests += (test._replace(group=f"{name}.{test.group}") for test in _tests(result))
    if not document.benchmarks:
        tests += _tests(document)
    root = Element("testsuites", name="fairsweep", attrib=_counts(tests))
    suite = SubElement(root, "testsuite", name=one_line(document.name), attrib=_counts(tests))
    properties = SubElement(suite, "properties")
    standing = [("Verdict", document.verdict), ("Status", document.status)]
    for name, value in (*standing, *provenance_facts(document)):
        SubElement(properties, "property", name=one_line(name), value=one_line(value))
    for test in tests:
        group = one_line(f"{document.name}.{test.group}")
        case = SubElement(suite, "testcase", classname=group, name=one_line(test.name))
        if test.outcome == "passed":
            detail = SubElement(case, "system-out")
        else:
            detail = SubElement(case, test.outcome, message=one_line(test.message))
        detail.text = many_lines(test.message)
    SubElement(suite, "system-out").text = many_lines(text_report)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _tests(document: ResultDocument) -> list[_Test]:
    return [*_controls(document), *_gates(document), *_ungated_scores(document)]


def _counts(tests: Sequence[_Test]) -> dict[str, str]:
    outcomes = Counter(test.outcome for test in tests)
    return {
        "tests": str(len(tests)),
        "failures": str(outcomes["failure"]),
        "errors": str(outcomes["error"]),
        "skipped": str(outcomes["skipped"]),
    }


def _controls(document: ResultDocument) -> Iterator[_Test]:
    for control in document.controls:
        outcome: Outcome = "skipped"
        message = control.summary
        if control.voids:
            outcome = "error"
            if control.leaks.count:
                message += f" Leaking cases: {', '.join(control.leaks.ids)}"
        elif control.finished and control.tripped:
            outcome = "passed"
        name = f"{control.check}: {control.arm} must {control.must}"
        yield _Test("controls", name, outcome, message)


def _gates(document: ResultDocument) -> Iterator[_Test]:
    for gate in document.gates:
        scope = f" ({gate.scope})" if gate.scope else ""
        name = f"{gate.check}: {gate.arm} {gate.rule}{scope}"
        if document.verdict == "VOID" and gate.status != "void":
            yield _Test("gates", name, "skipped", "The run is VOID, so this gate was not judged.")
        elif document.mock or document.status != "finished":
            standing = "a MOCK" if document.mock else "unfinished"
            yield _Test("gates", name, "skipped", f"The run is {standing}. {gate.summary}")
        else:
            yield _Test("gates", name, _GATES[gate.status], gate.summary)


def _ungated_scores(document: ResultDocument) -> Iterator[_Test]:
    """A score with no gate is skipped, since a green test would claim that it is good."""
    if document.verdict == "VOID":
        return
    gated = {(gate.arm, gate.check) for gate in document.gates}
    for check, scores in by_check(document.scores).items():
        for score in scores:
            if (score.arm, check) not in gated:
                kind, (value, _) = "win" if score.against else "pass", score.main_rate
                rate = f"{kind} rate {formats.percent(value)}, measured {census(score)}"
                message = " ".join([f"No gate: {rate}.", *score.qualified_by])
                yield _Test("scores", f"{check}: {score.arm}", "skipped", message)
