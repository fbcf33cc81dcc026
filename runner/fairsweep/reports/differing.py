"""Choosing the few cases that the HTML report shows in full."""

from collections import Counter
from itertools import chain, zip_longest
from statistics import fmean

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord
from fairsweep.reducer.document import PairRow, ResultDocument
from fairsweep.reports.blocks import Group, Paragraph
from fairsweep.reports.case_sheet import CaseSheet
from fairsweep.reports.case_view import case_view

MOST_CASES = 12
_MOST_ARMS = 4
_MOST_REPS = 3
_SHEET = CaseSheet(most_characters=2_000, most_items=40)
_TIE = 1e-9


def cases_sections(ledger: Ledger, document: ResultDocument) -> list[Group]:
    """Cases where the arms differ or, when there are none, cases that the findings name."""
    title, chosen = "Cases where the arms differ", _differing(ledger, document)
    if not chosen:
        title, chosen = "Cases behind the findings", _from_findings(document)
    if not chosen:
        return []
    cases = [
        _case(ledger, case_id, note, arms, folded=number > 0)
        for number, (case_id, (note, arms)) in enumerate(chosen.items())
    ]
    scope = (
        f"At most {MOST_CASES} cases, with up to {_MOST_ARMS} arms and {_MOST_REPS} reps each. "
        "They are examples, not a sample. `fairsweep show RUN CASE` prints any case whole."
    )
    return [Group(title, [Paragraph(scope, aside=True), *cases])]


def _case(ledger: Ledger, case_id: str, note: str, names: list[str], folded: bool) -> Group:
    view = case_view(ledger, case_id)
    arms = [arm for arm in view["arms"] if arm["name"] in names or not arm["control"]]
    arms.sort(key=lambda arm: arm["name"] not in names)
    view["arms"] = [arm | {"reps": arm["reps"][:_MOST_REPS]} for arm in arms[:_MOST_ARMS]]
    return Group(case_id, _SHEET.blocks(view), note=note, folded=folded)


def _differing(ledger: Ledger, document: ResultDocument) -> dict[str, tuple[str, list[str]]]:
    """Wins and losses of every pair in equal numbers. Reading stops once there are enough."""
    pairs = [pair for pair in document.pairs if pair.live and pair.adjusted]
    available = {
        (number, side): count
        for number, pair in enumerate(pairs)
        for side, count in (("beats", pair.wins), ("loses to", pair.losses))
        if count
    }
    if not available:
        return {}
    share = max(MOST_CASES // len(available), 1)
    wanted = Counter({key: min(count, share) for key, count in available.items()})
    chosen: dict[str, tuple[str, list[str]]] = {}
    for record in ledger.records(
        arms={arm for pair in pairs for arm in (pair.arm, pair.reference)}
    ):
        for number, pair in enumerate(pairs):
            side = _side(record, pair)
            if side and wanted[number, side] > 0:
                wanted[number, side] -= 1
                note = f"{pair.arm} {side} {pair.reference} on {pair.check}"
                chosen.setdefault(record.case.id, (note, [pair.reference, pair.arm]))
        if len(chosen) == MOST_CASES or not wanted.total():
            break
    return chosen


def _side(record: CaseRecord, pair: PairRow) -> str | None:
    scores = [
        [scenario.results.get(pair.check, {}).get("score") for scenario in scenarios.values()]
        for scenarios in (record.scenarios[pair.arm], record.scenarios[pair.reference])
    ]
    if any(not reps or None in reps for reps in scores):
        return None
    difference = fmean(scores[0]) - fmean(scores[1])
    if abs(difference) <= _TIE:
        return None
    return "beats" if difference > 0 else "loses to"


def _from_findings(document: ResultDocument) -> dict[str, tuple[str, list[str]]]:
    named = [[(case_id, finding) for case_id in finding.cases.ids] for finding in document.findings]
    chosen: dict[str, tuple[str, list[str]]] = {}
    for case_id, finding in filter(None, chain.from_iterable(zip_longest(*named))):
        if len(chosen) < MOST_CASES:
            note = ": ".join(name for name in (finding.check, finding.arm) if name)
            chosen.setdefault(case_id, (note, [finding.arm] if finding.arm else []))
    return chosen
