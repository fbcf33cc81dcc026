"""The dashboard's routes. Whatever reads a ledger or the broker runs off the event loop."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from importlib.resources import files

import jinja2
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from fairsweep.dashboard import figures, links
from fairsweep.dashboard.access import HEALTH_PATH, Access, add_safety_headers
from fairsweep.dashboard.explorer import FILTERS, PAGE_SIZE, Search, find_cases
from fairsweep.dashboard.links import run_link
from fairsweep.dashboard.metrics import exposition
from fairsweep.dashboard.results import ResultCache, stamp
from fairsweep.dashboard.run_controls import RunControls
from fairsweep.dashboard.runs import Run, Runs
from fairsweep.dashboard.trends import trends
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.completion import Completer
from fairsweep.reports.case_view import case_view
from fairsweep.reports.view import formats
from fairsweep.reports.writers.html import case_fragment, stylesheet
from fairsweep.terminal import printable
from fairsweep_definitions.errors import InputError, SetupError

_RUN = "/runs/{run:[^/]+}"
_STATIC = files("fairsweep.dashboard") / "static"


def application(runs: Runs, access: Access) -> web.Application:
    dashboard = Dashboard(runs)
    styles = stylesheet() + _static("dashboard.css")
    app = web.Application(middlewares=[access.guard, _explain_problems])
    app.add_routes(
        [
            web.get("/", dashboard.home),
            web.get(_RUN, dashboard.overview),
            web.get(f"{_RUN}/cases", dashboard.cases),
            web.get(f"{_RUN}/case", dashboard.case),
            web.post(f"{_RUN}/pause", dashboard.pause),
            web.post(f"{_RUN}/resume", dashboard.resume),
            web.get("/metrics", dashboard.metrics),
            web.get(HEALTH_PATH, _constant("ok\n", "text/plain")),
            web.get("/dashboard.css", _constant(styles, "text/css")),
            web.get("/dashboard.js", _constant(_static("dashboard.js"), "text/javascript")),
            web.get("/icon.svg", _constant(_static("icon.svg"), "image/svg+xml")),
        ]
    )
    app.on_response_prepare.append(add_safety_headers)
    app.on_cleanup.append(lambda _: dashboard.results.close())
    return app


class Dashboard:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.results = ResultCache()
        self.controls = RunControls(runs.broker)

    async def home(self, request: web.Request) -> web.Response:
        if self.runs.only is not None:
            return await self.overview(request)
        return page("runs.html", runs=await asyncio.to_thread(self.runs.all))

    async def overview(self, request: web.Request) -> web.Response:
        run = await self._run(request)
        results = self.results.latest(run)
        return page(
            "overview.html",
            run=run,
            trends=trends(run.status),
            results=results,
            current=results is not None and results.stamp == stamp(run),
            starting=self.controls.is_starting(run),
            refusal=self.controls.refusal(run),
        )

    async def cases(self, request: web.Request) -> web.Response:
        search = Search(
            filter=request.query.get("filter", "all"),
            check=request.query.get("check") or None,
            start=_whole_number(request, "start", default=0),
            limit=min(_whole_number(request, "limit", default=PAGE_SIZE), PAGE_SIZE),
        )
        return await asyncio.to_thread(_cases_page, await self._run(request), search)

    async def case(self, request: web.Request) -> web.Response:
        case_id = request.query.get("id", "")
        return await asyncio.to_thread(_case_page, await self._run(request), case_id)

    async def pause(self, request: web.Request) -> web.Response:
        run = await self._run(request)
        await asyncio.to_thread(self.controls.pause, run)
        raise web.HTTPSeeOther(run_link(run.id))

    async def resume(self, request: web.Request) -> web.Response:
        form = await request.post()
        run = await self._run(request)
        # On the loop, so that two clicks cannot both start a scheduler.
        self.controls.resume(run, budget=str(form.get("budget", "")))
        raise web.HTTPSeeOther(run_link(run.id))

    async def metrics(self, _: web.Request) -> web.Response:
        body = await asyncio.to_thread(lambda: exposition(self.runs.all()))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _run(self, request: web.Request) -> Run:
        run_id = request.match_info.get("run") or self.runs.only or ""
        run = await asyncio.to_thread(self.runs.find, run_id)
        if run is None:
            raise web.HTTPNotFound(reason="No such run")
        return run


def _cases_page(run: Run, search: Search) -> web.Response:
    with _ledger_of(run) as ledger:
        plan = ledger.plan
        if search.filter not in FILTERS:
            fix = f"Choose one of: {', '.join(FILTERS)}."
            raise InputError(f"there is no filter {search.filter!r}", fix=fix)
        if search.check is not None and search.check not in plan.checks:
            fix = f"Choose one of: {', '.join(plan.checks)}."
            raise InputError(f"this run has no check {search.check!r}", fix=fix)
        found = find_cases(ledger, search)
    return page("cases.html", run=run, plan=plan, search=search, found=found, filters=FILTERS)


def _case_page(run: Run, case_id: str) -> web.Response:
    with _ledger_of(run) as ledger:
        try:
            view = case_view(ledger, case_id, Completer(ledger, pool=False))
        except InputError as error:
            return _problem(HTTPStatus.NOT_FOUND, error.problem, error.fix)
    return page("case.html", run=run, case_id=case_id, fragment=case_fragment(view))


@contextmanager
def _ledger_of(run: Run) -> Iterator[Ledger]:
    if run.folder is None:
        raise InputError(
            "this run's cases are in its folder, on the scheduler's machine",
            fix="Start a dashboard there.",
        )
    with Ledger.open(run.folder) as ledger:
        yield ledger


def _whole_number(request: web.Request, name: str, default: int) -> int:
    text = request.query.get(name, str(default))
    if not text.isdecimal() or len(text) > 12:
        raise InputError(f"{name} must be a whole number of up to 12 digits")
    return int(text)


@web.middleware
async def _explain_problems(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound as error:
        return _problem(HTTPStatus.NOT_FOUND, error.reason)
    except InputError as error:
        return _problem(HTTPStatus.BAD_REQUEST, error.problem, error.fix)
    except SetupError as error:
        return _problem(HTTPStatus.SERVICE_UNAVAILABLE, error.problem, error.fix)


def _problem(code: HTTPStatus, problem: str, fix: str = "") -> web.Response:
    return page("problem.html", code, problem=problem, fix=fix)


def _static(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _constant(text: str, content_type: str) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=content_type)

    return answer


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
