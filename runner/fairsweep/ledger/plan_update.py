"""Putting a plan into a ledger, new or used, so that only what is missing is left to buy."""

from collections.abc import Mapping
from itertools import chain
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from fairsweep.ledger import identity, vettings
from fairsweep.ledger.counts import PAID_ANSWERS, recount
from fairsweep.ledger.database import BENCHMARKS_KEY
from fairsweep.ledger.journal import BEGUN_ANSWERS
from fairsweep.ledger.writer import BROKEN, LedgerWriter
from fairsweep_definitions.checks.builtin.verifier import NO_REWARD
from fairsweep_definitions.data.cases import Case, shuffled
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.loading.cases import collector_paused
from fairsweep_definitions.loading.replays import Replay
from fairsweep_definitions.planning.benchmark import Benchmark
from fairsweep_definitions.schema.plan import Plan, name_in_run
from fairsweep_workers.coordinator.events import ACCEPTED

OnChange = Literal["refuse", "redo", "keep"]

_MOST_NAMED = 5
_ROWS_IN_AN_INSERT = 200
# They can follow from the gold, and a preference must not be judged against stale ones.
_FORGET_FREE_ANSWERS = (
    "DELETE FROM answers WHERE case_number = ?"
    " AND arm_number IN (SELECT number FROM arms WHERE identity = ?)"
)


class _Version(NamedTuple):
    """A stored arm or case. `stamp` is a digest of what its results were made from."""

    number: int
    identity: str
    stamp: str


class _Change(NamedTuple):
    """A changed arm or case, with the number of paid answers that it outdates."""

    kind: Literal["arm", "case"]
    name: str
    answers: int
    parts: list[str]

    def __str__(self) -> str:
        parts = f"{_listed(self.parts)}; " if self.parts else ""
        return f"{self.kind} {self.name} ({parts}{self.answers:,} answer{'s' * (self.answers > 1)})"


class PlanUpdate:
    """Changes the ledger without committing, so a refusal leaves it as it was."""

    def __init__(self, ledger: LedgerWriter, benchmark: Benchmark, on_change: OnChange) -> None:
        self._ledger, self._benchmark, self._on_change = ledger, benchmark, on_change
        self._outdated: list[_Change] = []
        self._kept: list[_Change] = []

    @collector_paused()
    def apply(self) -> list[str]:
        """Returns the notes that the run must carry."""
        plan = self._benchmark.plan
        if self._ledger.meta("plan") and bool(plan.members) != bool(self._ledger.plan.members):
            problem = "a suite and a single benchmark cannot continue each other's run"
            raise InputError(problem, file=self._ledger.folder, fix="Use another --out.")
        self._ledger.connection.execute("UPDATE cases SET position = NULL, rank = NULL")
        self._ledger.connection.execute("UPDATE arms SET planned = NULL")
        for name, part in self._benchmark.parts.items():
            adoption = _Adoption(self._ledger, name, part, self._on_change)
            adoption.adopt()
            self._outdated += adoption.outdated
            self._kept += adoption.kept
        if self._outdated and self._on_change != "redo":
            self._ledger.connection.rollback()
            raise self._refusal()
        store_plan(self._ledger, plan)
        vettings.forget_outdated(self._ledger)
        recount(self._ledger)
        if self._kept:
            return [f"--keep-answers kept answers from before a change to {_named(self._kept)}."]
        return []

    def _refusal(self) -> InputError:
        ways = ["Pass --redo-changed to buy them again", "use another --out."]
        if self._on_change == "refuse":
            ways.insert(1, "--keep-answers if the change cannot affect them (the run records that)")
        return InputError(
            f"this would discard paid answers. Changed: {_named(self._outdated)}",
            file=self._ledger.folder,
            fix=", or ".join(ways),
        )


