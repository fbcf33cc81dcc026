"""Searching a run's cases, a page at a time."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.completion import Completer, Reps
from fairsweep_definitions.cases import Case
from fairsweep_definitions.plan import Plan

PAGE_SIZE = 25

# On a huge run a search stops after this long, and gives a position to go on from.
SEARCH_SECONDS = 0.3


class RepCounts(NamedTuple):
    """How the planned reps of one arm fared on one check of one case."""

    reps: int
    finished: int
    measured: int
    passed: int
    errored: int
    applicable: bool
    spared: bool
    mean_score: float | None

    @property
    def pass_share(self) -> float | None:
        """None unless every rep was measured, which is also the rule for pairing."""
        return self.passed / self.reps if self.measured == self.reps else None


ByArm = dict[str, RepCounts]


class Filter(NamedTuple):
    label: str
    meaning: str
    matches: Callable[[ByArm, Plan], bool]


class Match(NamedTuple):
    """A case, with the arms' counts on each check that met the filter."""

    case: Case
    checks: dict[str, ByArm]


@dataclass(frozen=True)
class Search:
    """A query for cases. No `check` means every top-level one; `start` is a position."""

    filter: str
    check: str | None
    start: int
    limit: int


class Page(NamedTuple):
    """A page of matches. `next_start` is None once the last case has been examined."""

    matches: list[Match]
    next_start: int | None
    cases: int


def _live(arms: ByArm, plan: Plan) -> Iterable[RepCounts]:
    return (counts for arm, counts in arms.items() if plan.arms[arm].live)


def _disagree(arms: ByArm, plan: Plan) -> bool:
    return len({counts.pass_share for counts in _live(arms, plan)} - {None}) > 1


def _regressed(arms: ByArm, plan: Plan) -> bool:
    reference = arms.get(plan.reference or "")
    if reference is None or reference.pass_share is None:
        return False
    shares = (counts.pass_share for counts in _live(arms, plan))
    return any(share is not None and share < reference.pass_share for share in shares)


def _flaky(arms: ByArm, plan: Plan) -> bool:
    return any(0 < counts.passed < counts.measured for counts in _live(arms, plan))


def _failed(arms: ByArm, plan: Plan) -> bool:
    return any(counts.passed < counts.measured for counts in _live(arms, plan))


def _errored(arms: ByArm, _: Plan) -> bool:
    return any(counts.errored for counts in arms.values())


FILTERS = {
    "all": Filter("All", "Every case, in the order of the case file.", lambda *_: True),
    "disagree": Filter("Arms disagree", "Live arms passed unequal shares of reps.", _disagree),
    "regressed": Filter("Regressed", "A live arm did worse than the reference.", _regressed),
    "flaky": Filter("Flaky", "A live arm passed some reps and not others.", _flaky),
    "failed": Filter("Failed", "A live arm did not pass some measured rep.", _failed),
    "errored": Filter("Errored", "An agent crashed, or a provider or a check broke.", _errored),
}


def find_cases(ledger: Ledger, search: Search, seconds: float = SEARCH_SECONDS) -> Page:
    plan, cases = ledger.plan, ledger.case_count()
    top_level = [name for name, check in plan.checks.items() if check.parent is None]
    checks = [search.check] if search.check else top_level
    wanted = FILTERS[search.filter].matches
    completer = Completer(ledger, pool=False)
    deadline = time.monotonic() + seconds
    matches: list[Match] = []
    for record in ledger.records(search.start):
        completed = list(completer.complete(record))
        by_check = {check: _by_arm(completed, check) for check in checks}
        if met := {check: each for check, each in by_check.items() if wanted(each, plan)}:
            matches.append(Match(record.case, met))
        must_stop = len(matches) >= search.limit or time.monotonic() >= deadline
        if must_stop and record.position + 1 < cases:
            return Page(matches, record.position + 1, cases)
    return Page(matches, None, cases)


def _by_arm(completed: list[Reps], check: str) -> ByArm:
    return {reps.arm: _count(reps, check) for reps in completed if check in reps.results}


def _count(reps: Reps, check: str) -> RepCounts:
    results = reps.results[check]
    scores = [result["score"] for result in results if result["state"] == "measured"]
    finished = [
        (scenario, result)
        for scenario, result in zip(reps.scenarios, results, strict=True)
        if scenario is not None
    ]
    return RepCounts(
        reps=len(results),
        finished=len(finished),
        measured=len(scores),
        passed=sum(result["status"] == "PASS" for result in results),
        errored=sum(bool(task.failure) or result["status"] == "ERROR" for task, result in finished),
        applicable=all(result["state"] != "not_applicable" for result in results),
        spared=reps.stopped,
        mean_score=sum(scores) / len(scores) if scores else None,
    )
