"""A report as one self-contained page, and the fragments of it that the dashboard shows."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fairsweep.reducer.cases.view import CaseView
from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.sections.case_sheet import CaseSheet
from fairsweep.reports.sections.headline import alerts, verdict_notice
from fairsweep.reports.sections.layout import result_sections
from fairsweep.reports.view.blocks import Block, Query, Report
from fairsweep.reports.writers.escaping import many_lines

_TEMPLATES = Path(__file__).parent / "templates"


class Links(NamedTuple):
    """The addresses of the dashboard's pages, which a report on its own has none of."""

    case: Callable[[str, Query], str]
    cases: Callable[[Query], str]
    run: Callable[[str], str]


def render_html(report: Report) -> str:
    return _environment().get_template("page.html").render(report=report)


def stylesheet() -> str:
    return (_TEMPLATES / "report.css").read_text(encoding="utf-8")


def verdict_fragment(document: ResultDocument) -> str:
    return str(_macros().verdict(verdict_notice(document)))


def results_fragment(document: ResultDocument, links: Links | None = None) -> str:
    """The faults and then every result."""
    sections = _macros().sections(result_sections(document), links)
    # A suite's cases are on the pages of its benchmarks.
    return fragment(alerts(document), None if document.benchmarks else links) + str(sections)


def case_fragment(view: CaseView, *, is_void: bool = False) -> str:
    return fragment(CaseSheet(is_void=is_void).blocks(view), None)


def fragment(blocks: Sequence[Block], links: Links | None) -> str:
    return str(_macros().blocks(blocks, 2, links))


def _macros() -> Any:
    return _environment().get_template("blocks.html").module


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else many_lines(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["along"] = lambda position: f"{position:.2%}"
    return environment
