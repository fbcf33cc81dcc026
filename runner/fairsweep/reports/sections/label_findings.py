"""What labels say: corrected scores and pairs, agreement, and where the judge differs."""

from collections.abc import Iterator

from fairsweep import formats
from fairsweep.reducer.document import ResultDocument
from fairsweep.reducer.label_rows import LabelDisagreement, LabelledCheck
from fairsweep.reports.view.axes import difference_scale, rate_scale
from fairsweep.reports.view.blocks import (
    Block,
    CaseList,
    Group,
    Paragraph,
    Points,
    Row,
    Span,
    Table,
)

_METHOD = (
    "A corrected figure estimates what labels on every answer would give, from the check's "
    "verdicts and a random sample of labels. The verdict and the gates use the check's own figures."
)
_MOST_DISAGREEMENTS = 10
_MOST_CASES = 20
_MOST_LABELLERS = 8
_LONGEST_REASON = 200


def labels_section(document: ResultDocument) -> Group:
    checks = document.labelling.checks if document.labelling else []
    blocks: list[Block] = [Group(check.check, check_blocks(document, check)) for check in checks]
    if any(check.labels for check in checks):
        blocks.insert(0, Paragraph(_METHOD, aside=True))
    return Group("Labels", blocks)


def check_blocks(document: ResultDocument, check: LabelledCheck) -> list[Block]:
    return [
        Paragraph(_census(check)),
        *_rates(document, check, "Arm"),
        *_differences(document, check),
        *_disagreements(check),
    ]


def corrected_tables(document: ResultDocument) -> Iterator[list[Block]]:
    """For the summary of a run."""
    for check in document.labelling.checks if document.labelling else ():
        yield [*_rates(document, check, f"{check.check}, by labels")]
        yield [*_differences(document, check)]


def _census(check: LabelledCheck) -> str:
    sentence = formats.count(check.labels, "label")
    names = [f"{name} ({count:,})" for name, count in check.labellers.items()][:_MOST_LABELLERS]
    if names:
        others = " and others" if len(check.labellers) > len(names) else ""
        sentence += f", by {', '.join(names)}{others}"
    rest = {
        "skipped": check.skipped,
        "waiting": check.waiting,
        "lapsed": check.lapsed,
        "on answers with no score": check.unscored,
    }
    sentence = "; ".join([sentence, *formats.counts(rest)]) + "."
    if check.agreement is not None:
        kappa = "" if check.kappa is None else f" (kappa {check.kappa:z.2f})"
        sentence += f" The check agrees with {formats.percent(check.agreement)}{kappa}."
    if check.contested:
        items = formats.count(check.contested, "item")
        sentence += f" Labellers differ on {items}, where the latest label counts."
    return sentence


def _rates(document: ResultDocument, check: LabelledCheck, title: str) -> Iterator[Table]:
    scores = {score.arm: score for score in document.scores if score.check == check.check}
    rows = []
    for arm in check.arms:
        if corrected := scores[arm.arm].corrected:
            rows.append(
                Row(
                    arm.arm,
                    formats.percent(corrected.pass_rate),
                    formats.percent_range(corrected.interval),
                    formats.percent(scores[arm.arm].pass_rate),
                    formats.count(corrected.labels),
                    formats.percent(arm.agreement),
                    span=Span(corrected.pass_rate, *corrected.interval),
                )
            )
    titles = ("Corrected", "95% interval", "Uncorrected", "Labels", "Agreement")
    if rows:
        yield Table([title], titles, rows, axis=rate_scale().axis)


def _differences(document: ResultDocument, check: LabelledCheck) -> Iterator[Table]:
    found = [
        (f"{pair.arm} vs {pair.reference}", pair.corrected, pair.outcome)
        for pair in document.pairs
        if pair.check == check.check and pair.corrected
    ]
    if not found:
        return
    scale = difference_scale(end for _, corrected, _ in found for end in corrected.interval)
    rows = []
    for name, corrected, outcome in found:
        value, low, high = map(scale.position, (corrected.delta, *corrected.interval))
        rows.append(
            Row(
                name,
                formats.points(corrected.delta),
                formats.points_range(corrected.interval),
                outcome,
                formats.count(corrected.labels),
                span=Span(value, low, high),
            )
        )
    titles = ("Corrected points", "95% interval", "Uncorrected", "Labels")
    yield Table(["Pair"], titles, rows, axis=scale.axis)


def _disagreements(check: LabelledCheck) -> Iterator[Group]:
    if not check.disagreements:
        return
    approvals = sum(arm.false_approvals for arm in check.arms)
    rejections = sum(arm.false_rejections for arm in check.arms)
    note = f"{approvals:,} wrongly passed, {rejections:,} wrongly failed"
    if warned := len(check.disagreements) - approvals - rejections:
        note += f", {warned:,} warned"
    sentences = formats.first_few(list(map(_sentence, check.disagreements)), _MOST_DISAGREEMENTS)
    cases = list(dict.fromkeys(found.case for found in check.disagreements))
    listed = CaseList("Cases", cases[:_MOST_CASES], len(cases))
    yield Group("Disagreements", [Points(sentences), listed], note=note)


def _sentence(found: LabelDisagreement) -> str:
    rep = f", rep {found.rep}" if found.rep > 1 else ""
    return (
        f"{found.case} ({found.arm}{rep}): {found.labelled_by} said {found.label}; the check said"
        f" {found.verdict} ({found.score:.2f}). {formats.shortened(found.reason, _LONGEST_REASON)}"
    ).rstrip()
