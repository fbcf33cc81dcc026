"""Putting a plan into a ledger, new or used, so that only what is missing is left to buy."""

from collections import Counter
from typing import Literal

from fairsweep.ledger.identity import arm_identity, case_identity, model_identity, scoring_stamp
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.writer import BROKEN, LedgerWriter
from fairsweep_definitions.benchmark import Benchmark
from fairsweep_definitions.encoding import digest, dumps
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.loading.replays import read_replay
from fairsweep_definitions.order import shuffled
from fairsweep_definitions.plan import Plan

OnChange = Literal["refuse", "redo", "keep"]

_PAID_ANSWERS = (
    "SELECT count(*) FROM answers JOIN arms ON number = arm_number"
    f" WHERE identity != 'free' AND coalesce(failure, '') NOT IN {BROKEN}"
)
_NAMED = 5


class Adoption:
    """Changes the ledger without committing, so a refusal leaves it as it was."""

    def __init__(self, ledger: LedgerWriter, benchmark: Benchmark, on_change: OnChange) -> None:
        self._ledger, self._benchmark, self._on_change = ledger, benchmark, on_change
        self._plan, self._execute = benchmark.plan, ledger.connection.execute
        self._earlier = ledger.plan if ledger.meta("plan") else None
        self._case_numbers: dict[str, int] = {}
        self._contents: list[str] = []
        self._changed: list[str] = []

    def apply(self) -> list[str]:
        """Returns the notes that the run must carry."""
        self._adopt_cases()
        self._execute("UPDATE arms SET planned = NULL")
        for name in self._plan.arms:
            self._adopt_arm(name)
        changed = self._listed(self._changed)
        if self._changed and self._on_change == "refuse":
            self._ledger.connection.rollback()
            raise InputError(
                f"this would discard paid answers. Changed: {changed}",
                file=self._ledger.folder,
                fix="Pass --redo-changed to buy them again, or --keep-answers if the change"
                " cannot affect them (the run records that), or use another --out.",
            )
        store_plan(self._ledger, self._plan)
        recount(self._ledger)
        if self._changed and self._on_change == "keep":
            return [f"--keep-answers kept answers that were made before a change to: {changed}."]
        return []

    def _adopt_cases(self) -> None:
        cases, seed = self._benchmark.cases, self._plan.definition.seed
        ranks = {case.id: rank for rank, case in enumerate(shuffled(cases, seed))}
        rows = self._execute("SELECT id, identity, number, content, latest FROM cases").fetchall()
        versions = {(row[0], row[1]): (row[2], row[3]) for row in rows}
        latest = {row[0]: row[2] for row in rows if row[4]}
        self._execute("UPDATE cases SET position = NULL, rank = NULL")
        # Numbered in the order of work, so that a new run's rows are written at its tables' ends.
        for position, case in sorted(enumerate(cases), key=lambda pair: ranks[pair[1].id]):
            body = case.model_dump(exclude_defaults=True)
            identity, content = case_identity(self._plan, case), digest(body)
            number, stored_content = versions.get((case.id, identity), (None, None))
            previous = latest.get(case.id, number)
            if previous != number:
                self._execute("UPDATE cases SET latest = 0 WHERE number = ?", (previous,))
                if self._is_kept(f"case {case.id}", "case_number", previous):
                    number, stored_content = previous, None
            if number is not None and content != stored_content:
                self._execute("DELETE FROM scenarios WHERE case_number = ?", (number,))
            cursor = self._execute(
                "INSERT OR REPLACE INTO cases VALUES (?, ?, ?, ?, 1, ?, ?, ?)",
                (number, case.id, identity, content, position, ranks[case.id], dumps(body)),
            )
            self._case_numbers[case.id] = cursor.lastrowid or 0
            self._contents.append(content)

    def _adopt_arm(self, name: str) -> None:
        arm, identity = self._plan.arms[name], arm_identity(self._plan, name)
        rows = self._execute(
            "SELECT number, identity, scoring FROM arms WHERE name = ? ORDER BY latest DESC",
            (name,),
        ).fetchall()
        same = (row for row in rows if row[1] == identity and self._helpers_are_same(row[0]))
        found = next(same, None)
        if rows and found is not rows[0] and self._is_kept(f"arm {name}", "arm_number", rows[0][0]):
            found = rows[0] if arm.paid else found
        number, stored_stamp = (found[0], found[2]) if found else (None, None)
        stamp = scoring_stamp(self._plan, name, self._benchmark.folder, self._contents)
        self._execute("UPDATE arms SET latest = 0 WHERE name = ?", (name,))
        number = self._execute(
            "INSERT OR REPLACE INTO arms VALUES (?, ?, ?, ?, 1, 0, 0, 0)",
            (number, name, identity, stamp),
        ).lastrowid
        if found and stamp != stored_stamp:
            for table in ("scenarios",) if arm.paid else ("scenarios", "answers"):
                self._execute(f"DELETE FROM {table} WHERE arm_number = ?", (number,))
        if arm.settings.replay:
            self._store_replay(number or 0, arm.settings.replay)

    def _helpers_are_same(self, arm_number: int) -> bool:
        """Whether the other models that this arm's agent has called are as they were."""
        called = self._execute(
            "SELECT model FROM spend WHERE arm_number = ? AND purpose = 'agent'", (arm_number,)
        )
        before, now = self._earlier.models if self._earlier else {}, self._plan.models
        return all(
            model_identity(before[name]) == model_identity(now[name])
            for (name,) in called
            if name in before and name in now
        )

    def _is_kept(self, what: str, column: str, number: int | None) -> bool:
        """Note a change that leaves paid answers behind, and say whether they are to be kept."""
        (count,) = self._execute(f"{_PAID_ANSWERS} AND {column} = ?", (number,)).fetchone()
        if count:
            self._changed.append(f"{what} ({count:,} answer{'s' * (count != 1)})")
        return bool(count) and self._on_change == "keep"

    def _store_replay(self, arm_number: int, path: str) -> None:
        self._execute("DELETE FROM replays WHERE arm_number = ?", (arm_number,))
        rows = read_replay(self._benchmark.folder / path, self._case_numbers)
        self._ledger.connection.executemany(
            "INSERT INTO replays VALUES (?, ?, ?, ?)",
            (
                (
                    self._case_numbers[case],
                    arm_number,
                    rep,
                    dumps(answer.model_dump(exclude_defaults=True)),
                )
                for case, rep, answer in rows
            ),
        )

    @staticmethod
    def _listed(names: list[str]) -> str:
        arms_first = sorted(names, key=lambda name: not name.startswith("arm "))
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        return ", ".join(arms_first[:_NAMED]) + more


