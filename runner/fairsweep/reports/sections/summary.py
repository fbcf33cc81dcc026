"""What the summary at the end of a run says. Detail is left to the report."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fairsweep import formats
from fairsweep.reducer.document import AGENT_FAILURES, ResultDocument, ScoreRow
from fairsweep.reducer.wording import about_groups
from fairsweep.reports.sections.costs import arm_table, bill
from fairsweep.reports.sections.failures import failure_summary
from fairsweep.reports.sections.headline import (
    alerts,
    control_status,
    gate_status,
    main_conclusions,
    verdict_notice,
    without_claims,
)
from fairsweep.reports.sections.label_findings import corrected_tables
from fairsweep.reports.sections.overall import benchmarks_table, overall_blocks
from fairsweep.reports.sections.preferences import preference_summary
from fairsweep.reports.sections.robustness import robustness_summary
from fairsweep.reports.sections.scores import by_check, score_table, unmeasured
from fairsweep.reports.sections.stops import saving
from fairsweep.reports.view.blocks import Block, Notice, Paragraph, Points
from fairsweep_workers.coordinator.stop_causes import StopCause

_FINAL_STOPS = (StopCause.VOID, StopCause.CANCELLED)
_MOST_CONCLUSIONS = 8
_MOST_WARNINGS = 5
_MOST_ARMS_WITH_NOTES = 3


def summary(document: ResultDocument, folder: Path | None) -> Iterator[Sequence[Block]]:
    """Runs of blocks, to be set apart by blank lines."""
    document = without_claims(document)
    yield [_verdict(document)]
    yield from ([alert] for alert in alerts(document))
    if document.benchmarks:
        yield from ([block] for block in (benchmarks_table(document), *overall_blocks(document)))
    else:
        yield from _figures(document)
    errors = formats.first_few(list(_agent_errors(document)), _MOST_WARNINGS)
    yield [Paragraph(sentence, "warn") for sentence in errors]
    warnings = formats.first_few(document.warnings, _MOST_WARNINGS)
    yield [Paragraph(f"Warning: {warning}", "warn") for warning in warnings]
    yield [*_tallies(document), *_next_steps(document, folder)]


def _figures(document: ResultDocument) -> Iterator[Sequence[Block]]:
    for check, scores in by_check(document.scores).items():
        if document.mock or not any(score.measured for score in scores):
            yield _gaps(check, scores)
        else:
            table = score_table(document, check, scores)
            yield [*table, *_flakiness(scores), *_weak_parts(document, check)]
        yield list(preference_summary(document, check))
        yield _left_out_parts(document, check)
    if not document.mock:
        yield from corrected_tables(document)
        yield from robustness_summary(document)
        yield list(arm_table(document))
        yield [Points(formats.first_few(main_conclusions(document), _MOST_CONCLUSIONS))]
        yield from failure_summary(document)


def _verdict(document: ResultDocument) -> Notice:
    verdict = replace(verdict_notice(document), title=f"{document.name}: {document.verdict}")
    if document.verdict == "PASS":
        return replace(verdict, blocks=[Paragraph("Every gate passed.")])
    return verdict


def _agent_errors(document: ResultDocument) -> Iterator[str]:
    """An agent that crashes scores as one that is wrong, so the figures alone would hide it."""
    for arm in document.arms:
        counts = [
            f"{AGENT_FAILURES[failure.text]} in {failure.count:,}"
            for failure in arm.failures
            if failure.text in AGENT_FAILURES
        ]
        if arm.live and counts:
            tasks = formats.count(arm.tasks.done + arm.tasks.errored, "task")
            sentence = f"{arm.arm} {' and '.join(counts)} of {tasks}."
            sentence = f"{arm.benchmark}: {sentence}" if document.benchmarks else sentence
            if error := arm.commonest_error:
                sentence += f" The commonest ({error.count:,}): {error.text}"
            yield sentence


def _gaps(check: str, scores: Sequence[ScoreRow]) -> list[Paragraph]:
    """Where there is no figure worth a table, why not. It is what a dry run can find."""
    sentences = dict.fromkeys(
        unmeasured(score, with_range=False) for score in scores if score.not_measured
    )
    return [Paragraph(f"{check}: {sentence}", "warn") for sentence in sentences]


def _flakiness(scores: Sequence[ScoreRow]) -> Iterator[Paragraph]:
    """With no flaky case, pass@k and pass^k only repeat the pass rate."""
    if len(scores) > _MOST_ARMS_WITH_NOTES:
        return
    for score in scores:
        if score.flaky.count and score.pass_at_k and score.pass_hat_k and not score.against:
            k = max(score.pass_at_k, key=int)
            yield Paragraph(
                f"{score.arm}: pass@{k} {formats.percent(score.pass_at_k[k])}, "
                f"pass^{k} {formats.percent(score.pass_hat_k[k])}, "
                f"{formats.count(score.flaky.count, 'flaky case')}",
                aside=True,
            )


def _weak_parts(document: ResultDocument, root: str) -> list[Paragraph]:
    """The leaves of a composite on which an arm did not always pass."""
    leaves = {
        check.name
        for check in document.provenance.checks
        if check.name.startswith(f"{root}/") and not check.composite
    }
    weak = defaultdict(list)
    for score in document.scores:
        if score.live and score.check in leaves and score.statuses.failed + score.statuses.warned:
            weak[score.arm].append(score.check.rpartition("/")[2])
    named = dict(weak)
    if len(weak) > _MOST_ARMS_WITH_NOTES:
        named = {"One arm or more": [name for names in weak.values() for name in names]}
    return [
        Paragraph(f"{arm} fell short on {', '.join(dict.fromkeys(names))}.")
        for arm, names in named.items()
    ]


def _left_out_parts(document: ResultDocument, root: str) -> list[Paragraph]:
    return [
        Paragraph(f"{check.name}: {note}", "warn")
        for check in document.provenance.checks
        if check.name.partition("/")[0] == root
        for note in check.notes
    ]


def _tallies(document: ResultDocument) -> Iterator[Paragraph]:
    gates = document.gates if document.status == "finished" else []
    statuses = {
        "Gates": Counter[str](gate_status(document, gate).text for gate in gates),
        "Controls": Counter(control_status(control).text for control in document.controls),
    }
    sentences = [
        f"{label}: {', '.join(f'{number} {status}' for status, number in counts.items())}."
        for label, counts in statuses.items()
        if counts
    ]
    if statuses["Controls"].keys() == {"as expected"}:
        sentences[-1] = f"Controls: all is well, {len(document.controls)} behaved as expected."
    if sentences:
        yield Paragraph(" ".join(sentences))
    tasks = document.tasks
    errored = f", {tasks.errored:,} errored" if tasks.errored else ""
    yield Paragraph(f"{tasks.done:,} of {formats.count(tasks.planned, 'task')} done{errored}.")
    yield from map(Paragraph, about_groups(document))
    yield Paragraph(bill(document))
    yield from saving(document)


def _next_steps(document: ResultDocument, folder: Path | None) -> Iterator[Paragraph]:
    if folder is None or document.mock:
        return
    run = shlex.quote(str(folder))
    if document.stop_cause == StopCause.BUDGET:
        yield Paragraph(f"To go on: fairsweep resume {run} --budget USD", aside=True)
    elif document.stop_cause == StopCause.BROKEN_CASES:
        yield Paragraph(f"To vet them again: fairsweep resume {run} --retry-errors", aside=True)
    elif document.status == "stopped" and document.stop_cause not in _FINAL_STOPS:
        yield Paragraph(f"To go on: fairsweep resume {run}", aside=True)
    elif document.tasks.errored:
        yield Paragraph(f"To retry: fairsweep resume {run} --retry-errors", aside=True)
    if document.cost.unconfirmed_usd and document.budget_usd is not None:
        settle = f"fairsweep resume {run} --settle-unconfirmed USD"
        yield Paragraph(f"Once you have read the provider's bill: {settle}", aside=True)
    yield Paragraph(f"For more: fairsweep report {run} -o report.html", aside=True)
