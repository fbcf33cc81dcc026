"""Searching a run's cases, a page at a time."""

import time
from typing import NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import CaseRecord
from fairsweep.ledger.vettings import vetting_of
from fairsweep.reducer.cases.search import BLOCK, CaseQuery, CaseSearch, folded
from fairsweep.reducer.counting.completion import Completer, Reps
from fairsweep_definitions.data.cases import Case

PAGE_SIZE = 25

# On a huge run a search stops after this long, and gives a position to go on from.
SEARCH_SECONDS = 0.8

_EXCERPT_LENGTH = 110
_LEAD_IN = 30


class RepCounts(NamedTuple):
    """How the planned reps of one arm fared on one check of one case."""

    reps: int
    finished: int
    measured: int
    passed: int
    warned: int
    errored: int
    applicable: bool
    spared: bool
    mean_score: float | None


class Match(NamedTuple):
    """A case, with the arms' counts on each check that met the filter.

    `excerpts` are its input and perhaps an arm's answer, by that arm's name or "".
    """

    case: Case
    checks: dict[str, dict[str, RepCounts]]
    leaks: set[tuple[str, str]]
    excerpts: dict[str, str]
    is_broken: bool


class Window(NamedTuple):
    """Some matches by position, and those around them. What time did not allow is None.

    `next_start` and `previous_start` are where the neighbouring windows begin, if there are any.
    `page_start` is where the list's page that holds the first match begins.
    """

    positions: list[int]
    next_start: int | None
    previous_start: int | None
    before: int | None
    total: int | None
    page_start: int

    @property
    def may_have_previous(self) -> bool:
        return self.before != 0


def find_window(
    search: CaseSearch, cases: int, start: int, limit: int, seconds: float | None = None
) -> Window:
    """It looks ahead until the window is full, then behind, and counts with the time left."""
    start = min(start, cases)
    if search.query.filter == "all" and not (search.query.terms or search.query.way):
        end = min(start + limit, cases)
        previous = max(start - limit, 0) if start else None
        following, page = end if end < cases else None, start - start % PAGE_SIZE
        return Window(list(range(start, end)), following, previous, start, cases, page)
    deadline = time.monotonic() + (SEARCH_SECONDS if seconds is None else seconds)
    ahead: list[int] = []
    behind: list[int] = []
    low = high = start
    while high < cases or low > 0:
        is_full = len(ahead) > limit or high >= cases
        if low > 0 and is_full and (len(behind) < limit or high >= cases):
            low, end = max(low - BLOCK, 0), low
            behind[:0] = next(search.blocks(low, end))
        else:
            ahead += next(search.blocks(high, cases))
            high = min(high + BLOCK, cases)
        if time.monotonic() >= deadline:
            break
    following = ahead[limit] if len(ahead) > limit else high if high < cases else None
    previous = behind[-limit] if len(behind) >= limit else 0 if behind and not low else None
    before = len(behind) if low == 0 else None
    total = len(behind) + len(ahead) if low == 0 and high >= cases else None
    page = behind[-(before % PAGE_SIZE)] if before and before % PAGE_SIZE else start
    return Window(ahead[:limit], following, previous, before, total, page)


def matches_before(search: CaseSearch, end: int, limit: int) -> list[int]:
    """The nearest few, in order, however long they take to find."""
    found: list[int] = []
    while end > 0 and len(found) < limit:
        found[:0] = next(search.blocks(max(end - BLOCK, 0), end))
        end -= BLOCK
    return found[-limit:]


def match_after(search: CaseSearch, position: int, cases: int) -> int | None:
    """The nearest, however long it takes to find."""
    return next((block[0] for block in search.blocks(position + 1, cases) if block), None)


def describe(ledger: Ledger, search: CaseSearch, positions: list[int]) -> list[Match]:
    completer, leaking = Completer(ledger, pool=False), CaseSearch(ledger, CaseQuery("leaked"))
    matches = []
    for position in positions:
        record = next(ledger.records(position))
        completed = list(completer.complete(record))
        met = {check for _, check in search.met_at(position)}
        checks = {
            check: {reps.arm: _count(reps, check) for reps in completed if check in reps.results}
            for check in search.checks
            if check in met or not met
        }
        excerpts = _excerpts(ledger, search, record)
        for (arm, rep), ways in search.failing_so(position).items() if search.query.way else ():
            excerpts[f"{arm}, rep {rep}"] = ", ".join(ways)
        vetting = vetting_of(ledger, position)
        is_broken = bool(vetting and vetting["problem"])
        matches.append(Match(record.case, checks, leaking.met_at(position), excerpts, is_broken))
    return matches


def _excerpts(ledger: Ledger, search: CaseSearch, record: CaseRecord) -> dict[str, str]:
    case, terms = record.case, search.query.terms
    excerpts = {"": _excerpt(case.input, terms)}
    elsewhere = [term for term in terms if term not in folded(f"{case.id}\n{case.input}")]
    for (arm, rep), outcome in ledger.outcomes(case.id).items() if elsewhere else ():
        answer, task = outcome.answer, record.finished_tasks.get(arm, {}).get(rep)
        texts = [answer.output, *(call.name for call in answer.tool_calls or ())] if answer else []
        for text in (*texts, *search.reasons(task.results.items() if task else ())):
            if arm in search.arms and elsewhere[0] in folded(text):
                return excerpts | {arm: _excerpt(text, elsewhere)}
    return excerpts


def _excerpt(text: str, terms: list[str]) -> str:
    """The part of a text around the first term that it holds, or else its start."""
    found = next((place for term in terms if (place := folded(text).find(term)) >= 0), 0)
    start = found - _LEAD_IN if found > _EXCERPT_LENGTH - _LEAD_IN else 0
    end = start + _EXCERPT_LENGTH
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"


def _count(reps: Reps, check: str) -> RepCounts:
    results = reps.results[check]
    scores = [result["score"] for result in results if result["state"] == "measured"]
    finished = [
        (finished_task, result)
        for finished_task, result in zip(reps.finished_tasks, results, strict=True)
        if finished_task is not None
    ]
    return RepCounts(
        reps=len(results),
        finished=len(finished),
        measured=len(scores),
        passed=sum(result["status"] == "PASS" for result in results),
        warned=sum(result["status"] == "WARN" for result in results),
        errored=sum(bool(task.failure) or result["status"] == "ERROR" for task, result in finished),
        applicable=all(result["state"] != "not_applicable" for result in results),
        spared=reps.stopped,
        mean_score=sum(scores) / len(scores) if scores else None,
    )
