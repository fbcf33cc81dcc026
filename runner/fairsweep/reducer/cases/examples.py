"""What a page adds to the result document from the ledger: example cases, and whole lists."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.view import CaseView, case_view
from fairsweep.reducer.counting.completion import Completer
from fairsweep.reducer.document import CaseList, ResultDocument

MOST_CASES = 12
MOST_ARMS = 4
_MOST_LEAKS = 20_000


def with_whole_lists(ledger: Ledger, document: ResultDocument) -> ResultDocument:
    """The document with every leak of a failed control."""
    document = document.model_copy(deep=True)
    for control in () if document.benchmarks else document.controls:
        if not control.tripped and control.leaks.count > len(control.leaks.ids):
            control.leaks = _leaks(ledger, control.arm, control.check)
    return document


def _leaks(ledger: Ledger, arm: str, check: str) -> CaseList:
    # Imported here, since it loads numpy.
    from fairsweep.reducer.cases.search import CaseQuery, CaseSearch

    search = CaseSearch(ledger, CaseQuery("leaked", check, arm))
    found = list(chain.from_iterable(search.blocks(0, ledger.case_count())))
    return CaseList(count=len(found), ids=list(map(ledger.case_id_at, found[:_MOST_LEAKS])))


class Example(NamedTuple):
    case_id: str
    note: str
    arms: tuple[str | None, ...]


def choose_examples(document: ResultDocument) -> tuple[str, list[Example]]:
    """Cases where the arms differ or, failing that or in a VOID run, those that findings name."""
    examples = _in_turn(list(_differences(document)))
    if examples and document.verdict != "VOID":
        return "Cases where the arms differ", examples
    return "Cases behind the findings", _in_turn(list(_findings(document)))


def example_views(ledger: Ledger, examples: Sequence[Example]) -> Iterator[CaseView]:
    """Each case with the arms that it was chosen for, and then other live ones."""
    completer = Completer(ledger)
    for example in examples:
        view = case_view(ledger, example.case_id, completer, with_calls=False)
        arms = [arm for arm in view["arms"] if arm["name"] in example.arms or not arm["control"]]
        arms.sort(key=lambda arm: arm["name"] not in example.arms)
        yield view | {"arms": arms[:MOST_ARMS]}


def _differences(document: ResultDocument) -> Iterator[list[Example]]:
    for pair in document.pairs:
        if pair.adjusted:
            for verb, cases in (("loses to", pair.lost), ("beats", pair.won)):
                note = f"{pair.arm} {verb} {pair.reference} on {pair.check}"
                yield [Example(case, note, (pair.reference, pair.arm)) for case in cases.ids]


def _findings(document: ResultDocument) -> Iterator[list[Example]]:
    for finding in document.findings:
        note = ": ".join(name for name in (finding.check, finding.arm) if name)
        yield [Example(case, note, (finding.arm,)) for case in finding.cases.ids]


def _in_turn(lists: Sequence[Sequence[Example]]) -> list[Example]:
    """One from each list at a time, so that neither wins nor losses crowd the others out."""
    chosen: dict[str, Example] = {}
    for example in filter(None, chain.from_iterable(zip_longest(*lists))):
        chosen.setdefault(example.case_id, example)
    return list(chosen.values())[:MOST_CASES]
