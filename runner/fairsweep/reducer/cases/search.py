"""Finding a run's cases by their words and outcomes, by the rules that the reducer counts with."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile
from typing import Any, NamedTuple

import numpy as np

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.search import case_bodies, cases_like, task_bodies
from fairsweep.reducer.counting import column as marks
from fairsweep.reducer.counting.column import Column
from fairsweep.reducer.counting.comparisons import matchups
from fairsweep.reducer.counting.ranges import ArmResults, ResultReader
from fairsweep.reducer.failures.signs import CaseSigns
from fairsweep.reducer.measures.pairs import live_pairs
from fairsweep.statistics.inference import TIE, Flags, Floats
from fairsweep_definitions.data.encoding import loads_roughly
from fairsweep_definitions.errors import InputError

# How many cases are examined at a time.
BLOCK = 1_000

_LONGEST_QUERY = 200
_TERM = re.compile(r""" "([^"]+)" | '(\S.*?)'(?!\S) | (\S+) """, re.VERBOSE)
# Phones and word processors curl quotes as they are typed, and so do models.
_STRAIGHT = str.maketrans("\u201c\u201d\u201e\xab\xbb\u2018\u2019", '"""""' + "''")
# What JSON may escape, what may be curled, and what SQLite cannot match in either letter case.
_NOT_LITERAL = re.compile(r"""[^ -~]|["'\\]""")


def folded(text: str) -> str:
    """As a search reads it: in lower case, with straight quotes."""
    return text.lower() if text.isascii() else text.lower().translate(_STRAIGHT)


@dataclass(frozen=True)
class CaseQuery:
    """What to look for. With no `check`, `arm` or `reference`, any will do."""

    filter: str = "all"
    check: str | None = None
    arm: str | None = None
    reference: str | None = None
    q: str | None = None
    way: str | None = None

    @property
    def ways(self) -> list[str]:
        """Labels of failure groups, one to a line, of which a failed rep must show one."""
        return (self.way or "").splitlines()

    @property
    def terms(self) -> list[str]:
        """The words and quoted phrases, folded."""
        return ["".join(groups) for groups in _TERM.findall(folded(self.q or ""))]


