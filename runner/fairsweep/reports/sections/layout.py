"""The order of a report's sections."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.sections.costs import cost_section
from fairsweep.reports.sections.headline import (
    alerts,
    key_figures,
    main_conclusions,
    verdict_notice,
)
from fairsweep.reports.sections.pairs import pairs_section
from fairsweep.reports.sections.provenance import LIMITS, method_section, provenance_section
from fairsweep.reports.sections.scores import scores_section
from fairsweep.reports.sections.slices import slices_section
from fairsweep.reports.sections.verdict_grounds import (
    controls_section,
    findings_section,
    gates_section,
)
from fairsweep.reports.view import formats
from fairsweep.reports.view.blocks import Block, Group, Paragraph, Points, Report

_MOST_SENTENCES = 30


def lay_out(
    document: ResultDocument, folder: Path, *, slices: bool = True, extra: Sequence[Group] = ()
) -> Report:
    """The whole report. `folder` is the run's, near which calibrations are looked for."""
    verdict = verdict_notice(document)
    provenance = document.provenance
    sections = [
        *result_sections(document, slices=slices),
        *extra,
        method_section(),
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


def result_sections(document: ResultDocument, *, slices: bool = True) -> list[Group]:
    sections = [
        _conclusions(document),
        Group("Warnings", _points(document.warnings)),
        scores_section(document),
        pairs_section(document),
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
    return [Points(formats.first_few(sentences, _MOST_SENTENCES))] if sentences else []