class _Adoption:
    """One benchmark's cases and arms, each matched with the stored version that it continues."""

    def __init__(
        self, ledger: LedgerWriter, name: str, part: Benchmark, on_change: OnChange
    ) -> None:
        self._ledger, self._name, self._benchmark, self._on_change = ledger, name, part, on_change
        self._plan, self._execute = part.plan, ledger.connection.execute
        self._earlier = ledger.plan.parts.get(name) if ledger.meta("plan") else None
        self._case_numbers: dict[str, int] = {}
        self._contents: list[str] = []
        self.outdated: list[_Change] = []
        self.kept: list[_Change] = []

    def adopt(self) -> None:
        self._adopt_cases()
        for name in self._plan.arms:
            self._adopt_arm(name)

    def _adopt_cases(self) -> None:
        cases = self._benchmark.cases
        positions = {case.id: position for position, case in enumerate(cases)}
        versions: dict[str, list[_Version]] = {}
        for case_id, *version in self._execute(
            "SELECT id, number, identity, content FROM cases"
            " WHERE benchmark = ? ORDER BY latest DESC",
            (self._name,),
        ):
            versions.setdefault(case_id, []).append(_Version(*version))
        # Numbered in the order of work, so that a new run's rows are written at its tables' ends.
        for rank, case in enumerate(shuffled(cases, self._plan.definition.seed)):
            body = case.model_dump(exclude_defaults=True)
            seen = identity.case_identity(self._plan, case)
            content = identity.case_content(self._plan, case.id, body)
            found = self._version_of_case(case, seen, versions.get(case.id, []))
            if found and found.stamp != content:
                self._execute("DELETE FROM scenarios WHERE case_number = ?", (found.number,))
                self._execute(_FORGET_FREE_ANSWERS, (found.number, identity.FREE))
            number = found.number if found else None
            cursor = self._execute(
                "INSERT OR REPLACE INTO cases"
                " (number, benchmark, id, identity, content, position, rank, body)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (number, self._name, case.id, seen, content, positions[case.id], rank, dumps(body)),
            )
            self._case_numbers[case.id] = cursor.lastrowid or 0
            self._contents.append(content)

    def _version_of_case(self, case: Case, seen: str, versions: list[_Version]) -> _Version | None:
        """The stored version whose answers the case takes. The latest comes first."""
        found = next((version for version in versions if version.identity == seen), None)
        if not versions or found is versions[0]:
            return found
        latest = versions[0]
        (body,) = self._execute(
            "SELECT body FROM cases WHERE number = ?", (latest.number,)
        ).fetchone()
        self._execute("UPDATE cases SET latest = 0 WHERE number = ?", (latest.number,))
        answers = self._paid_for("latest AND case_number = ?", latest.number)
        before = identity.case_shape(self._earlier or self._plan, Case.model_validate(loads(body)))
        parts = _differences(before, identity.case_shape(self._plan, case))
        return latest if self._is_kept(_Change("case", case.id, answers, parts)) else found

    def _adopt_arm(self, name: str) -> None:
        arm, shaped_by = self._plan.arms[name], identity.arm_identity(self._plan, name)
        found = self._version_of_arm(name, shaped_by)
        stamp = identity.scoring_stamp(self._plan, name, self._benchmark.folder, self._contents)
        in_run = name_in_run(self._name, name)
        self._execute("UPDATE arms SET latest = 0 WHERE name = ?", (in_run,))
        cursor = self._execute(
            "INSERT OR REPLACE INTO arms (number, name, identity, scoring, planned)"
            " VALUES (?, ?, ?, ?, 0)",
            (found.number if found else None, in_run, shaped_by, stamp),
        )
        number = cursor.lastrowid or 0
        if helpers := identity.helper_identities(self._plan, name):
            self._ledger.set_meta(f"helpers:{number}", self._helpers_of(number) | helpers)
        if found and found.stamp != stamp:
            for table in ("scenarios",) if arm.paid else ("scenarios", "answers"):
                self._execute(f"DELETE FROM {table} WHERE arm_number = ?", (number,))
        if arm.kind.recorded:
            self._store_replay(number, self._benchmark.replays[name])

    def _version_of_arm(self, name: str, shaped_by: str) -> _Version | None:
        """The stored version whose answers the arm takes."""
        rows = self._execute(
            "SELECT number, identity, scoring FROM arms WHERE name = ? ORDER BY latest DESC",
            (name_in_run(self._name, name),),
        )
        versions = [_Version(*row) for row in rows]
        alike = (version for version in versions if version.identity == shaped_by)
        found = next((each for each in alike if not self._changed_helpers(name, each)), None)
        if not versions or found is versions[0]:
            return found
        latest = versions[0]
        answers = self._paid_for("number = ?", latest.number)
        parts = [f"the model {alias}" for alias in self._changed_helpers(name, latest)]
        if self._earlier and name in self._earlier.arms:
            before = identity.arm_shape(self._earlier, name)
            parts += _differences(before, identity.arm_shape(self._plan, name))
        change = _Change("arm", name, answers, parts)
        return latest if self._is_kept(change, can_be=self._plan.arms[name].paid) else found

    def _paid_for(self, condition: str, number: int) -> int:
        """How many answers, whole or begun, have been bought."""
        queries = (f"{query} AND {condition}" for query in (PAID_ANSWERS, BEGUN_ANSWERS))
        return sum(self._execute(query, (number,)).fetchone()[0] for query in queries)

    def _helpers_of(self, arm_number: int) -> dict[str, str]:
        return self._ledger.meta(f"helpers:{arm_number}") or {}

    def _changed_helpers(self, name: str, version: _Version) -> list[str]:
        """The other models that this version's agent has called, and that have changed since."""
        called = self._execute(
            "SELECT DISTINCT model FROM spend WHERE arm_number = ? AND purpose = 'agent'",
            (version.number,),
        )
        before, now = self._helpers_of(version.number), identity.helper_identities(self._plan, name)
        shared = before.keys() & now.keys()
        return [alias for (alias,) in called if alias in shared and before[alias] != now[alias]]

    def _is_kept(self, change: _Change, *, can_be: bool = True) -> bool:
        """Note a change, if it outdates paid answers, and say whether they are to be kept."""
        if not change.answers:
            return False
        is_kept = can_be and self._on_change == "keep"
        named = change._replace(name=name_in_run(self._name, change.name))
        (self.kept if is_kept else self.outdated).append(named)
        return is_kept

    def _store_replay(self, arm_number: int, replay: Replay) -> None:
        self._execute("DELETE FROM replays WHERE arm_number = ?", (arm_number,))
        numbers = self._case_numbers
        insert = "INSERT INTO replays (case_number, arm_number, rep, body) VALUES "
        values = f"(?, {arm_number}, ?, ?)"
        for cases, reps, bodies in replay.chunks():
            # A case outside the plan has no number.
            # sqlite3 looks for an adapter for each `bytes`, and for no `bytearray`.
            rows = zip(map(numbers.get, cases), reps, map(bytearray, bodies), strict=True)
            # In the key's order and many to a statement, they go in twice as fast.
            ordered = sorted(filter(itemgetter(0), rows), key=itemgetter(0))
            for start in range(0, len(ordered), _ROWS_IN_AN_INSERT):
                some = ordered[start : start + _ROWS_IN_AN_INSERT]
                self._execute(insert + ",".join([values] * len(some)), [*chain(*some)])


