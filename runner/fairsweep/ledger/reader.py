"""Reading a ledger, whether or not a scheduler is writing it."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from fairsweep.ledger import older
from fairsweep.ledger.database import (
    BENCHMARKS_KEY,
    LEDGER_FILE,
    find_benchmark,
    narrow_to,
    open_for_reading,
)
from fairsweep.ledger.lock import has_scheduler
from fairsweep.ledger.records import (
    DECISIONS_KEY,
    CaseRecord,
    Decisions,
    FinishedTask,
    Progress,
    RunState,
    Spend,
)
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.errors import InputError
from fairsweep_workers.coordinator.events import NANO
from fairsweep_workers.coordinator.stop_causes import StopCause

if TYPE_CHECKING:
    from fairsweep_definitions.data.cases import Case
    from fairsweep_definitions.data.outcomes import Outcome
    from fairsweep_definitions.schema.plan import Plan


class Ledger:
    """The current plan's part of a ledger. Use one from one thread at a time.

    A suite's cases are read through its `parts`, each of which reads as a run of its own.
    """

    adds_reward_parts = True

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self.connection = connection
        self.folder = self.run_folder = folder

    @classmethod
    def open(cls, run: str | Path) -> "Ledger":
        """A run, or one benchmark of a suite, as in `RUN/gsm8k`."""
        folder, benchmark = find_benchmark(run)
        if benchmark:
            return _Member(folder, benchmark)
        ledger = cls(open_for_reading(folder / LEDGER_FILE), folder)
        if ledger.meta("state") is None:
            ledger.close()
            raise InputError("this run never started", file=folder, fix="Run it again.")
        return ledger

    @property
    def benchmarks(self) -> list[str]:
        """A suite's members. Any other run has none."""
        return self.meta(BENCHMARKS_KEY) or []

    def parts(self) -> Iterator[tuple[str, "Ledger"]]:
        """As the plan's `parts`. A member shows what is committed, and is open for its turn."""
        if not self.benchmarks:
            yield "", self
        for name in self.benchmarks:
            with _Member(self.folder, name) as member:
                yield name, member

    def require_one_benchmark(self) -> None:
        if names := self.benchmarks:
            raise InputError(
                f"this run is a suite, of {', '.join(names)}",
                file=self.folder,
                fix=f"Name one of them, as in {self.folder / names[0]}.",
            )

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Within this, every read sees the ledger at one moment."""
        self.connection.execute("SAVEPOINT snapshot")
        try:
            yield
        finally:
            self.connection.execute("RELEASE snapshot")

    def meta(self, key: str) -> Any:
        row = self.connection.execute("SELECT body FROM meta WHERE key = ?", (key,)).fetchone()
        return loads(row[0]) if row else None

    @cached_property
    def plan(self) -> "Plan":
        from fairsweep_definitions.schema.plan import Plan

        plan = older.plan(Plan.model_validate(self.meta("plan")))
        if plan.workspace.tasks and self.adds_reward_parts:
            from fairsweep.ledger.rewards import with_reward_parts

            return with_reward_parts(plan, self.connection)
        return plan

    @cached_property
    def arm_numbers(self) -> dict[str, int]:
        return dict(self.connection.execute("SELECT name, number FROM arms WHERE planned >= 0"))

    def state(self) -> RunState:
        alive = has_scheduler(self.run_folder)
        state = RunState(**self.meta("state"))
        if state.status == "running" and not alive:
            state.status, state.stop_cause = "stopped", StopCause.SCHEDULER_GONE
        return state

    def progress(self) -> dict[str, Progress]:
        """The count of tasks for each arm."""
        rows = self.connection.execute(
            "SELECT name, planned, done, errored FROM arms WHERE planned >= 0 ORDER BY number"
        )
        # An arm stops with all its earlier cases finished, so all that it lacks was spared.
        stops = self.decisions().stops
        return {
            name: Progress(planned, done, errored, planned - done - errored if name in stops else 0)
            for name, planned, done, errored in rows
        }

    def decisions(self) -> Decisions:
        return Decisions.from_stored(self.meta(DECISIONS_KEY))

    def tasks(self) -> dict[str, int]:
        """The result document's `tasks`."""
        arms = self.progress().values()
        names = ("planned", "done", "errored", "pending", "spared")
        return {name: sum(getattr(arm, name) for arm in arms) for name in names}

    def spend(self, arm_number: int | None = None) -> list[Spend]:
        """All that the run has bought, for arms that have since changed or left too."""
        rows = self.connection.execute(
            "SELECT name, purpose, model, answered_by, status, sends, cost, unconfirmed, unpriced,"
            " wasted FROM spend JOIN arms ON number = arm_number WHERE sends > 0"
            " AND number = coalesce(?, number)",
            (arm_number,),
        )
        return [Spend(*row) for row in rows]

    def cost(self) -> dict[str, Any]:
        """The result document's `cost`."""
        spend = self.spend()
        # An allowance that no scheduler is watching may have been spent without a receipt.
        unwatched = "('lost')" if self.state().status == "running" else "('lost', 'open')"
        (unaccounted,) = self.connection.execute(
            "SELECT coalesce(sum(max(granted - charged, 0)), 0) FROM epochs"
            f" WHERE state IN {unwatched}"
        ).fetchone()
        unconfirmed, settled = sum(row.unconfirmed for row in spend) + unaccounted, self.settled()
        billed, reserved = self.meta("billed_of_reserved") or (0, 0)
        # Unconfirmed sends are taken to have cost the same share of their reservations as others.
        likely = round(unconfirmed * min(billed / reserved, 1)) / NANO if reserved else None
        return {
            "total_usd": (sum(row.cost for row in spend) + settled) / NANO,
            "agent_usd": sum(row.cost for row in spend if row.purpose == "agent") / NANO,
            "judge_usd": sum(row.cost for row in spend if row.purpose == "judge") / NANO,
            "user_usd": sum(row.cost for row in spend if row.purpose == "user") / NANO,
            "rephraser_usd": sum(row.cost for row in spend if row.purpose == "rephraser") / NANO,
            "wasted_usd": sum(row.wasted for row in spend) / NANO,
            "unconfirmed_usd": unconfirmed / NANO,
            "unconfirmed_likely_usd": likely if unconfirmed else 0.0,
            "settled_usd": settled / NANO,
            "unpriced_calls": sum(row.unpriced for row in spend),
        }

    def settled(self) -> int:
        """The nano-dollars that a user has said unconfirmed sends cost."""
        return self.meta("settled") or 0

    def case_counts(self) -> dict[str, int]:
        """By benchmark, as the plan's `parts` name them."""
        query = "SELECT benchmark, count(*) FROM cases WHERE position >= 0 GROUP BY 1"
        return dict(self.connection.execute(query)) if self.benchmarks else {"": self.case_count()}

    def case_count(self) -> int:
        if self.benchmarks:
            return sum(self.case_counts().values())
        (last,) = self.connection.execute("SELECT max(position) FROM cases").fetchone()
        return 0 if last is None else int(last) + 1

    def records(self, start: int = 0, arms: Collection[str] | None = None) -> Iterator[CaseRecord]:
        """Stream the cases from `start`, with the finished tasks of `arms` (default: all)."""
        return self._records("position >= ? ORDER BY position", [start], arms)

    def numbered_records(
        self, numbers: Iterable[int], arms: Collection[str]
    ) -> Iterator[CaseRecord]:
        return self._records("number = ?", numbers, arms)

    def record(self, case_id: str) -> CaseRecord | None:
        return next(self._records("id = ? AND position >= 0", [case_id], None), None)

    def case_id_at(self, position: int) -> str:
        query = "SELECT id FROM cases WHERE position = ?"
        return str(self.connection.execute(query, (position,)).fetchone()[0])

    def cases_in_order(self) -> list[tuple[int, str]]:
        """Each planned case's number and id, in the seeded order."""
        query = "SELECT number, id FROM cases WHERE rank >= 0 ORDER BY rank"
        return self.connection.execute(query).fetchall()

    def cases_in_turns(self) -> list[tuple[int, str, str]]:
        """The same with their benchmarks: the first case of each, then the second, and so on."""
        query = "SELECT number, id, benchmark FROM cases WHERE rank >= 0 ORDER BY rank, benchmark"
        return self.connection.execute(query).fetchall()

    def finished_reps(self, case_number: int) -> set[tuple[int, int]]:
        """The (arm number, rep) of each finished task of a case."""
        query = "SELECT arm_number, rep FROM scenarios WHERE case_number = ?"
        return set(self.connection.execute(query, (case_number,)))

    def outcomes(self, case_id: str) -> dict[tuple[str, int], "Outcome"]:
        """A case's stored outcomes by (arm, rep), those of tasks that are still pending too."""
        from fairsweep_definitions.data.outcomes import Outcome

        return {
            (arm, rep): Outcome.model_validate(older.outcome(loads(body)))
            for arm, rep, body in self._rows_of_case(case_id, "answers", "item.body")
        }

    def receipts(self, case_id: str) -> list[dict[str, Any]]:
        """A case's receipts, oldest first.

        Each has arm, rep, purpose, model, status, cost_usd, unconfirmed_usd and wasted, and where
        known check, answered_by, sent_at, latency_ms, http_status, usage, its tokens and error.
        """
        columns = "purpose, model, status, cost, unconfirmed, unpriced, wasted, item.body"
        rows = self._rows_of_case(case_id, "receipts", columns)
        receipts = (
            loads(body)
            | {"arm": arm, "rep": rep, "purpose": purpose, "model": model, "status": status}
            | {"cost_usd": None if unpriced else cost / NANO, "wasted": bool(wasted)}
            | {"unconfirmed_usd": unconfirmed / NANO}
            for arm, rep, purpose, model, status, cost, unconfirmed, unpriced, wasted, body in rows
        )
        return [older.receipt(receipt, self.plan) for receipt in receipts]

    def _rows_of_case(self, case_id: str, table: str, columns: str) -> sqlite3.Cursor:
        return self.connection.execute(
            f"SELECT arms.name, rep, {columns} FROM cases"
            f" CROSS JOIN {table} AS item ON case_number = cases.number"
            " CROSS JOIN arms ON arms.number = arm_number"
            " WHERE cases.id = ? AND +position >= 0 AND planned >= 0 ORDER BY item.rowid",
            (case_id,),
        )

    def _records(
        self, condition: str, values: Iterable[int | str], arms: Collection[str] | None
    ) -> Iterator[CaseRecord]:
        from fairsweep_definitions.data.cases import Case

        self.require_one_benchmark()
        stops = self.decisions().stops
        query = f"SELECT number, position, rank, content, body FROM cases WHERE {condition}"
        for value in values:
            for number, position, rank, content, body in self.connection.execute(query, (value,)):
                case = Case.model_validate(loads(body))
                stopped = frozenset(arm for arm, stop in stops.items() if stop.cases <= rank)
                finished_tasks = self._finished_tasks(number, case, arms)
                yield CaseRecord(position, content, case, finished_tasks, rank, stopped)

    def _finished_tasks(
        self, number: int, case: "Case", arms: Collection[str] | None
    ) -> dict[str, dict[int, FinishedTask]]:
        wanted = {
            self.arm_numbers[name]: (name, arm.reps)
            for name, arm in self.plan.arms.items()
            if (arms is None or name in arms) and (arm.sample is None or case.id in arm.sample)
        }
        finished_tasks: dict[str, dict[int, FinishedTask]] = {
            name: {} for name, _ in wanted.values()
        }
        rows = self.connection.execute(
            "SELECT arm_number, rep, error, failure, cut_off, output_digest, latency_ms, cost_usd,"
            " results FROM scenarios WHERE case_number = ?",
            (number,),
        )
        for arm_number, rep, error, failure, cut_off, output, latency, cost, results in rows:
            name, reps = wanted.get(arm_number, ("", 0))
            if rep <= reps:
                finished_tasks[name][rep] = FinishedTask(
                    error, failure, bool(cut_off), output, latency, cost, loads(results)
                )
        return finished_tasks


class _Member(Ledger):
    """One benchmark of a suite. Its `folder`, inside the run's, is for its labels and result."""

    def __init__(self, run_folder: Path, name: str) -> None:
        super().__init__(open_for_reading(run_folder / LEDGER_FILE), run_folder / name)
        self.run_folder, self._name = run_folder, name
        if name not in (names := super().meta(BENCHMARKS_KEY) or []):
            self.close()
            fix = f"Name one of: {', '.join(names)}."
            raise InputError("the run has no such benchmark", file=self.folder, fix=fix)
        narrow_to(self.connection, name)

    def meta(self, key: str) -> Any:
        if key == "plan":
            return super().meta(key)["members"][self._name]["plan"]
        return None if key in (BENCHMARKS_KEY, "settled") else super().meta(key)

    def state(self) -> RunState:
        state = super().state()
        state.id, state.name = f"{state.id}/{self._name}", self._name
        state.notes, state.budget_usd = [], None
        if state.status == "stopped" and not self.tasks()["pending"]:
            state.status, state.stop_cause, state.stop_detail = "finished", None, ""
        return state
