"""The example cases of a page."""

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.examples import MOST_ARMS, MOST_CASES, choose_examples, example_views
from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.sections.case_sheet import CaseSheet
from fairsweep.reports.view.blocks import Group, Paragraph

_SCOPE = (
    f"Up to {MOST_CASES} chosen examples, not a sample, with up to {MOST_ARMS} arms each. "
    '"fairsweep show RUN CASE" prints any case in full.'
)


def example_sections(ledger: Ledger, document: ResultDocument) -> list[Group]:
    if document.benchmarks:
        return []
    title, examples = choose_examples(document)
    if not examples:
        return []
    is_void = document.verdict == "VOID"
    sheet = CaseSheet(most_characters=2_000, most_items=40, most_reps=4, is_void=is_void)
    cases = [
        Group(example.case_id, sheet.blocks(view), example.note, folded=example is not examples[0])
        for example, view in zip(examples, example_views(ledger, examples), strict=True)
    ]
    return [Group(title, [Paragraph(_SCOPE, aside=True), *cases])]