def store_plan(ledger: LedgerWriter, plan: Plan) -> None:
    ledger.set_meta("plan", plan.model_dump(mode="json", exclude_defaults=True))
    ledger.plan = plan
    vars(ledger).pop("arm_numbers", None)


def clear_errors(ledger: LedgerWriter) -> None:
    """Make errored tasks pending. Good answers and rulings stay, and so do wrong ones."""
    for statement in (
        f"DELETE FROM answers WHERE failure IN {BROKEN}",
        "DELETE FROM rulings WHERE fault IS NOT NULL",
        "DELETE FROM scenarios WHERE error IS NOT NULL",
        "UPDATE mishaps SET deaths = 0",
    ):
        ledger.connection.execute(statement)
    recount(ledger)


def recount(ledger: LedgerWriter) -> None:
    """Count each arm's planned, done and errored tasks afresh."""
    errors: Counter[str] = Counter()
    for name, count in count_rows(ledger, "scenarios", "error").items():
        arm = ledger.plan.arms[name]
        cases = ledger.case_count() if arm.sample is None else len(arm.sample)
        done = count.pop(None, 0)
        errors.update({str(cause): tasks for cause, tasks in count.items()})
        ledger.connection.execute(
            "UPDATE arms SET planned = ?, done = ?, errored = ? WHERE number = ?",
            (cases * arm.reps, done, count.total(), ledger.arm_numbers[name]),
        )
    ledger.set_meta("errors", dict(errors))


def count_rows(ledger: Ledger, table: str, column: str) -> dict[str, Counter[str | None]]:
    """For each arm, how many of its planned tasks have a row in `table`, by a column's value."""
    counts: dict[str, Counter[str | None]] = {}
    for name, arm in ledger.plan.arms.items():
        sample = dumps(sorted(arm.sample)).decode() if arm.sample is not None else None
        rows = ledger.connection.execute(
            f"SELECT {column}, count(*) FROM cases CROSS JOIN {table} ON case_number = number"
            " WHERE +position >= 0 AND arm_number = :arm AND rep <= :reps"
            " AND (:sample IS NULL OR +id IN (SELECT value FROM json_each(:sample))) GROUP BY 1",
            {"arm": ledger.arm_numbers[name], "reps": arm.reps, "sample": sample},
        )
        counts[name] = Counter(dict(rows))
    return counts
