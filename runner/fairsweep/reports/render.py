"""Making the reports of a stored run: which formats, where each goes, and its bytes."""

import io
import json
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console

from fairsweep.ledger.reader import Ledger
from fairsweep.output_file import writing
from fairsweep.reducer.cases.examples import with_whole_lists
from fairsweep.reducer.document import ResultDocument, to_json
from fairsweep.reducer.reduce import result_of
from fairsweep.reports.sections.examples import example_sections
from fairsweep.reports.sections.layout import lay_out
from fairsweep.reports.view.blocks import Report
from fairsweep.reports.writers.html import render_html
from fairsweep.reports.writers.junit import render_junit
from fairsweep.reports.writers.markdown import render_markdown
from fairsweep.reports.writers.printing import print_report
from fairsweep_definitions.errors import InputError, SetupError

_SUFFIXES = {
    "text": ".txt",
    "json": ".json",
    "md": ".md",
    "html": ".html",
    "pdf": ".pdf",
    "junit": ".xml",
}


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
            examples = example_sections(ledger, document)
            text = render_html(lay_out(with_whole_lists(ledger, document), folder, extra=examples))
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


def destinations(formats: str | None, output: Path | None) -> dict[str, Path | None]:
    """The file for each format, or None for stdout. Several formats share the stem of `output`."""
    names = _names(formats, output)
    if "pdf" in names and find_spec("fpdf") is None:
        raise SetupError(
            "a PDF report needs the fpdf2 package",
            fix="Install it with `pip install fpdf2` (fairsweep's `pdf` extra), or use HTML.",
        )
    if output is None:
        if len(names) > 1:
            raise InputError("several formats cannot share stdout", fix="Add `--output report`.")
        if names == ["pdf"] and sys.stdout.isatty():
            raise InputError("a terminal cannot show a PDF", fix="Add `--output report.pdf`.")
        return {names[0]: None}
    if output.is_dir():
        return {name: output / f"report{_SUFFIXES[name]}" for name in names}
    if len(names) == 1:
        return {names[0]: output}
    stem = output.stem if output.suffix in _SUFFIXES.values() else output.name
    return {name: output.with_name(stem + _SUFFIXES[name]) for name in names}


def _names(formats: str | None, output: Path | None) -> list[str]:
    if formats is None:
        by_suffix = {suffix: name for name, suffix in _SUFFIXES.items()}
        return [by_suffix.get(output.suffix.lower(), "text") if output else "text"]
    names = list(dict.fromkeys(name.strip().lower() for name in formats.split(",")))
    for name in names:
        if name not in _SUFFIXES:
            fix = f"Choose from {', '.join(_SUFFIXES)}."
            raise InputError(f"{name!r} is not a report format", place="--format", fix=fix)
    return names
