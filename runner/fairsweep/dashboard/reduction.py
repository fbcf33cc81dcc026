"""The child process that reduces runs for the dashboard and prints their results as HTML."""

import os
import sys
from functools import partial

from fairsweep.dashboard.links import case_link, run_link
from fairsweep.dashboard.results import END_OF_LEAD
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.examples import with_whole_lists
from fairsweep.reducer.reduce import renewed_result
from fairsweep.reports.sections.failures import first_to_mend
from fairsweep.reports.view.blocks import Paragraph
from fairsweep.reports.writers.html import Links, fragment, results_fragment, verdict_fragment


def results_html(folder: str, run_id: str) -> str:
    with Ledger.open(folder) as ledger:
        document = with_whole_lists(ledger, renewed_result(ledger))
    results = results_fragment(document, _links(run_id))
    # A running run is always INDETERMINATE, which the page already says by marking it interim.
    if document.status == "running" and document.verdict == "INDETERMINATE":
        return results
    lead = fragment(first_to_mend(document), _links(run_id))
    return lead + END_OF_LEAD + verdict_fragment(document) + results


def trend_html(*folders: str) -> str:
    # Imported here, since a stored result needs neither numpy nor scipy.
    from fairsweep.comparison.baseline import capture
    from fairsweep.comparison.trend import trend_of
    from fairsweep.comparison.trend_layout import lay_out_trend

    report = lay_out_trend(trend_of(capture(each) for each in folders if not _is_dry(each)))
    method = Paragraph(report.closing, aside=True)
    return fragment([report.verdict, *report.sections, method], _links(""))


def _is_dry(folder: str) -> bool:
    with Ledger.open(folder) as ledger:
        return ledger.state().mock


def _links(run_id: str) -> Links:
    return Links(
        case=partial(case_link, run_id),
        cases=lambda query: run_link(run_id, "cases", **query),
        run=run_link,
    )


if __name__ == "__main__":
    os.nice(5)
    make = trend_html if sys.argv[1] == "trend" else results_html
    sys.stdout.buffer.write(make(*sys.argv[2:]).encode())
