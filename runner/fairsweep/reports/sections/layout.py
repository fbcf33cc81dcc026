"""A whole report: its sections in their order, and the scores by category and tag."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from fairsweep import formats
from fairsweep.reducer.document import ResultDocument, Slice
from fairsweep.reports.sections.costs import bill, cost_section
from fairsweep.reports.sections.failures import failures_section, suspects_section
from fairsweep.reports.sections.headline import (
    alerts,
    controls_section,
    findings_section,
    gates_section,
    key_figures,
    main_conclusions,
    verdict_notice,
    without_claims,
)
from fairsweep.reports.sections.label_findings import labels_section
from fairsweep.reports.sections.overall import overall_sections
from fairsweep.reports.sections.pairs import forest, pairs_section
from fairsweep.reports.sections.preferences import preferences_section
from fairsweep.reports.sections.provenance import LIMITS, method_section, provenance_section
from fairsweep.reports.sections.robustness import robustness_section
from fairsweep.reports.sections.scores import by_check, qualifiers, rate_table, scores_section
from fairsweep.reports.sections.stops import stops_section
from fairsweep.reports.view.blocks import (
    VERDICT_TONES,
    Block,
    Cell,
    Group,
    Paragraph,
    Report,
    points_if_any,
)

_MOST_SENTENCES = 30

_MOST_SLICES = 60
_UNADJUSTED = "These p values are unadjusted: among many slices, some differ by chance."


def lay_out(
    document: ResultDocument, folder: Path, *, slices: bool = True, extra: Sequence[Group] = ()
) -> Report:
    """The whole report. `folder` is the run's, near which calibrations are looked for."""
    verdict = verdict_notice(document)
    provenance = document.provenance
    sections = [
        *result_sections(document, slices=slices),
        *(_benchmark(each.result, folder, slices=slices) for each in document.benchmarks),
        *extra,
        method_section(document),
        provenance_section(document, folder),
    ]
    return Report(
        title=document.name,
        subtitle=(
            f"Run {document.run}, {formats.moment(provenance.updated_at)}, "
            f"fairsweep {provenance.fairsweep_version}"
        ),
        verdict=replace(verdict, blocks=[*verdict.blocks, key_figures(document)]),
        alerts=alerts(document),
        sections=sections,
        closing=LIMITS,
    )


def _benchmark(result: ResultDocument, folder: Path, *, slices: bool) -> Group:
    blocks = [*result_sections(result, slices=slices), provenance_section(result, folder)]
    verdict = Cell(result.verdict, VERDICT_TONES[result.verdict])
    return Group(result.name, [Group("In full", blocks, folded=True)], status=verdict)


def result_sections(document: ResultDocument, *, slices: bool = True) -> list[Group]:
    if document.benchmarks:
        warnings, cost = _points(document.warnings), [Paragraph(bill(document))]
        whole = [*overall_sections(document), Group("Warnings", warnings), Group("Cost", cost)]
        return [section for section in whole if section.blocks]
    document = without_claims(document)
    sections = [
        _conclusions(document),
        Group("Warnings", _points(document.warnings)),
        scores_section(document),
        preferences_section(document),
        pairs_section(document),
        failures_section(document),
        suspects_section(document),
        labels_section(document),
        robustness_section(document),
        stops_section(document),
        gates_section(document),
        controls_section(document),
        cost_section(document),
        findings_section(document),
    ]
    if slices:
        sections.append(slices_section(document))
    return [section for section in sections if section.blocks]


def _conclusions(document: ResultDocument) -> Group:
    main = main_conclusions(document)
    blocks = _points(main)
    if rest := [sentence for sentence in document.conclusions if sentence not in main]:
        blocks.append(Group("Each score in words", _points(rest), folded=True))
    if blocks and document.description:
        blocks.insert(0, Paragraph(document.description, aside=True))
    return Group("Conclusions", blocks)


def _points(sentences: Sequence[str]) -> list[Block]:
    return points_if_any(formats.first_few(sentences, _MOST_SENTENCES))


def slices_section(document: ResultDocument) -> Group:
    shown = document.slices[:_MOST_SLICES]
    blocks: list[Block] = []
    for check, scores in by_check(document.scores).items():
        for by in ("category", "tag"):
            if tables := list(_tables(check, [part for part in shown if part.by == by])):
                blocks.append(
                    Group(f"{check} by {by}", [*qualifiers(document, scores), *tables], folded=True)
                )
    if rest := len(document.slices) - len(shown):
        blocks.append(Paragraph(f"{rest:,} more slices are in result.json.", aside=True))
    return Group("Slices", blocks)


def _tables(check: str, slices: Sequence[Slice]) -> Iterator[Block]:
    scores = [
        (f"{part.name}: {score.arm}", 0, score)
        for part in slices
        for score in part.scores
        if score.check == check and score.cases > score.not_applicable
    ]
    pairs = [
        (f"{part.name}: {pair.arm} vs {pair.reference}", 0, pair)
        for part in slices
        for pair in part.pairs
        if pair.check == check and pair.delta is not None
    ]
    if scores:
        yield rate_table("Slice: arm", scores)
    if pairs:
        yield forest("Slice: arm vs reference", pairs)
        yield Paragraph(_UNADJUSTED, aside=True)