def store_plan(ledger: LedgerWriter, plan: Plan) -> None:
    ledger.set_meta("plan", plan.model_dump(mode="json", exclude_defaults=True))
    if plan.members:
        ledger.set_meta(BENCHMARKS_KEY, list(plan.members))
    ledger.plan = plan
    vars(ledger).pop("arm_numbers", None)


def clear_scores(ledger: LedgerWriter) -> None:
    """Have every stored answer scored again. A task that was given up has none, and stays so."""
    ledger.connection.execute(
        "DELETE FROM scenarios WHERE (case_number, arm_number, rep)"
        " IN (SELECT case_number, arm_number, rep FROM answers)"
    )
    recount(ledger)


def clear_errors(ledger: LedgerWriter) -> None:
    """Make errored tasks pending. Good answers and rulings stay, and so do wrong ones."""
    vettings.forget_broken(ledger)
    for statement in (
        # The reply at which a simulated user broke off would only break it off again.
        "UPDATE calls SET reusable = 0 WHERE rowid IN (SELECT max(calls.rowid) FROM answers"
        " CROSS JOIN calls USING (case_number, arm_number, rep) WHERE failure = 'user'"
        " GROUP BY case_number, arm_number, rep)",
        # A batch's errors are served like replies.
        "UPDATE calls SET reusable = 0 WHERE reusable"
        f" AND id IN (SELECT id FROM receipts WHERE status NOT IN {ACCEPTED})",
        f"DELETE FROM answers WHERE failure IN {BROKEN}",
        # The tests need the agent's container, which its journal makes again.
        "DELETE FROM answers WHERE (case_number, arm_number, rep)"
        f" IN (SELECT case_number, arm_number, rep FROM scenarios WHERE error = '{NO_REWARD}')",
        "UPDATE calls SET reusable = 0 WHERE (case_number, arm_number, rep, ruling)"
        " IN (SELECT case_number, arm_number, rep, key FROM rulings WHERE fault IS NOT NULL)",
        "DELETE FROM rulings WHERE fault IS NOT NULL",
        "UPDATE calls SET reusable = 0 WHERE ruling IN (SELECT key FROM rephrasings WHERE failed)",
        "DELETE FROM rephrasings WHERE failed",
        "DELETE FROM scenarios WHERE error IS NOT NULL",
        "UPDATE mishaps SET deaths = 0",
    ):
        ledger.connection.execute(statement)
    recount(ledger)


def _differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [key for key in {**before, **now} if before.get(key) != now.get(key)]


def _named(changes: list[_Change]) -> str:
    return _listed([str(change) for change in sorted(changes)])


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