class CaseSearch:
    """A query on one ledger. Raises InputError if it names what the run does not have."""

    def __init__(self, ledger: Ledger, query: CaseQuery) -> None:
        self._ledger, self.query, self._plan = ledger, query, ledger.plan
        plan = self._plan
        _choose("filter", query.filter, FILTERS)
        _choose("check", query.check, plan.checks)
        _choose("arm", query.arm, plan.arms)
        _choose("arm", query.reference, plan.arms)
        if len(query.q or "") > _LONGEST_QUERY:
            raise InputError(f"a search can have up to {_LONGEST_QUERY} characters")
        # A part can warn without its composite showing it.
        checks = [n for n, c in plan.checks.items() if not c.parent or query.filter == "warned"]
        self.checks = [query.check] if query.check else checks
        controls = [name for name, arm in plan.arms.items() if not arm.live]
        usual = {"leaked": controls, "errored": list(plan.arms)}.get(query.filter, plan.live_arms)
        self.arms = [query.arm] if query.arm else usual
        self.pairs = self._pairs()
        self._results = ResultReader(ledger)

    @property
    def involved(self) -> list[str]:
        """The arms whose results decide what matches."""
        return list(dict.fromkeys([*(reference for _, reference in self.pairs), *self.arms]))

    def blocks(self, start: int, end: int) -> Iterator[list[int]]:
        """The matches from `start` to before `end`, by their places in the case file."""
        for first in range(start, end, BLOCK):
            yield self._positions(first, min(first + BLOCK, end))

    def _positions(self, start: int, end: int) -> list[int]:
        kept: Sequence[int] = range(start, end)
        if self.query.filter != "all":
            met = np.zeros(end - start, dtype=np.bool_)
            for _, _, flags in self._flags(start, end):
                met |= flags
            kept = (np.flatnonzero(met) + start).tolist()
        if self.query.way:
            kept = [position for position in kept if self.failing_so(position)]
        return self._holding_all(kept)

    def failing_so(self, position: int) -> dict[tuple[str, int], list[str]]:
        """The query's ways of failing that each failed (arm, rep) of one case shows, if any."""
        record = next(self._ledger.records(position, self.arms))
        signs = CaseSigns(self._ledger, record)
        return {
            (arm, rep): ways
            for arm, tasks in record.finished_tasks.items()
            for rep, task in tasks.items()
            for check in self.checks
            if task.results.get(check, {}).get("status") in ("FAIL", "WARN")
            if (ways := sorted(signs.of(arm, rep, check).intersection(self.query.ways)))
        }

    def met_at(self, position: int) -> set[tuple[str, str]]:
        """Each (arm, check) on which one case meets the filter."""
        found = self._flags(position, position + 1)
        return {(arm, check) for arm, check, flags in found if flags[0]}

    def _pairs(self) -> list[tuple[str, str]]:
        query, plan = self.query, self._plan
        if query.filter == "leaked":
            claims = {arm: plan.arms[arm].settings.control for arm in self.arms}
            losers = [arm for arm, claim in claims.items() if claim and claim.must == "lose"]
            return [(arm, plan.reference) for arm in losers if plan.reference]
        if not FILTERS[query.filter].is_paired:
            return []
        if query.reference:
            return [(arm, query.reference) for arm in self.arms if arm != query.reference]
        if query.filter == "disagree":
            others = plan.live_arms
            return [(arm, other) for arm in self.arms for other in others if other != arm]
        return [pair for pair in live_pairs(plan) if pair[0] in self.arms]

    def _flags(self, start: int, end: int) -> Iterator[tuple[str, str, Flags]]:
        wanted = FILTERS[self.query.filter]
        read = self._results.read(self.involved, start, end)
        for check in self.checks:
            for arm in self.arms:
                if (column := read[arm].column(check)) is not None:
                    control = self._plan.arms[arm].settings.control
                    sides = list(self._sides(read, arm, check))
                    subject = _Subject(read[arm], column, sides, control.must if control else None)
                    yield arm, check, wanted.matches(subject)

    def _sides(
        self, read: dict[str, ArmResults], arm: str, name: str
    ) -> Iterator[tuple[Column, Column]]:
        """The arm's column beside each reference's. A preference is set against even odds."""
        check, query = self._plan.checks[name], self.query
        others = [other for one, other in self.pairs if one == arm]
        if check.against and query.filter != "disagree":
            others = others if check.ranks or query.reference else [check.against]
            for rival in others:
                duel = read[arm].column(name, rival)
                if duel is not None and (arm, rival) in matchups(self._plan, check):
                    yield duel, duel.at_even_odds()
            return
        for other in others:
            ours, theirs = read[arm].column(name), read[other].column(name)
            if ours is not None and theirs is not None:
                yield ours, theirs

    def _holding_all(self, positions: Sequence[int]) -> list[int]:
        """SQLite rules cases out by the longest term, which saves decoding them."""
        terms = sorted(set(self.query.terms), key=len, reverse=True)
        if not terms:
            return list(positions)
        likely = cases_like(self._ledger, self.arms, positions, _patterns(terms[0]))
        unsure = dict.fromkeys(likely, ("", terms))
        for position, said in self._texts(unsure):
            if position in unsure:
                text, lacking = unsure[position]
                more = folded("\n".join(said))
                text = f"{text}\n{more}"
                if lacking[0] in more:
                    lacking = list(dropwhile(text.__contains__, lacking[1:]))
                if lacking:
                    unsure[position] = text, lacking
                else:
                    del unsure[position]
        return [position for position in likely if position not in unsure]

    def _texts(self, positions: Collection[int]) -> Iterator[tuple[int, list[str]]]:
        """Their words, tools and reasons. A position that leaves `positions` is spared the rest."""
        for position, body in case_bodies(self._ledger, positions):
            case = loads_roughly(body)
            tools = _names(case.get("expected_tools"))
            yield position, [case["id"], case["input"], *case.get("turns", ()), *tools]
        for arm in self.arms:
            for position, body in task_bodies(self._ledger, "outcomes", [arm], positions):
                answer = loads_roughly(body).get("answer") or {}
                yield position, [answer.get("output", ""), *_names(answer.get("tool_calls"))]
        reasons = cache(lambda body: list(filter(None, self.reasons(loads_roughly(body).items()))))
        for position, body in task_bodies(self._ledger, "results", self.arms, positions):
            if said := reasons(body):
                yield position, said

    def reasons(self, results: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[str]:
        """What the query's checks and their parts said of one task."""
        for name, result in results:
            if not self.query.check or f"{name}/".startswith(f"{self.query.check}/"):
                yield result.get("reason", "")
                assertions = result.get("details", {}).get("assertions", {})
                yield from (assertion for assertion, held in assertions.items() if not held)


def _patterns(term: str) -> list[str]:
    """Patterns for LIKE, of which JSON that holds the term matches one."""

    def unless_caseless(found: re.Match[str]) -> str:
        return found[0] if unicodedata.category(found[0]) == "Lo" else "%"

    pattern = f"%{_NOT_LITERAL.sub(unless_caseless, term)}%"
    # A row that holds a lone surrogate is stored with all but ASCII escaped.
    return [pattern] if pattern.isascii() else [pattern, "%\\u%"]


def _names(calls: list[dict[str, Any]] | None) -> list[str]:
    return [call["name"] for call in calls or ()]


def _choose(what: str, name: str | None, known: Iterable[str]) -> None:
    if name is not None and name not in known:
        fix = f"Choose one of: {', '.join(known)}."
        raise InputError(f"this run has no {what} {name!r}", fix=fix)


class _Subject(NamedTuple):
    """One arm on one check, with the arms that it is set against."""

    arm: ArmResults
    column: Column
    sides: list[tuple[Column, Column]]
    must: str | None

    def has(self, *wanted: int) -> Flags:
        return self.column.reps_marked(*wanted) > 0

    def differs(self, test: Callable[[Floats], Flags], of: Callable[[Column], Floats]) -> Flags:
        met = np.zeros(len(self.column), dtype=np.bool_)
        for ours, theirs in self.sides:
            met |= ours.measured & theirs.measured & test(of(ours) - of(theirs))
        return met


def _leaked(subject: _Subject) -> Flags:
    if subject.must == "fail":
        return subject.has(marks.PASSED)
    if subject.must == "pass":
        return subject.has(marks.WARNED, marks.FAILED)
    return subject.differs(lambda lead: lead >= -TIE, Column.case_scores)


class Filter(NamedTuple):
    """An outcome to look for. One that `is_paired` sets an arm against a reference."""

    label: str
    meaning: str
    matches: Callable[[_Subject], Flags]
    is_paired: bool = False


FILTERS = {
    "all": Filter("All", "", lambda it: np.ones_like(it.arm.spared)),
    "failed": Filter(
        "Failed", "A rep failed or warned.", lambda it: it.has(marks.WARNED, marks.FAILED)
    ),
    "warned": Filter(
        "Warned", "A rep warned, on a check or on a part of one.", lambda it: it.has(marks.WARNED)
    ),
    "passed": Filter("Passed", "Every rep passed.", lambda it: it.column.passes == it.column.reps),
    "flaky": Filter(
        "Flaky",
        "An arm passed some reps and not others.",
        lambda it: it.has(marks.PASSED) & it.has(marks.WARNED, marks.FAILED),
    ),
    "regressed": Filter(
        "Regressed",
        "An arm scored below its reference: the losses of a pair.",
        lambda it: it.differs(lambda lead: lead < -TIE, Column.case_scores),
        is_paired=True,
    ),
    "improved": Filter(
        "Improved",
        "An arm scored above its reference: the wins of a pair.",
        lambda it: it.differs(lambda lead: lead > TIE, Column.case_scores),
        is_paired=True,
    ),
    "disagree": Filter(
        "Arms disagree",
        "Two arms passed unequal shares of their reps.",
        lambda it: it.differs(lambda lead: abs(lead) > TIE, lambda arm: arm.passes / arm.reps),
        is_paired=True,
    ),
    "errored": Filter(
        "Errored",
        "An agent crashed, or a provider or a check broke.",
        lambda it: it.arm.unanswered | it.has(marks.ERRORED),
    ),
    "unmeasured": Filter(
        "Not measured",
        "The tasks ran, and a check that applies gave no score.",
        lambda it: it.column.not_measured & ~it.has(marks.PENDING),
    ),
    "leaked": Filter("Leaked", "A control did not do what it must.", _leaked),
    "spared": Filter("Spared", "An arm stopped early, before the case.", lambda it: it.arm.spared),
}
