"""What stands above every score: the verdict, and whatever limits trust in the figures."""

from fairsweep.reducer.document import ControlRow, ResultDocument
from fairsweep.reports.view import formats
from fairsweep.reports.view.blocks import Block, CaseList, Facts, Notice, Paragraph, Tone

_VERDICT_TONES: dict[str, Tone] = {
    "PASS": "good",
    "MEASURED": "plain",
    "WARN": "warn",
    "INDETERMINATE": "warn",
    "FAIL": "bad",
    "VOID": "bad",
}
_STOP_CAUSES = {
    "budget": "the budget ran out",
    "no_credit": "the provider has no credit left",
    "bad_key": "the provider refused the key",
    "no_key": "a provider's key is missing",
    "bad_model": "the provider does not know the model",
    "unpriced": "a call had no price, so the budget could not be kept",
    "error_rate": "too many tasks errored",
    "paused": "it was paused",
    "cancelled": "it was cancelled",
    "interrupted": "it was interrupted",
    "disk": "the disk could not be written",
    "void": "a gating control did not trip",
    "scheduler_gone": "its scheduler is gone",
}
_MOST_REASONS = 8


def verdict_notice(document: ResultDocument) -> Notice:
    """The verdict and its reasons. The faults that `alerts` spell out are not said twice."""
    faults = [control.summary for control in document.controls if control.voids]
    reasons = [
        reason for reason in document.reasons if not any(fault in reason for fault in faults)
    ]
    if faults:
        reasons.insert(0, "A gating control failed, so no score of this run can be trusted.")
    blocks = [Paragraph(reason) for reason in formats.first_few(reasons, _MOST_REASONS)]
    return Notice(_VERDICT_TONES[document.verdict], document.verdict, blocks)


def alerts(document: ResultDocument) -> list[Notice]:
    notices = [_fault(control) for control in document.controls if control.voids]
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
    return [pair.summary for pair in pairs if pair.delta is not None]


def key_figures(document: ResultDocument) -> Facts:
    tasks = document.tasks
    figures = [
        ("Cases", formats.count(document.provenance.cases)),
        ("Live arms", formats.count(sum(arm.live for arm in document.arms))),
        ("Tasks done", f"{tasks.done:,} of {tasks.planned:,}"),
    ]
    if tasks.errored:
        figures.append(("Errored", formats.count(tasks.errored)))
    figures.append(("Cost", formats.money(document.cost.total_usd)))
    if document.cost.unpriced_calls:
        figures.append(("Unpriced calls", formats.count(document.cost.unpriced_calls)))
    return Facts(figures, prominent=True)


def _fault(control: ControlRow) -> Notice:
    blocks: list[Block] = []
    if control.why:
        blocks.append(Paragraph(f"Why it is there: {control.why}"))
    if control.leaks.count:
        blocks.append(CaseList("Leaking cases", control.leaks.ids, control.leaks.count))
    return Notice("bad", control.summary, blocks)


def _unfinished(document: ResultDocument) -> Notice:
    if document.status == "running":
        return Notice("warn", "Interim: the run is still going, so every figure may change.")
    cause = document.stop_cause or "the cause was not recorded"
    return Notice("warn", f"Stopped: {_STOP_CAUSES.get(cause, cause)}. Figures are interim.")
