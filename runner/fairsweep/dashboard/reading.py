"""The pages that read a run's folder: its cases, and one case."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from http import HTTPStatus

from aiohttp import web

from fairsweep.dashboard.explorer import (
    PAGE_SIZE,
    describe,
    find_window,
    match_after,
    matches_before,
)
from fairsweep.dashboard.links import case_link
from fairsweep.dashboard.rendering import page, problem_page
from fairsweep.dashboard.runs import Run
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.cases.search import FILTERS, CaseQuery, CaseSearch
from fairsweep.reducer.cases.view import case_view
from fairsweep.reducer.counting.completion import Completer
from fairsweep.reducer.reduce import current_result, result_of
from fairsweep.reports.writers.html import case_fragment
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.stop_causes import VOIDING

Fields = Mapping[str, str]


def _query(given: Fields) -> CaseQuery:
    names = (field.name for field in fields(CaseQuery))
    return CaseQuery(**{name: given[name] for name in names if given.get(name)})


def _in_links(query: CaseQuery) -> dict[str, str]:
    usual = asdict(CaseQuery())
    return {name: value for name, value in asdict(query).items() if value != usual[name]}


def cases_page(run: Run, given: Fields) -> web.Response:
    query, start = _query(given), _whole_number(given, "start", default=0)
    limit = min(_whole_number(given, "limit", default=PAGE_SIZE), PAGE_SIZE) or 1
    with ledger_of(run) as ledger, ledger.snapshot():
        search, cases, plan = CaseSearch(ledger, query), ledger.case_count(), ledger.plan
        if "before" in given:
            end = min(_whole_number(given, "before", default=0), cases)
            start = next(iter(matches_before(search, end, limit)), 0)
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
            start=start,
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
    state = ledger.state()
    has_ended = state.status == "finished" or state.stop_cause in VOIDING
    result = result_of(ledger) if has_ended else current_result(ledger)
    return result is not None and result.verdict == "VOID"


def case_page(run: Run, given: Fields) -> web.Response:
    query, case_id = _query(given), given.get("id", "")
    with ledger_of(run) as ledger, ledger.snapshot():
        try:
            view = case_view(ledger, case_id, Completer(ledger, pool=False))
        except InputError as error:
            return problem_page(HTTPStatus.NOT_FOUND, error.problem, error.fix)
        search, position = CaseSearch(ledger, query), view["position"]
        step = given.get("step")
        if step and (neighbour := _neighbour(ledger, search, position, step)) is not None:
            raise web.HTTPSeeOther(case_link(run.id, neighbour, _in_links(query)))
        window = find_window(search, ledger.case_count(), position, limit=1)
        is_listed = window.positions == [position]
        # Where time ran out, a match may yet lie that way. Following the link looks for it.
        has_later = window.next_start is not None or bool(window.positions and not is_listed)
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
            page_start=window.page_start or None,
            window=window if is_listed else None,
            has_earlier=window.may_have_previous and step != "previous",
            has_later=has_later and step != "next",
            step=step,
            is_void=is_void,
        )


def _neighbour(ledger: Ledger, search: CaseSearch, position: int, step: str) -> str | None:
    if step == "previous":
        found = next(iter(matches_before(search, position, 1)), None)
    else:
        found = match_after(search, position, ledger.case_count())
    return None if found is None else ledger.case_id_at(found)


@contextmanager
def ledger_of(run: Run) -> Iterator[Ledger]:
    if run.folder is None:
        raise InputError(
            "this run's cases are in its folder, on the scheduler's machine",
            fix="Start a dashboard there.",
        )
    with Ledger.open(run.folder) as ledger:
        ledger.require_one_benchmark()
        yield ledger


def _whole_number(given: Fields, name: str, default: int) -> int:
    text = given.get(name, str(default))
    if not text.isdecimal() or len(text) > 12:
        raise InputError(f"{name} must be a whole number of up to 12 digits")
    return int(text)
