"""The dashboard's routes. Whatever reads a ledger or the broker runs off the event loop."""

import asyncio
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from fairsweep.dashboard.access import HEALTH_PATH, Access, add_safety_headers
from fairsweep.dashboard.history import TrendCache
from fairsweep.dashboard.label_page import draw_items, give_label, label_page
from fairsweep.dashboard.links import run_link
from fairsweep.dashboard.metrics import exposition
from fairsweep.dashboard.reading import Fields, case_page, cases_page
from fairsweep.dashboard.rendering import page, problem_page
from fairsweep.dashboard.results import ResultCache, stamp
from fairsweep.dashboard.run_controls import RunControls
from fairsweep.dashboard.runs import Run, Runs
from fairsweep.dashboard.trends import trends
from fairsweep.reports.writers.html import stylesheet
from fairsweep.watching.advice import advise
from fairsweep_definitions.errors import InputError, SetupError

_RUN = "/runs/{run:[^/]+}"
# A page that waits longer than this for the broker lists the runs that are here.
_BROKER_PATIENCE_S = 3
_STATIC = files("fairsweep.dashboard") / "static"

_PageOf = Callable[[Run, Fields], web.Response]
_Action = Callable[[Run, Fields], str]  # It returns the address to go to next.


def application(runs: Runs, access: Access) -> web.Application:
    dashboard = Dashboard(runs)
    sheets = ("dashboard.css", "watching.css", "reading.css", "label.css")
    styles = stylesheet() + "".join(map(_static, sheets))
    app = web.Application(middlewares=[_ask_for_token, access.guard, _explain_problems])
    app.add_routes(
        [
            web.get("/", dashboard.home),
            web.get(_RUN, dashboard.overview),
            web.post(f"{_RUN}/pause", dashboard.pause),
            web.post(f"{_RUN}/cancel", dashboard.cancel),
            web.post(f"{_RUN}/resume", dashboard.resume),
            web.post(f"{_RUN}/dismiss", dashboard.dismiss),
            web.get(f"{_RUN}/cases", partial(dashboard.show, cases_page)),
            web.get(f"{_RUN}/case", partial(dashboard.show, case_page)),
            web.get(f"{_RUN}/trend", dashboard.trend),
            web.get(f"{_RUN}/label", partial(dashboard.show, label_page)),
            web.post(f"{_RUN}/label", partial(dashboard.act, give_label)),
            web.post(f"{_RUN}/draw", partial(dashboard.act, draw_items)),
            web.get("/metrics", dashboard.metrics),
            web.get(HEALTH_PATH, _constant("ok\n", "text/plain")),
            web.get("/dashboard.css", _constant(styles, "text/css")),
            web.get("/dashboard.js", _constant(_static("dashboard.js"), "text/javascript")),
            web.get("/reading.js", _constant(_static("reading.js"), "text/javascript")),
            web.get("/label.js", _constant(_static("label.js"), "text/javascript")),
            web.get("/icon.svg", _constant(_static("icon.svg"), "image/svg+xml")),
        ]
    )
    app.on_response_prepare.append(add_safety_headers)
    app.on_cleanup.append(lambda _: dashboard.history.close())
    app.on_cleanup.append(lambda _: dashboard.results.close())
    return app


class Dashboard:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.results = ResultCache()
        self.history = TrendCache()
        self.controls = RunControls(runs.broker)

    async def home(self, request: web.Request) -> web.Response:
        if self.runs.only is not None:
            return await self.overview(request)
        listing = await asyncio.to_thread(self.runs.listing, _BROKER_PATIENCE_S)
        return page("runs.html", **listing._asdict())

    async def overview(self, request: web.Request) -> web.Response:
        return self._overview(await self.run_of(request), HTTPStatus.OK)

    def _overview(self, run: Run, code: HTTPStatus) -> web.Response:
        results = self.results.latest(run)
        return page(
            "overview.html",
            code,
            run=run,
            trends=trends(run.status),
            results=results,
            current=results is not None and results.stamp == stamp(run),
            starting=self.controls.is_starting(run),
            refusal=self.controls.refusal(run),
            needs_password=self.controls.needs_password(run),
            advice=advise(run.status),
        )

    async def trend(self, request: web.Request) -> web.Response:
        run = await self.run_of(request)
        found = self.history.latest(run, await asyncio.to_thread(self.runs.all))
        return page("trend.html", run=run, found=found, is_alone=self.runs.only is not None)

    async def show(self, page_of: _PageOf, request: web.Request) -> web.Response:
        return await asyncio.to_thread(page_of, await self.run_of(request), request.query)

    async def act(self, action: _Action, request: web.Request) -> web.Response:
        form, run = await _form(request), await self.run_of(request)
        address = await asyncio.to_thread(action, run, form)
        self.results.store_labels(run)
        raise web.HTTPSeeOther(address)

    async def pause(self, request: web.Request) -> web.Response:
        run = await self.run_of(request)
        await asyncio.to_thread(self.controls.pause, run)
        raise web.HTTPSeeOther(run_link(run.id))

    async def cancel(self, request: web.Request) -> web.Response:
        run = await self.run_of(request)
        await asyncio.to_thread(self.controls.cancel, run)
        raise web.HTTPSeeOther(run_link(run.id))

    async def resume(self, request: web.Request) -> web.Response:
        form, run = await _form(request), await self.run_of(request)
        if not await asyncio.to_thread(self.controls.resume, run, form):
            return self._overview(run, HTTPStatus.BAD_REQUEST)
        raise web.HTTPSeeOther(run_link(run.id))

    async def dismiss(self, request: web.Request) -> web.Response:
        run = await self.run_of(request)
        self.controls.dismiss(run)
        raise web.HTTPSeeOther(run_link(run.id))

    async def metrics(self, _: web.Request) -> web.Response:
        body = await asyncio.to_thread(lambda: exposition(self.runs.all()))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def run_of(self, request: web.Request) -> Run:
        run_id = request.match_info.get("run") or self.runs.only or ""
        run = await asyncio.to_thread(self.runs.find, run_id)
        if run is None:
            problem = "No such run here. It was moved or deleted, or is on another dashboard"
            raise web.HTTPNotFound(reason=problem)
        return run


@web.middleware
async def _ask_for_token(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPUnauthorized as error:
        if request.method != "GET" or "text/html" not in request.headers.get("Accept", ""):
            raise
        query = [(name, value) for name, value in request.query.items() if name != "token"]
        response = page("token.html", HTTPStatus.UNAUTHORIZED, problem=error.text, query=query)
        response.headers["WWW-Authenticate"] = error.headers["WWW-Authenticate"]
        return response


@web.middleware
async def _explain_problems(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound as error:
        return problem_page(HTTPStatus.NOT_FOUND, error.reason)
    except InputError as error:
        return problem_page(HTTPStatus.BAD_REQUEST, error.problem, error.fix)
    except SetupError as error:
        return problem_page(HTTPStatus.SERVICE_UNAVAILABLE, error.problem, error.fix)


async def _form(request: web.Request) -> Fields:
    return {name: str(value) for name, value in (await request.post()).items()}


def _static(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _constant(text: str, content_type: str) -> Handler:
    async def answer(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=content_type)

    return answer
