"""Writing events into the ledger. Only the scheduler does, under its lock."""

import dataclasses
import sqlite3
import time
from collections import Counter
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

from fairsweep.ledger.database import LEDGER_FILE, open_for_writing
from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import RunState
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.data.outcomes import INSTRUMENT_FAILURES
from fairsweep_workers.coordinator.events import LOST, Answered, Finished, Receipt, Ruled

TASK = "case_number = ? AND arm_number = ? AND rep = ?"
BROKEN = "({})".format(", ".join(f"'{kind}'" for kind in sorted(INSTRUMENT_FAILURES)))
USABLE = f"coalesce(failure, '') NOT IN {BROKEN}"
_FOR_THE_ANSWER = "purpose NOT IN ('judge', 'rephraser')"
_STILL_OF_USE = (
    f"SELECT value FROM answers, json_each(served) WHERE {TASK} AND {USABLE} UNION ALL"
    f" SELECT id FROM calls WHERE {TASK} AND reusable"
    f" AND NOT EXISTS (SELECT 1 FROM answers WHERE {TASK})"
)
_TASK_COLUMNS = ("case_number", "arm_number", "rep")
_RECEIPT_COLUMNS = ("id", "offer", "epoch", "purpose", "status", "cost", "unconfirmed", "unpriced")
_FINISHED_COLUMNS = ("error", "failure", "cut_off", "output_digest", "latency_ms", "cost_usd")
_receipt_values, _finished_values = itemgetter(*_RECEIPT_COLUMNS), itemgetter(*_FINISHED_COLUMNS)


@lru_cache
def _insert(table: str, columns: tuple[str, ...], on_conflict: str) -> str:
    values = ", ".join("?" * len(columns))
    statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})"
    return f"{statement} ON CONFLICT {on_conflict}" if on_conflict else statement


# Every task runs these, so they are written once.
_ADD_RECEIPT = _insert(
    "receipts",
    (*_TASK_COLUMNS, *_RECEIPT_COLUMNS, "model", "answered_by", "wasted", "body"),
    "(id) DO NOTHING",
)
_ADD_ANSWER = _insert(
    "answers",
    (*_TASK_COLUMNS, "offer", "failure", "served", "body"),
    "(case_number, arm_number, rep) DO UPDATE"
    " SET offer = excluded.offer, failure = excluded.failure, body = excluded.body,"
    f" served = excluded.served WHERE iif(answers.failure IN {BROKEN}, ?, ?)",
)
_ADD_RULING = _insert(
    "rulings",
    (*_TASK_COLUMNS, "key", "fault", "body"),
    "(case_number, arm_number, rep, key) DO UPDATE SET fault = NULL, body = excluded.body"
    " WHERE rulings.fault IS NOT NULL AND excluded.fault IS NULL",
)
_ADD_FINISHED = _insert("scenarios", (*_TASK_COLUMNS, *_FINISHED_COLUMNS, "results"), "DO NOTHING")
_HAS_OTHER_RECEIPTS = f"SELECT 1 FROM receipts WHERE {TASK} AND offer != ?"


class TaskKey(NamedTuple):
    case: int
    arm: int
    rep: int

    def __str__(self) -> str:
        return f"{self.case}:{self.arm}:{self.rep}"

    @staticmethod
    @lru_cache(maxsize=4096)  # each of a task's events names it
    def parse(task: str) -> "TaskKey":
        return TaskKey(*map(int, task.split(":")))


class Epoch(NamedTuple):
    number: int
    server: str
    granted: int


