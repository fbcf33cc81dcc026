"""What a page adds to the result document from the ledger: example cases, and whole lists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.completion import Completer
from fairsweep.reducer.document import CaseList, ResultDocument
from fairsweep.reports.case_view import CaseView, case_view
from fairsweep.reports.sections.case_sheet import CaseSheet
from fairsweep.reports.view.blocks import Group, Paragraph

MOST_CASES = 12
_MOST_ARMS = 4
_MOST_LEAKS = 20_000


def with_whole_lists(ledger: Ledger, document: ResultDocument) -> ResultDocument:
    """The document with every leak of a failed control."""
    document = document.model_copy(deep=True)
    for control in document.controls:
        if not control.tripped and control.leaks.count > len(control.leaks.ids):
            control.leaks = _leaks(ledger, control.arm, control.check)
    return document


def _leaks(ledger: Ledger, arm: str, check: str) -> CaseList:
    # Imported here, since it loads numpy.
    from fairsweep.reports.case_search import CaseQuery, CaseSearch

    search = CaseSearch(ledger, CaseQuery("leaked", check, arm))
    found = list(chain.from_iterable(search.blocks(0, ledger.case_count())))
    return CaseList(count=len(found), ids=list(map(ledger.case_id_at, found[:_MOST_LEAKS])))


class _Example(NamedTuple):
    case_id: str
    note: str
    arms: tuple[str | None, ...]


_SHEET = CaseSheet(most_characters=2_000, most_items=40, most_reps=4)


def example_sections(ledger: Ledger, document: ResultDocument) -> list[Group]:
    """Cases where the arms differ or, failing that or in a VOID run, those that findings name."""
    title, examples = "Cases where the arms differ", _in_turn(list(_differences(document)))
    if not examples or document.verdict == "VOID":
        title, examples = "Cases behind the findings", _in_turn(list(_findings(document)))
    if not examples:
        return []
    scope = (
        f"Up to {MOST_CASES} chosen examples, not a sample, with up to {_MOST_ARMS} arms each. "
        '"fairsweep show RUN CASE" prints any case in full.'
    )
    completer = Completer(ledger)
    view = partial(case_view, ledger, completer=completer, with_calls=False)
    sheet = replace(_SHEET, is_void=document.verdict == "VOID")
    cases = [
        _case(sheet, view(example.case_id), example, folded=number > 0)
        for number, example in enumerate(examples)
    ]
    return [Group(title, [Paragraph(scope, aside=True), *cases])]


def _differences(document: ResultDocument) -> Iterator[list[_Example]]:
    for pair in document.pairs:
        if pair.adjusted:
            for verb, cases in (("loses to", pair.lost), ("beats", pair.won)):
                note = f"{pair.arm} {verb} {pair.reference} on {pair.check}"
                yield [_Example(case, note, (pair.reference, pair.arm)) for case in cases.ids]


def _findings(document: ResultDocument) -> Iterator[list[_Example]]:
    for finding in document.findings:
        note = ": ".join(name for name in (finding.check, finding.arm) if name)
        yield [_Example(case, note, (finding.arm,)) for case in finding.cases.ids]


def _in_turn(lists: Sequence[Sequence[_Example]]) -> list[_Example]:
    """One from each list at a time, so that neither wins nor losses crowd the others out."""
    chosen: dict[str, _Example] = {}
    for example in filter(None, chain.from_iterable(zip_longest(*lists))):
        chosen.setdefault(example.case_id, example)
    return list(chosen.values())[:MOST_CASES]


def _case(sheet: CaseSheet, view: CaseView, example: _Example, folded: bool) -> Group:
    arms = [arm for arm in view["arms"] if arm["name"] in example.arms or not arm["control"]]
    arms.sort(key=lambda arm: arm["name"] not in example.arms)
    blocks = sheet.blocks(view | {"arms": arms[:_MOST_ARMS]})
    return Group(example.case_id, blocks, note=example.note, folded=folded)
