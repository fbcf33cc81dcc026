"""The child process that reduces a run for the dashboard and prints its results as HTML."""

import os
import sys
from functools import partial

from fairsweep.dashboard.links import case_link
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.reduce import result_of
from fairsweep.reports.writers.html import results_fragment, verdict_fragment


def results_html(folder: str, run_id: str) -> str:
    with Ledger.open(folder) as ledger:
        document = result_of(ledger)
    results = results_fragment(document, case_href=partial(case_link, run_id))
    # A running run is always INDETERMINATE, which the page already says by marking it interim.
    if document.status == "running" and document.verdict == "INDETERMINATE":
        return results
    return verdict_fragment(document) + results


if __name__ == "__main__":
    os.nice(5)
    sys.stdout.buffer.write(results_html(*sys.argv[1:]).encode())