class LedgerWriter(Ledger):
    """Nothing is durable until `commit`. The counts of tasks are kept in the same transaction."""

    adds_reward_parts = False  # its plan is the one that is stored, and given to workers

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(open_for_writing(folder / LEDGER_FILE), folder)

    def commit(self) -> None:
        self.connection.commit()

    def insert(self, table: str, row: dict[str, Any], on_conflict: str = "") -> sqlite3.Cursor:
        """Add a row, by its columns' names. `on_conflict` is the SQL after `ON CONFLICT`."""
        return self.connection.execute(_insert(table, tuple(row), on_conflict), (*row.values(),))

    def set_meta(self, key: str, value: object) -> None:
        row = {"key": key, "body": dumps(value)}
        self.insert("meta", row, "(key) DO UPDATE SET body = excluded.body")

    def set_state(self, state: RunState) -> None:
        state.updated_at = time.time()
        self.set_meta("state", dataclasses.asdict(state))

    def add_receipt(self, receipt: Receipt, *, late: bool) -> None:
        """A `late` one, from a lease that has ended, takes the place of its stand-in."""
        if late and receipt["status"] != LOST:
            self.connection.execute(
                "DELETE FROM receipts WHERE id = ? AND status = ?", (receipt["id"], LOST)
            )
        task, body = TaskKey.parse(receipt["task"]), receipt["body"]
        models = _storable(receipt["model"]), _storable(body.get("answered_by", ""))
        row = (*task, *_receipt_values(receipt), *models, 0, dumps(body))
        self.connection.execute(_ADD_RECEIPT, row)

    def add_answer(self, event: Answered, *, current: bool) -> None:
        """Any answer outranks an outage. Between equals, the task's current offer decides."""
        is_usable = event["failure"] not in INSTRUMENT_FAILURES
        task, body = TaskKey.parse(event["task"]), dumps(event["outcome"])
        served = dumps(event["served"]).decode() if event.get("served") else None
        row = (*task, event["offer"], event["failure"], served, body)
        self.connection.execute(_ADD_ANSWER, (*row, current or is_usable, current and is_usable))

    def has_usable_answer(self, task: TaskKey) -> bool:
        query = f"SELECT 1 FROM answers WHERE {TASK} AND {USABLE}"
        return self.connection.execute(query, task).fetchone() is not None

    def add_ruling(self, event: Ruled) -> None:
        """The first ruling stands, unless it is a fault. One bought again was wasted."""
        place, ruling = (*TaskKey.parse(event["task"]), event["key"]), event["ruling"]
        row = (*place, ruling["fault"], dumps(ruling | {"receipts": event["receipts"]}))
        if not self.connection.execute(_ADD_RULING, row).rowcount:
            query = f"SELECT body FROM rulings WHERE {TASK} AND key = ?"
            (body,) = self.connection.execute(query, place).fetchone()
            if loads(body).get("receipts") != event["receipts"]:
                self.mark_wasted(event["receipts"])

    def add_finished_tasks(self, events: list[Finished]) -> None:
        counts: Counter[tuple[int, bool]] = Counter()
        errors: Counter[str] = Counter()
        for event in events:
            task = TaskKey.parse(event["task"])
            row = (*task, *_finished_values(event), dumps(event["results"]))
            added = self.connection.execute(_ADD_FINISHED, row).rowcount
            counts[task.arm, event["error"] is not None] += added
            if event["error"]:
                errors[event["error"]] += added
        for (arm, is_errored), count in counts.items():
            column = "errored" if is_errored else "done"
            self.connection.execute(
                f"UPDATE arms SET {column} = {column} + ? WHERE number = ?", (count, arm)
            )
        if errors:
            self.set_meta("errors", dict(errors + Counter(self.meta("errors"))))

    def mark_wasted(self, receipts: list[str]) -> None:
        self.connection.executemany(
            "UPDATE receipts SET wasted = 1 WHERE id = ?", [(receipt,) for receipt in receipts]
        )

    def mark_used(self, receipts: list[str]) -> None:
        self.connection.executemany(
            "UPDATE receipts SET wasted = 0 WHERE id = ? AND status = 'ok'",
            [(receipt,) for receipt in receipts],
        )

    def review_waste(self, task: str, *, under_way: str = "") -> None:
        """Of the calls for a task's answer, those not behind its stored answer were wasted.

        Not so those of the offer that is still `under_way` or, until there is an answer, the
        replies that the journal can serve.
        """
        key = TaskKey.parse(task)
        if self.connection.execute(_HAS_OTHER_RECEIPTS, (*key, under_way)).fetchone() is None:
            return
        self.connection.execute(
            f"UPDATE receipts SET wasted = 1 WHERE {TASK} AND {_FOR_THE_ANSWER} AND NOT wasted"
            " AND offer != ? AND offer IS NOT (SELECT offer FROM answers WHERE "
            f"{TASK} AND {USABLE}) AND id NOT IN ({_STILL_OF_USE})",
            (*key, under_way, *key * 4),
        )

    def redeem(self, event: Answered) -> None:
        """An answer from a lost lease was stored after all, so its own calls were not wasted."""
        key = TaskKey.parse(event["task"])
        self.connection.execute(
            f"UPDATE receipts SET wasted = 0 WHERE {TASK} AND {_FOR_THE_ANSWER}"
            f" AND offer = ? AND offer = (SELECT offer FROM answers WHERE {TASK})",
            (*key, event["offer"], *key),
        )
        self.mark_wasted(event["wasted"])

    def add_lost_try(self, task: TaskKey, *, died: bool) -> None:
        self.insert(
            "mishaps",
            task_columns(str(task)) | {"lost": not died, "deaths": died},
            "(case_number, arm_number, rep)"
            " DO UPDATE SET lost = lost + excluded.lost, deaths = deaths + excluded.deaths",
        )

    def open_epoch(self) -> Epoch | None:
        row = self.connection.execute(
            "SELECT number, server, granted FROM epochs WHERE state = 'open'"
        ).fetchone()
        return Epoch(*row) if row else None

    def begin_epoch(self, server: str) -> Epoch:
        """Start an allowance. What an earlier one cannot account for becomes unconfirmed."""
        self.connection.execute("UPDATE epochs SET state = 'lost' WHERE state = 'open'")
        cursor = self.insert("epochs", {"server": server, "state": "open"})
        return Epoch(cursor.lastrowid or 0, server, 0)

    def update_epoch(self, number: int, granted: int, state: str = "open") -> None:
        self.connection.execute(
            "UPDATE epochs SET granted = ?, state = ? WHERE number = ?", (granted, state, number)
        )

    def exposure(self, epoch: int) -> tuple[int, int]:
        """The most that the other epochs can have spent, and what this one's receipts add up to."""
        others, own = self.connection.execute(
            "SELECT total(iif(state = 'settled', charged, max(granted, charged)))"
            " FILTER (WHERE number != :epoch), total(charged) FILTER (WHERE number = :epoch)"
            " FROM epochs",
            {"epoch": epoch},
        ).fetchone()
        return int(others) + self.settled(), int(own)


def task_columns(task: str) -> dict[str, Any]:
    case, arm, rep = TaskKey.parse(task)
    return {"case_number": case, "arm_number": arm, "rep": rep}


def _storable(name: Any) -> str:
    text = str(name)[:200]
    return text if text.isascii() else text.encode(errors="replace").decode()
