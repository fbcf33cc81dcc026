"""A report as one self-contained page, and the fragments of it that the dashboard shows."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fairsweep.reducer.document import ResultDocument
from fairsweep.reports.case_view import CaseView
from fairsweep.reports.sections.case_sheet import CaseSheet
from fairsweep.reports.sections.headline import alerts, verdict_notice
from fairsweep.reports.sections.layout import result_sections
from fairsweep.reports.view.blocks import Block, Report
from fairsweep.reports.writers.escaping import many_lines

CaseHref = Callable[[str], str]

_TEMPLATES = Path(__file__).parent / "templates"


def render_html(report: Report) -> str:
    return _environment().get_template("page.html").render(report=report)


def stylesheet() -> str:
    return (_TEMPLATES / "report.css").read_text(encoding="utf-8")


def verdict_fragment(document: ResultDocument) -> str:
    return str(_macros().verdict(verdict_notice(document)))


def results_fragment(document: ResultDocument, case_href: CaseHref | None = None) -> str:
    """The faults and then every result. `case_href` gives the address of a case's page."""
    return _fragment([*alerts(document), *result_sections(document)], case_href)


def case_fragment(view: CaseView) -> str:
    return _fragment(CaseSheet().blocks(view), None)


def _fragment(blocks: Sequence[Block], case_href: CaseHref | None) -> str:
    return str(_macros().blocks(blocks, 2, case_href))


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
