"""What a reader should look into: the findings and the warnings."""

from collections.abc import Iterator, Sequence

from fairsweep.formats import count
from fairsweep.reducer.counting.column import FAILED, PENDING, SEVERITIES, WARNED
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.decisions.broken import is_mostly_broken
from fairsweep.reducer.document import (
    AGENT_FAILURES,
    ControlRow,
    Finding,
    ResultDocument,
    ScoreRow,
    Severity,
)
from fairsweep.reducer.failure_rows import FailureGroup
from fairsweep.reducer.measures.provenance import judges_of, self_judged_arms
from fairsweep.reducer.measures.slices import MOST_SLICES

_CONTROL_ADVICE = {
    "fail": "The check passes answers that are wrong. Read the leaking cases and tighten it.",
    "pass": "The check fails answers that are right. Read those cases and mend it, or their gold.",
    "lose": "The check cannot see this degradation. Sharpen it, or raise the control's sample.",
}
_INVALID_CONTROL_ADVICE = "Mend what kept the control from running, then resume --retry-errors."
_GATE_ADVICE: dict[str, tuple[Severity, str]] = {
    "void": ("critical", "Mend what kept the cases from being measured; resume --retry-errors."),
    "failed": ("high", "Read the failing cases with `fairsweep export RUN --failed`."),
    "undecided": ("medium", "Supply what the gate lacks. For errors, resume --retry-errors."),
    "warned": ("low", "Read the cases behind the warning; more cases would settle a close pair."),
}
_READ_THE_CASES = "Read these cases with `fairsweep show RUN CASE`."

_SATURATED = 0.95
_FEWEST_CASES_FOR_SAME_ANSWER = 3


def findings(tally: Tally, document: ResultDocument) -> list[Finding]:
    if document.mock:
        return []
    found = list(_about_broken_cases(document))
    found += [_about_control(row) for row in document.controls if _is_at_fault(document, row)]
    found.extend(_about_gates(document))
    # A broken instrument says nothing about the agent.
    if document.verdict != "VOID":
        found.extend(_about_pairs(document))
        for row in document.scores:
            if row.live:
                found.extend(_about_failures(tally, row, document.failure_groups))
            if row.live and row.parent is None:
                found.extend(_about_score(tally, row))
        found.extend(_about_crashes(document))
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def _is_at_fault(document: ResultDocument, row: ControlRow) -> bool:
    """Broken cases can leave a control nothing to test."""
    is_starved = not row.valid and _is_mostly_broken(document)
    return row.finished and not row.tripped and not is_starved


def _is_mostly_broken(document: ResultDocument) -> bool:
    return is_mostly_broken(document.broken_cases.count, document.provenance.cases)


def _about_broken_cases(document: ResultDocument) -> Iterator[Finding]:
    if broken := document.broken_cases.count:
        yield Finding(
            severity="critical" if _is_mostly_broken(document) else "medium",
            arm=None,
            check=None,
            summary=f"Vetting found {count(broken, 'case')} broken, which no score holds.",
            recommendation=_READ_THE_CASES,
            cases=document.broken_cases,
        )


def _about_control(row: ControlRow) -> Finding:
    return Finding(
        severity="critical" if row.gating else "medium",
        arm=row.arm,
        check=row.check,
        summary=row.summary,
        recommendation=_CONTROL_ADVICE[row.must] if row.valid else _INVALID_CONTROL_ADVICE,
        cases=row.leaks,
        filter="leaked",
    )


def _about_gates(document: ResultDocument) -> Iterator[Finding]:
    settled = document.status == "finished" and document.verdict != "VOID"
    for row in document.gates:
        if row.status == "void" or (settled and row.status != "passed"):
            severity, advice = _GATE_ADVICE[row.status]
            yield Finding(
                severity=severity,
                arm=row.arm,
                check=row.check,
                summary=row.summary,
                recommendation=advice,
            )


def _about_pairs(document: ResultDocument) -> Iterator[Finding]:
    for row in document.pairs:
        if row.adjusted and row.outcome == "worse":
            yield Finding(
                severity="medium",
                arm=row.arm,
                check=row.check,
                summary=row.summary,
                recommendation=_READ_THE_CASES,
                cases=row.lost,
                filter="regressed",
                reference=row.reference,
            )


