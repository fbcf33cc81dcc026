"""Making a report of a stored run, in any format."""

import io
import json
from collections.abc import Mapping
from pathlib import Path

from rich.console import Console

from fairsweep.ledger.reader import Ledger
from fairsweep.output_file import writing
from fairsweep.reducer.document import ResultDocument, to_json
from fairsweep.reducer.reduce import result_of
from fairsweep.reports.sections.examples import example_sections
from fairsweep.reports.sections.layout import lay_out
from fairsweep.reports.view.blocks import Report
from fairsweep.reports.writers.html import render_html
from fairsweep.reports.writers.junit import render_junit
from fairsweep.reports.writers.markdown import render_markdown
from fairsweep.reports.writers.text import print_report


def write_reports(run: str, destinations: Mapping[str, Path | None]) -> None:
    """Write each format to its file, or to stdout where that is None."""
    with Ledger.open(run) as ledger:
        document = result_of(ledger)
        for format_name, file in destinations.items():
            if format_name == "text" and file is None:
                print_report(lay_out(document, ledger.folder), Console())
                continue
            content = render(ledger, document, format_name)
            with writing(file) as stream:
                stream.buffer.write(content)


def render(ledger: Ledger, document: ResultDocument, format_name: str) -> bytes:
    folder = ledger.folder
    match format_name:
        case "pdf":
            from fairsweep.reports.writers.pdf import render_pdf

            return render_pdf(lay_out(document, folder))
        case "json":
            text = json.dumps(to_json(document), indent=2, allow_nan=False) + "\n"
        case "html":
            text = render_html(lay_out(document, folder, extra=example_sections(ledger, document)))
        case "md":
            text = render_markdown(lay_out(document, folder, slices=False))
        case "junit":
            text = render_junit(document, _plain(lay_out(document, folder, slices=False)))
        case _:
            text = _plain(lay_out(document, folder))
    return text.encode()


def _plain(report: Report) -> str:
    buffer = io.StringIO()
    print_report(report, Console(file=buffer, width=100, force_terminal=False, color_system=None))
    return buffer.getvalue()
