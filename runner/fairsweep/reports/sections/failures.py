"""What to mend first: the ways of failing, and the golds to review."""

from collections.abc import Iterator, Sequence

from fairsweep import formats
from fairsweep.reducer.document import ResultDocument
from fairsweep.reducer.failure_rows import FailureCensus, FailureGroup
from fairsweep.reports.view.blocks import Block, CaseList, Cell, Group, Paragraph, Query, Row, Table

_TOP = 3
_MOST_TABLES = 3
_MOST_OPEN = 2
_LONGEST_ANSWER = 60
_METHOD = (
    "The groups are ranked by how much commoner they are in failures than in passes. A failure can"
    " be in several. They show what goes with failing, which need not be its cause."
)


def failure_summary(document: ResultDocument) -> Iterator[Sequence[Block]]:
    """The top three of each of the first few arms, on the first check that has any."""
    censuses = document.failure_censuses
    for census in [each for each in censuses if each.check == censuses[0].check][:_MOST_TABLES]:
        yield _ways(document, census, _TOP)
    yield _about_suspects(document)


def first_to_mend(document: ResultDocument) -> list[Block]:
    """What a finished run's page opens with."""
    first = document.failure_censuses[:1]
    return [Group("What to mend first", _ways(document, census, _TOP)) for census in first]


def failures_section(document: ResultDocument) -> Group:
    blocks: list[Block] = [
        Group(f"{each.check}: {each.arm}", _ways(document, each), folded=number >= _MOST_OPEN)
        for number, each in enumerate(document.failure_censuses)
    ]
    return Group("Ways of failing", blocks and [Paragraph(_METHOD, aside=True), *blocks])


def suspects_section(document: ResultDocument) -> Group:
    if not (first := document.suspects.first):
        return Group("Golds to review", [])
    rows = [
        Row(
            suspect.case,
            suspect.check,
            formats.shortened(" or ".join(suspect.expected), _LONGEST_ANSWER),
            formats.shortened(suspect.answer, _LONGEST_ANSWER),
            f"{len(suspect.arms)} of {suspect.measured_arms}",
        )
        for suspect in first
    ]
    ids = list(dict.fromkeys(suspect.case for suspect in first))
    table = Table(["Case", "Check", "Gold", "Their answer"], ["Arms"], rows)
    cases = CaseList("Cases", ids, document.suspects.count)
    return Group("Golds to review", [*_about_suspects(document), table, cases])


def _about_suspects(document: ResultDocument) -> list[Block]:
    suspects = document.suspects
    if not suspects.count:
        return []
    cases = f"{'' if suspects.is_whole else 'at least '}{formats.count(suspects.count, 'case')}"
    sentence = (
        f"In {cases}, such as {suspects.first[0].case}, nearly all arms gave the same answer and"
        " the gold is another. No score is changed. To review them: fairsweep export RUN --suspects"
    )
    return [Paragraph(sentence)]


def _ways(document: ResultDocument, census: FailureCensus, most: int | None = None) -> list[Block]:
    groups = [
        group
        for group in document.failure_groups
        if (group.arm, group.check) == (census.arm, census.check)
    ]
    rows = [
        Row(
            Cell(group.label, query=_query(group, [group.label])),
            _share(group.failures, census.failures),
            _share(group.passes, census.passes),
            formats.count(group.cases.count),
        )
        for group in groups[:most]
    ]
    title = f"How {census.arm} fails {census.check}"
    blocks: list[Block] = [Table([title], ["Of failures", "Of passes", "Cases"], rows)]
    if calls := census.calls:
        passes = f"{calls.passes:,} of its {formats.count(census.passes, 'pass', 'passes')}"
        sentence = (
            f"Most failures of {census.arm} on {census.check} ({calls.failures:,} of"
            f" {census.failures:,}) have {'an' if calls.label.startswith('e') else 'a'}"
            f" {calls.label}, against {passes}."
        )
        blocks.insert(0, Paragraph(sentence, query=_query(calls, census.call_labels)))
    if census.is_sample:
        blocks.append(Paragraph("Counted on a seeded sample of the run.", aside=True))
    return blocks


def _share(part: int, whole: int) -> str:
    return f"{formats.percent(part / whole)} ({part:,}/{whole:,})" if whole else formats.ABSENT


def _query(group: FailureGroup, labels: Sequence[str]) -> Query:
    return {"filter": "failed", "arm": group.arm, "check": group.check, "way": "\n".join(labels)}