def _about_failures(
    tally: Tally, row: ScoreRow, groups: Sequence[FailureGroup]
) -> Iterator[Finding]:
    """Leaves only: a composite's failures are those of its parts."""
    check, column = tally.plan.checks[row.check], tally.columns[row.arm, row.check]
    positions = column.positions[column.reps_marked(WARNED, FAILED) > 0]
    if check.composite or check.against or not len(positions):
        return
    results = tally.results[row.arm, row.check]
    verb = "failed" if row.statuses.failed else "warned on"
    if row.statuses.failed and row.statuses.warned:
        verb = "failed or warned on"
    first = next((way for way in groups if (way.arm, way.check) == (row.arm, row.check)), None)
    advice = [f'Start with "{first.label}".' if first else None, check.recommendation]
    yield Finding(
        severity=results.worst_severity or "low",
        arm=row.arm,
        check=row.check,
        summary=f"{row.arm} {verb} {row.check} in {count(len(positions), 'case')}.",
        recommendation=" ".join(filter(None, advice)),
        example=results.example_failure,
        cases=tally.case_list(positions),
        filter="failed",
    )


def _about_score(tally: Tally, row: ScoreRow) -> Iterator[Finding]:
    column = tally.columns[row.arm, row.check]
    gaps = column.positions[column.not_measured & (column.reps_marked(PENDING) == 0)]
    if len(gaps):
        yield Finding(
            severity="medium",
            arm=row.arm,
            check=row.check,
            summary=f"{row.arm} has {count(len(gaps), 'case')} not measured on {row.check}.",
            recommendation="Supply what the check lacks. For errors, resume --retry-errors.",
            example=row.unmeasured_reasons[0].text,
            cases=tally.case_list(gaps),
            filter="unmeasured",
        )
    if row.against:
        return  # Its pairs say the rest.
    if row.floor and row.floor.above is False:
        yield Finding(
            severity="medium",
            arm=row.arm,
            check=row.check,
            summary=f"{row.arm} is not shown to do better than chance on {row.check}.",
            recommendation="Check that the check reads its answers' format, or add cases.",
        )
    if row.flaky.count:
        yield Finding(
            severity="low",
            arm=row.arm,
            check=row.check,
            summary=f"{row.arm} is flaky on {row.check} in {count(row.flaky.count, 'case')}.",
            recommendation="Compare a passing rep with a failing one; gate on min_pass_hat.",
            cases=row.flaky,
            filter="flaky",
        )


def _about_crashes(document: ResultDocument) -> Iterator[Finding]:
    for row in document.arms:
        is_only = sum(failure.text in AGENT_FAILURES for failure in row.failures) == 1
        for failure in row.failures:
            if row.live and (verb := AGENT_FAILURES.get(failure.text)):
                yield Finding(
                    severity="medium",
                    arm=row.arm,
                    check=None,
                    summary=f"{row.arm} {verb} in {count(failure.count, 'task')}.",
                    recommendation="Read the reasons with `fairsweep export RUN`.",
                    example=row.commonest_error.text if is_only and row.commonest_error else None,
                    filter="errored",
                )


def cautions(tally: Tally, scores: Sequence[ScoreRow]) -> list[str]:
    return [
        *_about_answers(tally),
        *_about_saturation(tally, scores),
        *_about_judges(tally),
        *_about_slices(tally),
    ]


def _about_answers(tally: Tally) -> Iterator[str]:
    for arm in tally.live_arms():
        tasks = tally.tasks[arm]
        if tasks.answered_cases >= _FEWEST_CASES_FOR_SAME_ANSWER and not tasks.answers_differ:
            yield (
                f"{arm} gave the same answer to all {count(tasks.answered_cases, 'case')}"
                " that it answered. Check that it is not an error message."
            )
        if tasks.cut_off:
            yield (
                f"{arm} had {count(tasks.cut_off, 'answer')} cut off at the output cap."
                " Raise max_output_tokens if they should have been longer."
            )


def _about_saturation(tally: Tally, scores: Sequence[ScoreRow]) -> Iterator[str]:
    for name, check in tally.plan.checks.items():
        rates = [
            (row.pass_at_k or {}).get("5", 0) for row in scores if row.live and row.check == name
        ]
        if check.parent is None and not check.against and rates and min(rates) > _SATURATED:
            yield (
                f"The suite is saturated on {name}: pass@5 is above {_SATURATED} on every live"
                " arm, so harder cases are needed to tell them apart."
            )


def _about_judges(tally: Tally) -> Iterator[str]:
    for arm, model in self_judged_arms(tally.plan).items():
        yield f"{model} is both the judge and the model of {arm}, and may favour its own answers."
    for name, check in tally.plan.checks.items():
        answered = tally.judged_by(name) - {None}
        if len(answered) > len(judges_of(tally.plan, check)) > 0 and not check.composite:
            models = ", ".join(sorted(map(str, answered)))
            yield f"More than one model answered as the judge of {name}: {models}."


def _about_slices(tally: Tally) -> Iterator[str]:
    for kind, groups in (("categories", tally.categories), ("tags", tally.tags)):
        if len(groups) > MOST_SLICES:
            yield f"Only the {MOST_SLICES} largest of {len(groups):,} {kind} have a slice."
