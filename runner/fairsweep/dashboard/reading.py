"""The pages that read a run's folder: its cases, one case, and its benchmark's trend."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus

from aiohttp import web

from fairsweep.dashboard.explorer import FILTERS, PAGE_SIZE, Search, find_cases
from fairsweep.dashboard.rendering import page, problem_page
from fairsweep.dashboard.runs import Run, Runs
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.completion import Completer
from fairsweep.reports.case_view import case_view
from fairsweep.reports.writers.html import case_fragment
from fairsweep_definitions.errors import InputError


class ReadingPages:
    """The handlers of those pages. `run_of` finds the run that a request names."""

    def __init__(self, runs: Runs, run_of: Callable[[web.Request], Awaitable[Run]]) -> None:
        self._runs = runs
        self._run = run_of

    def add_to(self, app: web.Application, prefix: str) -> None:
        app.router.add_get(f"{prefix}/cases", self.cases)
        app.router.add_get(f"{prefix}/case", self.case)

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


def _cases_page(run: Run, search: Search) -> web.Response:
    with ledger_of(run) as ledger:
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
    with ledger_of(run) as ledger:
        try:
            view = case_view(ledger, case_id, Completer(ledger, pool=False))
        except InputError as error:
            return problem_page(HTTPStatus.NOT_FOUND, error.problem, error.fix)
    return page("case.html", run=run, case_id=case_id, fragment=case_fragment(view))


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
