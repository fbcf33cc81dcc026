"""Turning a template into a response."""

from http import HTTPStatus

import jinja2
from aiohttp import web

from fairsweep import formats
from fairsweep.dashboard import figures, links
from fairsweep.terminal import printable

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fairsweep.dashboard"),
    autoescape=True,
    finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    figures=figures, formats=formats, run_link=links.run_link, case_link=links.case_link
)


def page(template: str, code: int = HTTPStatus.OK, /, **values: object) -> web.Response:
    html = _TEMPLATES.get_template(template).render(values)
    return web.Response(text=html, status=code, content_type="text/html")


def problem_page(code: HTTPStatus, problem: str, fix: str = "") -> web.Response:
    return page("problem.html", code, problem=problem, fix=fix)
