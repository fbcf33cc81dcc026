"""The pages that read a run's folder: its cases, one case, and its benchmark's trend."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from http import HTTPStatus

from aiohttp import web

from fairsweep.dashboard.explorer import PAGE_SIZE, describe, find_window
from fairsweep.dashboard.history import TrendCache
from fairsweep.dashboard.rendering import page, problem_page
from fairsweep.dashboard.runs import Run, Runs
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.completion import Completer
from fairsweep.reducer.reduce import current_result
from fairsweep.reports.case_search import FILTERS, CaseQuery, CaseSearch
from fairsweep.reports.case_view import case_view
from fairsweep.reports.writers.html import case_fragment
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.plan import Plan


class ReadingPages:
    """The handlers of those pages. `run_of` finds the run that a request names."""

    def __init__(self, runs: Runs, run_of: Callable[[web.Request], Awaitable[Run]]) -> None:
        self._runs = runs
        self._run = run_of
        self._trends = TrendCache()

    def add_to(self, app: web.Application, prefix: str) -> None:
        app.router.add_get(f"{prefix}/cases", self.cases)
        app.router.add_get(f"{prefix}/case", self.case)
        app.router.add_get(f"{prefix}/trend", self.trend)
        app.on_cleanup.append(lambda _: self._trends.close())

    async def cases(self, request: web.Request) -> web.Response:
        start = _whole_number(request, "start", default=0)
        limit = min(_whole_number(request, "limit", default=PAGE_SIZE), PAGE_SIZE) or 1
        run = await self._run(request)
        return await asyncio.to_thread(_cases_page, run, _query(request), start, limit)

    async def case(self, request: web.Request) -> web.Response:
        run, case_id = await self._run(request), request.query.get("id", "")
        return await asyncio.to_thread(_case_page, run, case_id, _query(request))

    async def trend(self, request: web.Request) -> web.Response:
        run = await self._run(request)
        found = self._trends.latest(run, await asyncio.to_thread(self._runs.all))
        return page("trend.html", run=run, found=found, is_alone=self._runs.only is not None)


def _query(request: web.Request) -> CaseQuery:
    given = {field.name: request.query.get(field.name) for field in fields(CaseQuery)}
    return CaseQuery(**{name: value for name, value in given.items() if value})


def _in_links(query: CaseQuery) -> dict[str, str]:
    usual = asdict(CaseQuery())
    return {name: value for name, value in asdict(query).items() if value != usual[name]}


def _cases_page(run: Run, query: CaseQuery, start: int, limit: int) -> web.Response:
    with ledger_of(run) as ledger, ledger.snapshot():
        search, cases, plan = CaseSearch(ledger, query), ledger.case_count(), ledger.plan
        window = find_window(search, cases, start, limit)
        named = ledger.record(query.q.strip()) if query.q else None
        return page(
            "cases.html",
            run=run,
            plan=plan,
            search=search,
            query=_in_links(query),
            arms=search.involved if query.arm or query.filter == "leaked" else list(plan.arms),
            filters={name: each for name, each in FILTERS.items() if _can_match(plan, name)},
            meaning=FILTERS[query.filter].meaning,
            is_paired=FILTERS[query.filter].is_paired,
            cases=cases,
            window=window,
            wanted=limit - len(window.positions),
            matches=describe(ledger, search, window.positions),
            named=named and named.case.id,
            is_void=_is_void(ledger),
        )


def _can_match(plan: Plan, name: str) -> bool:
    if FILTERS[name].is_paired:
        return len(plan.live_arms) > 1
    return {
        "flaky": any(arm.reps > 1 for arm in plan.arms.values()),
        "leaked": len(plan.live_arms) < len(plan.arms),
        "spared": plan.definition.stop_early is not None,
    }.get(name, True)


def _is_void(ledger: Ledger) -> bool:
    result = current_result(ledger)
    return result is not None and result.verdict == "VOID"


def _case_page(run: Run, case_id: str, query: CaseQuery) -> web.Response:
    with ledger_of(run) as ledger, ledger.snapshot():
        try:
            view = case_view(ledger, case_id, Completer(ledger, pool=False))
        except InputError as error:
            return problem_page(HTTPStatus.NOT_FOUND, error.problem, error.fix)
        search, position = CaseSearch(ledger, query), view["position"]
        window = find_window(search, ledger.case_count(), position, limit=1)
        is_listed = window.positions == [position]
        # Where time ran out, a neighbouring window starts at a case that may not match.
        earlier, later = (
            ledger.case_id_at(place)
            if place is not None and next(search.blocks(place, place + 1))
            else None
            for place in (
                window.previous_start,
                window.next_start if is_listed else next(iter(window.positions), None),
            )
        )
        is_void = _is_void(ledger)
        if query.arm:
            view["arms"].sort(key=lambda arm: arm["name"] not in search.involved)
        return page(
            "case.html",
            run=run,
            case_id=case_id,
            fragment=case_fragment(view, is_void=is_void),
            query=_in_links(query),
            label=FILTERS[query.filter].label,
            position=position,
            window=window if is_listed else None,
            earlier=earlier,
            later=later,
            is_void=is_void,
        )


@contextmanager
def ledger_of(run: Run) -> Iterator[Ledger]:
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
